from dataclasses import replace

import numpy as np

from tonari import KNeighborsClassifier, evaluate, plot
from tonari.model.targets import Targets


def cells(ax):
    rows, columns = (
        [t.get_text() for t in ts] for ts in (ax.get_yticklabels(), ax.get_xticklabels())
    )
    places = ((text.get_position(), text.get_text()) for text in ax.texts if not text.get_gid())
    return {(rows[y], columns[x]): text for (x, y), text in places}


def test_counts_and_percentages_with_rejections_and_an_unseen_class():
    model = KNeighborsClassifier(1, max_distance=2).fit([[0], [10]], ["a", "b"])
    report = evaluate(model, [[0], [1], [9], [5], [10], [0]], list("aaaabz"))
    counts, shares = plot.confusion_matrix(report)
    places = [("a", "a"), ("a", "b"), ("a", "rejected"), ("b", "b"), ("z", "a")]
    assert cells(counts) == dict(zip(places, "21111", strict=True))
    assert cells(shares) == dict(zip(places, ["50.0", "25.0", "25.0", "100", "100"], strict=True))


def test_rounding_never_hides_an_error():
    model = KNeighborsClassifier(1).fit([[0], [10]], ["a", "b"])
    shares = plot.confusion_matrix(evaluate(model, [[0]] * 4999 + [[10]], ["a"] * 5000))[1]
    assert cells(shares) == {("a", "a"): ">99.9", ("a", "b"): "<0.1"}


def test_many_classes_are_cut_to_those_with_most_errors(assert_legible):
    X, y = np.arange(100.0)[:, None], np.arange(100)
    report = evaluate(KNeighborsClassifier(1).fit(X, y), np.vstack([X, X[:30]]), [*y, *y[70:]])
    counts, _ = plot.confusion_matrix(report)
    expected = {(str(c), given): "1" for c in range(70, 100) for given in (str(c), "other")}
    assert cells(counts) == expected
    assert_legible(counts.figure)


def test_swatches_follow_the_models_own_order_of_classes():
    model = KNeighborsClassifier(1).fit([[0], [1], [2]], list("abc")).model_
    model = replace(model, targets=Targets.single(np.array(["9", "10", "other"])))
    counts, _ = plot.confusion_matrix(evaluate(model, [[0]], ["9"]))
    swatches = [line.get_gid() for line in counts.lines if line.get_gid()]
    assert swatches == ["class-0", "class-1", "class-2"]
