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
from tonari.search.scan.survey import Survey

_AXIS_COUNTS = (64, 128)
# Past this, so many rows look near along the axes that finding them is a waste.
_MOST_RESIDUE = 0.125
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
        products.ByteMinima: 2,
        products.WideShortDots: 2,
        products.NarrowShortDots: 1.5,
        products.FloatTerms: 0.5,
    }
    return float_product_ns() / gains.get(type(screen.product), 1)


def pair_ns(screen: Any, width: int) -> float:
    return width * column_ns(screen) + 6 * float_product_ns()


def measure_ns(rows: Array) -> float:
    """Measuring one row that passed, from cache or from memory."""
    return 30 + len(rows[0]) * (0.16 if rows.nbytes < 1 << 25 else 0.33)


def _has_bytes(width: int) -> bool:
    return cpu.instruction_set() != "portable" and width <= screens.WIDEST_BYTES


def choose_screen(gauge: Any, width: int, in_bytes: bool = True) -> Any:
    panel, isa = products.best_panel(), cpu.instruction_set()
    if isinstance(gauge, Bits):
        by_word = cpu.counts_bits_by_word()
        product = (products.DifferingBits if by_word else products.DifferingBitsByByte)(panel)
        return screens.BitScreen(product, gauge.columns, gauge.jaccard)
    if isinstance(gauge.norm, Absolutes) and in_bytes and _has_bytes(width):
        dots = products.Avx2Dots() if isa == "avx2" else products.VnniDots()
        return screens.GridScreen(products.ByteMinima(dots.panel, dots), 1.0)
    if not isinstance(gauge.norm, Squares):
        return screens.TermScreen(products.FloatTerms(panel, gauge.norm), screens.kept_share(width))
    if not _has_bytes(width):
        return screens.FloatScreen(products.FloatDots(panel), screens.kept_share(width))
    if not in_bytes:
        return screens.ShortScreen(
            products.NarrowShortDots() if isa == "avx2" else products.WideShortDots()
        )
    if isa == "amx" and width > 32:  # A tile is 64 columns wide, however few are used.
        return screens.ByteScreen(products.AmxDots())
    return screens.ByteScreen(products.Avx2Dots() if isa == "avx2" else products.VnniDots())


def _worth_a_survey(frame: Frame, screen: Any, queries: int) -> bool:
    screening_ns = queries * len(frame.gauge.rows) * pair_ns(screen, frame.width)
    return queries >= 16 * _FEWEST_CELLS and screening_ns > 10 * (1e5 + 500 * frame.width)


def _visited(seen: Survey) -> float:
    """About what share of the screening is left once the rows are in cells."""
    return min(0.1 + 1.7 * seen.nearness, 1.0)


def _with_axes(
    frame: Frame, seen: Survey, screen: Any, queries: int, seats: float, n_jobs: int | None
) -> Frame:
    rows, width = len(frame.gauge.rows), frame.width
    screened = min(1.5 * _visited(seen), 1) * rows

    def cost(count: int, survivors: float) -> float:
        # Finding the axes costs as much as turning 120 points for each.
        turned = (rows + queries + 120 * count) * (count < width)
        query_ns = screened * pair_ns(screen, count) + survivors * measure_ns(frame.gauge.rows)
        return float(turned * width * count * float_product_ns() + queries * query_ns)

    plain = cost(width, 2 * seats)
    counts = [c for c in _AXIS_COUNTS if 2 * c <= width and cost(c, 2 * seats) < 0.7 * plain]
    if rows < 1024 or not counts or seen.residue() > _MOST_RESIDUE:
        return frame
    sample = frame.rows(spread_sample(rows, 16 * counts[-1])).values
    found = axes.principal_axes(sample[::2], counts[-1], n_jobs)
    crowds = axes.crowding(sample[1::2].copy(), found, counts, n_jobs)
    # A crowd in the sample stands for a larger one, as the nearest rows lie closer among more.
    growth = math.log(rows, len(sample) // 2)
    best, count = min(
        (cost(c, 2 * seats * crowd**growth), c) for c, crowd in zip(counts, crowds, strict=True)
    )
    return frame.along(found[:count]) if best < plain else frame


def _cell_count(frame: Frame, seen: Survey, screen: Any, queries: int, seats: float) -> int:
    """0 if cells would not pay."""
    rows, width = len(frame.gauge.rows), frame.width
    # More cells cost a float product per point each, and leave less of a panel filled.
    least_size = 64 if seen.nearness < 0.12 else 256
    count = int(min(max(math.sqrt(rows) / 2, 48), rows / least_size, queries / 16, 1024))
    count = count // 64 * 64 or count
    point_ns = 60 + width * (0.25 + round_up(count, 64) * float_product_ns())
    # A query is encoded again for each cell that it visits, but its own spares it some measuring.
    saved_ns = (1 - _visited(seen)) * rows * pair_ns(screen, width) + 100 * seats
    saved_ns -= _visited(seen) * count * (20 + 0.1 * width)
    pays = queries * saved_ns > 1.5e6 + (rows + queries + 100 * count) * point_ns
    # Bytes cannot tell the rows of a very tight cluster apart, except from its own centre.
    wanted = (pays and seen.nearness < 0.5) or seen.nearness < 0.02
    return count if wanted and count >= _FEWEST_CELLS else 0


def _centres(frame: Frame, count: int) -> Array:
    sample = frame.rows(spread_sample(len(frame.gauge.rows), 24 * count)).values
    centres = cells.seed_centres(sample, frame.width, count)
    for _ in range(3):
        centres = cells.improve_centres(sample, frame.width, centres)
    return centres


def _origin(frame: Frame | BitFrame) -> Array:
    return np.zeros((1, round_up(frame.width, 16)), np.float32)


def _on_grid(screen: screens.GridScreen, frame: Frame, n_jobs: int | None) -> Scan:
    """A grid that spans the widest column of a sample, but for a few rows at each end."""
    sample = np.sort(frame.rows(spread_sample(len(frame.gauge.rows), 256)).values, axis=0)
    low, high = sample[len(sample) // 128], sample[-1 - len(sample) // 128]
    step = max(float((high - low).max()) / 255, 1e-9)
    corner = low - np.float32(step) * np.floor((255 - (high - low) / step) / 2 + 1e-3)
    corner[frame.width :] = 0
    return Scan(screen._replace(step=step), frame, corner[None], n_jobs)


def plan_scan(gauge: Any, queries: int, seats: float, in_bytes: bool, n_jobs: int | None) -> Scan:
    if isinstance(gauge, Bits):
        bits = BitFrame(gauge)
        return Scan(choose_screen(gauge, 0), bits, _origin(bits), n_jobs)
    frame = Frame.around(gauge)
    screen = choose_screen(gauge, frame.width, in_bytes)
    if isinstance(screen, screens.GridScreen):
        return _on_grid(screen, frame, n_jobs)
    if not isinstance(gauge.norm, Squares) or not _worth_a_survey(frame, screen, queries):
        return Scan(screen, frame, _origin(frame), n_jobs)
    seen = Survey(frame)
    if in_bytes:
        frame = _with_axes(frame, seen, screen, queries, seats, n_jobs)
    count = _cell_count(frame, seen, screen, queries, seats)
    return Scan(screen, frame, _centres(frame, count) if count else _origin(frame), n_jobs)
