"""Trees kept between runs, keyed by the parser and the content of each passage."""

import hashlib
import json
import logging
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version

from syngraph.parsing.parser import Parser
from syngraph.tree import Tree, Word
from syngraph.utils.cache import cache_folder

log = logging.getLogger(__name__)

MAX_BYTES = 2 << 30

# The key comes from the row itself, since a damaged index can point to another text's.
_FIND = "SELECT key, words FROM trees WHERE rowid = (SELECT rowid FROM trees WHERE key = ?)"
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CONSTRAINT")


class TreeCache:
    """An SQLite file that runs can share. When it is full, the oldest trees are deleted.

    A broken cache only costs time, so its errors are only warnings.
    Damaged data is replaced: a tree that fails zlib's checksum, or else the whole file.
    """

    def __init__(self, parser: Parser) -> None:
        self.path = cache_folder() / "trees-1.sqlite"
        family = parser.name.partition(":")[0]
        library = version(family) if family in ("spacy", "stanza") else parser.name
        self._parser_key = json.dumps([family, library, parser.version])
        self._failed = False

    def find(self, texts: Iterable[str]) -> dict[str, Tree]:
        trees = {}
        with self._tolerant(), self._database() as database:
            for text in texts:
                key = self._key(text)
                if found := database.execute(_FIND, [key]).fetchone():
                    if found[0] != key:
                        raise sqlite3.DatabaseError("its index is damaged")
                    with suppress(zlib.error):  # It is parsed again, and replaced.
                        trees[text] = _unpack(text, found[1])
        return trees

    def add(self, trees: Iterable[Tree]) -> None:
        rows = [(self._key(tree.text), _pack(tree)) for tree in trees]
        with self._tolerant(), self._database() as database:
            database.executemany("INSERT OR REPLACE INTO trees VALUES (?, ?)", rows)
            if _bytes_used(database) > MAX_BYTES:
                database.execute(
                    "DELETE FROM trees WHERE rowid <= "
                    "(SELECT (3 * min(rowid) + max(rowid)) / 4 FROM trees)"
                )

    def _key(self, text: str) -> bytes:
        return hashlib.sha256((self._parser_key + text).encode()).digest()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS trees (key BLOB PRIMARY KEY, words BLOB)")
            yield database

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, TypeError, UnicodeError) as error:
            outcome = "Run syngraph clear-cache to start a new one"
            # An error without an SQLite name comes from decoding damaged data.
            cause = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
            if not isinstance(error, OSError) and cause.startswith(_DAMAGE):
                with suppress(OSError):
                    self.path.unlink()
                    outcome = "It was damaged, so a new one was started"
            if not self._failed:
                log.warning("Continuing without the cache %s: %s. %s.", self.path, error, outcome)
            self._failed = True


def _bytes_used(database: sqlite3.Connection) -> int:
    pages, free, size = (
        int(database.execute(f"PRAGMA {name}").fetchone()[0])
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


def _pack(tree: Tree) -> bytes:
    return zlib.compress(json.dumps(tree.rows()).encode())


def _unpack(text: str, packed: bytes) -> Tree:
    rows = json.loads(zlib.decompress(packed))
    words = (Word(form, (start, end), *rest) for form, (start, end), *rest in rows)
    return Tree.from_sentences(text, [words])
