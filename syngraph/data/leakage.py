"""Finding data leakage, which makes a model's score higher than it will be on new texts."""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, islice

from syngraph.data.corpus import Corpus
from syngraph.data.duplicates import near_copies, split_phrases
from syngraph.data.example import Example
from syngraph.utils.formatting import plural, quote_list

log = logging.getLogger(__name__)

_SAMPLE_ROWS, _MIN_ROWS, _MIN_ROWS_WITH_CUE = 2_000, 10, 5
_NEARLY_ALL, _HARDLY_ANY = 0.9, 0.02
_NOTABLE_OVERLAP = 0.01

Cues = dict[int, str]
"""The words that reveal a row's label, by the position of the row."""


def note_leaks(corpus: Corpus) -> list[str]:
    """Warn about each leak, and return the warnings that should be shown with a score."""
    splits = corpus.splits
    numbers = iter(near_copies([row.text for rows in splits.values() for row in rows]))
    copies = {name: list(islice(numbers, len(rows))) for name, rows in splits.items()}
    notes = []
    for name in filter(splits.get, ("val", "test")):
        notes += _note_overlap(corpus, name, copies)
    return notes + _note_cues(_sample(splits["train"], copies["train"]), corpus)


def _note_overlap(corpus: Corpus, split: str, copies: dict[str, list[int]]) -> list[str]:
    seen, rows = set(copies["train"]), corpus.splits[split]
    if not (count := sum(number in seen for number in copies[split])):
        return []
    note = f"Train has a copy or a near copy of {count:,} of {plural(len(rows), f'{split} row')}"
    if count < _NOTABLE_OVERLAP * len(rows):
        log.info("%s.", note)
        return []
    log.warning("%s", note := f"{note}, so expect a lower score on texts that are new.")
    return [note]


def _note_cues(rows: Sequence[Example], corpus: Corpus) -> list[str]:
    if not (cues := _own_names(rows) or _codes(rows)):
        return []
    columns = corpus.reading.text_columns
    where = f"the columns {quote_list(columns)}" if len(columns) > 1 else "the texts"
    note = (
        f"About {len(cues) / len(rows):.0%} of the training texts give their label away, by its "
        f"name or by a code. If new texts will not have it, remove it from {where}."
    )
    at = min(cues, key=lambda at: rows[at].row)
    # Only the log quotes the text, because the returned note is stored with the model.
    log.warning("%s Row %d has %s.", note, rows[at].row, quote_list([cues[at]]))
    return [note]


def _sample(rows: Sequence[Example], groups: list[int]) -> list[Example]:
    """Copies count once, unless there is little else, as when the text is itself a category."""
    distinct = list(dict(zip(groups, range(len(rows)), strict=True)).values())
    among = distinct if len(distinct) > len(rows) / 10 else range(len(rows))
    return [rows[at] for at in random.Random(0).sample(among, min(len(among), _SAMPLE_ROWS))]


def _own_names(rows: Sequence[Example]) -> Cues:
    """Rows that hold their label's name, where other rows do not."""
    texts = [f" {_plain_words(row.text)} " for row in rows]
    cues: Cues = {}
    for label, own in _by_label(rows).items():
        name = _plain_words(label)
        holders = {at for at, text in enumerate(texts) if f" {name} " in text}
        if _is_specific_to(holders, own, len(rows)):
            cues |= dict.fromkeys(holders & own, name)
    return cues if len(cues) >= max(len(rows) / 2, _MIN_ROWS) or _decide_all(cues, rows) else {}


def _codes(rows: Sequence[Example]) -> Cues:
    """Rows with a whole phrase that only their label's rows have, or a word that all those do."""
    with_phrase, with_word = defaultdict(set), defaultdict(set)
    for at, row in enumerate(rows):
        for phrase in chain(*map(split_phrases, (row.text, *(x.text for x in row.targets)))):
            with_phrase[" ".join(phrase)].add(at)
            for word in phrase:
                with_word[word].add(at)
    by_label = _by_label(rows)
    cues: Cues = {}
    for found, share in ((with_word, _NEARLY_ALL), (with_phrase, 0)):
        for words, holders in found.items():
            if len(holders) >= _MIN_ROWS_WITH_CUE:
                labels = Counter(label for at in holders for label in rows[at].labels)
                for label, count in labels.most_common(1):
                    own = by_label[label]
                    if count >= share * len(own) and _is_specific_to(holders, own, len(rows)):
                        cues |= dict.fromkeys(holders & own, words)
    return cues if _decide_all(cues, rows) else {}


def _is_specific_to(holders: set[int], own: set[int], rows: int) -> bool:
    return len(holders - own) <= _HARDLY_ANY * min(len(holders), rows - len(own))


def _decide_all(cues: Cues, rows: Sequence[Example]) -> bool:
    """Whether the rows without a cue nearly all have one label, so that it is revealed too."""

    def errors(among: Sequence[Example]) -> int:
        return len(among) - max(Counter(row.labels for row in among).values(), default=0)

    left = errors([row for at, row in enumerate(rows) if at not in cues])
    return errors(rows) >= _MIN_ROWS and left <= (1 - _NEARLY_ALL) * errors(rows)


def _by_label(rows: Sequence[Example]) -> dict[str, set[int]]:
    positions = defaultdict(set)
    for at, row in enumerate(rows):
        for label in row.labels:
            positions[label].add(at)
    return positions


def _plain_words(text: str) -> str:
    return " ".join(chain(*split_phrases(text.replace("_", " "))))
