"""The first two principal components of rows, in the units in which a model compares them."""

from collections.abc import Callable

import numpy as np

from tonari.columns.matrices import dense_floats, is_sparse, row_blocks
from tonari.model import Model
from tonari.runtime.arrays import Floats, Matrix, spread_sample

# The plane is learned from a sample of at most this many rows and (if dense) cells.
_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 1 << 22
# Subspace iteration. Up to this many columns it is exact; beyond, the error of the two leading
# directions shrinks with each round by the ratio of the 17th variance to the second.
_DIRECTIONS, _ROUNDS = 16, 8
# Rarer categories of a column than this many are left at zero.
_MOST_CATEGORIES = 32


def _coordinates(model: Model, sample: Matrix) -> Callable[[Matrix], Matrix]:
    """A map from rows to numbers whose Euclidean distances resemble the model's own."""
    space, metric = model.corpus.space, model.settings.distance
    if metric.params.get("packed"):
        return lambda rows: np.unpackbits(rows.astype(np.uint8), axis=1).astype(np.float64)
    is_category = metric.category_mask(space.width, model.schema.categories)
    levels = {}
    for column in np.flatnonzero(is_category):
        values, counts = np.unique(sample[:, column], return_counts=True)
        levels[column] = values[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]]

    def convert(rows: Matrix) -> Matrix:
        if is_sparse(sample):
            values = type(sample)(rows) * space.factors
        else:
            rows = dense_floats(rows)
            values = ((rows - space.centre) * space.factors)[:, ~is_category]
            flags = [(rows[:, [j]] == known) * np.sqrt(0.5) for j, known in levels.items()]
            values = np.hstack([values, *flags])
        if metric.name == "correlation":
            values -= values.mean(axis=1, keepdims=True)
        if metric.name in ("cosine", "correlation"):
            lengths = np.sqrt((values * values).sum(axis=1))
            values = values * (1 / np.where(lengths > 0, lengths, 1))[:, None]
        return values

    return convert


def principal_plane(model: Model, rows: Matrix) -> tuple[Callable[[Matrix], Floats], Floats]:
    """A map from rows to the plane, and each axis's share of the variance.

    A missing cell stands at its column's mean. Sparse rows are centred only implicitly.
    """
    count, width = rows.shape
    size = _SAMPLE_ROWS if is_sparse(rows) else min(_SAMPLE_ROWS, max(500, _SAMPLE_CELLS // width))
    sample = rows[spread_sample(count, size)]
    convert = _coordinates(model, sample)
    values = convert(sample)
    if is_sparse(values):
        mean = values.mean(axis=0)
        total = (values * values).sum() - values.shape[0] * mean @ mean
    else:
        mean = np.nansum(values, axis=0) / np.maximum((values == values).sum(axis=0), 1)
        total = np.nansum((values - mean) ** 2)

    def along(block: Matrix, directions: Floats) -> Floats:
        if is_sparse(block):
            return np.asarray(block @ directions - mean @ directions)
        return np.asarray(np.nan_to_num(block - mean, copy=False) @ directions)

    centred = values if is_sparse(values) else np.nan_to_num(values - mean)
    offset = mean * is_sparse(values)
    basis = np.random.default_rng(0).normal(size=(len(mean), _DIRECTIONS))
    for _ in range(_ROUNDS):
        # The scores sum to zero, so the product on the way back needs no centring.
        basis = np.linalg.qr(centred.T @ (centred @ basis - offset @ basis))[0]
    scores = along(values, basis)
    variances, turns = np.linalg.eigh(scores.T @ scores)
    axes = basis @ turns[:, :-3:-1]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])

    def project(rows: Matrix) -> Floats:
        blocks = [slice(None)] if is_sparse(rows) else row_blocks(rows)
        return np.concatenate([along(convert(rows[block]), axes) for block in blocks])

    return project, np.maximum(variances[:-3:-1], 0) / (total or 1)
