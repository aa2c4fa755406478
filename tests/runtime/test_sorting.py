import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tonari.runtime.sorting import sort_pairs


@numba.njit(boundscheck=True)
def compiled(keys, values, start, stop):
    sort_pairs(keys, values, start, stop)


KEYS = {
    "equal": [0.0],
    "few": [0.0, 1.0, 2.0],
    "infinite": [0.0, 1.0, np.inf],
    "even": np.linspace(-1, 1, 1000),
    "skewed": 2.0 ** np.arange(-120, 120),
    "adjacent": 1 + np.arange(9) * 2.0**-23,
    "subnormal": np.arange(99) * 5e-324,
}


@pytest.mark.parametrize(
    ("sort", "key_type", "value_type"),
    [(sort_pairs, "f8", "i8"), (compiled, "f8", "i8"), (compiled, "f4", "i4")],
    ids=["interpreted", "compiled", "float32"],
)
@pytest.mark.parametrize("kind", KEYS)
def test_a_stretch_is_sorted_and_its_neighbours_stay(sort, key_type, value_type, kind):
    random = np.random.default_rng(0)
    for count in [*range(70), 127, 128, 129, 1025]:
        start, spare = random.integers(3, size=2).tolist()
        stop, half = start + count, start + count + spare
        keys = random.choice(KEYS[kind], 2 * half).astype(key_type)
        values, order = random.permutation(2 * half).astype(value_type), np.arange(half)
        order[start:stop] = start + np.lexsort((values[start:stop], keys[start:stop]))
        expected = keys[order], values[order]
        with np.errstate(all="ignore"):
            sort(keys, values, start, stop)
        assert_array_equal([keys[:half], values[:half]], expected)
