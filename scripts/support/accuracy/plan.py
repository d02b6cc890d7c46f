"""The ``syngraph compare`` commands behind each table."""

from dataclasses import dataclass
from pathlib import Path

from syngraph.evaluation.candidates import control_name
from syngraph.presets import DEFAULT_PRESET

CORPORA = {
    "mr": "MR",
    "cr": "CR",
    "subj": "Subj",
    "sst2": "SST-2",
    "sst5": "SST-5",
    "agnews": "AG subset",
    "imdb": "IMDB",
    "reuters": "Reuters-Full",
}
MULTI = "reuters-multi"
"""The test rows of ``reuters`` that have several labels."""
TEST_SETS = CORPORA | {MULTI: "Reuters-Multi"}

BASELINES = ("encoder-logistic", "tfidf-svm")
NO_SYNTAX = Path(__file__).with_name("no-syntax.toml")
NO_PROTOTYPES = Path(__file__).with_name("no-prototypes.toml")
WITHOUT_TREES = {NO_PROTOTYPES.stem: NO_SYNTAX.stem, "syntax-at-capsnet": "at-capsnet"}

SENTENCES = ("mr", "cr", "subj")
ON_SENTENCES = ("textcnn", "capsule-a", "at-capsnet", "syntax-at-capsnet")
ON_REUTERS = (
    *("textcnn", "at-cnn", "syntax-cnn", "syntax-at-cnn"),
    *("capsule-a", "at-capsnet", "syntax-capsnet", "syntax-at-capsnet"),
)
REUTERS_RECIPES = {f"{model}-reuters": model for model in ON_SENTENCES}
BERT_CAPSULES = {corpus: f"bert-capsule-{corpus}" for corpus in ("mr", "sst5", "agnews")}

_AS_PRINTED = (
    *("--class-weight=none", "--metric=accuracy"),
    *("--set=labels.calibrate=false", "--threshold=0.5"),
)


@dataclass(frozen=True)
class Job:
    """One command. ``control`` adds the same model on random trees."""

    corpus: str
    model: str
    seeds: int = 3
    baselines: bool = False
    control: bool = False
    options: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return Path(self.model).stem

    @property
    def contenders(self) -> list[str]:
        return [self.name, *BASELINES * self.baselines, *[control_name(self.name)] * self.control]

    def arguments(self, data: Path | None, work: Path) -> list[str]:
        return [
            *(
                "compare",
                str(data / self.corpus) if data else f"corpus:{self.corpus}",
                "--out",
                str(work / self.corpus),
            ),
            *("--model", self.model, "--seeds", str(self.seeds), "--overwrite"),
            *["--no-baselines"] * (not self.baselines),
            *["--random-trees"] * self.control,
            *["--multi-label"] * (self.corpus == "reuters"),
            *self.options,
        ]


def at_half(name: str) -> str:
    """The same runs under the papers' rule: the top label, and each raw score above 0.5."""
    return f"{name}@0.5"


def _syntax_jobs(corpus: str) -> list[Job]:
    return [
        Job(corpus, str(NO_PROTOTYPES), control=True),
        Job(corpus, str(NO_SYNTAX)),
        Job(corpus, "syntax-at-capsnet", control=True),
        Job(corpus, "at-capsnet"),
    ]


JOBS = {
    "default": [Job(x, DEFAULT_PRESET, 1 if x == "imdb" else 3, baselines=True) for x in CORPORA],
    "accurate": [Job("mr", "more-accurate"), *(Job(x, "most-accurate") for x in ("mr", "sst2"))],
    "syntax": [job for corpus in SENTENCES for job in _syntax_jobs(corpus)],
    "sentences": [Job(corpus, model) for corpus in SENTENCES for model in ON_SENTENCES],
    "reuters": [Job("reuters", model, options=_AS_PRINTED) for model in ON_REUTERS],
    "recipes": [Job("reuters", recipe) for recipe in REUTERS_RECIPES],
    "capsules": [
        *(Job(corpus, "rnn-capsule") for corpus in (*BERT_CAPSULES, "cr")),
        *(Job(corpus, recipe, seeds=1) for corpus, recipe in BERT_CAPSULES.items()),
        Job("mr", "bert", seeds=1),
    ],
}
"""By the table that shows them."""
