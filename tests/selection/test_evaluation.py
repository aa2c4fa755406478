import json

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.datasets import load_iris

from tonari import KNeighborsClassifier, RadiusNeighborsClassifier, evaluate

X, y = load_iris(return_X_y=True)


def noisy(rows, seed, classes=4):
    rng = np.random.default_rng(seed)
    labels = rng.choice(classes, rows, p=np.arange(1, classes + 1) / (classes * (classes + 1) / 2))
    return labels[:, None] + rng.normal(size=(rows, 2)), labels


def test_jangs_confusion_matrix():
    report = evaluate(KNeighborsClassifier(1).fit(X[::2], y[::2]), X[1::2], y[1::2])
    assert (report.accuracy, report.coverage, report.baseline) == (0.96, 1, 1 / 3)
    assert report.confusion.tolist() == [[25, 0, 0], [0, 24, 1], [0, 2, 23]]
    assert report.confusion_percent.tolist() == [[100, 0, 0], [0, 96, 4], [0, 8, 92]]
    assert report.interval == pytest.approx(binomtest(72, 75).proportion_ci(method="wilson"))


def test_figures_under_rejection_are_scikit_learns():
    model = KNeighborsClassifier(4, min_confidence=0.6, max_distance=0.5, reject_label=9)
    Q, truth = noisy(300, 1)
    report, given = evaluate(model.fit(*noisy(200, 0)), Q, truth), model.predict(Q)
    answered = given != 9
    assert report.columns == (0, 1, 2, 3, "rejected")
    assert (report.confusion == metrics.confusion_matrix(truth, given)[:4]).all()
    assert report.accuracy == model.score(Q, truth)
    assert report.coverage == answered.mean() < 0.9
    assert report.answered_accuracy == (given == truth)[answered].mean()
    assert report.baseline == (truth == 3).mean()
    reasons, counts = np.unique(model.decide(Q).reasons[~answered], return_counts=True)
    assert report.reasons == dict(zip(reasons, counts, strict=True))
    precision, recall, f1, rows = metrics.precision_recall_fscore_support(
        truth, given, labels=range(4)
    )
    expected = np.column_stack([rows, recall, precision, f1, report.confusion[:, -1]])
    np.testing.assert_allclose(list(report.per_class.values()), expected)
    assert report.balanced_accuracy == pytest.approx(recall.mean())


@pytest.mark.parametrize("name", ["confidence", "margin"])
def test_each_point_of_a_curve_is_what_its_threshold_gives(name):
    model, test = KNeighborsClassifier(5).fit(*noisy(200, 0)), noisy(200, 1)
    curve = evaluate(model, *test).curves[name].thinned(6)
    assert len(curve.coverage) > 2
    assert curve.coverage[-1] == 1
    for threshold, coverage, accuracy, _ in zip(*curve, strict=True):
        report = evaluate(model.set_params(**{f"min_{name}": threshold}), *test)
        assert (report.coverage, report.answered_accuracy) == (coverage, accuracy)


def test_no_rows_means_leave_one_out():
    model = KNeighborsClassifier(1).fit(X, y)
    assert evaluate(model, None, y).accuracy == evaluate(model.model_).accuracy == 0.96


def test_answers_that_all_rest_on_a_tie_are_called_so():
    model = KNeighborsClassifier(2).fit([[0], [1], [10], [11]], list("abab"))
    report = evaluate(model, [[0.4], [10.6], [0.7]], list("aba"))
    assert report.tied == 3
    assert "All 3 answers rested on a tied vote" in str(report)


def test_labels_unseen_in_training_get_their_own_rows():
    model = KNeighborsClassifier(1).fit([[0], [5], [9]], ["b", "d", "e"])
    report = evaluate(model, [[0], [0], [5], [5]], ["b", "a", "c", "d"])
    assert report.labels == ("b", "d", "e", "a", "c")
    assert report.confusion.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 0], [1, 0, 0], [0, 1, 0]]
    figures = json.loads(json.dumps(report.to_dict(), allow_nan=False))["per_class"]
    assert [(one["recall"], one["precision"]) for one in figures[1:4]] == [
        (1, 0.5),
        (None, None),
        (0, None),
    ]


def test_rows_that_nobody_votes_on_are_rejections():
    model = RadiusNeighborsClassifier(1.0).fit([[0], [5]], [0, 1])
    report = evaluate(model, [[50], [60]], [0, 1])
    assert report.confusion.tolist() == [[0, 0, 1], [0, 0, 1]]
    assert "Answered 0.0% of rows. Rejected: 2 too far." in str(report)
    assert report.to_dict()["answered_accuracy"] is None


def test_labels_stay_text_and_columns_line_up():
    labels = ["<script>x</script>", "\x1b[2J", "猫猫"]
    report = evaluate(KNeighborsClassifier(1).fit([[0], [1], [2]], labels), [[0], [1], [2]], labels)
    assert "<script>" not in report._repr_html_()
    assert "&lt;script&gt;" in report._repr_html_()
    assert "\x1b" not in str(report)
    lines = str(report).split("Per class\n")[1].splitlines()[:4]
    assert len({len(line) + line.count("猫") for line in lines}) == 1


def test_many_classes_print_as_their_commonest_confusions():
    model = KNeighborsClassifier(1).fit(np.arange(40)[:, None], np.arange(40))
    text = str(evaluate(model, [[3], [3], [3], [7]], [5, 5, 3, 6]))
    lines = text.split("Commonest confusions\n")[1].splitlines()
    assert [line.split() for line in lines[1:3]] == [
        ["5", "3", "2", "100.0%"],
        ["6", "7", "1", "100.0%"],
    ]


def test_mismatched_input_is_refused():
    model = KNeighborsClassifier(1).fit(X, y)
    with pytest.raises(ValueError, match="string and number"):
        evaluate(model, X, y.astype(str))
    with pytest.raises(ValueError, match="150 rows and y has 3"):
        evaluate(model, X, y[:3])
    with pytest.raises(ValueError, match="2 outputs"):
        evaluate(KNeighborsClassifier().fit(X, np.c_[y, y]), X, y)
    with pytest.raises(TypeError, match="tonari classifier"):
        evaluate(object(), X, y)


def test_weighted_shares_are_those_of_repeated_rows():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(160, 2)), rng.integers(3, size=160), rng.integers(4, size=80)
    model = KNeighborsClassifier(min_confidence=0.5).fit(X[80:], y[80:], weights)
    copies = np.repeat(np.arange(80), weights)
    weighted, plain = (
        evaluate(model, X[:80], y[:80], weights),
        evaluate(model, X[copies], y[copies]),
    )
    for name in ("accuracy", "coverage", "answered_accuracy", "baseline", "balanced_accuracy"):
        assert getattr(weighted, name) == pytest.approx(getattr(plain, name))
    for label, figures in plain.per_class.items():
        assert weighted.per_class[label][1:4] == pytest.approx(figures[1:4])
    assert np.ptp(weighted.interval) > np.ptp(plain.interval)
    assert evaluate(model).accuracy == pytest.approx(model.score(None, y[80:], weights))
