import math

import numpy as np
import pytest

from tonari import KNeighborsClassifier
from tonari.prototypes import LVQ, KMeansPrototypes
from tonari.reduction.updates import LANES, VARIANTS, Codebook, Lesson, teach

every_variant = pytest.mark.parametrize("variant", VARIANTS)


def one_step(variant, prototypes, tags, row, rates=None, angular=False):
    """The prototypes and their rates after meeting one row of class 0, at a rate of 0.1."""

    def padded(points):
        return np.pad(np.array(points, np.float32), ((0, 0), (0, LANES - 2)))

    rates = np.array(rates or [0.1] * len(tags))
    book = Codebook(padded(prototypes), np.array(tags, np.int32), rates, angular)
    lesson = Lesson(VARIANTS.index(variant), 0.1, 0.0, window=0.3, epsilon=0.2, steepness=2.0)
    everyone = np.arange(len(tags), dtype=np.int32)[None]
    teach(book, lesson, padded([row]), np.zeros(1, np.int32), np.zeros(1, np.int64), everyone)
    return book.points[:, :2], book.rates


# From the row (0, 0) these lie at distances 3, 4 and 10. The window's edge is at a ratio of 7/13.
NEAR, NEXT, FAR = [3, 0], [0, 4], [-10, 0]


@pytest.mark.parametrize(
    ("variant", "prototypes", "tags", "expected"),
    [
        ("lvq1", [NEAR, NEXT], [0, 1], [[2.7, 0], NEXT]),
        ("lvq1", [NEAR, NEXT], [1, 0], [[3.3, 0], NEXT]),
        ("lvq2.1", [NEAR, NEXT], [0, 1], [[2.7, 0], [0, 4.4]]),
        ("lvq2.1", [NEAR, NEXT], [1, 0], [[3.3, 0], [0, 3.6]]),
        ("lvq2.1", [NEAR, FAR], [0, 1], [NEAR, FAR]),  # Outside the window.
        ("lvq2.1", [NEAR, NEXT, [5, 0]], [0, 0, 1], [NEAR, NEXT, [5, 0]]),  # Both right.
        ("lvq2.1", [NEAR, NEXT, [5, 0]], [1, 2, 0], [NEAR, NEXT, [5, 0]]),  # Both wrong.
        ("lvq3", [NEAR, NEXT], [1, 0], [[3.3, 0], [0, 3.6]]),
        ("lvq3", [NEXT, NEAR, FAR], [0, 0, 1], [[0, 3.92], [2.94, 0], FAR]),  # 0.2 × 0.1 each.
    ],
)
def test_one_of_kohonens_steps_by_hand(variant, prototypes, tags, expected):
    np.testing.assert_allclose(one_step(variant, prototypes, tags, [0, 0])[0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("tags", "rate", "moved", "new_rate"),
    [([0, 1], 0.05, 2.85, 0.05 / 1.05), ([1, 0], 0.05, 3.15, 0.05 / 0.95), ([1, 0], 0.1, 3.3, 0.1)],
)
def test_one_olvq1_step_by_hand(tags, rate, moved, new_rate):
    points, rates = one_step("olvq1", [NEAR, NEXT], tags, [0, 0], [rate, 0.07])
    np.testing.assert_allclose(points, [[moved, 0], NEXT], atol=1e-6)
    np.testing.assert_allclose(rates, [new_rate, 0.07])


def test_one_glvq_step_by_hand():
    # The squared distances are 9 and 16, so the relative distance is -7/25.
    sigmoid = 1 / (1 + math.exp(2 * 7 / 25))
    gain = 0.1 * 4 * sigmoid * (1 - sigmoid)
    points, _ = one_step("glvq", [NEAR, NEXT, FAR], [0, 1, 1], [0, 0])
    expected = [[3 * (1 - gain * 16 / 25), 0], [0, 4 * (1 + gain * 9 / 25)], FAR]
    np.testing.assert_allclose(points, expected, atol=1e-6)


def test_a_step_under_cosine_returns_to_the_sphere():
    points, _ = one_step("lvq1", [[1, 0], [-1, 0]], [0, 1], [0.6, 0.8], angular=True)
    np.testing.assert_allclose(points[0], np.array([0.96, 0.08]) / math.hypot(0.96, 0.08), 1e-6)


def training_accuracy(method, X, y, **options):
    return KNeighborsClassifier(1, reduce=method, **options).fit(X, y).score(X, y)


@every_variant
@pytest.mark.parametrize(("levels", "rate"), [(None, None), (None, 0.99), (3, None)])
def test_the_result_is_never_worse_than_the_start(noisy, variant, levels, rate):
    for seed in range(3):
        X, y = noisy(150, 2, seed, levels)
        start = training_accuracy(KMeansPrototypes(3, n_init=1, random_state=seed), X, y)
        method = LVQ(3, variant, learning_rate=rate, n_init=1, random_state=seed)
        assert training_accuracy(method, X, y) >= start


def uneven(rows=600):
    """The border of the two means lies far from that of a tight class and a wide one."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=rows)
    X = rng.normal(size=(rows, 3)) * 0.1 + [0, 20, 0]
    X[:, 0] += y * rng.uniform(1, 10, rows)
    return X, y


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "cosine"},
        {"metric": "correlation"},
        {"metric": "mahalanobis"},
        {"scale": "range", "metric_params": {"w": [2, 1, 0]}},
    ],
)
def test_prototypes_move_to_separate_the_classes_under_each_metric(options):
    X, y = uneven()
    assert training_accuracy(KMeansPrototypes(1), X, y, **options) < 0.97
    assert training_accuracy(LVQ(1, random_state=0), X, y, **options) > 0.99


@every_variant
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-100, 0), (1e100, 0), (1, 1e9)])
def test_each_variants_defaults_gain_in_any_unit(noisy, variant, unit, offset):
    X, y = noisy(600)
    X = X * unit + offset
    start = training_accuracy(KMeansPrototypes(4, n_init=1, random_state=0), X, y)
    assert training_accuracy(LVQ(4, variant, n_init=1, random_state=0), X, y) > start + 0.02


def test_heavy_rows_move_the_border(noisy):
    X, y = noisy(900)

    def share_of_class_0(weight):
        model = KNeighborsClassifier(1, reduce=LVQ(1, random_state=0))
        return np.mean(model.fit(X, y, np.where(y == 0, weight, 1)).predict(X) == 0)

    assert share_of_class_0(10) > share_of_class_0(1) + 0.15


def test_twenty_prototypes_a_class_classify_letter(shared_data):
    data = np.load(shared_data / "letter.npz")
    model = KNeighborsClassifier(1, reduce=LVQ(20, random_state=0))
    assert model.fit(data["X_train"], data["y_train"]).n_samples_fit_ == 520
    assert model.score(data["X_test"], data["y_test"]) >= 0.945
