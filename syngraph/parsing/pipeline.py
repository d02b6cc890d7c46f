"""From strings to trees: truncate, look up in the cache, and parse the rest in batches."""

import logging
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from syngraph.config import ParsingConfig
from syngraph.parsing.cache import TreeCache
from syngraph.parsing.parser import WORDS_ONLY, Parser
from syngraph.parsing.segments import Excerpt, Span, excerpt, truncate_tree
from syngraph.tree import Tree
from syngraph.utils.cache import CacheMode
from syngraph.utils.formatting import plural
from syngraph.utils.parallel import Workers, physical_cores, worker_pool

log = logging.getLogger(__name__)

Text = TypeVar("Text", bound=Sized)

_BATCH_CHARACTERS = 12_000
_BATCHES_AHEAD, _BATCHES_PER_WORKER = 100, 4
# A worker takes seconds to load its parser and up to a gigabyte to hold it.
_WORTH_WORKERS, _MAX_WORKERS = 50 * _BATCH_CHARACTERS, 4


@dataclass
class _Batch:
    """Texts that are parsed together. Their passages are either ``cached`` or ``new``."""

    excerpts: list[Excerpt]
    cached: dict[str, Tree]
    new: list[str]
    result: Callable[[], list[Tree]]


def parse_texts(
    texts: Iterable[str],
    parser: Parser,
    limit: ParsingConfig,
    *,
    workers: Workers = 1,
    cache: CacheMode = "off",
) -> Iterator[Tree]:
    """A tree for each text, in order. A blank text gets one without words."""
    if parser.name == WORDS_ONLY:  # Quicker than the cache, and than starting a worker.
        workers, cache = 1, "off"
    stored = None if cache == "off" else TreeCache(parser)

    def plan(chunk: list[str]) -> _Batch:
        excerpts = [excerpt(text, limit) for text in chunk]
        wanted = dict.fromkeys(passage.text for each in excerpts for passage in each.passages)
        cached = stored.find(wanted) if stored else {}
        new = [text for text in wanted if text not in cached]
        return _Batch(excerpts, cached, new, partial(parser.parse, new) if new else list)

    total = hits = 0
    for batch in _submitted(map(plan, chunks(texts, _BATCH_CHARACTERS)), workers):
        parsed = batch.result()
        if stored and parsed and cache == "write":
            stored.add(parsed)
        trees = batch.cached | dict(zip(batch.new, parsed, strict=True))
        for each in batch.excerpts:
            passages = [passage.text for passage in each.passages]
            total += 1
            hits += bool(passages) and all(text in batch.cached for text in passages)
            yield truncate_tree(each.tree([trees[text] for text in passages]), limit)
    if hits:
        new = plural(total - hits, "new text")
        log.info("Parsed %s, and found the other %s in the cache.", new, f"{hits:,}")


def parse_around_targets(
    rows: Iterable[tuple[str, Sequence[Span]]],
    parser: Parser,
    limit: ParsingConfig,
    *,
    workers: Workers = 1,
    cache: CacheMode = "off",
) -> Iterator[Tree]:
    """A tree for each text and its targets. Rows that share a passage share its one parse."""
    excerpts = [(excerpt(text, limit, targets), targets) for text, targets in rows]
    uses = Counter(passage.text for each, _ in excerpts for passage in each.passages)
    whole = ParsingConfig(max_words=sys.maxsize)
    trees = parse_texts(list(uses), parser, whole, workers=workers, cache=cache)
    held: dict[str, Tree] = {}

    def take(passage: str) -> Tree:
        """They come in the order of their first use, and are held until their last."""
        if passage not in held:
            held[passage] = next(trees)
        uses[passage] -= 1
        return held[passage] if uses[passage] else held.pop(passage)

    for each, targets in excerpts:
        yield truncate_tree(each.tree([take(x.text) for x in each.passages]), limit, targets)
    yield from trees  # None is left, but it has its workers to stop.


def chunks(texts: Iterable[Text], length: int) -> Iterator[list[Text]]:
    """In order, each ending with the text that brings it to ``length`` in all."""
    chunk: list[Text] = []
    size = 0
    for text in texts:
        chunk.append(text)
        size += len(text)
        if size >= length:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _submitted(batches: Iterator[_Batch], workers: Workers) -> Iterator[_Batch]:
    """Each batch once some later ones are submitted too, so that no worker waits for them."""
    while workers is None:  # In this process, until enough new text lies ahead.
        if not (ahead := list(islice(batches, _BATCHES_AHEAD))):
            return
        if sum(len(text) for batch in ahead for text in batch.new) >= _WORTH_WORKERS:
            workers, batches = min(physical_cores(), _MAX_WORKERS), chain(ahead, batches)
        else:
            yield from ahead
    if workers == 1:
        yield from batches
        return

    with worker_pool(workers) as pool:
        pending: deque[_Batch] = deque()
        for batch in batches:
            if batch.new:
                batch.result = pool.executor.submit(batch.result).result
            pending.append(batch)
            if len(pending) > _BATCHES_PER_WORKER * pool.size:
                yield pending.popleft()
        yield from pending
