"""The one place that picks an engine. It goes by counted work, never by the clock."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from tonari.columns.matrices import is_mapped
from tonari.metrics.bits import Bits
from tonari.metrics.gauges import NARROW, Angular
from tonari.metrics.metric import Metric
from tonari.metrics.norms import Squares
from tonari.metrics.pairwise import Pairwise
from tonari.metrics.sparse import SparseRows
from tonari.runtime.arrays import Matrix, spread_sample
from tonari.runtime.ranking import MOST_KEYS
from tonari.search import guessing
from tonari.search.collector import bare_collector, work_done
from tonari.search.engine import Engine, Search
from tonari.search.exhaustive import Blockwise, Exhaustive
from tonari.search.inverted import Inverted
from tonari.search.neighbors import Request
from tonari.search.scan import plan
from tonari.search.scan.engine import Scan
from tonari.search.tree.engine import Tree

ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")
# Up to this many columns a tree wins on any data.
_ALWAYS_TREE = 6
_TRIAL_ROWS = 4096
# What one call costs the scan more than the tree, however few queries it has.
_SCAN_CALL_NS = 35_000
_LARGE_MAP_BYTES = 1 << 30


class Options(NamedTuple):
    algorithm: str = "auto"
    device: str | None = None
    n_jobs: int | None = None


class Job(NamedTuple):
    queries: int  # So far, the present ones included.
    batch: int  # The present ones.
    request: Request
    probes: Callable[[], Any]  # A few prepared queries.


def check_device(device: str | None, metric: Metric, rows: Matrix) -> None:
    """Refuse at `fit` a device that is absent or cannot serve these rows."""
    if device is not None:
        from tonari.search import gpu

        gpu.check(device, metric, rows)


def _trial(engine: Engine, rows: int, job: Job, stride: int = 1) -> float:
    """The work that the engine counts for a typical query."""
    probes = job.probes()[::stride].copy()
    found = bare_collector(len(probes), _seats(job), job.request.radius, rows)
    engine.search(probes, found)
    return work_done(found) / len(probes)


def _seats(job: Job) -> float:
    return job.request.seats + (job.request.leave_out is not None)


def _typical_seats(job: Job) -> float:
    return min(_seats(job), 1000) if job.request.radius == math.inf else 16


def _tree_build_ns(rows: int, width: int) -> float:
    return 2e5 + rows * (10 + 2 * width + math.log2(1 + rows / 32) * (1 + 0.3 * width))


def _scan_build_ns(rows: int, width: int) -> float:
    return 1e6 + rows * (45 + 0.45 * width)


def _subset(gauge: Any, size: int) -> Any:
    rows = spread_sample(len(gauge.rows), size)
    if isinstance(gauge, Angular):
        gauge = gauge._replace(shifts=gauge.shifts[rows], gains=gauge.gains[rows])
    sample = gauge.rows[rows]
    sample.flags.writeable = gauge.rows.flags.writeable  # The same type, so the same kernels.
    return gauge._replace(rows=sample)


def _tree_wins(gauge: Any, job: Job, visits: float) -> bool:
    """Whether a tree in which a query looks at so many rows beats the scan. Fitted to timings."""
    rows, width, seats = len(gauge.rows), len(gauge.factors), _typical_seats(job)
    # Few queries in a large tree find none of their leaves in cache.
    cold = rows * width > 4e6 and job.batch < rows / 20
    tree_ns = 50 * seats + visits * (0.7 + 0.11 * width) * (2.5 if cold else 1)
    tree_ns += _tree_build_ns(rows, width) / job.queries
    screening_ns = rows * plan.pair_ns(plan.choose_screen(gauge, width), width)
    scan_ns = screening_ns + 0.09 * rows + 0.2 * min(rows, MOST_KEYS)
    if isinstance(gauge.norm, Squares) and rows >= 2048:  # Cells skip much as the tree does.
        cells_ns = (1.5e6 + 15 * rows * width) / job.queries
        scan_ns = min(scan_ns, 90 * seats + 0.2 * visits + 0.2 * screening_ns + cells_ns)
    scan_ns += 40 + 62 * seats + _SCAN_CALL_NS / job.batch
    return bool(tree_ns < scan_ns + _scan_build_ns(rows, width) / job.queries)


def _likely_visits(gauge: Any, job: Job) -> float:
    """What trees over two samples say that a tree over all the rows would visit."""
    size = max(_TRIAL_ROWS, len(gauge.rows) // 32)
    few, more = (_trial(Tree(_subset(gauge, n), 1), n, job) for n in (size // 4, size))
    growth = min(max(math.log(more / few, 4), 0), 1)
    # The growth slows as a tree gets deeper than the data has dimensions.
    return float(more * (len(gauge.rows) / size) ** (0.9 * growth))


def _winning_tree(gauge: Any, job: Job, options: Options) -> Tree | None:
    rows, build = len(gauge.rows), partial(Tree, gauge, options.n_jobs)
    if len(gauge.factors) <= _ALWAYS_TREE:
        return build()
    if _must_stay_small(gauge) or not _tree_wins(gauge, job, min(rows, 200)):
        return None
    if _tree_wins(gauge, job, rows):
        return build()
    if rows > 2 * _TRIAL_ROWS:
        return build() if _tree_wins(gauge, job, _likely_visits(gauge, job)) else None
    tree = build()
    return tree if _tree_wins(gauge, job, _trial(tree, rows, job)) else None


def _must_stay_small(gauge: Any) -> bool:
    """Rows in a large memory map may not fit in memory, so only the screen in bytes will do."""
    return bool(gauge.rows.nbytes > _LARGE_MAP_BYTES and is_mapped(gauge.rows))


def _scan(gauge: Any, job: Job, options: Options) -> Engine:
    """In bytes, unless so many rows pass them in vain that a finer screen would be faster."""
    (rows, width), seats = gauge.rows.shape, _typical_seats(job)
    build = partial(plan.plan_scan, gauge, job.queries, seats, n_jobs=options.n_jobs)
    coarse, fine = (plan.choose_screen(gauge, width, in_bytes) for in_bytes in (True, False))
    extra_ns = rows * (plan.pair_ns(fine, width) - plan.pair_ns(coarse, width))
    measure_ns = plan.measure_ns(gauge.rows)
    if _must_stay_small(gauge) or type(coarse) is type(fine):
        return build(True)
    if extra_ns < seats * measure_ns / 2:
        return build(False)
    scan = build(True)
    if job.queries < 128:
        return scan
    # Even a perfect screen measures the best rows so far each time that it lowers the limit.
    needed = seats * (1 + 0.4 * math.log(1 + rows / max(MOST_KEYS, 4 * seats)))
    wasted_ns = (_trial(scan, rows, job, stride=4) - needed) * measure_ns
    rebuild_ns = 2 * _scan_build_ns(rows, width) / job.queries
    return build(False) if wasted_ns > extra_ns + rebuild_ns else scan


def choose_engine(gauge: Any, job: Job, options: Options) -> tuple[Engine, float]:
    """An engine for the job, and after how many queries in all to choose again.

    An index is built only once the queries so far would have paid for it.
    """
    if isinstance(gauge, Pairwise):
        return Blockwise(gauge), math.inf
    if isinstance(gauge, SparseRows):
        return Inverted(gauge), math.inf
    if options.device is not None:
        from tonari.search.gpu import DeviceScan

        # Without probes, so that the engine keeps no hold on the caller's queries.
        on_cpu = partial(plan.plan_scan, gauge, 16_384, _typical_seats(job), True, options.n_jobs)
        return DeviceScan(gauge, options.device, options.n_jobs, on_cpu), math.inf
    rows, width = len(gauge.rows), gauge.rows.shape[1]
    narrow = not isinstance(gauge, Bits) and len(gauge.factors) <= NARROW
    if narrow and options.algorithm in ("kd_tree", "ball_tree"):
        return Tree(gauge, options.n_jobs), math.inf
    settled = job.queries >= 16_384 or isinstance(gauge, Bits)
    again = math.inf if settled else 8 * job.queries + 128
    if options.algorithm == "brute":
        return _scan(gauge, job, options), again
    exhaustive = Exhaustive(gauge, options.n_jobs)
    build_ns = (_tree_build_ns if narrow and width <= _ALWAYS_TREE else _scan_build_ns)(rows, width)
    if rows < 64 and width > 4096:  # One panel's padding would dwarf the rows.
        return exhaustive, math.inf
    if job.queries * exhaustive.query_ns < build_ns:
        return exhaustive, build_ns / exhaustive.query_ns
    if narrow and (tree := _winning_tree(gauge, job, options)):
        return tree, math.inf
    return _scan(gauge, job, options), again


def wants_guesses(engine: Engine, rows: int, job: Job) -> bool:
    """Whether a search of unweighted rows has enough seats for guessing its limits to pay."""
    plain = isinstance(engine, Tree | Scan) and job.request.tags is None and job.batch >= 32
    return plain and guessing.FEWEST_SEATS <= job.request.seats <= rows / 16


def with_guesses(engine: Engine, gauge: Any, options: Options) -> Search:
    sampled = int(len(gauge.rows) * guessing.SAMPLED_SHARE)
    sample = _subset(gauge, sampled)
    on_sample = (
        Tree(sample, options.n_jobs)
        if isinstance(engine, Tree)
        else plan.plan_scan(sample, 1, 16, True, options.n_jobs)
    )
    return partial(guessing.search, engine, on_sample, sampled)
