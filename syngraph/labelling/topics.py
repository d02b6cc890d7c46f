"""The topics of unlabelled texts, and those among them that a model does not know."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from statistics import mode
from typing import TypeVar

import numpy as np
from sklearn.preprocessing import normalize

from syngraph.config import EncoderConfig
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example, examples_of, is_blank, parse_examples
from syngraph.errors import InputError, option
from syngraph.inference.predictor import Predictor
from syngraph.labelling.clusters import cluster, cluster_means
from syngraph.labelling.topic_names import name_topics, shortlists
from syngraph.models.features.sentence_encoder import SentenceEncoder
from syngraph.models.runtime import Runtime
from syngraph.presets import WHOLE_DOCUMENTS
from syngraph.tasks.base import FAMILIARITY
from syngraph.utils.formatting import plural

log = logging.getLogger(__name__)

Result = TypeVar("Result")

ENCODER = EncoderConfig(
    auto_english="sentence-transformers/all-MiniLM-L6-v2", over="pieces", window=128
)
"""It clusters much better than the classifiers' encoder, which is better at sentiment."""

_MOST_TOPICS = 1_000
_EXAMPLES = 5
# Naming parses about so many texts in all, within these bounds for a topic.
_TEXTS_PARSED, _LEAST_PARSED, _MOST_PARSED, _WORDS_PARSED = 2_000, 20, 100, 100
_TEXTS_FOR_FAMILIARITY = 50
_NEW_FAMILIARITY, _NEW_Z_SCORE = 1 / 3, -3  # A new topic is under both.


@dataclass(frozen=True)
class Topic:
    """Texts about one subject. Row numbers count the texts from 1.

    Attributes:
        name: The best of its ``phrases``. No other topic has the same name.
        phrases: Phrases from the texts' dependency trees, the most characteristic first.
        examples: Up to five typical texts.
        example_rows: The row numbers of those.
        row_numbers: Those of all its texts.
        familiarity: Given a model, the mean familiarity of the texts. It is about 0.5 for texts
            like the model's training texts, and near 0 for a new topic.
        nearest_label: Given a model, the label that it predicts most often for the texts.
    """

    name: str
    phrases: list[str]
    examples: list[str]
    example_rows: list[int]
    row_numbers: list[int]
    familiarity: float | None = None
    nearest_label: str | None = None

    @property
    def rows(self) -> int:
        """The number of its texts."""
        return len(self.row_numbers)

    def __repr__(self) -> str:
        return f"<Topic {self.name!r}, {plural(self.rows, 'row')}>"

    def to_dict(self) -> dict[str, object]:
        return {"rows": self.rows} | {key: x for key, x in vars(self).items() if x is not None}


@dataclass(frozen=True)
class Topics:
    """What ``discover`` found. Loop over it, or index it, to get its ``topics``.

    Attributes:
        topics: The largest first. Given a model, only those that it does not know, the most
            unfamiliar first.
        known_topics: Given a model, the other topics.
        rows: The number of texts, with any blank ones.
        encoder: The encoder that compared the texts.
    """

    topics: list[Topic]
    known_topics: list[Topic] | None
    rows: int
    encoder: str

    def __len__(self) -> int:
        return len(self.topics)

    def __iter__(self) -> Iterator[Topic]:
        return iter(self.topics)

    def __getitem__(self, index: int) -> Topic:
        return self.topics[index]

    @property
    def labels(self) -> list[str | None]:
        """The name of each text's topic, known or not. A blank text gets ``None``."""
        every = [*self.topics, *(self.known_topics or ())]
        names = {row: topic.name for topic in every for row in topic.row_numbers}
        return list(map(names.get, range(1, self.rows + 1)))

    @property
    def label_names(self) -> dict[str, str]:
        """Each topic's name with a description, for a ``Classifier``'s ``label_names``."""
        return {topic.name: ", ".join(topic.phrases) or topic.name for topic in self}

    def to_dict(self) -> dict[str, object]:
        """What ``syngraph discover --json`` prints."""
        found = {"rows": self.rows, "encoder": self.encoder, "topics": [x.to_dict() for x in self]}
        if self.known_topics is None:
            return found
        return found | {"known_topics": [topic.to_dict() for topic in self.known_topics]}


def find_topics(
    examples: Sequence[Example],
    runtime: Runtime,
    *,
    count: int | None = None,
    predictor: Predictor | None = None,
    encoder: str = "auto",
    parser: str = "auto",
    lang: str | None = None,
) -> Topics:
    """Copies of a text are clustered once, so that they cannot crowd out its other neighbours."""
    if predictor:
        predictor.info.check_familiarity()
    texts, copies = _distinct(examples)
    _check_count(count, len(texts))
    lang = lang or (predictor.info.parsing if predictor else WHOLE_DOCUMENTS).lang
    limit = WHOLE_DOCUMENTS.model_copy(update={"parser": parser, "lang": lang})
    parse = partial(
        parse_examples,
        parser=Corpus({"train": texts}).choose_parser(limit),
        limit=limit.model_copy(update={"max_words": _WORDS_PARSED}),
        workers=runtime.workers,
    )
    encode = SentenceEncoder(ENCODER.model_copy(update={"encoder": encoder}), limit, runtime)

    points = encode(texts)
    points = normalize(points - (centre := points.mean(0)), copy=False)
    # A new subject often lies beside a known one, and a broad topic would hold both.
    clusters = cluster(points, [x.text for x in texts], count, fine=predictor is not None)
    means = normalize(cluster_means(points, clusters))
    if count and len(means) < count:
        log.warning("The texts are so alike that they form only %s.", plural(len(means), "topic"))
    members = (np.flatnonzero(clusters == at) for at in range(len(means)))
    ranked = [  # The most typical texts come first.
        [texts[at] for at in own[np.argsort(-points[own] @ mean, kind="stable")]]
        for own, mean in zip(members, means, strict=True)
    ]
    # In a topic's name and familiarity, each copy counts.
    groups = [[text for text in own for _ in copies[text.row]] for own in ranked]

    size = min(max(_TEXTS_PARSED // len(groups), _LEAST_PARSED), _MOST_PARSED)
    scores = shortlists(_by_group(lambda x: (each.parsed for each in parse(x)), groups, size))
    # A frequent phrase may be beside the point, as "many times" is in texts about a blocked PIN.
    phrases = [examples_of(own.keys()) for own in scores]
    for own, vectors, mean in zip(scores, _by_group(encode, phrases), means, strict=True):
        for phrase, vector in zip(own, vectors, strict=True):
            own[phrase] *= max(0.01, float(normalize([vector - centre])[0] @ mean))

    topics = []
    for (name, best), group in zip(name_topics(scores), ranked, strict=True):
        shown = _spread(group[: max(_EXAMPLES, len(group) // 2)], _EXAMPLES)
        rows = sorted(row for text in group for row in copies[text.row])
        topics.append(Topic(name, best, [x.text for x in shown], [x.row for x in shown], rows))
    if predictor is None:
        return Topics(sorted(topics, key=lambda x: -x.rows), None, len(examples), encode.name)
    return Topics(*_new_and_known(topics, groups, predictor), len(examples), encode.name)


def _distinct(examples: Sequence[Example]) -> tuple[list[Example], dict[int, list[int]]]:
    """The first copy of each text that is not blank, and by its row, the rows of all its copies."""
    texts: list[Example] = []
    copies: dict[str, list[int]] = {}
    for example in examples:
        if not is_blank(example.text):
            rows = copies.setdefault(" ".join(example.text.casefold().split()), [])
            if not rows:
                texts.append(Example(example.row, example.text, tree=example.tree))
            rows.append(example.row)
    return texts, {rows[0]: rows for rows in copies.values()}


def _check_count(count: int | None, texts: int) -> None:
    found = plural(texts, "different text")
    if texts < 2:
        raise InputError(f"Cannot find topics in {found}. Give at least 2.")
    most = min(texts, _MOST_TOPICS)
    if count is not None and not (isinstance(count, int | np.integer) and 1 <= count <= most):
        raise InputError(
            f"Cannot find {count!r} topics in {found}. Give {option('topics')} a whole number "
            f"from 1 to {most:,}."
        )


def _new_and_known(
    topics: Sequence[Topic], groups: Sequence[Sequence[Example]], predictor: Predictor
) -> tuple[list[Topic], list[Topic]]:
    """The familiarity of known texts is uniform from 0 to 1, which gives its mean a z-score.

    Ranking by that keeps a few odd texts from coming before a large new topic.
    """
    familiarity = partial(predictor.output, FAMILIARITY, blank=np.zeros(()))
    samples = _by_group(familiarity, groups, _TEXTS_FOR_FAMILIARITY)
    predictions = _by_group(predictor.predict, [group[:_EXAMPLES] for group in groups])
    z_scores = [(np.mean(own) - 0.5) * (12 * len(own)) ** 0.5 for own in samples]
    new: list[Topic] = []
    known: list[Topic] = []
    for at in np.argsort(z_scores, kind="stable"):
        mean, label = float(np.mean(samples[at])), mode(x.label for x in predictions[at])
        is_new = mean < _NEW_FAMILIARITY and z_scores[at] < _NEW_Z_SCORE
        (new if is_new else known).append(
            replace(topics[at], familiarity=mean, nearest_label=label)
        )
    return new, known


def _by_group(
    compute: Callable[[list[Example]], Iterable[Result]],
    groups: Sequence[Sequence[Example]],
    most: int | None = None,
) -> list[list[Result]]:
    """The results for each group's texts, or for ``most`` of them, from one call."""
    samples = [_spread(group, most or len(group)) for group in groups]
    results = iter(list(compute(list(chain(*samples)))))
    return [list(islice(results, len(sample))) for sample in samples]


def _spread(texts: Sequence[Example], count: int) -> list[Example]:
    """Up to ``count`` of them, evenly spaced."""
    return [texts[at] for at in np.linspace(0, len(texts) - 1, min(count, len(texts)), dtype=int)]
