"""Coordinates in which the metric ranks rows as Euclid does, so that points can be averaged."""

import numpy as np

from tonari.columns.matrices import dense_floats, is_sparse
from tonari.columns.statistics import extremes
from tonari.runtime.arrays import Array, Floats, spread_sample
from tonari.search.corpus import Corpus

_ANGULAR = ("cosine", "correlation")


def _is_flat(corpus: Corpus) -> bool:
    metric = corpus.space.metric
    return metric.name in ("minkowski", "seuclidean", "mahalanobis", *_ANGULAR) and metric.p == 2


def can_average(corpus: Corpus) -> bool:
    return _is_flat(corpus) and not is_sparse(corpus.rows)


def unit_length(points: Floats) -> Floats:
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    return np.asarray(points / np.where(lengths > 0, lengths, 1))


class Coordinates:
    """Points lie within ±1 whatever the unit of the rows, and on the unit sphere if `angular`."""

    def __init__(self, corpus: Corpus) -> None:
        space, rows = corpus.space, corpus.rows
        name, pickers = space.metric.name, "editing or condensing, such as wilson or hart"
        if not _is_flat(corpus):
            named = f"minkowski with p={space.metric.p:g}" if name == "minkowski" else name
            gaps = " (the one for categories and missing cells)" * (name == "gower")
            raise ValueError(
                "k-means and LVQ average rows, and a mean is no centre under the metric "
                f"{named!r}{gaps}. Use euclidean, seuclidean, mahalanobis, cosine or correlation, "
                f"or a method that picks rows: {pickers}."
            )
        if is_sparse(rows):
            raise ValueError(
                "k-means and LVQ need dense rows. Pass X.toarray(), or use a method that picks "
                f"rows: {pickers}."
            )
        self.space, self.angular = space, name in _ANGULAR
        self._prepare = space.bind(rows[:1], 1).prepare
        if self.angular:
            return
        # From a median, so that neither an offset nor an outlier eats the digits of most rows.
        self._origin = np.median(dense_floats(rows[spread_sample(len(rows), 65)]), axis=0)
        low, high = extremes(rows, None)
        extent = (high - low) * space.factors
        if space.whitening is not None:
            extent = extent @ np.abs(space.whitening)
        self._unit = 2.0 ** np.frexp(extent.max())[1]  # A power of two, so dividing is exact.

    def of(self, rows: Array) -> Floats:
        if self.angular:
            return np.ascontiguousarray(self._prepare(rows)[:, :-1])
        if self.space.whitening is not None:
            return np.asarray(self._prepare(rows) / self._unit)
        points: Floats = rows - self._origin
        points *= self.space.factors / self._unit
        return points

    def moved(self, rows: Floats, shifts: Floats) -> Floats:
        """Rows in their own units whose points have moved by `shifts`.

        What the metric cannot see stays as it was: a column of weight 0, a row's length in cosine.
        """
        space = self.space
        if self.angular:
            weighted = (rows - space.centre) * space.factors
            if space.metric.name == "correlation":
                weighted -= weighted.mean(axis=1, keepdims=True)
            lengths = np.linalg.norm(weighted, axis=1, keepdims=True)
            shifts = shifts * np.where(lengths > 0, lengths, 1)
        else:
            shifts = shifts * self._unit
        if space.whitening is not None:
            shifts = shifts @ np.linalg.pinv(space.whitening)
        return rows + shifts / np.where(space.factors > 0, space.factors, np.inf)
