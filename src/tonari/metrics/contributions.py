"""How much of a distance each column accounts for."""

import math

import numpy as np

from tonari.columns.matrices import dense_floats
from tonari.metrics.spaces import Space
from tonari.runtime.arrays import Floats, Matrix


def _unit(values: Floats, centred: bool) -> Floats:
    values = values - values.mean(axis=1, keepdims=True) if centred else values
    lengths = np.linalg.norm(values, axis=1, keepdims=True)
    return values / np.where(lengths > 0, lengths, 1)


def _powers(differences: Floats, p: float) -> Floats:
    """As shares of the largest, so that none overflows. An infinite p leaves only the largest."""
    sizes = np.nan_to_num(np.abs(differences))
    largest = sizes.max(axis=1, keepdims=True)
    shares: Floats = sizes / np.where(largest > 0, largest, 1)
    return np.isclose(shares, 1, 1e-10, 0).astype(np.float64) if p == math.inf else shares**p


def _gower(space: Space, differences: Floats) -> Floats:
    is_category = space.metric.category_mask(space.width, space.text_columns)
    charges = space.statistics["gap_charge"] * (space.metric.params.get("missing") != "skip")
    present = np.where(is_category, differences != 0, np.abs(differences))
    return np.where(np.isnan(differences), charges, present)


def _terms(space: Space, query: Floats, rows: Floats) -> Floats | None:
    """In proportion to what each column adds to the sum under the distance's root."""
    metric, differences = space.metric, (query - rows) * space.factors
    match metric.name:
        case "minkowski" | "seuclidean" | "nan_euclidean":
            return _powers(differences, metric.p)
        case "gower":
            return _gower(space, differences)
        case "cosine" | "correlation":
            centred = metric.name == "correlation"
            a, b = (_unit((side - space.centre) * space.factors, centred) for side in (query, rows))
            return (a - b) ** 2 * (a.any() & b.any(axis=1, keepdims=True))
        case "mahalanobis":
            assert space.whitening is not None
            return differences * (differences @ space.whitening @ space.whitening.T)
        case "hamming" | "jaccard" if metric.params.get("packed"):
            differing = query.astype(np.uint8) ^ rows.astype(np.uint8)
            return np.asarray(np.bitwise_count(differing), np.float64)
        case "hamming":
            return (query != rows) * 1.0  # type: ignore[no-any-return]
        case "jaccard":
            return ((query != 0) != (rows != 0)) * 1.0  # type: ignore[no-any-return]
        case "haversine":
            parallels = np.cos(query[:, 0]) * np.cos(rows[:, 0])
            return np.sin(differences / 2) ** 2 * np.column_stack([np.ones(len(rows)), parallels])  # type: ignore[no-any-return]
        case "sqeuclidean" | "braycurtis" if not metric.params:
            return _powers(differences, 2 if metric.name == "sqeuclidean" else 1)
        case "canberra" if not metric.params:
            sizes = np.abs(space.scaled(query)) + np.abs(space.scaled(rows))
            return np.abs(differences) / np.where(sizes > 0, sizes, 1)
    return None


def column_shares(space: Space, query: Matrix, rows: Matrix) -> Floats | None:
    """Shape (rows, columns): each column's share of the distance from one query to each row.

    A row's shares total 1, or 0 if its distance is zero or undefined. Under Mahalanobis distance a
    share can be negative. None if the metric is no sum over columns, or is not ours to look into.
    """
    if (terms := _terms(space, dense_floats(query), dense_floats(rows))) is None:
        return None
    totals = terms.sum(axis=1, keepdims=True)
    return terms / np.where(totals > 0, totals, np.inf)
