import numpy as np
import pytest


@pytest.fixture
def noisy():
    """Makes three overlapping classes; with `levels`, on a grid full of ties and equal rows."""

    def make(rows=60, columns=2, seed=0, levels=None):
        rng = np.random.default_rng(seed)
        y = rng.integers(3, size=rows)
        X = rng.normal(size=(rows, columns)) + 1.2 * np.eye(3, columns)[y]
        return (X if levels is None else np.rint(X * levels / 4)), y

    return make
