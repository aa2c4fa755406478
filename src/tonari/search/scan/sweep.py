"""The scan's loops: each query's home cell first, then every cell that its limit still reaches."""

from typing import Any, NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Span
from tonari.runtime.compiler import branchy_kernel, inlined
from tonari.runtime.ranking import MOST_KEYS, keys_of, least_above, low_cut, position_of
from tonari.runtime.vectors import first_lanes, load, lowest_bit, smaller, splat, store, where
from tonari.search.collector import Collector
from tonari.search.scan.frame import Placed
from tonari.search.scan.panels import Panels
from tonari.search.scan.products import QUERY_PADDING
from tonari.search.scan.screens import ERROR, FARTHEST, REACH, Coded
from tonari.search.scan.shortlist import Shortlists, thin, update_reach

_GONE = 2 * FARTHEST  # The floor of a row that is padding, or has been dealt with.
# Picking one by one among the best rows of 64 lanes is a fair choice for up to half as many.
_MOST_PICKS = 32


class Visit(NamedTuple):
    """A block of queries, and scratch space for those among them that visit the current cell."""

    queries: Any
    points: Placed
    homes: Array
    cell_floors: Array
    visitors: Array
    coded: Coded
    tiles: Array
    sums: Array
    floors: Array  # A line of MOST_KEYS for each visitor in a group.


@inlined
def _gather_visitors(
    screen: Any, panels: Panels, cell: int, at_home: bool, visit: Visit, lists: Shortlists
) -> int:
    count = 0
    for query in range(len(visit.homes)):
        visit.visitors[count] = query
        reached = visit.cell_floors[query, cell] <= lists.reaches[query]
        count += reached & ((visit.homes[query] == cell) == at_home)
    for at in range(count):
        query = visit.visitors[at]
        screen.encode(visit.points, query, panels.centres[cell], False, visit.coded, at)
        visit.coded.terms[REACH, at] = lists.reaches[query] + visit.coded.terms[ERROR, at]
    return count


@inlined
def _screen_tile(screen: Any, panels: Panels, panel: int, first: int, visit: Visit) -> int:
    """A mask of which of four visitors have rows that pass. Their sums are then stored."""
    coded, terms = visit.coded, panels.terms[panel]
    a, b, c, d = screen.product.tile(panels.words[panel], coded.words, first, visit.tiles)
    hits = int(screen.passes(a, terms, coded, first) != 0)
    hits |= int(screen.passes(b, terms, coded, first + 1) != 0) << 1
    hits |= int(screen.passes(c, terms, coded, first + 2) != 0) << 2
    hits |= int(screen.passes(d, terms, coded, first + 3) != 0) << 3
    if hits:
        store(visit.sums, (first % QUERY_PADDING, 0), a)
        store(visit.sums, (first % QUERY_PADDING + 1, 0), b)
        store(visit.sums, (first % QUERY_PADDING + 2, 0), c)
        store(visit.sums, (first % QUERY_PADDING + 3, 0), d)
    return hits


@inlined
def _screen_group(screen: Any, panels: Panels, run: Span, visitors: Span, visit: Visit) -> int:
    """A mask of the visitors that have rows to follow up in a run of panels, and their floors."""
    (group, stop), shape, hits = visitors, screen.product.panel, 0
    for panel in range(run[0], run[1]):
        passing = 0
        for first in range(group, stop, 4):
            passing |= _screen_tile(screen, panels, panel, first, visit) << (first - group)
        passing &= first_lanes(stop - group)
        hits |= passing
        left = first_lanes(stop - group) if run[1] > run[0] + 1 else passing
        while left:
            line, left = lowest_bit(left), left & (left - 1)
            sums = shape.read(visit.sums, (line, 0))
            floors = screen.floors(sums, panels.terms[panel], visit.coded, group + line)
            floors = where(panels.filled[panel] * (passing >> line & 1), floors, _GONE)
            store(visit.floors, (line, (panel - run[0]) * shape.lanes), floors)
    return hits


@inlined
def _shortlist(
    floors: Array, rows: Array, at: int, query: int, lists: Shortlists, found: Collector
) -> None:
    count = lists.counts[query]
    lists.floors[query, count], lists.rows[query, count] = floors[at], rows[at]
    lists.counts[query] = count + found.wants(query, rows[at])


@inlined
def _shortlist_by_cut(
    floors: Array, rows: Array, query: int, lists: Shortlists, found: Collector
) -> None:
    """Take out enough of the best rows to fill many seats."""
    cut = low_cut(floors, len(rows), int(found.seats), lists.reaches[query])
    for first in range(0, len(rows), 16):
        low = load(floors, first, 16) <= cut
        while low and lists.counts[query] < 2 * found.seats:
            at, low = first + lowest_bit(low), low & (low - 1)
            _shortlist(floors, rows, at, query, lists, found)
            floors[at] = _GONE


@inlined
def _shortlist_by_keys(
    floors: Array, rows: Array, query: int, lists: Shortlists, found: Collector
) -> None:
    """Take out enough of the best rows to fill a few seats, in order."""
    for first in range(len(rows), (len(rows) + 63) // 64 * 64, 16):
        store(floors, first, splat(np.float32(_GONE), 16))
    keys, key = keys_of(load(floors, 0, 64), 0), np.float32(-np.inf)
    for first in range(64, len(rows), 64):
        keys = smaller(keys, keys_of(load(floors, first, 64), first))
    while lists.counts[query] < found.seats:
        key = least_above(keys, key)
        if not key <= lists.reaches[query]:
            break
        _shortlist(floors, rows, position_of(key), query, lists, found)
        floors[position_of(key)] = _GONE


@inlined
def _follow_up(
    gauge: Any,
    screen: Any,
    rows: Array,
    opening: bool,
    at: int,
    visit: Visit,
    lists: Shortlists,
    found: Collector,
) -> None:
    """Shortlist the rows that one visitor's floors do not rule out.

    At the `opening` there is no limit yet, so the best go first and rule out most of the others.
    """
    query, shape = visit.visitors[at], screen.product.panel
    floors = visit.floors[at % QUERY_PADDING]
    # The best are an extra turn of this loop, since a second copy of `thin` is slow to compile.
    for first in range(-shape.lanes if opening else 0, len(rows), shape.lanes):
        near = 0
        if first >= 0:
            near = shape.read(floors, first) <= lists.reaches[query]
        elif found.seats > _MOST_PICKS:
            _shortlist_by_cut(floors, rows, query, lists, found)
        else:
            _shortlist_by_keys(floors, rows, query, lists, found)
        while near:
            _shortlist(floors, rows, first + lowest_bit(near), query, lists, found)
            near &= near - 1
        if lists.counts[query] >= lists.due[query]:
            thin(gauge, visit.queries, lists, query, False, found)
    visit.coded.terms[REACH, at] = lists.reaches[query] + visit.coded.terms[ERROR, at]


@branchy_kernel
def sweep(
    gauge: Any, screen: Any, panels: Panels, visit: Visit, lists: Shortlists, found: Collector
) -> None:
    lanes = screen.product.panel.lanes
    for query in range(len(visit.homes)):
        update_reach(gauge, lists, query, found)
    for at_home in (True, False):
        for cell in range(len(panels.centres)):
            count = _gather_visitors(screen, panels, cell, at_home, visit, lists)
            panel, end = panels.cell_starts[cell], panels.cell_starts[cell + 1]
            opening = at_home and lists.opens
            while panel < end and count:
                stop = min(end, panel + (MOST_KEYS // lanes if opening else 1))
                rows = panels.rows[panel * lanes : stop * lanes]
                for group in range(0, count, QUERY_PADDING):
                    visitors = group, min(count, group + QUERY_PADDING)
                    hits = _screen_group(screen, panels, (panel, stop), visitors, visit)
                    while hits:
                        at, hits = group + lowest_bit(hits), hits & (hits - 1)
                        _follow_up(gauge, screen, rows, opening, at, visit, lists, found)
                panel, opening = stop, False
        last = not at_home or len(panels.centres) == 1
        for query in range(len(visit.homes)):
            if lists.counts[query]:
                thin(gauge, visit.queries, lists, query, last, found)
        if last:
            break
