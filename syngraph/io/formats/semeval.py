"""SemEval's XML for aspects: ``aspectTerm`` and ``aspectCategory`` in 2014, later ``Opinion``."""

import logging
import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from syngraph.data.options import Hints
from syngraph.data.table import Table
from syngraph.errors import InputError
from syngraph.io.formats.rows import Record, record_table
from syngraph.io.formats.text_file import TextFile

log = logging.getLogger(__name__)

_SENTENCE = re.compile(r"<sentence\b[^<>]*>\s*<text>")


def is_semeval(start: Sequence[str]) -> bool:
    return start[0].lstrip().startswith("<") and _SENTENCE.search("".join(start)) is not None


def read_semeval(file: TextFile, hints: Hints) -> Table:
    """A row for each sentence, with a list of its ``aspects``."""
    elements = (each for _, sentence in _sentences(file) for each in sentence.iter())
    names = {name for each in elements for name in (each.tag, *each.attrib)}
    wants_terms = hints.target_columns != ("category",)
    if "aspectTerm" in names and wants_terms:
        tag = "aspectTerm"
    else:
        tag = "aspectCategory" if "aspectCategory" in names else "Opinion"
    if hints.labelled and wants_terms and "category" in names and names & {"term", "target"}:
        note = "%s: left out the aspect categories. For those, pass --target-column category."
        log.warning(note, file.name)

    def records() -> Iterator[Record]:
        for review, sentence in _sentences(file):
            yield {
                "id": sentence.get("id"),
                **({"review_id": review} if review else {}),
                "text": sentence.findtext("text"),
                "aspects": [{"polarity": "", **each.attrib} for each in sentence.iter(tag)],
            }

    return record_table(file.name, "SemEval XML", records, disk_size=file.disk_size)


def _sentences(file: TextFile) -> Iterator[tuple[str | None, Element]]:
    review = None
    for event, element in _events(file):
        if (event, element.tag) == ("start", "Review"):
            review = element.get("rid")
        elif (event, element.tag) == ("end", "sentence"):
            yield review, element
            element.clear()


def _events(file: TextFile) -> Iterator[tuple[str, Element]]:
    """Expat limits the expansion of entities and fetches none. Here none may even be defined."""
    parser: XMLPullParser[Element] = XMLPullParser(["start", "end"])
    try:
        for number, block in enumerate(file.blocks()):
            if "<!ENTITY" in block:
                raise InputError(
                    f"{file.name} defines XML entities, which can expand without limit. Delete its "
                    "DOCTYPE, and write their text in their place."
                )
            parser.feed(block if number else block.lstrip())
            yield from parser.read_events()  # type: ignore[misc]
        parser.close()
    except ParseError as error:
        raise InputError(
            f"{file.name} is not valid XML ({error}). Fix that place. In a text, write & as &amp; "
            "and < as &lt;."
        ) from None
