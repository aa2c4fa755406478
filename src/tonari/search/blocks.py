"""One search, cut into blocks of queries whose memory is bounded however large ties are."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tonari.columns.matrices import is_sparse
from tonari.runtime.arrays import Array, Matrix, spread_sample
from tonari.runtime.threads import in_blocks
from tonari.search.index import Index
from tonari.search.neighbors import Neighbors, Request, merge

# Called with the positions of some queries and their neighbours, from several threads at once.
Consumer = Callable[[Array, Neighbors], object]

# What one thread holds at a time: entries for seats, entries for ties, and cells of queries.
_BLOCK_ENTRIES, _MOST_ROOM, _BLOCK_CELLS = 1 << 17, 1 << 19, 1 << 20
# Queries are put into a better order this many cells at a time.
_ORDERED_CELLS = 1 << 22
# A list that doubles its way up to n entries has used less than 4n of the arena.
_ROOM_PER_ENTRY = 5
_LEAST_ROOM = 16


class Blocks:
    """What ties made of one block sizes the next."""

    def __init__(
        self, parts: tuple[Index, ...], queries: Matrix, request: Request, consume: Consumer
    ) -> None:
        self.parts, self.queries, self.request, self.consume = parts, queries, request, consume
        chosen = [part.engine_for(queries.shape[0], request, self._probes) for part in parts]
        self.engines, self.searches = zip(*chosen, strict=True)
        self.room_per_query = _LEAST_ROOM

    def _probes(self) -> Matrix:
        return self.queries[spread_sample(self.queries.shape[0], 16)]

    def run(self) -> None:
        (count, width), engine, index = self.queries.shape, self.engines[0], self.parts[0]
        seats = min(self.request.seats, len(index)) if self.request.radius == np.inf else 16
        cells = 1 if is_sparse(index.rows) and is_sparse(self.queries) else width
        most = max(1, min(engine.most_queries, int(_BLOCK_ENTRIES / seats), _BLOCK_CELLS // cells))
        query_ns = sum(e.query_ns + e.seat_ns * seats for e in self.engines if not e.uses_threads)
        stretch = max(1, _ORDERED_CELLS // width) if engine.orders(count) else count
        for start in range(0, count, stretch):
            size, work = min(stretch, count - start), self._in_place
            if engine.orders(count):
                order = engine.visiting_order(index.prepare(self.queries[start : start + size]))
                work = partial(self._in_order, order.astype(np.int64) + start)
            in_blocks(
                work,
                size,
                query_ns,
                index.options.n_jobs,
                at_least=engine.fewest_queries,
                at_most=most,
                name="Searching",
            )

    def _in_place(self, start: int, stop: int) -> None:
        whole = stop - start == self.queries.shape[0]
        self._serve(np.arange(start, stop), self.queries if whole else self.queries[start:stop])

    def _in_order(self, order: Array, start: int, stop: int) -> None:
        positions, queries = order[start:stop], self.queries
        # `take` is the faster, but would first copy all of any other layout.
        plain = not is_sparse(queries) and queries.flags.c_contiguous
        self._serve(positions, queries.take(positions, axis=0) if plain else queries[positions])

    def _serve(self, positions: Array, queries: Matrix) -> None:
        done = 0
        while done < len(positions):
            each = self.room_per_query
            size = min(len(positions) - done, max(1, _MOST_ROOM // each))
            block = positions[done : done + size]
            rows = queries if size == len(positions) else queries[done : done + size]
            if (found := self._nearest(block, rows, size * each + 256)) is None:
                self.room_per_query = 8 * each
                continue
            if each > _LEAST_ROOM:
                needed = _ROOM_PER_ENTRY * len(found.rows) // size
                self.room_per_query = max(_LEAST_ROOM, each // 2, min(each, needed))
            self.consume(block, found)
            done += size

    def _nearest(self, block: Array, queries: Matrix, room: int) -> Neighbors | None:
        request, first_row, parts = self.request.select(block), 0, []
        for index, search in zip(self.parts, self.searches, strict=True):
            if (found := index.nearest(search, queries, request, room)) is None:
                return None
            parts.append(found._replace(rows=found.rows + first_row) if first_row else found)
            first_row += len(index)
            if request.leave_out is not None:
                request = request._replace(leave_out=request.leave_out - len(index))
        return merge(parts)
