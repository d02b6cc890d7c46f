"""From excerpts to trees: look them up in the cache, and parse the rest in batches."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from syngraph.parsing.cache import TreeCache
from syngraph.parsing.parser import LOADED, WORDS_ONLY, Parser
from syngraph.parsing.segments import Excerpt
from syngraph.tree import Tree
from syngraph.utils.cache import CacheMode
from syngraph.utils.formatting import plural
from syngraph.utils.parallel import Workers, physical_cores, worker_pool

log = logging.getLogger(__name__)

Item = TypeVar("Item")

_BATCH_CHARACTERS, _RECENT_CHARACTERS = 12_000, 500_000
_BATCHES_AHEAD, _BATCHES_PER_WORKER = 100, 4
# A worker takes seconds to load its parser and up to a gigabyte to hold it.
_WORTH_WORKERS, _MAX_WORKERS = 50 * _BATCH_CHARACTERS, 4


@dataclass
class _Batch:
    """Excerpts that are parsed together.

    ``slots`` has a list for each of their passages, which holds its tree once that is known. The
    ``new`` passages are those that no earlier batch and no cache has.
    """

    excerpts: list[Excerpt]
    slots: dict[str, list[Tree]]
    new: list[str]
    result: Callable[[], list[Tree]]


def parse_excerpts(
    excerpts: Iterable[Excerpt], parser: Parser, *, workers: Workers = 1, cache: CacheMode = "off"
) -> Iterator[Tree]:
    """A tree for each, in order. A blank one gets a tree without words."""
    # Splitting words is quicker than the cache and than a worker. A loaded pipeline may have code
    # of the user's, which no version covers and no worker can import.
    if parser.name.partition(":")[0] in (WORDS_ONLY, LOADED):
        workers, cache = 1, "off"
    stored = None if cache == "off" else TreeCache(parser)
    recent: dict[str, list[Tree]] = {}  # Rows with targets repeat their texts.
    held = parsed = hits = 0

    def plan(chunk: list[Excerpt]) -> _Batch:
        nonlocal held, hits
        if held > _RECENT_CHARACTERS:
            recent.clear()
            held = 0
        wanted = dict.fromkeys(passage.text for each in chunk for passage in each.passages)
        unseen = [text for text in wanted if text not in recent]
        cached = stored.find(unseen) if stored else {}
        recent.update({text: [cached[text]] if text in cached else [] for text in unseen})
        held, hits = held + sum(map(len, unseen)), hits + len(cached)
        new = [text for text in unseen if text not in cached]
        slots = {text: recent[text] for text in wanted}
        return _Batch(chunk, slots, new, partial(parser.parse, new) if new else list)

    for batch in _submitted(map(plan, chunks(excerpts, _BATCH_CHARACTERS)), workers):
        trees = batch.result()
        parsed += len(trees)
        if stored and trees and cache == "write":
            stored.add(trees)
        for text, tree in zip(batch.new, trees, strict=True):
            batch.slots[text].append(tree)
        for each in batch.excerpts:
            yield each.tree([batch.slots[passage.text][0] for passage in each.passages])
    if hits:
        new = plural(parsed, "new text")
        log.info("Parsed %s, and found the other %s in the cache.", new, f"{hits:,}")


def chunks(
    items: Iterable[Item], size: int, measure: Callable[[Any], int] = len
) -> Iterator[list[Item]]:
    """In order, each ending with the item that brings it to ``size``. Each counts at least 1."""
    chunk: list[Item] = []
    total = 0
    for item in items:
        chunk.append(item)
        total += max(1, measure(item))
        if total >= size:
            yield chunk
            chunk, total = [], 0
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
