"""The linear map under which Mahalanobis distance is Euclidean."""

import numpy as np

from tonari.columns.statistics import usable_spread
from tonari.runtime.arrays import Floats
from tonari.runtime.compiler import kernel


def whitening_matrix(matrix: Floats, invert: bool) -> Floats:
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


@kernel
def transform_rows(rows: Floats, matrix: Floats, out: Floats) -> None:
    """out += rows @ matrix. Unlike BLAS, it gives a row the same bits in any batch."""
    for row in range(len(rows)):
        for column in range(len(matrix)):
            value = rows[row, column]
            for axis in range(matrix.shape[1]):
                out[row, axis] += value * matrix[column, axis]
