"""Record small exports in this format version, with their answers.

Run ``python -m tests.released.make_exports`` once for each new version. Never remake or edit an
earlier version's folder: it stands for what users have on their disks.
"""

import json
import sys
from contextlib import chdir

import syngraph
from syngraph.data.example import examples_of
from syngraph.inference.finder import find_targets
from syngraph.storage.manifest import EXPORT
from tests.released.common import HERE, answers
from tests.support.samples import QUICK, ChainParser, reviews

EXPORTS = HERE.resolve() / "exports"
TEXTS = ["The plot was dull , but the music lovely", "awful plot", "A naïve plot"]
# Its first sentence alone needs several of the encoder's windows. Version 1 would truncate it.
LONG = "I found the cast superb , " * 20 + "but the plot is dull. The music was lovely."


def recorded(folder):
    """Its answers. The parser is the tests' own, so that no folder need carry one."""
    model = syngraph.load(folder, parser=ChainParser() if folder.name == "aspects" else None)
    texts = TEXTS if folder.parent.name == "1" else [*TEXTS, LONG]
    if folder.name != "aspects":
        return answers(model, texts)
    # Not in the long text: of so many words, one could be near a tie, which int8 may turn.
    found = find_targets(model._explainer().predictor, examples_of(TEXTS))
    targets = [[target.text for target in each.example.targets] for each in found]
    return answers(model, [(text, "plot") for text in texts]) | {"found": targets}


def main():
    out = EXPORTS / str(EXPORT.version)
    if out.exists():
        sys.exit(f"{out} exists, and a version is recorded only once.")
    texts, labels = zip(*reviews(), strict=True)
    small = QUICK | {"features.learned_width": 4, "head.feature_maps": 4}
    words = syngraph.Classifier("textcnn", vectors="learned", settings=small, precision="fp32")
    words.fit(texts, labels).export(out / "words", fast=texts, max_changed=0.05)

    rows = [
        (text, text.split()[1 if text.startswith("The") else 3 if text[0] == "I" else 2])
        for text in texts
    ]
    settings = {"context.width": 8, "context.syntax_layers": 1, "training.learning_rate": 0.02}
    with chdir(HERE / "0.1.0"):  # So that the stored path is relative.
        aspects = syngraph.Classifier(encoder="encoder", parser=ChainParser(), settings=settings)
        aspects.fit(rows, labels).export(out / "aspects", int8=True)
    for name in ("words", "aspects"):
        (out / name / "README.md").unlink()
        (out / f"{name}.json").write_bytes(f"{json.dumps(recorded(out / name))}\n".encode())


if __name__ == "__main__":
    main()
