"""Every engine against the oracle, and bit for bit against measuring every row."""

import math

import numpy as np
import pytest

from tests.search import paths
from tests.search.checks import check_path
from tests.search.samples import DISTANCES, KINDS, draw, seeded
from tonari.search.neighbors import Request


def _ways():
    """Other metrics share their products with these, so they run on the best set alone."""
    on_every_set = ("euclidean", "manhattan", "hamming on bits", "jaccard")
    for name, distance in DISTANCES.items():
        for path in distance.paths:
            varies = name in on_every_set and path != "tree"
            sets = paths.BYTE_SETS if paths.needs_bytes(path) else paths.INSTRUCTION_SETS
            for isa in sets if varies else sets[:1]:
                if isa != "avx2" or paths.needs_bytes(
                    path
                ):  # Otherwise it runs the portable kernel.
                    yield name, path, isa


def _seats_and_a_radius(truth):
    # A radius that is exactly some pair's distance leaves the bound no room at all.
    radius = np.sort(truth.distances, axis=None)[truth.distances.size // 20]
    return [1, 6, 40, Request(math.inf, radius)]


@pytest.mark.parametrize(("name", "path", "isa"), list(_ways()))
def test_every_kind_of_data(name, path, isa):
    distance = DISTANCES[name]
    for kind in KINDS:
        random = seeded(name, path, isa, kind)
        width = random.choice([2, 3, 8, 24] if path == "tree" else [3, 17, 40, 130])
        X, Q = draw(random, kind, name, 330, 12, width)
        print(f"{kind}, {width} columns")
        check_path(
            path, X, Q, _seats_and_a_radius, isa, noise=distance.noise, **distance.parameters
        )


def _euclidean_ways():
    yield "tree", None
    yield from ((f"scan {codes}", isa) for codes in ("bytes", "shorts") for isa in paths.BYTE_SETS)
    yield from (("scan floats", isa) for isa in dict.fromkeys([None, "portable"]))
    yield f"{paths.EUCLIDEAN_SCAN} axes cells", None


euclidean_ways = pytest.mark.parametrize(("path", "isa"), list(_euclidean_ways()))


def _around(*sizes):
    return sorted({size + step for size in sizes for step in (-1, 0, 1)})


@euclidean_ways
def test_row_counts_around_each_boundary(path, isa):
    for rows in _around(2, 16, 32, 64, 128, 256, 512, 1024, 2048):
        X, Q = draw(seeded(rows), "normal", "euclidean", rows, 5, 7)
        Q[:2] = X[[0, -1]]
        check_path(path, X, Q, [1, min(rows, 9), min(rows, 40), rows], isa)


@euclidean_ways
def test_widths_around_each_boundary(path, isa):
    for width in range(1, 25) if path == "tree" else _around(2, 4, 16, 24, 32, 48, 64, 128, 256):
        X, Q = draw(seeded(width), "normal", "euclidean", 150, 5, width)
        X[:, -1] *= 4  # A last column that was dropped, or read twice, would show.
        check_path(path, X, Q, [3], isa)


@euclidean_ways
def test_query_counts_around_each_boundary(path, isa):
    for queries in [*_around(2, 4, 32, 64), 257, 2049]:
        X, Q = draw(seeded(queries), "clusters", "euclidean", 70, queries, 20)
        check_path(path, X, Q, [2], isa)


@pytest.mark.parametrize("isa", paths.BYTE_SETS)
def test_manhattan_widths_around_each_boundary(isa):
    for width in _around(2, 4, 16, 32, 64, 128):
        X, Q = draw(seeded(width), "log-normal", "manhattan", 150, 5, width)
        check_path("scan grid", X, Q, [3], isa, metric="manhattan")


@pytest.mark.parametrize("isa", dict.fromkeys([None, "portable"]))
@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_bit_counts_around_each_word(metric, isa):
    for width in _around(2, 8, 32, 64, 96, 512, 2048):
        random = seeded(width)
        X, Q = (random.integers(0, 2, (count, width), np.uint8) for count in (100, 6))
        Q[0], X[0] = 0, 0
        Q[1, ::3] = 2  # Neither 0 nor 1: it differs from every row.
        check_path("scan bits", X, Q, [1, 7], isa, metric=metric)


@pytest.mark.parametrize("path", ["exhaustive", "tree", f"{paths.EUCLIDEAN_SCAN} cells"])
@pytest.mark.parametrize("kind", ["normal", "decimal ties"])
def test_k_from_1_to_n(path, kind):
    X, Q = draw(seeded(kind), kind, "euclidean", 1500, 4, 8)
    check_path(path, X, Q, [*range(1, 70), *_around(256, 512, 1024), 1499, 1500])


@pytest.mark.parametrize("path", ["tree", paths.EUCLIDEAN_SCAN])
def test_rows_that_arrive_ever_nearer_or_ever_farther(path):
    line = np.linspace(0, 1, 3000)[:, None] * np.ones(5)
    check_path(path, line, np.array([[-1.0] * 5, [2.0] * 5, [0.5] * 5]), [1, 16, 17, 31, 32, 600])


@pytest.mark.parametrize(("path", "width"), [("tree", 4), (paths.EUCLIDEAN_SCAN, 70)])
@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_narrow_types_neither_wrap_nor_round(path, width, dtype):
    random = seeded(width)
    if dtype == np.uint8:
        X = random.choice(np.array([0, 1, 127, 128, 254, 255], dtype), (400, width))
    else:
        X = random.uniform(-3.4e38, 3.4e38, (400, width)).astype(dtype)
        X[:200] = random.integers(-9, 9, (200, width)) * np.float32(1e-45)
    between = X[-8:].astype(np.float64) * (1 - 1e-9)
    for Q in (X[:8], X[-8:], between):
        check_path(path, X, Q, [1, 5])


@pytest.mark.parametrize("path", ["tree", f"{paths.EUCLIDEAN_SCAN} axes cells"])
def test_column_weights_from_zero_to_huge(path):
    X, Q = draw(seeded(path), "normal", "euclidean", 400, 12, 8)
    for w in ([0.0] * 8, [0, 1e-30, 1, 1, 1, 1, 9, 0], [1e60] * 4 + [1e-60] * 4):
        check_path(path, X, Q, [1, 5], metric_params={"w": w})
