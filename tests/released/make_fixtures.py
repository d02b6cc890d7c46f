"""Record what this release stores and offers, in a folder named for its version.

Run ``python -m tests.released.make_fixtures`` once, at the commit that is released. Never remake or
edit an earlier release's folder: it stands for what users have on their disks.
"""

import json
import os
import random
import re
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import torch
import transformers
from tokenizers import BertWordPieceTokenizer

import syngraph
from tests.released import common, surface
from tests.released.common import json_lines, output, read_json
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
HARDWARE = ["--precision=fp32", "--device=cpu", "--workers=1"]


def setting(*pairs):
    return [f"--set={pair}" for each in pairs for pair in each.split()]


ENCODER, FILE = "--encoder=encoder", "--vectors=vectors.txt"
LEARNED = ["--vectors=learned", *setting("features.learned_width=8")]
CNN = setting("head.feature_maps=4")
ROUTED = setting(
    "head.filters=4 head.primary_capsules=2 head.window_capsules=2 head.capsule_width=4"
)
TRAINING = [*setting("training.learning_rate=0.02 training.batch_size=12"), *HARDWARE]

MODELS = {
    "default": ["data", ENCODER],
    "encoder-tuned": ["data", ENCODER, "--finetune", *setting("context.syntax=false")],
    "bert-capsule": [
        *("data", "--model=bert-capsule", ENCODER),
        *setting("features.max_pieces=32 features.rate_factor=0.02 training.seed=1"),
    ],
    "bert-frozen": ["data", "--model=bert", ENCODER, "--no-finetune"],
    "syntax-at-capsnet": ["prepared", "--model=syntax-at-capsnet", FILE, *ROUTED],
    "capsule-a": [
        *("data", "--model=capsule-a", *LEARNED, *ROUTED),
        *setting("head.orphan=true head.leaky=true head.amend=true head.squash_constant=0.5"),
        *setting("labels.calibrate=false"),
    ],
    "syntax-cnn": [
        *("data", "--model=syntax-cnn", FILE, "--no-finetune", "--max-words=20", *CNN),
        *setting("context.direction=both context.self_loops=true"),
    ],
    "rnn-capsule": ["data", "--model=rnn-capsule", FILE, *setting("context.width=8")],
    "lstm": [
        *("data", "--model=rnn-capsule", *LEARNED, "--max-words=20", "--keep=head"),
        *setting("context.cell=lstm context.layers=2 context.width=8 head.loss=printed-hinge"),
    ],
    "multi-label": ["topics", *LEARNED, "--epochs=3"],
    "conllu": ["trees.conllu", *LEARNED],
}
# Without the features' dropout, since no release promises the stream that it draws from.
RESUMABLE = [*LEARNED, *setting("features.dropout=0"), *TRAINING, "--epochs=8", "--no-report"]
INTERRUPTED_AFTER = 3
CHECKPOINTS = {
    "syntax-at-capsnet": ["prepared", "--model=syntax-at-capsnet", *ROUTED, *RESUMABLE],
    # The longer warm-up is still under way when the run goes on.
    "default": ["data/train.csv", *setting("training.warmup=0.5"), *RESUMABLE],
}
COMPARISONS = {
    "seeds": ["data", ENCODER, "--random-trees", "--seeds=2"],
    "folds": [
        *("data/val.csv", "--model=textcnn", "--model=syntax-cnn", FILE, *CNN),
        *("--folds=2", "--no-baselines"),
    ],
}


def write_data():
    for name, rows in (("train", ROWS[:120]), ("val", ROWS[120:180]), ("test", ROWS[180:200])):
        # Some labels are wrong, or calibration would push every score to 0 or 1.
        other = {"positive": "negative", "negative": "positive"}
        noisy = [(text, label if at % 8 else other[label]) for at, (text, label) in enumerate(rows)]
        write_csv(Path("data", f"{name}.csv"), noisy)
        if name != "test":
            several = [(text, "|".join([label, *topics(text)])) for text, label in noisy]
            write_csv(Path("topics", f"{name}.csv"), several)
    write_csv(Path("texts.csv"), enumerate(TEXTS), header=("id", "text"))

    lines = []
    for text, label in ROWS[:24]:
        lines += [f"# label = {label}", f"# text = {text}"]
        for number, word in enumerate(syngraph.parse(text).rows(), start=1):
            head = 0 if word.head is None else word.head + 1
            lines.append(
                f"{number}\t{word.text}\t_\t{word.tag}\t_\t_\t{head}\t{word.relation}\t_\t_"
            )
        lines.append("")
    Path("trees.conllu").write_bytes("\n".join([*lines, ""]).encode())


def topics(text):
    return ["craft"] if any(thing in text for thing in THINGS[2:6]) else []


def write_vectors():
    """Random ones. Training meets a word that has none, and not the last two that have."""
    words = {word for text, _ in ROWS for word in re.findall(r"\w+|\S", text.lower())} - {"camera"}
    draw = random.Random(0)
    lines = [
        " ".join([word, *(f"{draw.gauss():.3f}" for _ in range(8))])
        for word in (*sorted(words), "but", "art")
    ]
    Path("vectors.txt").write_bytes("\n".join([f"{len(lines)} 8", *lines, ""]).encode())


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
    shared = {"vectors": "vectors.txt", "epochs": 12, "precision": "fp32", "device": "cpu"}
    cnn = syngraph.Classifier("textcnn", settings=settings | {"head.feature_maps": 4}, **shared)
    # These sort in one order as numbers, and in another as names.
    numbers = [-1 if topics(text) else 10 if x == "positive" else 2 for text, x in ROWS[:120]]
    cnn.fit(texts, numbers).save("models/numbers")
    matrix = [[int(x == "positive"), len(topics(text))] for text, x in ROWS[:120]]
    cnn.fit(texts, torch.tensor(matrix).numpy()).save("models/matrix")
    torch.manual_seed(0)
    own = {"context": common.OwnContext(), "head": common.OwnHead()}
    syngraph.Classifier(settings=settings, **own, **shared).fit(texts, labels).save("models/own")


def recorded(command):
    return {"arguments": command, "output": json_lines(output(*command))}


def telling_answers(model, name):
    """A model that scores every text alike would hide a change in how it reads them."""
    answers = common.answers(model, TEXTS)
    strongest = max(abs(word["weight"]) for word in answers["explain"]["words"])
    assert strongest > 0.05, f"{name} has learned too little. Try another seed."
    return answers


def record_model(folder):
    opening = {"own": {"own": True}, "conllu": {"parser": "spacy"}}.get(folder.name, {})
    model, path = common.load(folder, **opening), folder.as_posix()
    given = ["--device=cpu", *(["--parser=spacy"] if "parser" in opening else [])]
    commands = [
        ["predict", path, "texts.csv", "--format=jsonl", "--raw-scores", *given],
        ["explain", path, "--text", TEXTS[0], "--json", "--method=occlusion", *given],
    ]
    if folder.name == "conllu":
        commands.append(["predict", path, "trees.conllu", "--format=jsonl", "--device=cpu"])
    return {
        "load": opening,
        "params": common.plain(model.get_params()),
        "answers": telling_answers(model, folder.name),
        "commands": [] if "own" in opening else list(map(recorded, commands)),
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
    sources = [
        {"split": "train", "vectors": "vectors.txt"},
        {"split": "test", "encoder": "encoder"},
    ]
    return {
        "graphs": [{"arguments": x, "items": common.items("prepared", **x)} for x in sources],
        "evaluate": recorded(["evaluate", "models/default", "prepared", "--json", "--device=cpu"]),
    }


def record_stored():
    write_data()
    write_vectors()
    write_encoder()
    output("preprocess", "data", "--out=prepared")
    for name, arguments in MODELS.items():
        output("train", *TRAINING, "--epochs=20", "--no-report", *arguments, f"--out=models/{name}")
    fit_in_python()
    assert read_json("models/default/syngraph.json")["calibration"]
    assert read_json("models/multi-label/syngraph.json")["thresholds"]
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


def compact(value, depth):
    """JSON with a line for each entry down to ``depth``, and with numbers to seven decimals."""
    if depth and isinstance(value, dict) and value:
        lines = (f"{json.dumps(key)}: {compact(each, depth - 1)}" for key, each in value.items())
        return "{\n " + ",\n".join(lines).replace("\n", "\n ") + "\n}"
    return json.dumps(json.loads(json.dumps(value), parse_float=lambda x: round(float(x), 7)))


def main():
    out = common.HERE.resolve() / syngraph.__version__
    if out.exists():
        sys.exit(f"{out} exists, and a release is recorded only once.")
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        made, facts = Path(scratch, "made"), {}
        made.mkdir()
        with chdir(made):  # So that every stored path is relative.
            Path("expected.json").write_bytes(f"{compact(record_stored(), 4)}\n".encode())
        for plot in made.glob("comparisons/*/*.png"):  # Large, and drawn anew by each compare.
            plot.unlink()
        for name, part in surface.PARTS.items():
            with chdir(shutil.copytree(made, Path(scratch, name))):
                facts[name] = sorted(set(part()))
        (made / "surface.json").write_bytes(f"{json.dumps(facts, indent=0)}\n".encode())
        for path in filter(Path.is_file, made.rglob("*")):
            for place in (scratch, common.HERE.resolve(), Path.home(), sys.prefix):
                assert os.fsencode(place) not in path.read_bytes(), f"{path} names {place}"
        shutil.copytree(made, out)


if __name__ == "__main__":
    main()
