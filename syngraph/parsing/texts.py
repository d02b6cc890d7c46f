"""The one path from strings to trees: cut, look up, and parse the rest in batches."""

import logging
from collections.abc import Iterable, Iterator, Sequence

import joblib

from syngraph.config import Parsing
from syngraph.cutting import cut_tree
from syngraph.disk.cache import Caching
from syngraph.parsing.parser import WORDS_ONLY, Parser
from syngraph.parsing.passages import excerpt
from syngraph.parsing.tree_cache import TreeCache
from syngraph.progress import progress_bar
from syngraph.tree import Tree
from syngraph.wording import counted

log = logging.getLogger(__name__)

_BATCH_CHARACTERS = 12_000
_ROUND_CHARACTERS = 1_200_000  # Bounds memory, however many texts there are.
# A worker takes seconds to load its parser and up to a gigabyte to hold it.
_BATCHES_WORTH_WORKERS, _MOST_WORKERS = 50, 4


def parse_texts(
    texts: Sequence[str], parser: Parser, limit: Parsing, *, workers: int | None, cache: Caching
) -> Iterator[Tree]:
    """A tree for each text, in order. A blank text gets one without words.

    Args:
        workers: How many processes parse. ``None`` uses several only if there is much to do.
    """
    if parser.name == WORDS_ONLY:  # Quicker than the cache, and than starting a worker.
        workers, cache = 1, "off"
    stored = TreeCache(parser)
    known = 0
    with progress_bar("Parsing", len(texts)) as advance:
        for chunk in _chunks(texts, _ROUND_CHARACTERS):
            excerpts = [excerpt(text, limit) for text in chunk]
            wanted = dict.fromkeys(passage.text for e in excerpts for passage in e.passages)
            trees = {} if cache == "off" else stored.find(wanted)
            known += sum(all(p.text in trees for p in e.passages) for e in excerpts if e.passages)
            batches = list(
                _chunks((text for text in wanted if text not in trees), _BATCH_CHARACTERS)
            )
            if workers is None and len(batches) >= _BATCHES_WORTH_WORKERS:
                workers = min(joblib.cpu_count(only_physical_cores=True), _MOST_WORKERS)

            for batch, parsed in zip(batches, _parse(batches, parser, workers or 1), strict=True):
                trees.update(zip(batch, parsed, strict=True))
                if cache == "write":
                    stored.add(parsed)
                advance(len(chunk) / len(batches))
            if not batches:
                advance(len(chunk))

            for each in excerpts:
                yield cut_tree(each.tree([trees[passage.text] for passage in each.passages]), limit)
    if known:
        new = counted(len(texts) - known, "new text")
        log.info("Parsed %s, and found the other %s in the cache.", new, f"{known:,}")


def _parse(batches: list[list[str]], parser: Parser, workers: int) -> Iterator[list[Tree]]:
    # joblib spawns its workers on every system, shares the threads out among them, and
    # needs no `if __name__ == "__main__"` in the user's script.
    run = joblib.Parallel(n_jobs=workers, return_as="generator", batch_size=1)
    yield from run(joblib.delayed(parser.parse)(batch) for batch in batches)


def _chunks(texts: Iterable[str], characters: int) -> Iterator[list[str]]:
    chunk: list[str] = []
    size = 0
    for text in texts:
        chunk.append(text)
        size += len(text)
        if size >= characters:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
