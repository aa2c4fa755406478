"""From a metric and its statistics to the gauge that measures it."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from tonari.columns.matrices import as_csr, dense_floats, is_sparse, row_blocks
from tonari.columns.statistics import usable_spread
from tonari.metrics import gauges, norms
from tonari.metrics.bits import Bits, as_words, check_packed
from tonari.metrics.metric import Metric, Statistics, check_radians
from tonari.metrics.pairwise import SCIPY_NAMES, Pairwise, given_distances, outside_distances
from tonari.metrics.sparse import SparseRows, compress
from tonari.runtime.arrays import Array, Floats, Matrix, frozen
from tonari.runtime.threads import in_blocks


@dataclass(frozen=True)
class Bound:
    """Rows ready to be measured, and how to turn a block of queries into what `gauge` reads."""

    gauge: Any
    prepare: Callable[[Matrix], Any] = dense_floats


def _mapped(convert: Callable[[Matrix], Floats], rows: Matrix, n_jobs: int | None) -> Array:
    out = np.empty((len(rows), convert(rows[:1]).shape[1]))

    def work(start: int, stop: int) -> None:
        for block in row_blocks(rows[start:stop]):
            out[start:stop][block] = convert(rows[start:stop][block])

    in_blocks(work, len(rows), 5 * out.shape[1], n_jobs, name="Preparing rows")
    return frozen(out)


def _on_sphere(block: Matrix) -> Floats:
    block = dense_floats(block)
    check_radians(block)
    latitude, longitude = block.T
    ring = np.cos(latitude)
    x, y = ring * np.cos(longitude), ring * np.sin(longitude)
    return np.column_stack([x, y, np.sin(latitude), latitude, longitude, ring])


def _whitening(matrix: Floats, invert: bool) -> Floats:
    """T with T Tᵀ equal to the matrix, or to its pseudo-inverse."""
    # The rank is read from correlations, so that a column in small units is not taken for noise.
    units = usable_spread(np.sqrt(np.abs(np.diag(matrix))))
    values, axes = np.linalg.eigh((matrix + matrix.T) / 2 / units / units[:, None])
    noise = max(values.max(), 0) * len(values) * 1e-14
    if values.min() < -1e6 * noise:
        raise ValueError("The Mahalanobis matrix must be positive semi-definite.")
    kept = values > noise
    if not kept.any():
        return np.zeros((len(values), 1))
    if not invert:
        return np.ascontiguousarray(axes[:, kept] * np.sqrt(values[kept]) * units[:, None])
    whitening = axes[:, kept] / np.sqrt(values[kept]) / units[:, None]
    unseen = np.linalg.qr(axes[:, ~kept] / units[:, None])[0]
    return np.ascontiguousarray(whitening - unseen @ (unseen.T @ whitening))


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
            return _whitening(self.metric.parameter(name, square), invert=name == "V")
        return _whitening(self.statistics["covariance"] * np.outer(*[self.factors] * 2), True)

    def scaled(self, block: Matrix) -> Floats:
        """Rows after `scale`, as float64."""
        return (dense_floats(block) - self.centre) / self.spread

    def lacks_direction(self, block: Matrix) -> Array:
        """Which queries are equally far from every row because they say nothing."""
        if self.metric.name in ("cosine", "correlation"):
            if is_sparse(block):
                return compress(block, norms.Squares(), self.factors, True).totals == 0  # type: ignore[no-any-return]
            return self._unit_queries(block)[:, -1] != 0  # type: ignore[no-any-return]
        if self.metric.allows_missing and not is_sparse(block):
            return np.asarray(np.isnan(block).all(axis=1))
        return np.zeros(block.shape[0], bool)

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
        if name in ("haversine", "mahalanobis"):
            convert = _on_sphere if name == "haversine" else self._whitened
            points = _mapped(convert, rows, n_jobs)
            if name == "haversine":
                return Bound(gauges.Haversine(norms.Squares(), points, np.ones(3)), convert)
            return Bound(gauges.Normed(norms.Squares(), points, np.ones(points.shape[1])), convert)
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
        transform = gauges.transform_rows.sized(out.size * self.width)
        transform((dense_floats(block) - origin) * self.factors, self.whitening, out)
        return out

    @property
    def _reweights(self) -> bool:
        return bool(self.metric.scale or self.metric.params)

    def _weighted(self, block: Matrix) -> Floats:
        return (dense_floats(block) - self.centre) * self.factors

    def _angular(self, rows: Array, n_jobs: int | None) -> gauges.Angular:
        shifts, ones = np.zeros(len(rows)), np.ones(self.width)
        gauge = gauges.Angular(norms.Squares(), rows, ones, shifts, np.ones(len(rows)))
        origin, centred = np.zeros((1, self.width)), self.metric.name == "correlation"

        def work(start: int, stop: int) -> None:
            for block in row_blocks(rows[start:stop]) if centred else ():
                values = dense_floats(rows[start:stop][block])
                # From the first cell, so that a constant row's mean is exactly its value.
                shifts[start:stop][block] = values[:, 0] + (values - values[:, :1]).mean(axis=1)
            steps = rows.size if self.width <= gauges.NARROW else math.inf
            gauges.find_gains.sized(steps)(gauge, origin, start, stop)

        in_blocks(work, len(rows), self.width * (2 if centred else 0.2), n_jobs)
        return gauge

    def _unit_queries(self, block: Matrix) -> Floats:
        values = self._weighted(block) if self._reweights else dense_floats(block)
        gauge = self._angular(frozen(values), 1)
        queries = np.empty((len(values), self.width + 1))
        values -= gauge.shifts[:, None]
        np.multiply(values, gauge.gains[:, None], out=queries[:, :-1])
        queries[:, -1] = gauge.gains == 0
        return queries

    def _bits(self, rows: Array) -> Bound:
        jaccard, packed = self.metric.name == "jaccard", self.metric.params.get("packed")

        def words(block: Matrix) -> Array:
            return as_words(check_packed(block) if packed else np.packbits(block != 0, axis=1))

        def strays(block: Matrix) -> Array:
            return np.asarray((block != 0) & (block != 1))

        def prepare(block: Matrix) -> Array:
            block = block.toarray() if is_sparse(block) else block
            bits = words(block)
            return np.hstack(
                [bits, np.zeros_like(bits) if packed or jaccard else words(strays(block))]
            )

        if not (packed or jaccard) and any(strays(rows[part]).any() for part in row_blocks(rows)):
            return Bound(gauges.Normed(norms.Mismatches(float(self.width)), rows, self.factors))
        bits = np.concatenate([words(rows[part]) for part in row_blocks(rows)])
        return Bound(Bits(bits, float(self.width * (8 if packed else 1)), jaccard), prepare)

    def _sparse(self, rows: Matrix) -> Bound:
        norm = norms.Absolutes() if self.metric.p == 1 else norms.Squares()
        angular = self.metric.name == "cosine"

        def prepare(block: Matrix) -> Any:
            return compress(
                block if is_sparse(block) else as_csr(block), norm, self.factors, angular
            )

        return Bound(SparseRows(norm, prepare(rows), self.width, angular), prepare)
