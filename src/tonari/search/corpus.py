"""All the training rows, and the search over them: blocks of queries, on threads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tonari.columns.matrices import is_sparse, stack
from tonari.metrics.spaces import Space
from tonari.runtime.arrays import Array, Floats, Matrix, spread_sample
from tonari.runtime.threads import in_blocks
from tonari.search.choice import Options
from tonari.search.engine import Engine
from tonari.search.index import Census, Index
from tonari.search.neighbors import Neighbors, Request, merge

# Called with the positions of some queries and their neighbours, from several threads at once.
Consumer = Callable[[Array, Neighbors], object]

MOST_ROWS = 2**31 - 128
# What one thread holds at a time: entries for seats, entries for ties, and cells of queries.
_BLOCK_ENTRIES, _MOST_ROOM, _BLOCK_CELLS = 1 << 18, 1 << 19, 1 << 20
# Queries are put into a better order this many cells at a time.
_ORDERED_CELLS = 1 << 22


@dataclass(frozen=True)
class Corpus:
    """Rows added later form further parts, each under half the size of the one before.

    So there are at most log₂ n parts, and a row is copied and indexed about that many times.
    """

    parts: tuple[Index, ...]
    stale: bool = False

    @classmethod
    def of(
        cls, space: Space, rows: Matrix, tags: Array, weights: Floats | None, options: Options
    ) -> "Corpus":
        """Over stored rows, with an int32 tag (their class) and perhaps a weight for each."""
        if len(tags) > MOST_ROWS:
            raise ValueError(f"One machine takes {MOST_ROWS:,} training rows, not {len(tags):,}.")
        return cls((Index(space, rows, tags, weights, options),))

    def __reduce__(self) -> tuple[Any, ...]:
        return Corpus, (self.parts, self.stale)

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    @property
    def space(self) -> Space:
        return self._current[0].space

    @property
    def options(self) -> Options:
        return self.parts[0].options

    @cached_property
    def rows(self) -> Matrix:
        return stack([part.rows for part in self.parts])

    @cached_property
    def tags(self) -> Array:
        return (
            np.concatenate([p.tags for p in self.parts]) if self.parts[1:] else self.parts[0].tags
        )

    @cached_property
    def weights(self) -> Floats | None:
        if all(part.weights is None for part in self.parts):
            return None
        return np.concatenate(
            [np.ones(len(p)) if p.weights is None else p.weights for p in self.parts]
        )

    @cached_property
    def census(self) -> Census:
        rows, totals, lightest, heaviest = zip(*(part.census for part in self.parts), strict=True)
        return Census(sum(rows), sum(totals), min(lightest), max(heaviest))

    def tag_weights(self, tags: int) -> Floats:
        """The total weight of the rows with each of so many tags."""
        totals = np.zeros(tags)
        for part in self.parts:
            totals[: len(part.tag_weights)] += part.tag_weights
        return totals

    def extended(self, rows: Matrix, tags: Array, weights: Floats | None) -> "Corpus":
        space = self.parts[0].space
        parts = [*self.parts, Index(space, rows, tags, weights, self.options)]
        while len(parts) > 1 and 2 * len(parts[-1]) >= len(parts[-2]):
            pair = Corpus((parts[-2], parts[-1]))
            parts[-2:] = Corpus.of(space, pair.rows, pair.tags, pair.weights, self.options).parts
        return Corpus(tuple(parts))

    def relearning(self) -> "Corpus":
        """The same rows, with the metric's statistics learned afresh when they are next needed."""
        return Corpus(self.parts, stale=True)

    @cached_property
    def _current(self) -> tuple[Index, ...]:
        if not self.stale:
            return self.parts
        old = self.parts[0].space
        learned = old.metric.learn(self.rows, self.weights, old.text_columns)
        space = Space(old.metric, learned, old.width, old.text_columns)
        return (Index(space, self.rows, self.tags, self.weights, self.options),)

    def search(self, queries: Matrix, request: Request, consume: Consumer) -> None:
        """Hand every query's neighbours to `consume`, a bounded block at a time, in any order."""
        count, width = queries.shape

        def probes() -> Matrix:
            return queries[spread_sample(count, 16)]

        engines = [part.engine_for(count, request, probes) for part in self._current]
        search = _Search(self._current, engines, queries, request, consume)
        cells = 1 if is_sparse(queries) and is_sparse(self.parts[0].rows) else width
        seats = min(request.seats, len(self)) if request.radius == np.inf else 16
        most = max(
            1, min(engines[0].most_queries, int(_BLOCK_ENTRIES / seats), _BLOCK_CELLS // cells)
        )
        query_ns = sum(engine.query_ns for engine in engines)
        for start, order in search.stretches():

            def work(first: int, last: int, start: int = start, order: Array | int = order) -> None:
                ordered = not isinstance(order, int)
                search.run(
                    order[first:last] if ordered else np.arange(start + first, start + last),
                    ordered,
                )

            size = order if isinstance(order, int) else len(order)
            fewest = engines[0].fewest_queries
            in_blocks(
                work,
                size,
                query_ns,
                self.options.n_jobs,
                at_least=fewest,
                at_most=most,
                name="Searching",
            )

    def neighbors(self, queries: Matrix, request: Request) -> Neighbors:
        """Every query's neighbours at once. Where ties may be huge, `search` bounds the memory."""
        blocks: list[tuple[Array, Neighbors]] = []
        self.search(queries, request, lambda *block: blocks.append(block))
        return join_blocks(blocks)


def join_blocks(blocks: list[tuple[Array, Neighbors]]) -> Neighbors:
    """The neighbours of blocks of queries as one result, in the order of their positions."""
    positions, parts = zip(*blocks, strict=True)
    starts = np.append(0, np.cumsum(np.concatenate([np.diff(part.starts) for part in parts])))
    joined = Neighbors(
        starts, *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True))
    )
    return joined.select(np.argsort(np.concatenate(positions)))


@dataclass
class _Search:
    """One call's blocks. What ties made of one block sizes the next."""

    parts: tuple[Index, ...]
    engines: list[Engine]
    queries: Matrix
    request: Request
    consume: Consumer
    room_per_query: int = 16
    largest_block: int = MOST_ROWS

    def stretches(self) -> Iterator[tuple[int, Array | int]]:
        """Where each stretch of queries starts, and the order to take it in or else its length."""
        count, width = self.queries.shape
        size = max(1, _ORDERED_CELLS // width)
        for start in range(0, count, size):
            stretch = slice(start, min(count, start + size))
            order = self.engines[0].visiting_order(
                stretch.stop - start, lambda s=stretch: self.parts[0].prepare(self.queries[s])
            )
            if order is None:
                yield start, count - start
                return
            yield start, order.astype(np.int64) + start

    def run(self, positions: Array, scattered: bool) -> None:
        while len(positions):
            block = positions[: self.largest_block]
            room = min(len(block) * self.room_per_query + 256, _MOST_ROOM)
            if len(block) == 1 and self.room_per_query > 16:
                room = 6 * max(map(len, self.parts)) + 256  # Enough for every row to tie.
            if (neighbors := self._nearest(block, scattered, room)) is not None:
                self.consume(block, neighbors)
                positions = positions[len(block) :]
            elif room < _MOST_ROOM or len(block) == 1:
                self.room_per_query = 8 * room // len(block)
            else:
                self.largest_block = max(1, len(block) // 2)

    def _nearest(self, block: Array, scattered: bool, room: int) -> Neighbors | None:
        if scattered and not is_sparse(self.queries):
            queries = self.queries.take(block, axis=0)
        else:
            queries = self.queries[block if scattered else slice(block[0], block[-1] + 1)]
        request, first_row, found = self.request.select(block), 0, []
        for part, engine in zip(self.parts, self.engines, strict=True):
            if (neighbors := part.nearest(engine, queries, request, room)) is None:
                return None
            found.append(
                neighbors._replace(rows=neighbors.rows + first_row) if first_row else neighbors
            )
            first_row += len(part)
            if request.leave_out is not None:
                request = request._replace(leave_out=request.leave_out - len(part))
        return merge(found)
