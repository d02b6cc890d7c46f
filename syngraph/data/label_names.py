"""Labels that the user names, each with the words that describe it."""

import logging
import re
from pathlib import Path

from syngraph.data.formats.raw_file import read_raw
from syngraph.data.formats.text_file import TextFile, note_guessed_encoding
from syngraph.data.labels import labels_in
from syngraph.errors import InputError
from syngraph.utils.formatting import plural, quote_list
from syngraph.utils.limits import check_label_count

log = logging.getLogger(__name__)

# Only a colon before a space ends a name, since "DESC:reason" is one.
_LINE = re.compile(r'(?:"(?P<quoted>[^"]*)"|(?P<name>.*?))(?:(?::\s|:$|：|\t)(?P<words>.*))?', re.S)


def read_label_names(path: Path) -> dict[str, str]:
    """A name a line, or ``name: a description``. A name without one describes itself."""
    file = TextFile(read_raw(path), None)
    if file.guessed_encoding:
        note_guessed_encoding(file.name, file.guessed_encoding)
    names: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, file.lines()), start=1):
        if not line:
            continue
        found, place = _LINE.fullmatch(line), f"{file.name}, line {number}"
        assert found is not None
        name = next(iter(labels_in(found["quoted"] or found["name"])), None)
        if name is None:
            raise InputError(f"{place}: it has no name. Write it as 'name: a description'.")
        if name in names:
            raise InputError(
                f"{place}: {quote_list([name])} is named twice. Keep one, or put double quotes "
                "around a name that has a colon."
            )
        names[name] = (found["words"] or "").strip() or name
        check_label_count(names, file.name)
    if not names:
        raise InputError(f"{file.name} is empty. Give each label's name a line.")
    log.info("%s: %s (%s).", file.name, plural(len(names), "label"), quote_list(names, 5))
    return names
