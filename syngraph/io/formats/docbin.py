"""spaCy's ``DocBin``, the file that ends in ``.spacy``."""

import zlib
from collections.abc import Iterator
from contextlib import suppress

from syngraph.data.table import Table
from syngraph.errors import InputError
from syngraph.io.formats.raw_file import RawFile
from syngraph.io.formats.rows import Record, record_table
from syngraph.io.spacy_docs import doc_record
from syngraph.utils.limits import check_expansion

_CHUNK_BYTES = 1 << 14  # It expands to at most a thousand times that.


def is_docbin(file: RawFile) -> bool:
    """It is a zlib stream that starts with the names of its parts."""
    with suppress(zlib.error):
        return b"attrs" in zlib.decompressobj().decompress(file.start, 64)
    return False


def read_docbin(file: RawFile) -> Table:
    records = list(_records(file))
    if any(record["cats"] for record in records) and not any(x.get("spans") for x in records):
        records = [{"text": record["text"], "cats": record["cats"]} for record in records]
    return record_table(file.name, "DocBin", lambda: records, disk_size=file.disk_size)


def _records(file: RawFile) -> Iterator[Record]:
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    with file.open() as stream:
        data = stream.read()
    try:
        size, unpacker = 0, zlib.decompressobj()
        for at in range(0, len(data), _CHUNK_BYTES):
            size += len(unpacker.decompress(data[at : at + _CHUNK_BYTES]))
            check_expansion(file.name, file.disk_size, size=size)
        docs = DocBin(store_user_data=True).from_bytes(data).get_docs(Vocab())
        for number, doc in enumerate(docs, start=1):
            yield doc_record(doc, f"{file.name}, row {number}") | {"cats": doc.cats}
    except InputError:
        raise
    except (zlib.error, ValueError, LookupError, TypeError, AssertionError, OverflowError):
        raise InputError(f"{file.name} is a damaged spaCy DocBin. Save it again.") from None
