"""Principal axes: where a few directions hold most of each distance, screen along those alone."""

import math

import numpy as np

from tonari.runtime.arrays import Array, Floats
from tonari.runtime.compiler import inlined, kernel
from tonari.runtime.threads import in_blocks
from tonari.runtime.vectors import load, multiply_add, splat, store, sum_of
from tonari.search.scan.products import Multiplier

_PROBES = 64


def _times(points: Array, vectors: Array, n_jobs: int | None) -> Array:
    """`points @ vectors.T`."""
    multiply, out = Multiplier(vectors), np.empty((len(points), len(vectors)), np.float32)

    def work(start: int, stop: int) -> None:
        out[start:stop] = multiply(points[start:stop])[:, : len(vectors)]

    in_blocks(work, len(points), vectors.size / 100, n_jobs)
    return out


@inlined
def _dot(a: Floats, b: Floats) -> float:
    total = splat(0.0, 16)
    for first in range(0, len(a), 16):
        total = multiply_add(load(a, first, 16), load(b, first, 16), total)
    return sum_of(total)  # type: ignore[no-any-return]


@kernel
def _orthonormalise(axes: Floats) -> None:
    """Gram–Schmidt. An axis that all but lies in the span of earlier ones becomes zero.

    LAPACK would do, but its threads can stall for seconds on a busy machine.
    """
    for index in range(len(axes)):
        axis, before = axes[index], _dot(axes[index], axes[index])
        for earlier in range(index):
            share = -_dot(axis, axes[earlier])
            for first in range(0, len(axis), 16):
                along = load(axes, (earlier, first), 16)
                store(axis, first, multiply_add(along, share, load(axis, first, 16)))
        after = _dot(axis, axis)
        gain = 1 / math.sqrt(after) if after > 1e-12 * before else 0.0
        for first in range(0, len(axis), 16):
            store(axis, first, load(axis, first, 16) * gain)


def principal_axes(sample: Array, count: int, n_jobs: int | None) -> Floats:
    """Orthonormal axes, roughly in order of variance, by subspace iteration."""
    sizes = np.sqrt(np.einsum("ij,ij->i", sample, sample))
    directions = sample / np.maximum(sizes, 1e-15)[:, None]  # No outlier takes over.
    by_column = np.ascontiguousarray(directions.T)
    axes: Floats = directions[np.linspace(0, len(sample) - 1, count).astype(int)]
    for _ in range(2):
        moved = _times(by_column, _times(directions, axes, n_jobs).T, n_jobs)
        axes = np.array(moved.T, np.float64, order="C")
        _orthonormalise(axes)
    _orthonormalise(axes)  # A second pass leaves them orthogonal to the last few bits.
    return axes


def _probe_squares(points: Array, n_jobs: int | None) -> Array:
    """Squared distances from the first few points to all the others."""
    sizes = np.einsum("ij,ij->i", points, points)
    dots = _times(points[_PROBES:], points[:_PROBES], n_jobs)
    return sizes[_PROBES:, None] + sizes[:_PROBES] - 2 * dots  # type: ignore[no-any-return]


def crowding(sample: Array, axes: Array, counts: list[int], n_jobs: int | None) -> list[float]:
    """For each count of axes: how many points seem as near as a point's nearest truly is."""
    nearest = _probe_squares(sample, n_jobs).min(axis=0)
    projected = _times(sample, axes, n_jobs)
    seeming = (
        _probe_squares(np.ascontiguousarray(projected[:, :count]), n_jobs) for count in counts
    )
    return [float((squares <= nearest * 1.04).sum()) / _PROBES for squares in seeming]
