"""Keys against NumPy's sort."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tonari.runtime.ranking import MOST_KEYS, keys_of, least_above, low_cut, position_of
from tonari.runtime.vectors import load


@numba.njit
def _take_all(values, first, positions, taken):
    keys, key = keys_of(load(values, 0, 32), first), values.dtype.type(-np.inf)
    for at in range(len(taken)):
        key = least_above(keys, key)
        positions[at], taken[at] = position_of(key), key


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("first", [0, MOST_KEYS - 32])
def test_every_lane_is_taken_once_in_rising_order(dtype, first):
    values = (
        np.random.default_rng(0).choice([-3.5, -1e-20, 0, 1e-20, 0.1, 2, 1e18], 32).astype(dtype)
    )
    positions, taken = np.zeros(33, np.int64), np.zeros(33, dtype)
    _take_all(values, first, positions, taken)
    assert sorted(positions[:32] - first) == list(range(32))
    assert_array_equal(values[positions[:32] - first], np.sort(values))
    limits = np.finfo(dtype)
    assert_allclose(taken[:32], np.sort(values), MOST_KEYS * limits.eps, limits.tiny)
    assert taken[32] == np.inf


@numba.njit
def _cut(values, count, wanted, ceiling):
    return low_cut(values, count, wanted, ceiling)


@pytest.mark.parametrize("wanted", [1, 8, 9, 100, 500])
@pytest.mark.parametrize("count", [17, 1000])
def test_a_low_cut_keeps_the_wanted_values_and_few_more(count, wanted):
    values = np.random.default_rng(count).normal(size=1008).astype(np.float32)
    values[count:] = -9  # Beyond the end.
    for ceiling in np.float32([-8, 0, 8]):
        within = (values[:count] <= ceiling).sum()
        kept = (values[:count] <= _cut(values, count, wanted, ceiling)).sum()
        assert min(wanted, within) <= kept <= min(2 * wanted + 8, within)
    assert _cut(np.ones(1008, np.float32), count, wanted, np.float32(8)) >= 1
