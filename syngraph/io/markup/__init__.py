"""One reader for each way in which a table marks spans, relations or targets in its texts.

Each reader takes a ``Table`` and its ``first_items``, and returns ``None`` if it is of another
kind. To add one, write such a function and list it in ``_READERS``. A file that is not a table
gets a reader in ``io.formats``, which writes one of the forms that are read here.
"""

import logging
import re

from syngraph.data.options import Hints
from syngraph.data.table import Table
from syngraph.io.markup.argilla import read_argilla
from syngraph.io.markup.aspects import read_aspect_columns, read_aspect_lists, read_target_lists
from syngraph.io.markup.base import Markup
from syngraph.io.markup.brat import read_brat
from syngraph.io.markup.cells import first_items
from syngraph.io.markup.inline_tags import read_inline_tags
from syngraph.io.markup.label_studio import read_short_export, read_shown_targets, read_tasks
from syngraph.io.markup.prodigy import read_prodigy
from syngraph.io.markup.span_lists import read_span_lists
from syngraph.io.markup.tag_lists import read_tag_lists
from syngraph.io.markup.token_indexes import read_opennre, read_spert, read_tacred
from syngraph.io.suggestion_sheet import asked_columns
from syngraph.utils.formatting import quote_list

log = logging.getLogger(__name__)

_MARKUP_NAME = re.compile(r"(?i)(span|entit|ner|triple|spo|aspect|opinion|target)\w*|relation.*")
_READERS = (
    *(read_tasks, read_shown_targets, read_short_export, read_argilla, read_prodigy, read_brat),
    *(read_tacred, read_opennre, read_spert),
    *(read_target_lists, read_aspect_lists, read_span_lists),
    *(read_tag_lists, read_inline_tags, read_aspect_columns),
)


def find_markup(table: Table, hints: Hints) -> Markup | None:
    if asked_columns(table):  # What a person fills in there is a label.
        return None
    first = first_items(table)
    markup = next(filter(None, (read(table, first, hints) for read in _READERS)), None)
    unread = (x for x in first if not markup or x not in markup.columns)
    nested = (x for x in unread if isinstance(first[x], dict | list) or x.startswith("relations."))
    if hints.labelled and (names := list(filter(_MARKUP_NAME.fullmatch, nested))):
        note = "%s: left out %s, which is not in a known form of spans or relations."
        log.warning(note, table.name, quote_list(names))
    return markup
