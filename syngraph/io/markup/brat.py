"""brat's documents. Those with the same name and text, in several folders, are annotators'."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from syngraph.data.labels import LeftOut
from syngraph.data.options import Hints
from syngraph.data.table import Table, cell_text
from syngraph.io.formats.brat import BRAT
from syngraph.io.markup.base import Annotation, SpanMarkup, Votes
from syngraph.io.markup.cells import FirstItems
from syngraph.io.markup.span_lists import votes_in


def read_brat(table: Table, first: FirstItems, hints: Hints) -> SpanMarkup | None:
    if table.format != BRAT:
        return None
    return SpanMarkup(table=table, columns=("spans", "relations"), rows=_votes(table))


def _votes(table: Table) -> Iterator[Votes]:
    """brat makes an empty file for each document that is opened, so that is not a vote."""
    keys = [(PurePosixPath(cell_text(x)).name, text) for x, text in table.select("file", "text")]
    work: dict[object, list[Annotation]] = defaultdict(list)
    for key, votes in zip(keys, votes_in(table, ["spans"], ["relations"]), strict=True):
        work[key] += votes
    for key in keys:
        if (given := work.pop(key, None)) is None:
            yield LeftOut.MERGED
        else:
            yield [each for each in given if each.mentions] or given[:1]
