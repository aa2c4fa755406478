"""Which screen, axes and cells repay their cost for a job. None of it can change an answer."""

import math
from typing import Any

import numpy as np

from tonari.metrics.bits import Bits
from tonari.metrics.norms import Absolutes, Squares
from tonari.runtime import cpu
from tonari.runtime.arrays import Array, round_up, spread_sample
from tonari.search.scan import axes, cells, products, screens
from tonari.search.scan.engine import Scan
from tonari.search.scan.frame import BitFrame, Frame
from tonari.search.scan.survey import Survey, survey

_AXIS_COUNTS = (64, 128, 192, 256)
# Cells pay below this `nearness`, and then leave about this share of the rows to screen.
_CLUSTERED, _VISITED = 0.45, 0.4
_FEWEST_CELLS = 8


def float_product_ns() -> float:
    """One multiply-add of one pair of points."""
    return 0.009 if cpu.has_wide_registers() else 0.02


def column_ns(screen: Any) -> float:
    """Screening one column of one pair of points."""
    gains = {
        products.AmxDots: 10,
        products.VnniDots: 4,
        products.Avx2Dots: 2,
        products.FloatTerms: 0.5,
    }
    return float_product_ns() / gains.get(type(screen.product), 1)


def pair_ns(screen: Any, width: int) -> float:
    return width * column_ns(screen) + 6 * float_product_ns()


def _has_bytes(width: int) -> bool:
    return cpu.instruction_set() != "portable" and width <= screens.WIDEST_BYTES


def choose_screen(gauge: Any, width: int, in_bytes: bool = True) -> Any:
    panel, isa = products.best_panel(), cpu.instruction_set()
    if isinstance(gauge, Bits):
        by_word = cpu.counts_bits_by_word()
        product = (products.DifferingBits if by_word else products.DifferingBitsByByte)(panel)
        return screens.BitScreen(product, gauge.columns, gauge.jaccard)
    if not isinstance(gauge.norm, Squares):
        return screens.TermScreen(products.FloatTerms(panel, gauge.norm), screens.kept_share(width))
    if not (in_bytes and _has_bytes(width)):
        return screens.FloatScreen(products.FloatDots(panel), screens.kept_share(width))
    if isa == "amx" and width > 32:  # A tile is 64 columns wide, however few are used.
        return screens.ByteScreen(products.AmxDots())
    return screens.ByteScreen(products.Avx2Dots() if isa == "avx2" else products.VnniDots())


def _with_axes(
    frame: Frame, seen: Survey, screen: Any, queries: int, seats: float, n_jobs: int | None
) -> Frame:
    rows, width = len(frame.gauge.rows), frame.width
    counts = [count for count in _AXIS_COUNTS if 2 * count <= width]

    def cost(count: int, survivors: float) -> float:
        turning = (rows + queries + 30_000) * width * count * float_product_ns() * (count < width)
        measuring = survivors * (40 + width * frame.gauge.rows.itemsize / 12)
        return float(turning + queries * (visited * rows * pair_ns(screen, count) + measuring))

    visited = _VISITED if seen.nearness < _CLUSTERED else 1.0
    plain = cost(width, 4 * seats)
    counts = [count for count in counts if cost(count, 4 * seats) < 0.7 * plain]
    if rows < 4096 or seen.rank > width / 8 or not counts:
        return frame
    sample = frame.rows(spread_sample(rows, 4096)).values
    found = axes.principal_axes(sample[::2], counts[-1], n_jobs)
    crowds = axes.crowding(sample[1::2].copy(), found, counts, n_jobs)
    best, count = min(
        (cost(c, 3 * seats * crowd), c) for c, crowd in zip(counts, crowds, strict=True)
    )
    return frame.along(found[:count]) if best < plain else frame


def _centres(frame: Frame, queries: int) -> Array:
    # More cells cost a float product per row each, and leave less of a panel filled.
    rows = len(frame.gauge.rows)
    count = int(min(math.sqrt(rows) / 2, rows / 256, queries / 16, 1024))
    if count < _FEWEST_CELLS:
        return _origin(frame)
    count = count // 64 * 64 or count
    sample = frame.rows(spread_sample(rows, 24 * count)).values
    centres = cells.seed_centres(sample, frame.width, count)
    for _ in range(3):
        centres = cells.improve_centres(sample, frame.width, centres)
    return centres


def _origin(frame: Frame | BitFrame) -> Array:
    return np.zeros((1, round_up(frame.width, 16)), np.float32)


def _on_grid(frame: Frame, n_jobs: int | None) -> Scan:
    """A grid that spans the widest column of a sample, but for a few rows at each end."""
    sample = np.sort(frame.rows(spread_sample(len(frame.gauge.rows), 256)).values, axis=0)
    low, high = sample[len(sample) // 128], sample[-1 - len(sample) // 128]
    step = max(float((high - low).max()) / 255, 1e-9)
    corner = low - np.float32(step) * np.floor((255 - (high - low) / step) / 2 + 1e-3)
    corner[frame.width :] = 0
    dots = products.Avx2Dots() if cpu.instruction_set() == "avx2" else products.VnniDots()
    screen = screens.GridScreen(products.ByteMinima(dots.panel, dots), step)
    return Scan(screen, frame, corner[None], n_jobs)


def plan_scan(gauge: Any, queries: int, seats: float, in_bytes: bool, n_jobs: int | None) -> Scan:
    if isinstance(gauge, Bits):
        bits = BitFrame(gauge)
        return Scan(choose_screen(gauge, 0), bits, _origin(bits), n_jobs)
    frame = Frame.around(gauge)
    screen = choose_screen(gauge, frame.width, in_bytes)
    if isinstance(gauge.norm, Absolutes) and in_bytes and _has_bytes(frame.width):
        return _on_grid(frame, n_jobs)
    if not isinstance(gauge.norm, Squares) or queries < 16 * _FEWEST_CELLS:
        return Scan(screen, frame, _origin(frame), n_jobs)
    seen = survey(frame)
    if in_bytes:
        frame = _with_axes(frame, seen, screen, queries, seats, n_jobs)
    centres = _centres(frame, queries) if seen.nearness < _CLUSTERED else _origin(frame)
    return Scan(screen, frame, centres, n_jobs)
