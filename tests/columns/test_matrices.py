import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tonari.columns import statistics
from tonari.columns.matrices import as_csr, store


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        *((kind, kind) for kind in ("u1", "i1", "u2", "i2", "u4", "i4", "f4", "f8")),
        *[("?", "u1"), ("f2", "f4"), ("i8", "f8"), ("u8", "f8"), (">i2", "i2"), (">f8", "f8")],
    ],
)
def test_storage_is_a_narrow_exact_copy(given, stored):
    X = np.asfortranarray(np.arange(12).reshape(4, 3).astype(given))
    rows = store(X, False, None)
    assert (rows.dtype, rows.flags.c_contiguous) == (stored, True)
    assert not np.shares_memory(rows, X)
    assert_array_equal(rows, X)


@pytest.mark.parametrize(("mode", "shared"), [("r", True), ("r+", False), ("c", False)])
def test_only_a_read_only_memory_map_is_not_copied(tmp_path, mode, shared):
    np.save(tmp_path / "rows.npy", np.eye(4))
    X = np.load(tmp_path / "rows.npy", mmap_mode=mode)
    assert np.shares_memory(store(np.asarray(X), False, None), X) == shared


def test_sparse_cells_listed_twice_add_up_in_a_copy():
    X = sparse.csr_array(([1.0, 2, 4], [1, 0, 1], [0, 3]))
    assert as_csr(X).data.tolist() == [2, 5]
    assert X.data.tolist() == [1, 2, 4]


def test_statistics_over_several_blocks_with_gaps_weights_and_an_offset():
    rng = np.random.default_rng(0)
    X, counts = 1e9 + rng.normal(size=(3000, 100)), rng.integers(3, size=3000)
    copies = X.repeat(counts, axis=0)
    assert_allclose(statistics.covariance(X, counts * 1.0), np.cov(copies.T), atol=1e-9)
    X[rng.random(X.shape) < 0.2] = np.nan
    copies = X.repeat(counts, axis=0)
    low, quarter, half, most, high = np.nanpercentile(copies, [0, 25, 50, 75, 100], axis=0)
    expected = {
        "standard": (1e9 + np.nanmean(copies - 1e9, axis=0), np.nanstd(copies - 1e9, axis=0)),
        "range": (low, high - low),
        "robust": (half, most - quarter),
    }
    for scale, figures in expected.items():
        assert_allclose(statistics.scaling(X, counts * 1.0, scale), figures, rtol=0, atol=1e-6)
