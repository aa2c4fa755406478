"""Rows that passed the screen wait here, because most are ruled out before the scan ends.

Measuring the most promising first lowers the limit quickly and spares the rest.
"""

from typing import Any, NamedTuple

import numpy as np

from tonari.runtime.arrays import CACHE_LINE, Array
from tonari.runtime.compiler import inlined
from tonari.runtime.ranking import nth_least
from tonari.runtime.sorting import insert_pair, sort_pairs
from tonari.runtime.vectors import (
    first_lanes,
    load,
    lowest_bit,
    prefetch,
    smaller,
    splat,
    where,
)
from tonari.search.collector import Collector
from tonari.search.scan.screens import FARTHEST, SLACK

# A list is thinned each time that this many rows, or a few for each seat, have joined it.
_BATCH = 24
# The opening picks among 64 rows, each the best of its lane: a fair choice for up to half as many.
_MOST_OPENING_SEATS = 32
# Up to this many are picked out or inserted one by one. More are sorted.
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
    all_floors: Array  # The same two, flat.
    all_rows: Array


def new_shortlists(queries: int, seats: float, unit: float, rows: Array) -> Shortlists:
    # The dearer it is to measure a row, the longer it pays to wait for better ones.
    per_seat = max(3, rows.shape[1] // 64)
    batch = int(min(max(_BATCH, per_seat * seats), 2048 if seats < np.inf else _BATCH))
    opens = seats <= _MOST_OPENING_SEATS
    # An odd number of cache lines spreads the lists over the cache. Sorting needs as much again.
    shape = 2 * queries, 16 * ((min(5 * batch, len(rows)) + _HEADROOM) // 16 + 1 | 1)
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
        floors.ravel(),
        listed.ravel(),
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
def _low_cut(values: Array, count: int, wanted: int) -> Any:
    """A value that the `wanted` least of `count` do not exceed, nor many more. For up to _FEW."""
    least = splat(np.float32(np.inf), 16)
    for first in range(0, count, 16):
        least = where(first_lanes(count - first), smaller(least, load(values, first, 16)), least)
    return nth_least(least, wanted)


@inlined
def _bring_forward(lists: Shortlists, query: int, wanted: int) -> None:
    """Put at least the `wanted` least floors first, in order."""
    floors, rows, count = lists.floors[query], lists.rows[query], lists.counts[query]
    if wanted <= _FEW < count:
        cut, count = _low_cut(floors, count, wanted), 0
        for first in range(0, lists.counts[query], 16):
            low = (load(floors, first, 16) <= cut) & first_lanes(lists.counts[query] - first)
            while low:
                at, low = first + lowest_bit(low), low & (low - 1)
                floors[count], floors[at] = floors[at], floors[count]
                rows[count], rows[at] = rows[at], rows[count]
                count += 1
    if count > _FEW:
        start = query * len(floors)
        sort_pairs(lists.all_floors, lists.all_rows, start, start + count)
    for at in range(1, count if count <= _FEW else 0):
        insert_pair(floors, rows, 0, at, floors[at], rows[at])


@inlined
def thin(
    gauge: Any, queries: Any, lists: Shortlists, query: int, last: bool, found: Collector
) -> None:
    """Measure the best few of a list, or at the `last` all that matter; drop those now too far."""
    floors, rows, count = lists.floors[query], lists.rows[query], lists.counts[query]
    capacity = len(floors) - _HEADROOM
    quota = count if last else count // 2 if count >= capacity else 0
    quota = max(quota, int(min(found.seats, count)))
    _bring_forward(lists, query, quota)
    done = fetched = 0
    while done < quota and floors[done] <= lists.reaches[query]:
        while fetched < min(quota, done + lists.lookahead):
            column = 0
            while column < gauge.rows.shape[1]:
                prefetch(gauge.rows, (rows[fetched], column))
                column += lists.cells_per_line
            fetched += 1
        found.offer(query, rows[done], gauge.measure(queries, query, rows[done]))
        update_reach(gauge, lists, query, found)
        done += 1
    found.note_work(done)
    kept = 0
    for at in range(done, count):
        floors[kept], rows[kept] = floors[at], rows[at]
        kept += floors[at] <= lists.reaches[query]
    lists.counts[query], lists.due[query] = kept, min(kept + max(lists.batch, kept // 2), capacity)
