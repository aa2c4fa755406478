"""Keeps each query's nearest rows while an engine runs, and tells it what is still near enough.

A query's entries lie in a slab of one shared arena. Ties can make a list of any length, so a full
slab moves to one twice its size. If the arena runs out, the caller tries again with a larger one or
with fewer queries.
"""

from typing import NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Floats
from tonari.runtime.compiler import branchy_kernel, inlined, methods, subroutine
from tonari.runtime.sorting import insert_pair, sort_pairs
from tonari.runtime.vectors import larger, smaller, where
from tonari.search.neighbors import TIE_TOLERANCE, Request, fills

# Lists up to this long are kept in order, which tightens the limit at once. Longer ones take
# entries at the end, and are thinned whenever they have grown by half.
SHORT = 64
# A list is in order until it has a DUE count, at which it is next thinned.
_START, _CAPACITY, _COUNT, _DUE = range(4)
_USED, _EXHAUSTED, _WORK = range(3)
_NO_FLOATS, _NO_ROWS, _NO_TAGS = np.empty(0), np.empty(0, np.int64), np.empty(0, np.int32)


class Entries(NamedTuple):
    """What is being searched. An empty array of weights means that each counts once."""

    weights: Floats
    tags: Array


class Exceptions(NamedTuple):
    """What differs from query to query. Empty arrays mean that nothing does."""

    own: Array  # The entry that holds the row left out,
    own_weights: Floats  # and the weight that it keeps.
    tags: Array
    only: bool


@methods
class Collector(NamedTuple):
    seats: float
    entries: Entries
    exceptions: Exceptions
    limits: Floats  # A row beyond its query's limit can neither fill a seat nor tie for one.
    slabs: Array
    counters: Array
    distances: Floats
    rows: Array

    def weight(self, query: int, row: int) -> float:
        if len(self.exceptions.own) and self.exceptions.own[query] == row:
            return self.exceptions.own_weights[query]  # type: ignore[no-any-return]
        return self.entries.weights[row] if len(self.entries.weights) else 1.0

    def wants_tag(self, query: int, tag: int) -> bool:
        return (self.exceptions.tags[query] == tag) == self.exceptions.only  # type: ignore[no-any-return]

    def wants(self, query: int, row: int) -> bool:
        """Whether the row is present for this query. Engines ask before they offer."""
        if len(self.exceptions.tags) and not self.wants_tag(query, self.entries.tags[row]):
            return False
        return self.weight(query, row) > 0

    def offer(self, query: int, row: int, distance: float) -> None:
        if distance > self.limits[query]:
            return
        count = self.slabs[query, _COUNT]
        if count == self.slabs[query, _CAPACITY] and not _grow(self, query):
            return
        start = self.slabs[query, _START]
        self.slabs[query, _COUNT] = count + 1
        if self.slabs[query, _DUE] == 0 and count < SHORT and self.seats < SHORT:
            insert_pair(self.distances, self.rows, start, start + count, distance, row)
            _trim(self, query)
            return
        self.distances[start + count], self.rows[start + count] = distance, row
        if count + 1 >= self.slabs[query, _DUE]:
            _thin(self, query)

    def note_work(self, amount: int) -> None:
        """Count rows looked at closely, by which engines are compared."""
        self.counters[_WORK] += amount


@inlined
def _grow(found: Collector, query: int) -> bool:
    old, new = found.slabs[query, _START], found.counters[_USED]
    capacity = max(2 * found.slabs[query, _CAPACITY], _first_capacity(found.seats, found.entries))
    if new + capacity > len(found.rows) // 2:
        found.counters[_EXHAUSTED] = 1
        for other in range(len(found.limits)):
            found.limits[other] = -1.0  # Nothing passes this, so the engine soon ends.
        return False
    for at in range(found.slabs[query, _COUNT]):
        found.distances[new + at] = found.distances[old + at]
        found.rows[new + at] = found.rows[old + at]
    found.slabs[query, _START], found.slabs[query, _CAPACITY] = new, capacity
    found.counters[_USED] = new + capacity
    return True


@inlined
def _trim(found: Collector, query: int) -> None:
    """Given a sorted list, lower the limit to the last seat's ties and drop what lies beyond."""
    start = found.slabs[query, _START]
    stop = start + found.slabs[query, _COUNT]
    edge = start + int(min(found.seats, 1e18)) - 1
    if len(found.entries.weights):
        edge, weight = start - 1, 0.0
        while edge < stop and not fills(weight, found.seats):
            edge += 1
            weight += found.weight(query, found.rows[edge]) if edge < stop else 0.0
    if edge < stop:
        limit = min(found.limits[query], found.distances[edge] * (1 + 2 * TIE_TOLERANCE))
        found.limits[query] = limit
        while stop > edge + 1 and found.distances[stop - 1] > limit:
            stop -= 1
    found.slabs[query, _COUNT] = stop - start


@subroutine
def _thin(found: Collector, query: int) -> None:
    """Like `_trim` for a list in any order, but only to the end of a histogram's bar."""
    start, count = found.slabs[query, _START], found.slabs[query, _COUNT]
    distances, rows = found.distances[start : start + count], found.rows[start : start + count]
    bars = found.distances[len(found.rows) // 2 + start :][: min(count, 256)]
    low, high = np.inf, 0.0
    for distance in distances:
        low, high = smaller(low, distance), larger(high, where(distance < np.inf, distance, 0.0))
    width = max((high - low) / len(bars) * 1.0001, 1e-300)
    for bar in range(len(bars)):
        bars[bar] = 0.0
    for at in range(count):
        if distances[at] < np.inf:
            bars[np.uint64((distances[at] - low) * (1 / width))] += found.weight(query, rows[at])
    weight, limit = 0.0, found.limits[query]
    for bar in range(len(bars)):
        weight += bars[bar]
        if weight >= found.seats:
            limit = min(limit, (low + (bar + 1) * width) * (1 + 3 * TIE_TOLERANCE))
            break
    kept = 0
    for at in range(count):
        distances[kept], rows[kept] = distances[at], rows[at]
        kept += distances[at] <= limit
    found.limits[query], found.slabs[query, _COUNT] = limit, kept
    # Until the seats are filled there is nothing to drop, unless rows are heavy.
    due = 1.5 * kept + 1 if weight >= found.seats else min(4 * kept, kept + found.seats - weight)
    found.slabs[query, _DUE] = int(max(due, 1.125 * kept + 1))


@inlined
def _first_capacity(seats: float, entries: Entries) -> int:
    return int(1.75 * min(seats, len(entries.tags))) + 2 if seats < np.inf else 16


@inlined
def _put_in_order(found: Collector) -> None:
    for query in range(len(found.limits)):
        if found.slabs[query, _DUE]:
            _thin(found, query)
            start = found.slabs[query, _START]
            sort_pairs(found.distances, found.rows, start, start + found.slabs[query, _COUNT])
            _trim(found, query)
            found.slabs[query, _DUE] = 0


@branchy_kernel
def _harvest(found: Collector, starts: Array) -> None:
    """Sort and trim every list. Given `starts`, lay them end to end in the arena's second half."""
    _put_in_order(found)
    half, end = len(found.rows) // 2, 0
    for query in range(len(starts) - 1):
        start, count = found.slabs[query, _START], found.slabs[query, _COUNT]
        for at in range(count):
            found.distances[half + end + at] = found.distances[start + at]
            found.rows[half + end + at] = found.rows[start + at]
        starts[query], starts[query + 1], end = end, end + count, end + count


def new_collector(
    queries: int,
    request: Request,
    weights: Floats | None,
    tags: Array,
    own: tuple[Array, Floats] | None,
    room: int,
) -> Collector:
    """A collector with `room` entries for ties, beyond what the seats need."""
    entries = Entries(_NO_FLOATS if weights is None else weights, tags)
    size = 2 * (queries * _first_capacity(request.seats, entries) + room)
    wanted = _NO_TAGS if request.tags is None else request.tags.astype(np.int32)
    own_entries, own_weights = own or (_NO_ROWS, _NO_FLOATS)
    limits = np.empty(queries)
    limits.fill(request.radius * (1 + TIE_TOLERANCE))
    return Collector(
        float(request.seats),
        entries,
        Exceptions(own_entries, own_weights, wanted, request.only),
        limits,
        np.zeros((queries, 4), np.int64),
        np.zeros(3, np.int64),
        np.empty(size),
        np.empty(size, np.int64),
    )


def bare_collector(queries: int, seats: float, radius: float, rows: int) -> Collector:
    """For a trial run over so many rows, which ignores weights and exceptions."""
    tags = np.empty(rows, np.int32)
    return new_collector(queries, Request(seats, radius), None, tags, None, 64 * queries + 4096)


def start_again(found: Collector, queries: Array | slice) -> None:
    """Forget what was offered for some queries. The caller restores their limits."""
    found.slabs[queries, _COUNT:] = 0


def settle(found: Collector) -> bool:
    """Bring every limit down to its last seat. False if the arena ran out."""
    if not found.counters[_EXHAUSTED]:
        _harvest(found, _NO_ROWS)
    return not found.counters[_EXHAUSTED]


def work_done(found: Collector) -> int:
    return int(found.counters[_WORK])


def harvest(found: Collector) -> tuple[Array, Array, Floats] | None:
    """The starts, entries and distances of all lists; None if the arena ran out."""
    if found.counters[_EXHAUSTED]:
        return None
    starts = np.empty(len(found.limits) + 1, np.int64)
    _harvest.sized(found.counters[_USED])(found, starts)
    kept = slice(len(found.rows) // 2, len(found.rows) // 2 + starts[-1])
    return starts, found.rows[kept], found.distances[kept]
