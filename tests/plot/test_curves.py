import numpy as np
import pytest

from tonari import KNeighborsClassifier, KNeighborsClassifierCV, evaluate, plot
from tonari.prototypes import KMeansPrototypes


def test_the_k_curve_is_the_searchs_own(iris, drawn):
    search = KNeighborsClassifierCV(range(1, 21)).fit(*iris)
    lines = drawn(plot.k_curve(search))
    assert list(lines["scores"].get_xdata()) == list(range(1, 21))
    assert np.array_equal(lines["scores"].get_ydata(), search.cv_results_["mean_test_score"])
    assert lines["chosen"].get_xydata().tolist() == [[search.n_neighbors_, search.best_score_]]


def test_the_prototype_curve_of_a_method_or_of_its_classifier(iris, drawn):
    method = KMeansPrototypes("auto", random_state=0).fit(*iris)
    curve = np.column_stack(
        [method.cv_results_[k] for k in ("param_n_prototypes", "mean_test_score")]
    )
    for fitted in (method, KNeighborsClassifier(1, reduce=method).fit(*iris)):
        lines = drawn(plot.prototype_curve(fitted))
        assert np.array_equal(lines["scores"].get_xydata(), curve)
        assert lines["chosen"].get_xdata() == [method.n_prototypes_]


def test_each_point_of_the_reject_curve_is_what_its_threshold_gives(blobs, drawn):
    X, y = blobs(6)
    model = KNeighborsClassifier(5).fit(X[:150], y[:150])
    lines = drawn(plot.reject_curve(evaluate(model, X[150:], y[150:])))
    assert lines["chosen"].get_xydata().tolist() == [[1, model.score(X[150:], y[150:])]]
    for setting, line, threshold in (
        ("min_confidence", "confidence", 0.8),
        ("min_margin", "margin", 0.3),
    ):
        strict = KNeighborsClassifier(5, **{setting: threshold}).fit(X[:150], y[:150])
        report = evaluate(strict, X[150:], y[150:])
        assert 0 < report.coverage < 1
        on_curve = np.isclose(lines[line].get_xydata(), [report.coverage, report.answered_accuracy])
        assert on_curve.all(axis=1).any()


def test_a_model_that_answers_nothing_has_no_ring(blobs, drawn):
    report = evaluate(KNeighborsClassifier(max_distance=0).fit(*blobs(3)))
    assert "chosen" not in drawn(plot.reject_curve(report))


@pytest.mark.parametrize(
    "picture", [plot.k_curve, plot.reject_curve, plot.prototype_curve, plot.confusion_matrix]
)
def test_the_wrong_kind_of_argument_is_named(iris, picture):
    with pytest.raises(TypeError, match=f"{picture.__name__} takes"):
        picture(KNeighborsClassifier().fit(*iris))
