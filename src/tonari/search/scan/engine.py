"""The scan as an engine: what it builds once, and what it sets up for each block of queries."""

from typing import Any

import numpy as np

from tonari.runtime.arrays import Array, aligned_empty, round_up
from tonari.runtime.ranking import MOST_KEYS
from tonari.search.collector import Collector
from tonari.search.engine import Engine
from tonari.search.scan.cells import Centres, cell_floors
from tonari.search.scan.frame import BitFrame, Frame
from tonari.search.scan.panels import assign_cells, build_panels, code_shape
from tonari.search.scan.products import QUERY_PADDING, AmxDots, claim_tiles, release_tiles
from tonari.search.scan.screens import new_coded
from tonari.search.scan.shortlist import new_shortlists
from tonari.search.scan.sweep import Visit, sweep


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
        # If the panels do, nothing is gained by sharing, and the queries themselves can stay too.
        cells = 1 << (18 if self.panels.words.nbytes < 1 << 20 else 20)
        most = 8192 if len(homes) <= 512 else 2048
        self.most_queries = max(32, min(most, cells // frame.gauge.rows.shape[1]))

    def search(self, queries: Any, found: Collector) -> None:
        count, points = len(queries), self.frame.queries(queries)
        if self.centres is None:
            floors, homes = np.zeros((count, 1), np.float32), np.zeros(count, np.int64)
        else:
            floors, homes = self.centres.scores(points.values)
            cell_floors(self.walls, points, homes, floors)
        coded = new_coded(round_up(count, QUERY_PADDING), self.written, self.dtype)
        tiles, sums = aligned_empty((2, QUERY_PADDING, 64), self.dtype)
        scratch = tiles, sums, aligned_empty((QUERY_PADDING, MOST_KEYS), np.float32)
        visit = Visit(queries, points, homes, floors, np.empty(count, np.int64), coded, *scratch)
        lists = new_shortlists(count, found.seats, self.frame.unit, self.frame.gauge.rows)
        uses_tiles = isinstance(self.screen.product, AmxDots)
        if uses_tiles:
            claim_tiles()
        sweep(self.frame.gauge, self.screen, self.panels, visit, lists, found)
        if uses_tiles:
            release_tiles()
