import numpy as np
import pytest

from tonari import KNeighborsClassifier
from tonari.plot import plane as planes
from tonari.plot.regions import classify_grid


@pytest.mark.parametrize("resolution", [2, 41, 203])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_neighbors": 1, "p": 1},
        {"n_neighbors": 4, "p": np.inf, "vote_ties": "reject"},
        {"n_neighbors": 6, "scale": "range", "min_confidence": 0.9, "weights": "triangular"},
        {"metric_params": {"w": [30, 1]}, "class_weight": {"a": 0}},
        {"n_neighbors": 2, "vote_ties": "random", "random_state": 0, "class_weight": {"a": 0}},
        {"max_distance": 0.7},
        {"p": 0.5},
    ],
    ids=str,
)
def test_the_grid_equals_asking_at_every_point(blobs, options, resolution):
    X, y = blobs(5, 150)
    y[::40] = "e"  # Small islands, which a coarse look would miss.
    model = KNeighborsClassifier(**options).fit((X * [1, 3]).round(1), y, np.arange(150) % 3)
    plane = planes.plane_of(model.model_, [1, 0])
    frame = plane.frame(None)
    every = plane.classify(frame.grid(resolution))
    assert np.array_equal(classify_grid(plane, frame, resolution).ravel(), every)


def test_most_of_a_plain_grid_is_proven_without_asking(blobs, monkeypatch):
    plane = planes.plane_of(KNeighborsClassifier().fit(*blobs(3)).model_)
    asked, answers = [], planes.answers
    monkeypatch.setattr(planes, "answers", lambda m, q: asked.append(len(q.rows)) or answers(m, q))
    classify_grid(plane, plane.frame(None), 500)
    assert sum(asked) < 500**2 / 2
