"""The scan: each query's home cell first, then every cell that its limit still reaches."""

from typing import Any, NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, aligned_zeros, round_up
from tonari.runtime.compiler import inlined, kernel
from tonari.runtime.vectors import count_bits, lowest_bit, store
from tonari.search.collector import Collector
from tonari.search.engine import Engine
from tonari.search.scan.cells import Centres, cell_floors
from tonari.search.scan.frame import BitFrame, Frame, Placed
from tonari.search.scan.panels import Panels, assign_cells, build_panels, code_shape
from tonari.search.scan.products import QUERY_PADDING, AmxDots, claim_tiles, release_tiles
from tonari.search.scan.screens import ERROR, REACH, Coded, new_coded
from tonari.search.scan.shortlist import (
    FEW,
    Shortlists,
    low_cut,
    new_shortlists,
    thin,
    update_reach,
)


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
    floors: Array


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
def _shortlist(
    rows: Array, near: int, query: int, visit: Visit, lists: Shortlists, found: Collector
) -> None:
    count = lists.counts[query]
    while near:
        lane, near = lowest_bit(near), near & (near - 1)
        lists.floors[query, count], lists.rows[query, count] = visit.floors[lane], rows[lane]
        count += found.wants(query, rows[lane])
    lists.counts[query] = count


@inlined
def _follow_up(
    gauge: Any,
    screen: Any,
    panels: Panels,
    panel: int,
    at: int,
    visit: Visit,
    lists: Shortlists,
    found: Collector,
) -> None:
    """Shortlist the rows of a panel that one visitor's stored sums do not rule out."""
    query, sums = visit.visitors[at], screen.product.panel.read(visit.sums, (at % 4, 0))
    floors = screen.floors(sums, panels.terms[panel], visit.coded, at)
    store(visit.floors, 0, floors)
    near = panels.filled[panel] & (floors <= lists.reaches[query])
    chosen = near
    if found.seats < FEW and count_bits(near) >= 2 * found.seats + 4:
        # The panel would flood the list. Its best rows will rule out most of the others.
        chosen &= floors <= low_cut(visit.floors, len(panels.rows[panel]), int(found.seats))
    while near:
        _shortlist(panels.rows[panel], chosen, query, visit, lists, found)
        if chosen != near or lists.counts[query] >= lists.due[query]:
            thin(gauge, visit.queries, lists, query, False, found)
        chosen = near = (near ^ chosen) & (floors <= lists.reaches[query])
    visit.coded.terms[REACH, at] = lists.reaches[query] + visit.coded.terms[ERROR, at]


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
        store(visit.sums, (0, 0), a)
        store(visit.sums, (1, 0), b)
        store(visit.sums, (2, 0), c)
        store(visit.sums, (3, 0), d)
    return hits


@kernel
def _scan(
    gauge: Any, screen: Any, panels: Panels, visit: Visit, lists: Shortlists, found: Collector
) -> None:
    for query in range(len(visit.homes)):
        update_reach(gauge, lists, query, found)
    for at_home in (True, False):
        for cell in range(len(panels.centres)):
            count = _gather_visitors(screen, panels, cell, at_home, visit, lists)
            for panel in range(panels.cell_starts[cell], panels.cell_starts[cell + 1]):
                for first in range(0, count, 4):
                    hits = _screen_tile(screen, panels, panel, first, visit)
                    hits &= (1 << min(4, count - first)) - 1
                    while hits:
                        at, hits = first + lowest_bit(hits), hits & (hits - 1)
                        _follow_up(gauge, screen, panels, panel, at, visit, lists, found)
        last = not at_home or len(panels.centres) == 1
        for query in range(len(visit.homes)):
            thin(gauge, visit.queries, lists, query, last, found)
        if last:
            break


class Scan(Engine):
    def __init__(
        self, screen: Any, frame: Frame | BitFrame, centres: Array, n_jobs: int | None
    ) -> None:
        self.screen, self.frame = screen, frame
        self.centres = Centres(centres, frame.width) if len(centres) > 1 else None
        if self.centres is not None and isinstance(frame, Frame):
            homes, self.walls, points_of = assign_cells(frame, self.centres, n_jobs)
        else:
            homes, points_of = np.zeros(len(frame.gauge.rows), np.int16), frame.rows
        self.panels = build_panels(screen, frame, centres, homes, points_of, n_jobs)
        held, self.written, self.dtype = code_shape(screen, frame.width)
        self.query_ns = 2000 + len(homes) * (held + 8) / 100
        # Many queries share each pass over the panels, but their codes should stay in cache.
        self.fewest_queries = 256 if self.centres is None else 1024
        width = frame.gauge.rows.shape[1]
        most = 8192 if len(homes) <= 512 and width <= 64 else 2048
        self.most_queries = max(32, min(most, (1 << 20) // width))

    def search(self, queries: Any, found: Collector) -> None:
        count, points = len(queries), self.frame.queries(queries)
        if self.centres is None:
            floors, homes = np.zeros((count, 1), np.float32), np.zeros(count, np.int64)
        else:
            floors, homes = self.centres.scores(points.values)
            cell_floors(self.walls, points, homes, floors)
        coded = new_coded(round_up(count, QUERY_PADDING), self.written, self.dtype)
        sums = aligned_zeros((QUERY_PADDING + 5, 64), self.dtype)
        scratch = sums[:QUERY_PADDING], sums[QUERY_PADDING:-1], sums[-1].view(np.float32)
        visit = Visit(queries, points, homes, floors, np.empty(count, np.int64), coded, *scratch)
        lists = new_shortlists(count, found.seats, self.frame.unit, self.frame.gauge.rows)
        uses_tiles = isinstance(self.screen.product, AmxDots)
        if uses_tiles:
            claim_tiles()
        _scan(self.frame.gauge, self.screen, self.panels, visit, lists, found)
        if uses_tiles:
            release_tiles()
