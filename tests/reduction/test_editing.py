import numpy as np
import pytest
from imblearn import under_sampling
from scipy.spatial.distance import cdist

from tests.oracle import Oracle
from tonari import KNeighborsClassifier
from tonari.prototypes import Multiedit, ReductionWarning, TomekLinks, WilsonEditing
from tonari.reduction.polling import deal


def naive_wilson(X, y, k, repeat, **options):
    kept = np.arange(len(y))
    while True:
        right = Oracle(n_neighbors=k, **options).fit(X[kept], y[kept]).predict(None) == y[kept]
        kept = kept[right]
        if right.all() or not repeat:
            return kept


@pytest.mark.parametrize("repeat", [False, True])
@pytest.mark.parametrize(
    ("k", "levels", "metric"),
    [(3, None, "euclidean"), (1, None, "cosine"), (4, 8, "manhattan"), (3, 5, "euclidean")],
)
def test_wilson_matches_leave_one_out_by_the_oracle(noisy, k, levels, metric, repeat):
    X, y = noisy(150, 3, k, levels)
    kept = WilsonEditing(k, repeat=repeat, metric=metric).fit(X, y).sample_indices_
    assert 0 < len(kept) < len(y)
    np.testing.assert_array_equal(kept, naive_wilson(X, y, k, repeat, metric=metric))


def test_a_row_is_left_out_by_index_and_not_by_distance():
    X, y = [[0], [0], [0], [0], [9], [9]], list("baaabb")
    assert WilsonEditing(1).fit(X, y).sample_indices_.tolist() == [1, 2, 3, 4, 5]


def test_weights_vote_and_rows_of_weight_zero_are_gone():
    X, y = [[0], [1], [2], [3], [20], [21], [22], [23]], list("aabaabbb")
    editor = WilsonEditing(3).fit(X, y, [1, 1, 1, 1, 0, 1, 2, 2])
    assert editor.sample_indices_.tolist() == [0, 1, 3, 5, 6, 7]
    assert editor.sample_weight_.tolist() == [1, 1, 1, 1, 2, 2]
    assert editor.stand_ins_.tolist() == [0, 1, -1, 2, -1, 3, 4, 5]


@pytest.mark.parametrize(
    "method",
    [WilsonEditing(), WilsonEditing(repeat=True), TomekLinks(), Multiedit(random_state=0)],
    ids=repr,
)
def test_a_class_is_never_erased_and_never_silently_spared(method):
    X, y = [[row] for row in range(12)] + [[5.1]], ["common"] * 12 + ["rare"]
    with pytest.warns(ReductionWarning, match="'rare'"):
        _, labels = method.fit_resample(X, y)
    assert set(labels) == {"common", "rare"}
    assert method.spared_classes_ == ["rare"]


@pytest.mark.parametrize("seed", range(3))
def test_tomek_matches_imbalanced_learn_where_nothing_ties(noisy, seed):
    X, y = noisy(300, 2, seed)
    theirs = under_sampling.TomekLinks(sampling_strategy="all")
    theirs.fit_resample(X, y)
    np.testing.assert_array_equal(TomekLinks().fit(X, y).sample_indices_, theirs.sample_indices_)


def test_tomek_matches_its_definition_among_ties(noisy):
    X, y = noisy(400, 3, levels=6)
    distances = cdist(X, X, "sqeuclidean") + np.diag(np.full(len(y), np.inf))
    nearest = distances == distances.min(axis=1, keepdims=True)
    backed = (nearest & (y[:, None] == y)).any(axis=1)
    linked = (nearest & nearest.T).any(axis=1) & ~backed
    assert linked.any()
    np.testing.assert_array_equal(TomekLinks().fit(X, y).sample_indices_, np.flatnonzero(~linked))


def test_one_stray_copy_does_not_take_its_equals_with_it():
    X, y = [[0]] * 701 + [[9], [10]], ["a"] * 700 + ["b"] * 3
    assert TomekLinks().fit(X, y).sample_indices_.tolist() == [*range(700), 701, 702]


def test_tomek_can_keep_the_smaller_class():
    X, y = [[0], [1], [2], [5], [5.5], [9], [10]], list("aaaabbb")
    assert TomekLinks().fit(X, y).sample_indices_.tolist() == [0, 1, 2, 5, 6]
    assert TomekLinks(remove="larger").fit(X, y).sample_indices_.tolist() == [0, 1, 2, 4, 5, 6]


def test_multiedit_matches_a_naive_ring(noisy):
    X, y = noisy(240)
    kept, rng, quiet = np.arange(len(y)), np.random.default_rng(5), 0
    while quiet < 3:
        hands = deal(y[kept], 3, rng)
        distances = np.where((hands[:, None] + 1) % 3 == hands, cdist(X[kept], X[kept]), np.inf)
        right = y[kept][distances.argmin(axis=1)] == y[kept]
        kept, quiet = kept[right], quiet + 1 if right.all() else 0
    np.testing.assert_array_equal(Multiedit(random_state=5).fit(X, y).sample_indices_, kept)


def test_editing_recovers_most_of_what_wrong_labels_cost(shared_data):
    data, rng = np.load(shared_data / "letter.npz"), np.random.default_rng(0)
    classes, codes = np.unique(data["y_train"], return_inverse=True)
    shifts = rng.integers(1, 26, len(codes)) * (rng.random(len(codes)) < 0.2)

    def score(labels, reduce=None):
        model = KNeighborsClassifier(1, reduce=reduce).fit(data["X_train"], classes[labels % 26])
        return model.score(data["X_test"], data["y_test"])

    clean, flipped = score(codes), score(codes + shifts)
    assert clean - flipped > 0.15
    assert score(codes + shifts, WilsonEditing()) - flipped > 0.75 * (clean - flipped)
