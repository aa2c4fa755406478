"""Inputs aimed at each term of the error bounds, searched with radii that leave them no room."""

import math

import numpy as np
import pytest
from scipy.sparse import csr_array

from tests.search import paths
from tests.search.checks import Truth, check_path, corpus_of, every_distance
from tests.search.samples import seeded
from tonari.search.neighbors import Request

EUCLIDEAN_SCREENS = [
    *((f"scan {codes}", isa) for codes in ("bytes", "shorts") for isa in paths.BYTE_SETS),
    *(("scan floats", isa) for isa in dict.fromkeys([None, "portable"])),
]
screens = pytest.mark.parametrize(("path", "isa"), EUCLIDEAN_SCREENS)


def check_pairs(path, X, Q, isa=None, **parameters):
    """Query i must find row i when the radius is exactly their distance."""

    def radii(truth):
        return [Request(math.inf, radius) for radius in np.unique(truth.distances.diagonal())]

    check_path(path, X, Q, radii, isa, **parameters)


def about_zero(X):
    """The rows, then enough others that every column's median is 0 and the typical size is 1."""
    count, width = 4 * len(X) + 40, X.shape[1]
    ballast = np.zeros((count, width))
    ballast[np.arange(count), np.arange(count) % width] = 1 + np.arange(count) * 1e-14
    return np.concatenate([X, ballast])


def signs(random, *shape):
    return random.choice([-1.0, 1.0], shape)


def levels(isa):
    return 90 if isa == "avx2" else 127


@screens
@pytest.mark.parametrize("width", [16, 100, 1000])
def test_every_code_rounds_away_from_its_partner(path, isa, width):
    # Both errors then lie along the line between the pair, where the triangle inequality is tight.
    random = seeded(width)
    X = signs(random, 20, width) * (random.integers(0, 3, (20, 1)) + 0.5001)
    Q = -X
    X[:, 0] = Q[:, 0] = levels(isa)
    scales = random.uniform(0.1, 10, (20, 1))
    check_pairs(path, about_zero(X * scales), Q * scales, isa)


@screens
@pytest.mark.parametrize("width", [40, 4000])
def test_long_near_vectors_whose_codes_lose_nothing(path, isa, width):
    # No encoding error hides the cancellation in |q|² + |x|² − 2 q·x.
    random = seeded(width)
    X = signs(random, 30, width) * random.integers(levels(isa) - 9, levels(isa), (30, width))
    X[:, 0] = levels(isa)
    Q = X.copy()
    Q[1:, 1] -= np.sign(Q[1:, 1])
    scales = random.uniform(0.1, 10, (30, 1))
    check_pairs(path, about_zero(X * scales), Q * scales, isa)


@screens
@pytest.mark.parametrize("width", [16, 400])
def test_each_code_rounds_away_from_a_partner_at_right_angles(path, isa, width):
    # Each point's error lies along the other point, where Cauchy–Schwarz is tight.
    random, left = seeded(width), np.arange(width) < width // 2
    turns = signs(random, 20, width)
    X, Q = turns * np.where(left, levels(isa), 0.49), turns * np.where(left, 0.49, levels(isa))
    scales = random.uniform(0.1, 10, (20, 1))
    check_pairs(path, about_zero(X * scales), Q * scales, isa)


@pytest.mark.parametrize("isa", paths.BYTE_SETS)
@pytest.mark.parametrize("width", [7, 300, paths.WIDEST_BYTES])
@pytest.mark.parametrize("half_gap", [0.01, 0.49, 0.5])
def test_manhattan_pairs_on_either_side_of_a_grid_line(isa, width, half_gap):
    # Rows of 0 and 255 fix the grid. On the widest rows the sums of codes pass 2²⁴.
    middles = seeded(width).integers(252, 255, (6, width)) + 0.5
    X = np.concatenate([middles + half_gap, np.repeat([[0.0] * width, [255.0] * width], 3, axis=0)])
    check_pairs("scan grid", X, middles - half_gap, isa, metric="manhattan")


@screens
def test_codes_at_both_extremes_neither_saturate_nor_overflow(path, isa):
    for width in (64, paths.WIDEST_BYTES):
        X = np.repeat([[1.0], [-1.0], [0], [0], [0]], width, axis=1)
        X[2:, :3] = np.eye(3)
        check_path(path, X, X[:2], [1, 2, 5], isa)


@pytest.mark.parametrize("isa", paths.BYTE_SETS)
@pytest.mark.parametrize("width", [16, 100, 1000])
def test_every_short_code_rounds_away_from_its_partner(isa, width):
    random = seeded(width)
    X = signs(random, 20, width) * (random.integers(0, 3, (20, 1)) + 0.501)
    Q = -X
    X[:, 0] = Q[:, 0] = 32767
    check_pairs("scan shorts", about_zero(X), Q, isa)


@pytest.mark.parametrize("isa", paths.BYTE_SETS)
def test_short_codes_that_all_round_up_do_not_overflow(isa):
    # At these widths each of a constant row's codes is just over a half, so rounding lengthens it.
    for code in (180.51, 200.51, 1000.51):
        X = np.repeat([[1.0], [-1.0], [0], [0], [0]], int((46_000 / code) ** 2), axis=1)
        X[2:, :3] = np.eye(3)
        check_path("scan shorts", X, X[:2], [1, 2, 5], isa)


def test_rows_too_wide_for_bytes_get_floats():
    width = 2 * paths.WIDEST_BYTES + 4000  # Here a product of codes would pass 2³¹.
    X = np.repeat([[1.0], [-1.0], [0], [0], [0]], width, axis=1)
    X[2:, :3] = np.eye(3)
    corpus = corpus_of(X, algorithm="brute")
    Truth(every_distance(X, X[:2])).check(corpus, X[:2], Request(1))
    assert paths.taken(corpus) == ["scan floats"]


@pytest.mark.parametrize("isa", dict.fromkeys([None, "portable"]))
def test_a_float32_dot_product_whose_every_step_rounds_down(isa):
    X = np.full((12, 3000), 2.0**-12) * np.linspace(0.8, 0.999, 12)[:, None]
    X[:, 0] = 1
    check_pairs("scan floats", about_zero(X), X, isa)


@pytest.mark.parametrize(
    ("metric", "small"), [("manhattan", 2.0**-24), ("nan_euclidean", 2.0**-12)]
)
def test_a_float32_sum_whose_every_step_rounds_up(metric, small):
    X = np.full((12, 3000), small) * np.linspace(1.01, 1.2, 12)[:, None]
    X[:, 0] = 1
    check_pairs("scan terms", about_zero(X), np.zeros_like(X), metric=metric)


@pytest.mark.parametrize(
    ("path", "metric"),
    [
        (paths.EUCLIDEAN_SCAN, "euclidean"),
        (f"{paths.EUCLIDEAN_SCAN} cells", "euclidean"),
        ("scan shorts cells", "euclidean"),
        ("scan floats axes cells", "euclidean"),
        ("scan grid", "manhattan"),
        ("scan terms", "manhattan"),
        ("scan terms", "chebyshev"),
        ("scan terms", "nan_euclidean"),
    ],
)
@pytest.mark.parametrize("width", [6, 200])
class TestPointsInFloat32:
    def test_near_pairs_on_either_side_of_a_rounding_step(self, path, metric, width):
        random = seeded(width)
        steps = 2.0**24 + 2 * random.integers(0, 4, (1, width)) + 1  # Halfway between two floats.
        nudges = signs(random, 20, width) * random.uniform(0.001, 0.01, (20, 1))
        check_pairs(path, about_zero(steps + nudges), steps - nudges, metric=metric)

    def test_pairs_that_underflow(self, path, metric, width):
        random = seeded(width)
        X = random.normal(size=(50, width)) * 10.0 ** -np.arange(10, 60)[:, None]
        check_pairs(path, about_zero(X), X * random.normal(1, 0.1, X.shape), metric=metric)

    def test_pairs_around_and_beyond_the_clamp(self, path, metric, width):
        random = seeded(width)
        X = random.normal(size=(30, width)) * 10.0 ** np.r_[9:24, 30:150:8][:, None]
        for Q in (X * (1 + 1e-9), -X, X * 1e-3):
            check_pairs(path, about_zero(X), Q, metric=metric)


@pytest.mark.parametrize("screen", dict.fromkeys([paths.EUCLIDEAN_SCAN, "scan floats"]))
@pytest.mark.parametrize("offset", [0, 30, 1e3, 1e5])
def test_rows_on_a_line_make_the_walls_between_cells_tight(screen, offset):
    # Far from the centre, the scores behind a wall also cancel.
    random = seeded(offset)
    direction, start = random.normal(size=(2, 48))
    line = start * offset + np.sort(random.uniform(0, 9, 90))[:, None] * direction
    X = np.concatenate([line, random.normal(size=(120, 48))])
    for Q in (np.roll(line, 1, axis=0), np.roll(line, -7, axis=0)):
        check_pairs(f"{screen} cells", X, Q)


@pytest.mark.parametrize("screen", dict.fromkeys([paths.EUCLIDEAN_SCAN, "scan floats"]))
@pytest.mark.parametrize("step", [1, 1e-4, 1e-7, 1e-10])
def test_rows_within_the_principal_axes_make_them_tight(screen, step):
    random = seeded(step)
    plane, places = random.normal(size=(2, 900)), random.normal(size=(100, 2))
    nudged = places[:30] + step * random.normal(size=(30, 2))
    check_pairs(f"{screen} axes", places @ plane, nudged @ plane)


@pytest.mark.parametrize("size", [1e-160, 1, 1e150])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_totals_that_differ_only_in_the_bits_that_keys_replace(metric, size):
    X = size * (1 - seeded(size).permutation(700)[:, None] * [2.0**-50, 0])
    check_path("tree", X, size * np.array([[-1.0, 1], [1, 1], [0, 0]]), [1, 5, 40], metric=metric)


@pytest.mark.parametrize("path", ["tree", paths.EUCLIDEAN_SCAN])
@pytest.mark.parametrize("p", [1.001, 1.5, 3, 1000])
def test_differences_at_which_holders_inequality_is_an_equality(path, p):
    random = seeded(p)
    X = random.normal(size=(100, 20))
    steps = signs(random, 30, 20) if p > 2 else np.eye(30, 20)
    check_pairs(path, X, X[:30] + steps * random.uniform(0.1, 3, (30, 1)), p=p)


@pytest.mark.parametrize("path", ["tree", paths.EUCLIDEAN_SCAN])
def test_directions_that_differ_only_by_rounding(path):
    random = seeded(path)
    X = random.normal(size=(60, 9))
    X[-1] = 0
    turned = X * (1 + random.normal(size=X.shape) * 10.0 ** np.linspace(-17, -8, 60)[:, None])
    check_pairs(path, X, turned * 7, noise=1e-14, metric="cosine")


@pytest.mark.parametrize("path", ["tree", paths.EUCLIDEAN_SCAN])
def test_places_a_hair_apart_across_the_date_line_and_at_the_poles(path):
    random = seeded(path)
    hairs = 10.0 ** random.uniform(-17, -6, (2, 60))
    latitudes = np.r_[random.uniform(-1.5, 1.5, 40), np.pi / 2 - hairs[1, 40:]]
    X, Q = (np.column_stack([latitudes, side * (np.pi - hairs[0])]) for side in (1, -1))
    check_pairs(path, X, Q, metric="haversine")


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_sparse_rows_whose_totals_cancel(metric):
    random = seeded(metric)
    X = random.uniform(1, 2, (40, 500)) * 10.0 ** random.integers(-140, 140, (40, 1))
    Q = X * (1 + random.normal(size=X.shape) * 10.0 ** random.integers(-17, -6, (40, 1)))
    check_pairs("inverted", csr_array(X), csr_array(Q), metric=metric)
