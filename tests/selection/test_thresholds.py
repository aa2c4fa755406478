import re

import numpy as np
import pytest

from tonari import KNeighborsClassifier, KNeighborsClassifierCV, evaluate


def overlapping(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    return rng.normal(size=(rows, 3)) + 1.3 * y[:, None], y


def test_a_tuned_accuracy_holds_on_new_rows():
    test, reached = overlapping(4000, 99), []
    for seed in range(20):
        model = KNeighborsClassifier(9).fit(*overlapping(500, seed)).tune_rejection(accuracy=0.92)
        report = evaluate(model, *test)
        assert report.coverage < 0.97
        reached.append(report.answered_accuracy)
    assert 0.92 < np.mean(reached) < 0.95
    assert np.mean(np.array(reached) >= 0.92) >= 0.75


def test_a_lucky_run_in_noise_does_not_meet_a_target():
    for seed in range(20):
        X, y = overlapping(300, seed)
        with pytest.raises(ValueError, match="best attainable"):
            KNeighborsClassifier().fit(X, np.sort(y)).tune_rejection(accuracy=0.75)


def test_the_margin_serves_where_vote_shares_are_all_alike():
    model = KNeighborsClassifier(1).fit(*overlapping(1000, 0)).tune_rejection(accuracy=0.88)
    assert model.min_confidence is None
    assert model.min_margin > 0
    assert evaluate(model).answered_accuracy > 0.88


def test_tuning_again_starts_afresh():
    model = KNeighborsClassifierCV([5, 9]).fit(*overlapping(500, 0))
    first = evaluate(model.tune_rejection(accuracy=0.9)).coverage
    assert evaluate(model.tune_rejection(accuracy=0.95)).coverage < first
    assert evaluate(model.tune_rejection(accuracy=0.9)).coverage == first
    assert evaluate(model.tune_rejection(accuracy=0.6)).coverage == 1


def test_a_model_that_never_errs_answers_everything():
    X, y = np.r_[0:10, 100:110][:, None], np.repeat([0, 1], 10)
    assert evaluate(KNeighborsClassifier(3).fit(X, y).tune_rejection(accuracy=1)).coverage == 1


def test_a_target_out_of_reach_names_one_within_it():
    model = KNeighborsClassifier().fit(*overlapping(300, 0))
    with pytest.raises(ValueError, match="best attainable") as caught:
        model.tune_rejection(accuracy=0.999, too_far=0)
    assert model.max_distance is None
    best = float(re.search(r"attainable is ([\d.]+),", str(caught.value))[1])
    with pytest.raises(ValueError, match="best attainable"):
        model.tune_rejection(accuracy=best + 2e-4)
    assert evaluate(model.tune_rejection(accuracy=best)).answered_accuracy >= best


def test_too_far_rejects_that_share_of_ordinary_rows():
    model = KNeighborsClassifier().fit(*overlapping(2000, 0)).tune_rejection(too_far=0.05)
    assert evaluate(model).reasons == {"too far": 100}
    assert evaluate(model, *overlapping(4000, 1)).coverage == pytest.approx(0.95, abs=0.015)


def test_rows_without_weight_play_no_part():
    X, y = overlapping(600, 0)
    kept = np.arange(600) % 3 > 0
    spoiled = np.where(kept[:, None], X, 10 * X), np.where(kept, y, 1 - y)
    weighted, plain = KNeighborsClassifier().fit(*spoiled, kept), KNeighborsClassifier()
    weighted.tune_rejection(0.92, 0.02)
    assert (
        weighted.get_params() == plain.fit(X[kept], y[kept]).tune_rejection(0.92, 0.02).get_params()
    )


@pytest.mark.parametrize("targets", [{}, {"accuracy": 99}, {"too_far": -0.1}, {"accuracy": np.nan}])
def test_a_target_must_be_a_share(targets):
    with pytest.raises(ValueError, match=r"such as 0\.[09]"):
        KNeighborsClassifier().fit(*overlapping(30, 0)).tune_rejection(**targets)


@pytest.mark.parametrize(
    ("name", "metric", "coverage"), [("letter", "euclidean", 0.85), ("banking77", "cosine", 0.6)]
)
def test_99_percent_on_real_data(shared_data, name, metric, coverage):
    data = np.load(shared_data / f"{name}.npz")
    model = KNeighborsClassifier(metric=metric).fit(data["X_train"], data["y_train"])
    report = evaluate(model.tune_rejection(accuracy=0.99), data["X_test"], data["y_test"])
    assert report.answered_accuracy >= 0.98
    assert report.coverage >= coverage


def test_withheld_classes_are_too_far_much_more_often_than_known_ones(shared_data):
    data = np.load(shared_data / "banking77.npz")
    withheld = np.random.default_rng(0).choice(np.unique(data["y_train"]), 10, replace=False)
    known, new = ~np.isin(data["y_train"], withheld), np.isin(data["y_test"], withheld)
    model = KNeighborsClassifier(metric="cosine").fit(
        data["X_train"][known], data["y_train"][known]
    )
    far = model.tune_rejection(too_far=0.01).decide(data["X_test"]).reasons == "too far"
    assert (far[new].sum(), new.sum()) == (105, 400)
    assert far[~new].mean() < 0.015
