"""Rows that passed the screen wait here, because most are ruled out before the scan ends.

Measuring the most promising first lowers the limit quickly and spares the rest.
"""

from typing import Any, NamedTuple

import numpy as np

from tonari.runtime.arrays import CACHE_LINE, Array
from tonari.runtime.compiler import inlined
from tonari.runtime.ranking import MOST_KEYS, low_cut
from tonari.runtime.sorting import insert_pair
from tonari.runtime.vectors import first_lanes, load, lowest_bit, prefetch
from tonari.search.collector import Collector
from tonari.search.scan.screens import FARTHEST, SLACK

# A list is thinned each time that this many rows, or a few for each seat, have joined it.
_BATCH = 24
# Up to this many rows are put in order before they are measured, which spares the collector.
_FEW = 16
# Room for one more panel of rows, and for a vector that runs past the end.
_HEADROOM = 64 + 16


class Shortlists(NamedTuple):
    unit: float
    batch: int
    opens: bool  # Whether a query's first panels are all screened before any row is measured.
    lookahead: int  # How many rows are on their way from memory while one is measured.
    cells_per_line: int
    reaches: Array  # Each query's limit, as a distance between points.
    counts: Array
    due: Array  # The count at which the list is next thinned.
    floors: Array
    rows: Array


def new_shortlists(queries: int, seats: float, unit: float, rows: Array) -> Shortlists:
    # The dearer it is to measure a row, the longer it pays to wait for better ones.
    per_seat = max(3, rows.shape[1] // 64)
    batch = int(min(max(_BATCH, per_seat * seats), 2048 if seats < np.inf else _BATCH))
    opens = seats <= MOST_KEYS / 2
    # An odd number of cache lines spreads the lists over the cache.
    shape = queries, 16 * ((min(5 * batch, len(rows)) + _HEADROOM) // 16 + 1 | 1)
    floors, listed = np.empty(shape, np.float32), np.empty(shape, np.int32)
    in_cache = rows.nbytes < 1 << 19
    return Shortlists(
        unit,
        batch,
        bool(opens),
        0 if in_cache else min(max(2, 4096 // rows.strides[0]), 16),
        CACHE_LINE // rows.itemsize,
        np.empty(queries, np.float32),
        np.zeros(queries, np.int64),
        np.full(queries, int(seats) if opens else min(batch, len(rows))),
        floors,
        listed,
    )


@inlined
def reach_between_points(gauge: Any, limit: float, unit: float) -> float:
    """No row within the limit has a floor beyond this, even where its squares underflow."""
    reach = min((gauge.reach(limit) * (1 + 8 * SLACK) + 1e-158) * unit, FARTHEST)
    return reach if limit >= 0 else -FARTHEST


@inlined
def update_reach(gauge: Any, lists: Shortlists, query: int, found: Collector) -> None:
    lists.reaches[query] = reach_between_points(gauge, found.limits[query], lists.unit)


@inlined
def _bring_forward(lists: Shortlists, query: int, wanted: int) -> int:
    """Put the rows with the `wanted` least floors first, or a few more, and return how many."""
    floors, rows, count = lists.floors[query], lists.rows[query], lists.counts[query]
    chosen = count
    if count > max(wanted, _FEW):
        cut, chosen = low_cut(floors, count, wanted, lists.reaches[query]), 0
        for first in range(0, count, 16):
            low = (load(floors, first, 16) <= cut) & first_lanes(count - first)
            while low:
                at, low = first + lowest_bit(low), low & (low - 1)
                floors[chosen], floors[at] = floors[at], floors[chosen]
                rows[chosen], rows[at] = rows[at], rows[chosen]
                chosen += 1
    if chosen > _FEW or count <= wanted:
        return chosen  # type: ignore[no-any-return]
    for at in range(1, chosen):
        insert_pair(floors, rows, 0, at, floors[at], rows[at])
    return min(chosen, wanted)


@inlined
def _measure_first(
    gauge: Any, queries: Any, lists: Shortlists, query: int, count: int, found: Collector
) -> None:
    floors, rows, fetched = lists.floors[query], lists.rows[query], 0
    for at in range(count):
        if floors[at] > lists.reaches[query]:
            continue
        fetched = max(fetched, at)
        while fetched < min(count, at + lists.lookahead):
            column = 0
            while column < gauge.rows.shape[1] and floors[fetched] <= lists.reaches[query]:
                prefetch(gauge.rows, (rows[fetched], column))
                column += lists.cells_per_line
            fetched += 1
        found.offer(query, rows[at], gauge.measure(queries, query, rows[at]))
        found.note_work(1)
        update_reach(gauge, lists, query, found)


@inlined
def thin(
    gauge: Any, queries: Any, lists: Shortlists, query: int, last: bool, found: Collector
) -> None:
    """Measure the best few of a list and drop those now too far; at the `last`, until none stay."""
    floors, rows, count = lists.floors[query], lists.rows[query], lists.counts[query]
    capacity = len(floors) - _HEADROOM
    wanted = max(1, int(min(found.seats, count)))
    while True:
        done = _bring_forward(lists, query, wanted)
        _measure_first(gauge, queries, lists, query, done, found)
        count, listed = 0, count
        for at in range(done, listed):
            floors[count], rows[count] = floors[at], rows[at]
            count += floors[at] <= lists.reaches[query]
        lists.counts[query] = count
        if count <= (0 if last else capacity * 3 // 4):
            break
        wanted = max(count // 3, _FEW)
    lists.due[query] = min(count + max(lists.batch, count // 2), capacity)
