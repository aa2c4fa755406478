"""From a metric and its statistics to the gauge that measures it."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from tonari.columns.matrices import as_csr, dense_floats, is_sparse, readable_floats, row_blocks
from tonari.columns.statistics import usable_spread
from tonari.metrics import bits, gauges, norms
from tonari.metrics.angles import angular_gauge, unit_queries
from tonari.metrics.metric import Metric, Statistics
from tonari.metrics.pairwise import SCIPY_NAMES, Pairwise, given_distances, outside_distances
from tonari.metrics.sparse import SparseRows, compress
from tonari.metrics.sphere import on_sphere
from tonari.metrics.whitening import transform_rows, whitening_matrix
from tonari.runtime.arrays import Array, Floats, Matrix, frozen
from tonari.runtime.threads import in_blocks


@dataclass(frozen=True)
class Bound:
    """Rows ready to be measured, and how to turn a block of queries into what `gauge` reads."""

    gauge: Any
    prepare: Callable[[Matrix], Any] = readable_floats


def _mapped(convert: Callable[[Matrix], Floats], rows: Matrix, n_jobs: int | None) -> Array:
    out = np.empty((len(rows), convert(rows[:1]).shape[1]))

    def work(start: int, stop: int) -> None:
        for block in row_blocks(rows[start:stop]):
            out[start:stop][block] = convert(rows[start:stop][block])

    in_blocks(work, len(rows), 5 * out.shape[1], n_jobs, name="Preparing rows")
    return frozen(out)


class Space:
    """A metric over particular columns, with everything that it has learned."""

    def __init__(
        self, metric: Metric, statistics: Statistics, width: int, text_columns: Collection[int]
    ) -> None:
        self.metric, self.statistics, self.width = metric, statistics, width
        self.text_columns = text_columns
        self.centre = statistics.get("centre", np.zeros(width))
        self.spread = statistics.get("spread", np.ones(width))
        self.factors = self._column_factors()
        self.whitening = self._whitening() if metric.name == "mahalanobis" else None

    def _column_factors(self) -> Floats:
        """What a column's difference is multiplied by: scaling and weights together."""
        metric, factors = self.metric, 1 / self.spread
        if metric.name in ("minkowski", "cosine") and "w" in metric.params:
            weights = metric.parameter("w", (self.width,))
            return factors * np.where(weights > 0, weights ** (1 / metric.p), 0)
        if metric.name == "seuclidean":
            given = metric.parameter("V", (self.width,)) if metric.params else None
            variance = self.statistics["variance"] * factors**2 if given is None else given
            return factors / usable_spread(np.sqrt(variance))
        return 1 / self.statistics["range"] if metric.name == "gower" else factors

    def _whitening(self) -> Floats:
        square = (self.width, self.width)
        for name in self.metric.params:
            return whitening_matrix(self.metric.parameter(name, square), invert=name == "V")
        scaled = self.statistics["covariance"] * self.factors * self.factors[:, None]
        return whitening_matrix(scaled, invert=True)

    def scaled(self, block: Matrix) -> Floats:
        """Rows after `scale`, as float64."""
        return (dense_floats(block) - self.centre) / self.spread

    def lacks_direction(self, queries: Matrix) -> Array:
        """Which queries are equally far from every row because they say nothing."""
        name = self.metric.name
        if name == "cosine" and is_sparse(queries) and not self.metric.scale:
            return np.asarray(compress(queries, norms.Squares(), self.factors, True).totals == 0)
        blank = np.zeros(queries.shape[0], bool)
        if name in ("cosine", "correlation"):
            for block in row_blocks(queries):
                blank[block] = self._unit_queries(queries[block])[:, -1] != 0
        elif name in ("nan_euclidean", "gower"):
            for block in row_blocks(queries):
                blank[block] = np.isnan(dense_floats(queries[block])).all(axis=1)
        return blank

    def bind(self, rows: Matrix, n_jobs: int | None) -> Bound:
        name = self.metric.name
        if name == "precomputed":
            numbers = np.arange(rows.shape[0])[:, None]
            return Bound(Pairwise(numbers, given_distances, self.width), lambda q: q)
        if callable(name) or name in SCIPY_NAMES:
            between = outside_distances(name, dict(self.metric.params), self.scaled)
            return Bound(Pairwise(rows, between, self.width), lambda q: q)
        if is_sparse(rows):
            return self._sparse(rows)
        if name in ("cosine", "correlation"):
            rows = _mapped(self._weighted, rows, n_jobs) if self._reweights else rows
            return Bound(self._angular(rows, n_jobs), self._unit_queries)
        if name in ("hamming", "jaccard"):
            return self._bits(rows)
        if name == "haversine":
            points = _mapped(on_sphere, rows, n_jobs)
            return Bound(gauges.Haversine(norms.Squares(), points, np.ones(3)), on_sphere)
        if name == "mahalanobis":
            points = _mapped(self._whitened, rows, n_jobs)
            gauge = gauges.Normed(norms.Squares(), points, np.ones(points.shape[1]))
            return Bound(gauge, self._whitened)
        if name == "nan_euclidean":
            return Bound(gauges.Gappy(norms.PresentSquares(), rows, self.factors, True))
        return Bound(self._gower(rows) if name == "gower" else self._minkowski(rows))

    def _minkowski(self, rows: Array) -> Any:
        p = self.metric.p
        norm = (
            norms.Largest() if p == math.inf else norms.Absolutes() if p <= 1 else norms.Squares()
        )
        if p in (1, 2, math.inf):
            return gauges.Normed(norm, rows, self.factors)
        return gauges.Minkowski(norm, rows, self.factors, p, max(1.0, self.width ** (0.5 - 1 / p)))

    def _gower(self, rows: Array) -> gauges.Gappy:
        skips = self.metric.params.get("missing") == "skip"
        is_category = self.metric.category_mask(self.width, self.text_columns)
        charges = self.statistics["gap_charge"] * (not skips)
        terms = norms.GowerTerms(float(self.width), is_category, charges)
        return gauges.Gappy(terms, rows, self.factors, skips)

    def _whitened(self, block: Matrix) -> Floats:
        assert self.whitening is not None
        out = np.zeros((block.shape[0], self.whitening.shape[1]))
        origin = self.statistics["origin"]
        transform = transform_rows.sized(out.size * self.width)
        transform((dense_floats(block) - origin) * self.factors, self.whitening, out)
        return out

    @property
    def _reweights(self) -> bool:
        return bool(self.metric.scale or self.metric.params)

    def _weighted(self, block: Matrix) -> Floats:
        return (dense_floats(block) - self.centre) * self.factors

    def _angular(self, rows: Array, n_jobs: int | None) -> gauges.Angular:
        return angular_gauge(rows, self.metric.name == "correlation", n_jobs)

    def _unit_queries(self, block: Matrix) -> Floats:
        values = self._weighted(block) if self._reweights else block
        return unit_queries(readable_floats(values, np.float32), self.metric.name == "correlation")

    def _bits(self, rows: Array) -> Bound:
        coding = bits.Coding(self.metric.name == "jaccard", bool(self.metric.params.get("packed")))
        if not coding.holds(rows):
            return Bound(gauges.Normed(norms.Mismatches(float(self.width)), rows, self.factors))
        columns = float(self.metric.dimension(self.width))
        return Bound(bits.Bits(coding.rows(rows), columns, coding.jaccard), coding.queries)

    def _sparse(self, rows: Matrix) -> Bound:
        norm = norms.Absolutes() if self.metric.p == 1 else norms.Squares()
        angular = self.metric.name == "cosine"

        def prepare(block: Matrix) -> Any:
            block = block if is_sparse(block) else as_csr(dense_floats(block))
            return compress(block, norm, self.factors, angular)

        return Bound(SparseRows(norm, prepare(rows), self.width, angular), prepare)
