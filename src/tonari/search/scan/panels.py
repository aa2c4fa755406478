"""Laying the rows out for the scan: sorted by cell, encoded, and interleaved into panels."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, aligned_empty, round_up
from tonari.runtime.compiler import inlined, kernel
from tonari.runtime.threads import in_blocks
from tonari.runtime.vectors import interleave, load, store
from tonari.search.scan.cells import Centres, Walls, build_walls, widen_extents
from tonari.search.scan.frame import BitFrame, Frame, Placed
from tonari.search.scan.products import AmxDots
from tonari.search.scan.screens import (
    REACH,
    BitScreen,
    ByteScreen,
    Coded,
    GridScreen,
    ShortScreen,
    new_coded,
)

# Points are made for this many cells at a time, which keeps them in cache.
_BLOCK_CELLS = 1 << 17
# Projected points are kept between the two passes over the rows if they fit in this.
_KEPT_BYTES = 96 << 20


class Panels(NamedTuple):
    words: Array  # Shape (panels, words, lanes).
    terms: Array  # Shape (panels, terms, lanes).
    rows: Array  # One for each lane. A cell's last panel is padded with row 0,
    filled: Array  # and this mask marks the lanes that are not padding.
    cell_starts: Array  # In panels.
    centres: Array


def code_shape(screen: Any, width: int) -> tuple[int, int, Any]:
    """The words that a panel holds for a point, those that `encode` may write, and their type."""
    if isinstance(screen, BitScreen):
        return width, round_up(width, 16), np.int32
    if isinstance(screen, ShortScreen):
        return -(-width // 2), round_up(width, 64) // 2, np.int32
    if not isinstance(screen, ByteScreen | GridScreen):
        return width, round_up(width, 64), np.float32
    written = round_up(width, 64) // 4
    return written if isinstance(screen.product, AmxDots) else -(-width // 4), written, np.int32


@inlined
def _transpose(lines: Array, word: int, panel: Array, lane: int, squares: Array) -> None:
    """Copy 16 words of 16 lines into a panel. Four perfect shuffles turn such a square over."""
    for at in range(16):
        store(squares, (0, 16 * at), load(lines, (at, word), 16))
    for turn in range(4):
        for at in range(0, 128, 16):
            low, high = load(squares, (turn, at), 16), load(squares, (turn, at + 128), 16)
            store(squares, (turn + 1, 2 * at), interleave(low, high))
    for at in range(min(16, len(panel) - word)):
        store(panel, (word + at, lane), load(squares, (4, 16 * at), 16))


@kernel
def _fill(
    screen: Any,
    points: Placed,
    cells: Array,
    line: Coded,
    squares: Array,
    words: Array,
    terms: Array,
    centres: Array,
) -> None:
    lanes = words.shape[2]
    for panel in range(len(words)):
        for lane in range(lanes):
            screen.encode(points, panel * lanes + lane, centres[cells[panel]], True, line, lane)
            for term in range(REACH):
                terms[panel, term, lane] = line.terms[term, lane]
        for lane in range(0, lanes, 16):
            for word in range(0, words.shape[1], 16):
                _transpose(line.words[lane:], word, words[panel], lane, squares)


def _block_rows(frame: Frame | BitFrame) -> int:
    return round_up(max(64, _BLOCK_CELLS // frame.gauge.rows.shape[1]), 64)


def _row_ns(frame: Frame | BitFrame) -> float:
    projected = isinstance(frame, Frame) and frame.axes is not None
    return float(30 + frame.gauge.rows.shape[1] * (0.5 + projected * frame.width / 100))


def assign_cells(
    frame: Frame, centres: Centres, n_jobs: int | None
) -> tuple[Array, Walls, Callable[[Array], Placed]]:
    """Each row's cell, the walls between cells, and the cheapest way to get rows' points again."""
    count, cells = len(frame.gauge.rows), len(centres.values)
    keeps = frame.axes is not None and 4 * count * frame.width <= _KEPT_BYTES
    values = np.empty((count * keeps, centres.values.shape[1]), np.float32)
    kept = Placed(values, np.empty(count, np.float32), np.empty(count, np.float32))
    homes, extents = np.empty(count, np.int16), {}

    def work(start: int, stop: int) -> None:
        points = frame.rows(np.arange(start, stop))
        scores, nearest = centres.scores(points.values)
        if (thread := threading.get_ident()) not in extents:
            extents[thread] = np.full((cells, scores.shape[1]), -np.inf, np.float32)
        widen_extents(scores, nearest, extents[thread])
        homes[start:stop] = nearest
        kept.lengths[start:stop], kept.errors[start:stop] = points.lengths, points.errors
        if keeps:
            kept.values[start:stop] = points.values

    row_ns = _row_ns(frame) + cells * (frame.width + 16) / 100
    at_most = min(4 * _block_rows(frame), round_up(4 * _BLOCK_CELLS // cells, 4))
    in_blocks(work, count, row_ns, n_jobs, at_most=at_most, name="Indexing")
    lengths, errors = np.zeros((2, cells), np.float32)
    np.maximum.at(lengths, homes, kept.lengths)
    np.maximum.at(errors, homes, kept.errors)
    walls = build_walls(centres, np.maximum.reduce(list(extents.values())), lengths, errors)
    return homes, walls, kept.take if keeps else frame.rows


def build_panels(
    screen: Any,
    frame: Frame | BitFrame,
    centres: Array,
    homes: Array,
    points_of: Callable[[Array], Placed],
    n_jobs: int | None,
) -> Panels:
    lanes, sizes = screen.product.panel.lanes, np.bincount(homes, minlength=len(centres))
    counts, ends = -(-sizes // lanes), np.cumsum(sizes)
    cells, starts = np.repeat(np.arange(len(centres)), counts), np.append(0, np.cumsum(counts))
    order = np.argsort(homes, kind="stable") if len(centres) > 1 else np.arange(len(homes))
    padding = counts * lanes - sizes
    rows = np.insert(order.astype(np.int32), np.repeat(ends, padding), 0)
    used = np.minimum(sizes[cells] - (np.arange(len(cells)) - starts[cells]) * lanes, lanes)
    filled = (np.uint64(2**64 - 1) >> (64 - used).astype(np.uint64)).view(np.int64)
    held, written, dtype = code_shape(screen, frame.width)
    words = aligned_empty((len(cells), held, lanes), dtype)
    terms = aligned_empty((len(cells), REACH, lanes), np.float32)

    def work(start: int, stop: int) -> None:
        line, step = new_coded(lanes, written, dtype), _block_rows(frame) // lanes
        squares = aligned_empty((5, 256), dtype)
        for first in range(start, stop, step):
            part = slice(first, min(stop, first + step))
            _fill(
                screen,
                points_of(rows[lanes * part.start : lanes * part.stop].astype(np.int64)),
                cells[part],
                line,
                squares,
                words[part],
                terms[part],
                centres,
            )

    in_blocks(work, len(cells), lanes * _row_ns(frame), n_jobs, name="Indexing")
    return Panels(words, terms, rows, filled, starts, centres)
