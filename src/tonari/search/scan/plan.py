"""Which screen, axes and cells repay their cost for a job. None of it can change an answer."""

import math
from typing import Any

from tonari.metrics.bits import Bits
from tonari.metrics.norms import Squares
from tonari.runtime import cpu
from tonari.runtime.arrays import Array, spread_sample
from tonari.search.scan import axes, cells, products, screens
from tonari.search.scan.engine import Scan
from tonari.search.scan.frame import BitFrame, Frame

_AXIS_COUNTS = (64, 128, 192, 256)
# Cells are kept if the nearest centre is this much nearer, in squared distance, than any row.
_CLUSTERED = 0.45
# The share of rows left to screen where cells or axes help at all.
_VISITED = 0.4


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


def choose_screen(gauge: Any, width: int, in_bytes: bool = True) -> Any:
    panel, isa = products.best_panel(), cpu.instruction_set()
    if isinstance(gauge, Bits):
        return screens.BitScreen(products.DifferingBits(panel), gauge.columns, gauge.jaccard)
    if not isinstance(gauge.norm, Squares):
        return screens.TermScreen(products.FloatTerms(panel, gauge.norm), screens.kept_share(width))
    if isa == "portable" or width > screens.WIDEST_BYTES or not in_bytes:
        return screens.FloatScreen(products.FloatDots(panel), screens.kept_share(width))
    if isa == "amx" and width > 32:  # A tile is 64 columns wide, however few are used.
        return screens.ByteScreen(products.AmxDots())
    return screens.ByteScreen(products.Avx2Dots() if isa == "avx2" else products.VnniDots())


def _with_axes(frame: Frame, screen: Any, queries: int, seats: float, n_jobs: int | None) -> Frame:
    rows, width = len(frame.gauge.rows), frame.width
    counts = [count for count in _AXIS_COUNTS if 2 * count <= width]

    def cost(count: int, survivors: float) -> float:
        turning = (rows + queries + 30_000) * width * count * float_product_ns() * (count < width)
        measuring = survivors * (40 + width * frame.gauge.rows.itemsize / 10)
        return float(turning + queries * (_VISITED * rows * pair_ns(screen, count) + measuring))

    plain = cost(width, 2 * seats)
    counts = [count for count in counts if cost(count, 4 * seats) < 0.8 * plain]
    if rows < 4096 or not counts:
        return frame
    sample = frame.rows(spread_sample(rows, 4096)).values
    if axes.effective_rank(sample) > width / 8:
        return frame
    found = axes.principal_axes(sample[::2], width, counts[-1], n_jobs)
    crowds = axes.crowding(sample[1::2].copy(), found, counts, n_jobs)
    best, count = min(
        (cost(c, 3 * seats * crowd), c) for c, crowd in zip(counts, crowds, strict=True)
    )
    return frame.along(found[:count]) if best < plain else frame


def _centres(frame: Frame, queries: int, n_jobs: int | None) -> Array | None:
    # More cells cost a float product per row each, and leave less of a panel filled.
    rows = len(frame.gauge.rows)
    count = int(min(math.sqrt(rows) / 2, rows / 256, queries / 16, 1024))
    if count < 8:
        return None
    count = count // 64 * 64 or count
    sample = frame.rows(spread_sample(rows, 24 * count)).values
    centres, nearness = cells.seed_centres(sample, frame.width, count)
    if nearness > _CLUSTERED:
        return None
    for _ in range(3):
        centres = cells.improve_centres(sample, frame.width, centres)
    return centres


def plan_scan(gauge: Any, queries: int, seats: float, in_bytes: bool, n_jobs: int | None) -> Scan:
    if isinstance(gauge, Bits):
        return Scan(choose_screen(gauge, 0), BitFrame(gauge), None, n_jobs)
    frame = Frame.around(gauge)
    screen = choose_screen(gauge, frame.width, in_bytes)
    if not isinstance(gauge.norm, Squares):
        return Scan(screen, frame, None, n_jobs)
    if in_bytes:
        frame = _with_axes(frame, screen, queries, seats, n_jobs)
    return Scan(screen, frame, _centres(frame, queries, n_jobs), n_jobs)
