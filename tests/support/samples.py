"""Small corpora and trees that the tests make up."""

import csv
import random
from itertools import product

import numpy as np
import torch

from syngraph.config import ParsingConfig
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example
from syngraph.data.featurizer import Featurizer
from syngraph.models.network import HiddenStates, to_batch
from syngraph.models.runtime import Runtime
from syngraph.presets import PRESETS
from syngraph.storage.prepared import write_prepared
from syngraph.tasks.base import TaskRecord
from syngraph.tasks.label_space import LabelSpace
from syngraph.tasks.target_classification import TargetClassification
from syngraph.training.resolve import resolve
from syngraph.tree import Tree, Word

THINGS = "film story music acting ending script plot cast dialogue camera".split()
FRAMES = ("The {} was {}.", "I found the {} {}.", "Honestly, that {} is really {}!")
OPINIONS = {
    "positive": "great lovely superb delightful".split(),
    "negative": "awful dull clumsy tedious".split(),
}
# The real architecture, narrow enough to train in a second or two.
SMALL = {
    "features.vectors": "learned",
    "features.learned_width": 24,
    "head.primary_capsules": 4,
    "head.window_capsules": 4,
    "head.capsule_width": 8,
    "training.learning_rate": 0.01,
    "training.min_steps": 100,
}
SMALL_OPTIONS = [
    "--model=syntax-at-capsnet",
    "--no-report",
    *(f"--set={key}={value}" for key, value in SMALL.items()),
]
# For tests that train many times.
QUICK = {
    "features.learned_width": 16,
    "head.feature_maps": 8,
    "training.learning_rate": 0.03,
    "training.batch_size": 16,
    "training.epochs": 3,
}
QUICK_OPTIONS = ["--vectors=learned", *(f"--set={key}={value}" for key, value in QUICK.items())]
HOSTILE = "=1+1 <script>alert(1)</script> $x_{$ [red] \x1b[31m &amp;"
EMOJI = ["😀", "👍🏽", "🇫🇷", "👩\u200d🔬", "❤\ufe0f"]
WIDTHS = [390, 1280]  # Of a phone and of a laptop, in pixels.
AWKWARD_ROWS = [
    ("A naïve film, but a warm one", "good"),
    ('They call it "art"; I don’t', "bad"),
    ("good start\n\nweak ending", "bad"),
    ("null", "NA"),
    ("Worth every café crème", "good"),
]


def small_settings(preset, *, vectors):
    """Those of ``SMALL`` that apply to a preset, on learned vectors or else on an encoder."""
    keys = PRESETS[preset].by_key()
    settings = {k: v for k, v in SMALL.items() if k in keys and not k.startswith("features")}
    if vectors:
        return settings | {"features.vectors": "learned", "features.learned_width": 24}
    return settings | {"training.learning_rate": 0.002}


def topics(labels, length=6):
    """Each label has four words of its own."""
    draw = random.Random(0)

    def text(label):
        return " ".join(f"{x}{draw.randrange(4)}" for x in label.split("|") for _ in range(length))

    return parsed((text(label), label) for label in labels)


def reviews():
    """240 distinct (text, label) rows, in which one word decides the label."""
    rows = [
        (frame.format(thing, word), label)
        for label, words in OPINIONS.items()
        for frame, thing, word in product(FRAMES, THINGS, words)
    ]
    random.Random(0).shuffle(rows)
    return rows


def write_csv(path, rows, header=("text", "label")):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def tree_of(words, heads=None):
    """By default each word hangs from the one before it."""
    words = words.split() if isinstance(words, str) else words
    heads = [None, *range(len(words) - 1)][: len(words)] if heads is None else heads
    rows, start = [], 0
    for word, head in zip(words, heads, strict=True):
        rows.append(
            Word(word, (start, start + len(word)), head, "root" if head is None else "dep", "X")
        )
        start += len(word) + 1
    return Tree.from_sentences(" ".join(words), [rows])


def parsed(rows):
    return [
        Example(row, text, tuple(label.split("|")), tree=tree_of(text))
        for row, (text, label) in enumerate(rows, start=1)
    ]


def plan_for(config, runtime=None, **splits):
    """For examples that bring their trees."""
    return resolve(config, Corpus(splits), runtime or Runtime.choose("cpu"))


def store_prepared(folder, train, **others):
    """Prepared data with the trees that the examples bring."""
    corpus = Corpus({"train": train, **others})
    write_prepared(corpus, folder, ParsingConfig(), workers=1, overwrite=False)


def conllu(rows):
    """(tree, label) rows as the text of a CoNLL-U file."""
    lines = []
    for tree, label in rows:
        lines.append(f"# label = {label}")
        for number, word in enumerate(tree.rows(), start=1):
            head = 0 if word.head is None else word.head + 1
            lines.append(f"{number}\t{word.text}\t_\tX\t_\t_\t{head}\t{word.relation}\t_\t_")
        lines.append("")
    return "\n".join(lines) + "\n"


def assert_forest(tree):
    """Every word has a place in the text and leads up to a root."""
    for position, (start, end) in enumerate(tree.spans):
        assert 0 <= start < end <= len(tree.text)
        seen, word = set(), position
        while word is not None:
            assert word not in seen
            assert 0 <= word < len(tree)
            seen.add(word)
            word = tree.heads[word]


def featurizer_of(features, relations=()):
    return Featurizer(features.tokenizer, ParsingConfig(max_words=1_000), relations)


def target_graphs(featurizer, rows):
    """With the masks and the distances of their targets."""
    record = TaskRecord(kind="target-classification", targets=len(rows[0].targets))
    return TargetClassification(record, LabelSpace([], True, False)).graphs(rows, featurizer)


def truncated(features, tree):
    return featurizer_of(features).truncate([Example(1, tree.text, tree=tree)])[0].parsed


def batch_of(features, trees, cache="off", relations=()):
    graphs = featurizer_of(features, relations)([Example(1, x.text, tree=x) for x in trees])
    graphs = [graph | {"y": np.array([1])} for graph in features.with_cached_states(graphs, cache)]
    return to_batch(graphs, torch.device("cpu"))


def random_states(lengths, *, width, cls=False):
    """In double precision, with noise at the padding too."""
    torch.manual_seed(0)
    x = torch.randn(len(lengths), max(lengths), width, dtype=torch.float64)
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return HiddenStates(x, mask, mask, x[:, 0] if cls else None)


class ChainParser:
    """A custom parser: it splits at spaces, and remembers what it was asked."""

    name = "chain"

    def __init__(self, version="1"):
        self.version = version
        self.asked = []

    def parse(self, texts):
        self.asked += texts
        return [tree_of(text) for text in texts]
