"""The rows that a model was trained or validated on, which say little about new texts."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from syngraph.data.checks import row_digest
from syngraph.data.corpus import Corpus
from syngraph.data.example import Example
from syngraph.storage.manifest import StoredModel


def seen_rows(model: StoredModel, examples: Iterable[Example]) -> set[int]:
    """Their numbers. An export keeps no record of its rows, and so gives none."""
    digests: Collection[str] = getattr(model, "labelled", ())
    return {each.row for each in examples if row_digest(each) in digests} if digests else set()


def without_rows(corpus: Corpus, rows: Collection[int]) -> Corpus:
    """The corpus without those of its test rows."""
    if not rows:
        return corpus
    kept = [each for each in corpus.splits["test"] if each.row not in rows]
    return replace(corpus, splits={"test": kept})
