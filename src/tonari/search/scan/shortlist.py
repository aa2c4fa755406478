"""Rows that passed the screen wait here, because most are ruled out before the scan ends.

Measuring the most promising first lowers the limit quickly and spares the rest.
"""

from typing import Any, NamedTuple

import numpy as np

from tonari.runtime.arrays import CACHE_LINE, Array
from tonari.runtime.compiler import inlined
from tonari.runtime.vectors import prefetch, splat, store
from tonari.search.collector import Collector
from tonari.search.scan.cells import least_of
from tonari.search.scan.screens import FARTHEST, SLACK

# A list is thinned each time that this many rows, or as many as there are seats, have joined it.
_BATCH = 24
# Room for one more panel of rows, and for the padding that `least_of` needs.
_HEADROOM = 64 + 16


class Shortlists(NamedTuple):
    unit: float
    batch: int
    reaches: Array  # Each query's limit, as a distance between points.
    counts: Array
    due: Array  # The count at which the list is next thinned.
    floors: Array
    rows: Array


def new_shortlists(queries: int, seats: float, unit: float) -> Shortlists:
    batch = int(min(max(_BATCH, seats), 512))
    shape = (
        queries,
        16 * ((256 + 2 * batch + _HEADROOM) // 16 | 1),
    )  # Odd, to spread over the cache.
    reaches, counts = np.empty(queries, np.float32), np.zeros(queries, np.int64)
    due = np.full(queries, int(min(seats, batch)))
    return Shortlists(
        unit, batch, reaches, counts, due, np.empty(shape, np.float32), np.empty(shape, np.int32)
    )


@inlined
def reach_between_points(gauge: Any, limit: float, unit: float) -> float:
    """No row within the limit has a floor beyond this, even where its squares underflow."""
    reach = min((gauge.reach(limit) * (1 + 8 * SLACK) + 1e-158) * unit, FARTHEST)
    return reach if limit >= 0 else -FARTHEST  # type: ignore[no-any-return]


@inlined
def update_reach(gauge: Any, lists: Shortlists, query: int, found: Collector) -> None:
    lists.reaches[query] = reach_between_points(gauge, found.limits[query], lists.unit)


@inlined
def thin(
    gauge: Any, queries: Any, lists: Shortlists, query: int, last: bool, found: Collector
) -> None:
    """Measure the best few of a list, or at the `last` all that matter, and drop those now too far."""
    floors, rows, count = lists.floors[query], lists.rows[query], lists.counts[query]
    capacity = len(floors) - _HEADROOM
    quota = count if last else count // 2 if count >= capacity else int(min(found.seats, count))
    store(floors, count, splat(np.float32(np.inf), 16))
    at = least_of(floors, count)
    for _ in range(quota):
        if floors[at] > lists.reaches[query]:
            break
        row, floors[at] = rows[at], np.inf
        at = least_of(floors, count)
        if floors[at] <= lists.reaches[query]:
            for column in range(0, gauge.rows.shape[1], CACHE_LINE // gauge.rows.itemsize):
                prefetch(gauge.rows, (rows[at], column))
        found.offer(query, row, gauge.measure(queries, query, row))
        found.note_work(1)
        update_reach(gauge, lists, query, found)
    kept = 0
    for at in range(count):
        floors[kept], rows[kept] = floors[at], rows[at]
        kept += floors[at] <= lists.reaches[query]
    lists.counts[query], lists.due[query] = kept, min(kept + max(lists.batch, kept // 2), capacity)
