"""Record what this release stores, in a folder named for it.

Run ``python -m tests.released.make_fixtures NAME`` once, at the commit that is released, after
adding to the lists below what no earlier folder covers. Never remake or edit an earlier release's
folder: it stands for what users have on their disks.
"""

import os
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import torch
import transformers
from tokenizers import BertWordPieceTokenizer

import syngraph
from syngraph.transforms import ChainGraph
from tests.released import common
from tests.released.common import compact, json_lines, output, read_json
from tests.support.samples import THINGS, reviews, write_csv

ROWS = reviews()
TEXTS = [
    "The plot was dull, but I found the music really lovely.",
    "Honestly, that cast is really superb!",
    "A naïve film. They call it art; I don’t",  # Words that no model has seen.
    "awful",
    "",
    " ".join(text for text, _ in ROWS[:14]),  # More words than have a fusion weight of their own.
]
TARGETS = [("plot", "music"), ("that", "cast"), ("film", "art"), ("awful", "awful"), ("a", "b")]
TARGETS += [("was", "really")]
HARDWARE = ["--precision=fp32", "--device=cpu", "--workers=1"]


def setting(*pairs):
    return [f"--set={pair}" for each in pairs for pair in each.split()]


ENCODER = "--encoder=encoder"
NARROW = setting("context.width=8")
TRAINING = [*setting("training.learning_rate=0.02 training.batch_size=12"), *HARDWARE]
ASPECT = "--target-column=thing"

MODELS = {
    "default": ["prepared", ENCODER, "--epochs=8"],
    "few-rows": ["data/train.csv", ENCODER],
    "names": ["texts.csv", "--label-names=names.txt", ENCODER],
    "aspects": ["prepared-aspects", ENCODER, *NARROW, "--epochs=20"],
    "relations": [
        *("pairs.csv", ASPECT, "--target-column=opinion", ENCODER, *NARROW, "--epochs=20"),
        *setting("head.shortcut_width=8"),
    ],
    "evidence": ["data", ENCODER, "--multi-label", "--epochs=20"],
}
INTERRUPTED_AFTER = 3
CHECKPOINTS = {
    # Without the features' dropout, since no release promises the stream that it draws from.
    "default": [
        *("data", ENCODER, *setting("features.dropout=0"), *TRAINING, "--epochs=8", "--no-report")
    ],
}
COMPARISONS = {"seeds": ["data", ENCODER, "--seeds=2"]}


def write_data():
    for name, rows in (("train", ROWS[:120]), ("val", ROWS[120:180]), ("test", ROWS[180:200])):
        # Some labels are wrong, or calibration would push every score to 0 or 1.
        other = {"positive": "negative", "negative": "positive"}
        noisy = [(text, label if at % 8 else other[label]) for at, (text, label) in enumerate(rows)]
        write_csv(Path("data", f"{name}.csv"), noisy)
    write_csv(Path("texts.csv"), enumerate(TEXTS), header=("id", "text"))
    Path("names.txt").write_bytes(b"positive: great and lovely\nnegative: awful and dull\n")

    header = ("text", "thing", "opinion", "label")
    pairs = [(text, *about(text), label) for text, label in ROWS[:120]]
    write_csv(Path("pairs.csv"), pairs, header)
    asked = [(text, *targets) for text, targets in zip(TEXTS, TARGETS, strict=True)]
    write_csv(Path("targets.csv"), asked, header[:3])


def about(text):
    """The thing, and what is said of it."""
    return next(thing for thing in THINGS if thing in text), text.split()[-1].strip(".!")


def write_encoder():
    """A BERT with random weights, large enough in value that each of them matters."""
    pieces = BertWordPieceTokenizer()
    pieces.train_from_iterator([text for text, _ in ROWS], 110, show_progress=False)
    tokenizer = transformers.BertTokenizer(vocab=pieces.get_vocab())
    tokenizer.save_pretrained("encoder")
    config = transformers.BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=8,
        num_hidden_layers=4,
        num_attention_heads=2,
        intermediate_size=8,
        max_position_embeddings=64,
        initializer_range=0.3,
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained("encoder")


def fit_in_python():
    texts, labels = zip(*ROWS[:120], strict=True)
    settings = {"training.learning_rate": 0.02}
    shared = {"encoder": "encoder", "epochs": 8, "precision": "fp32", "device": "cpu"}
    model = syngraph.Classifier(transform=ChainGraph(), settings=settings, **shared)
    model.fit(texts, labels).save("models/transform")


def recorded(command):
    return {"arguments": command, "output": json_lines(output(*command))}


def telling_answers(model, name, rows=TEXTS):
    """A model that scores every text alike would hide a change in how it reads them."""
    answers = common.answers(model, rows)
    strongest = max(abs(word["weight"]) for word in answers["explain"]["words"])
    assert strongest > 0.05, f"{name} has learned too little. Try another seed."
    return answers


def record_model(folder):
    model, path = common.load(folder), folder.as_posix()
    count = read_json(folder / "syngraph.json")["task"]["targets"]
    rows = [[text, *targets[:count]] for text, targets in zip(TEXTS, TARGETS, strict=True)]
    file, targets = "targets.csv" if count else "texts.csv", rows[0][1:]
    explain = ["explain", path, "--text", TEXTS[0], *(f"--target={x}" for x in targets)]
    commands = [
        ["predict", path, file, "--format=jsonl", "--raw-scores", "--device=cpu"],
        [*explain, "--json", "--method=occlusion", "--device=cpu"],
    ]
    if count == 1:
        commands.append(["predict", path, "--text", TEXTS[1], "--find-targets", "--format=jsonl"])
    rows = list(map(tuple, rows)) if count else TEXTS
    has_familiarity = folder.name in ("default", "few-rows", "names")
    return {
        "load": {},
        "rows": rows,
        "params": common.plain(model.get_params()),
        "answers": telling_answers(model, folder.name, rows),
        "familiarity": model.familiarity(rows).tolist() if has_familiarity else None,
        "commands": list(map(recorded, commands)),
    }


def record_checkpoint(name, arguments):
    output("train", *arguments, "--out=unbroken")
    # Or the weights would be the checkpoint's own, however the run went on.
    assert read_json("unbroken/syngraph.json")["best_epoch"] > INTERRUPTED_AFTER
    history = json_lines(Path("unbroken/history.jsonl").read_text())
    answers = telling_answers(common.load("unbroken"), name)
    shutil.rmtree("unbroken")
    with common.ctrl_c_after(INTERRUPTED_AFTER):
        assert common.invoke("train", *arguments, "--out=broken").exit_code == 1
    Path("checkpoints").mkdir(exist_ok=True)
    Path("broken.partial").rename(f"checkpoints/{name}")  # Git ignores *.partial.
    return {"arguments": arguments, "losses": [x["loss"] for x in history], "answers": answers}


def record_prepared():
    graphs = {"split": "test", "encoder": "encoder"}
    evaluate = ["evaluate", "models/default", "prepared", "--json", "--device=cpu"]
    return {
        "graphs": [{"arguments": graphs, "items": common.items("prepared", **graphs)}],
        "evaluate": recorded(evaluate),
    }


def record_stored():
    write_data()
    write_encoder()
    output("preprocess", "data", "--out=prepared")
    output("preprocess", "pairs.csv", ASPECT, "--out=prepared-aspects")
    unlabelled = ("data/test.csv", "texts.csv", "--label-names=names.txt")
    output("preprocess", *unlabelled, "--out=prepared-names")
    for name, arguments in MODELS.items():
        output("train", *TRAINING, "--no-report", *arguments, f"--out=models/{name}")
    fit_in_python()
    assert read_json("models/default/syngraph.json")["calibration"]
    assert read_json("models/evidence/syngraph.json")["settings"]["head"]["evidence"]
    training = [*TRAINING, "--epochs=4"]
    return {
        "texts": TEXTS,
        "rounding": common.rounding(),
        "models": {path.name: record_model(path) for path in sorted(Path("models").iterdir())},
        "prepared": record_prepared(),
        "checkpoints": {name: record_checkpoint(name, x) for name, x in CHECKPOINTS.items()},
        "comparisons": {
            name: recorded(["compare", *x, f"--out=comparisons/{name}", "--json", *training])
            for name, x in COMPARISONS.items()
        },
    }


def main():
    out = common.HERE.resolve() / sys.argv[1]
    if out.exists():
        sys.exit(f"{out} exists, and a release is recorded only once.")
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        made = Path(scratch, "made")
        made.mkdir()
        with chdir(made):  # So that every stored path is relative.
            Path("expected.json").write_bytes(f"{compact(record_stored(), 4)}\n".encode())
        for plot in made.glob("comparisons/*/*.png"):  # Large, and drawn anew by each compare.
            plot.unlink()
        for path in filter(Path.is_file, made.rglob("*")):
            for place in (scratch, common.HERE.resolve(), Path.home(), sys.prefix):
                assert os.fsencode(place) not in path.read_bytes(), f"{path} names {place}"
        shutil.copytree(made, out)


if __name__ == "__main__":
    main()
