"""One reader for each annotation or survey tool whose files do not just have a label column.

Each reader takes a ``Table`` and returns ``Annotations``, or ``None`` if another program wrote the
table. To add a tool, write such a function and call it from ``find_annotations``. These readers
give the labels of whole texts. Spans and relations are read in ``io.markup``.
"""

from syngraph.data.options import Hints
from syngraph.data.table import Table
from syngraph.io.annotations.argilla import read_argilla
from syngraph.io.annotations.base import Annotations
from syngraph.io.annotations.doccano import read_doccano, read_doccano_annotators
from syngraph.io.annotations.label_studio import read_label_studio
from syngraph.io.annotations.predictions import read_predictions
from syngraph.io.annotations.prodigy import read_prodigy
from syngraph.io.annotations.qualtrics import read_qualtrics
from syngraph.io.annotations.spacy import read_spacy
from syngraph.io.suggestion_sheet import asked_columns


def find_annotations(table: Table, hints: Hints) -> Annotations:
    """The result is empty for an ordinary table."""
    if asked_columns(table):  # A suggestion sheet has its own label column, besides a tool's.
        return Annotations()
    return (
        read_doccano_annotators(table, hints.label_separator)
        or read_prodigy(table, hints.label_columns)
        or read_predictions(table)
        or read_label_studio(table, hints.separator)
        or read_argilla(table)
        or read_spacy(table)
        or read_doccano(table, hints.label_separator)
        or read_qualtrics(table)
        or Annotations()
    )
