"""The distance that a user asked for, and what it learns from the training rows."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from tonari.columns import statistics as column
from tonari.columns.matrices import is_sparse, row_blocks
from tonari.metrics.bits import check_packed
from tonari.metrics.pairwise import SCIPY_NAMES, WEIGHTED_SCIPY_NAMES
from tonari.metrics.sphere import check_radians
from tonari.runtime.arrays import Array, Floats, Matrix

# Learned from the training rows: centre and spread (scale), variance (seuclidean), origin and
# covariance (mahalanobis), range and gap_charge (gower). One entry per column, or pair of columns.
Statistics = dict[str, Floats]

_ORDERS = {
    **dict.fromkeys(("euclidean", "l2"), 2.0),
    **dict.fromkeys(("manhattan", "cityblock", "l1"), 1.0),
    **dict.fromkeys(("chebyshev", "infinity"), math.inf),
}
_PARAMETERS = {
    "minkowski": ("p", "w"),
    "cosine": ("w",),
    "correlation": (),
    "seuclidean": ("V",),
    "mahalanobis": ("V", "VI"),
    "haversine": (),
    "hamming": ("packed",),
    "jaccard": ("packed",),
    "nan_euclidean": (),
    "gower": ("missing", "categorical"),
    "precomputed": (),
}
_ALIASES = {"p": "minkowski", "matching": "hamming", "sokalmichener": "rogerstanimoto"}
METRICS = tuple(sorted({*_ORDERS, *_PARAMETERS, *SCIPY_NAMES}))


def _check_parameters(name: str, params: Mapping[str, Any]) -> None:
    known = _PARAMETERS.get(name, ("w",) if name in WEIGHTED_SCIPY_NAMES else ())
    if unknown := [key for key in params if key not in known]:
        takes = ", ".join(known) or "none"
        raise ValueError(f"Unknown metric_params {unknown}; {name} takes {takes}.")
    if name == "mahalanobis" and len(params) > 1:
        raise ValueError("mahalanobis takes the covariance V or its inverse VI, not both.")
    if params.get("missing", "mean") not in ("mean", "skip"):
        raise ValueError("metric_params['missing'] must be 'mean' or 'skip'.")


@dataclass(frozen=True)
class Metric:
    """A checked choice of distance. Euclidean, Manhattan and Chebyshev are named "minkowski"."""

    name: str | Callable[..., float]
    p: float
    params: Mapping[str, Any]
    scale: str | None

    @classmethod
    def parse(cls, metric: Any, p: Any, params: Any, scale: Any) -> "Metric":
        if scale is not None and scale not in column.SCALES:
            raise ValueError(f"scale is {scale!r}; it must be None or one of {column.SCALES}.")
        if not isinstance(params, Mapping | None):
            raise ValueError(f"metric_params must be a dict, not {params!r}.")
        params = dict(params or {})
        if not (isinstance(metric, str) or callable(metric)):
            metric = repr(metric)
        metric = params.pop("func") if metric == "pyfunc" and "func" in params else metric
        if callable(metric):
            return cls(metric, 2.0, params, scale)
        metric = _ALIASES.get(str(metric), metric)
        if metric not in METRICS:
            raise ValueError(
                f"metric is {metric!r}; it must be a callable or one of {', '.join(METRICS)}."
            )
        params = {key: value for key, value in params.items() if value is not None}
        if metric == "minkowski":
            p = params.pop("p", p)
            if not (isinstance(p, Real) and float(p) > 0):
                raise ValueError(f"p is {p!r}; it must be a number above 0.")
        elif metric in _ORDERS:
            if "p" in params:
                raise ValueError(f"metric={metric!r} fixes p; use metric='minkowski' to choose it.")
            metric, p = "minkowski", _ORDERS[metric]
        else:
            p = 2.0
        _check_parameters(metric, params)
        if scale is not None and metric in ("haversine", "jaccard", "precomputed"):
            raise ValueError(f"scale={scale!r} has no meaning under metric={metric!r}.")
        # These two give the same distances in any unit.
        return cls(metric, float(p), params, None if metric in ("gower", "hamming") else scale)

    @property
    def allows_missing(self) -> bool:
        return self.name in ("nan_euclidean", "gower") or callable(self.name)

    @property
    def allows_text(self) -> bool:
        return self.name in ("gower", "hamming")

    def dimension(self, width: int) -> int:
        """How many columns rows of this width stand for."""
        return 8 * width if self.params.get("packed") else width

    def check(self, rows: Matrix) -> None:
        """Refuse training rows that this metric cannot measure."""
        name, p = self.name, self.p
        sparse_works = name in ("cosine", "precomputed") or (name == "minkowski" and p in (1, 2))
        if is_sparse(rows) and not (sparse_works or callable(name)):
            raise ValueError(
                "Sparse rows work with the euclidean, manhattan, cosine and precomputed metrics "
                "and with callables; for any other, pass X.toarray()."
            )
        if is_sparse(rows) and name == "cosine" and self.scale:
            raise ValueError("Centring sparse rows for cosine would make them dense: drop `scale`.")
        if math.log10(rows.shape[1]) > 150 * p:
            raise ValueError(f"p is {p:g}, so small that distances would overflow; raise it.")
        if name == "haversine":
            check_radians(rows)
        if name in ("hamming", "jaccard") and self.params.get("packed"):
            for block in row_blocks(rows):
                check_packed(rows[block])
        if name in SCIPY_NAMES and "w" in self.params:
            self.parameter("w", rows.shape[1:])
        if name == "precomputed" and rows.shape[0] != rows.shape[1]:
            raise ValueError(f"A precomputed matrix must be square; its shape is {rows.shape}.")
        if name == "precomputed" and rows.min() < 0:
            raise ValueError("Negative values in data passed as precomputed distances.")

    def parameter(self, name: str, shape: tuple[int, ...]) -> Floats:
        value = np.array(self.params[name], np.float64)
        if value.shape != shape or not np.isfinite(value).all():
            raise ValueError(f"metric_params[{name!r}] must be finite numbers of shape {shape}.")
        if len(shape) == 1 and value.min() < 0:
            raise ValueError(f"metric_params[{name!r}] must not be negative.")
        return value

    def category_mask(self, width: int, text_columns: Collection[int]) -> Array:
        marked = np.asarray(self.params.get("categorical", []))
        if marked.dtype == bool and marked.shape == (width,):
            marked = np.flatnonzero(marked)
        if marked.ndim != 1 or marked.dtype.kind not in "iuf" or set(marked) - set(range(width)):
            raise ValueError(
                f"metric_params['categorical'] must list column positions below {width}, or hold "
                "one truth value for each column."
            )
        return np.isin(np.arange(width), [*marked, *text_columns])

    def learned_names(self) -> tuple[str, ...]:
        """The keys of the statistics that `learn` gives."""
        names: tuple[str, ...] = ("centre", "spread") if self.scale else ()
        if self.name == "seuclidean" and not self.params:
            return (*names, "variance")
        if self.name == "mahalanobis":
            return (*names, "origin") if self.params else (*names, "origin", "covariance")
        return ("range", "gap_charge") if self.name == "gower" else names

    def learn(
        self, rows: Matrix, weights: Floats | None, text_columns: Collection[int]
    ) -> Statistics:
        """The statistics of the training rows that this distance needs, in their own units."""
        names, learned = self.learned_names(), {}
        if self.scale:
            learned["centre"], learned["spread"] = column.scaling(rows, weights, self.scale)
        if "variance" in names:
            total, _, squares = column.moments(rows, weights)
            learned["variance"] = squares / np.where(total > 1, total - 1, 1)
        if "origin" in names:  # Rows are transformed from here, so that no offset eats digits.
            learned["origin"] = column.moments(rows, weights)[1]
        if "covariance" in names:
            learned["covariance"] = column.covariance(rows, weights)
        if "range" in names:
            is_category = self.category_mask(rows.shape[1], text_columns)
            learned["range"] = np.where(is_category, 1.0, column.scaling(rows, weights, "range")[1])
            means = [
                column.mean_difference(rows, weights, *pair) for pair in enumerate(is_category)
            ]
            learned["gap_charge"] = np.array(means) / learned["range"]
        return learned
