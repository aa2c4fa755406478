import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from tests.oracle import Oracle
from tonari import KNeighborsClassifier
from tonari.selection.explanation import explain

PEOPLE = pd.DataFrame({"age": [20, 60], "colour": ["red", "blue"]})


@pytest.mark.parametrize("ties", ["share", "all", "first"])
@pytest.mark.parametrize("weights", ["uniform", "distance", "rank"])
def test_the_voters_add_up_to_the_oracles_votes(ties, weights):
    rng = np.random.default_rng(0)
    X, y, w = rng.integers(3, size=(300, 2)), rng.integers(3, size=300), rng.integers(3, size=300)
    options = {"distance_ties": ties, "weights": weights, "class_weight": {0: 2, 1: 1, 2: 1}}
    model, oracle = (
        KNeighborsClassifier(30, **options).fit(X, y, w),
        Oracle(30, **options).fit(X, y, w),
    )
    for q in ([0.5, 1], [2, 2], [0.2, 0.1]):
        why = model.explain(q)
        rows, labels, distances, _, votes, _ = map(list, zip(*why.voters, strict=True))
        assert labels == y[rows].tolist()
        assert w[rows].all()
        np.testing.assert_allclose(distances, np.linalg.norm(X[rows] - q, axis=1))
        np.testing.assert_allclose(np.bincount(labels, votes, 3), oracle.votes([q])[0])
        np.testing.assert_allclose([why.totals.get(c, 0) for c in range(3)], oracle.votes([q])[0])
        assert why.label == oracle.predict([q])[0] == next(iter(why.totals))


@pytest.mark.parametrize(
    "q",
    [
        [45, "red"],
        [[45, "red"]],
        {"colour": "red", "age": 45, "note": "ignored"},
        pd.Series({"colour": "red", "age": 45}),
        pd.DataFrame({"age": [45], "colour": ["red"]}),
        pl.DataFrame({"age": [45], "colour": ["red"]}),
    ],
    ids=lambda q: type(q).__name__,
)
def test_a_row_in_any_form(q):
    why = KNeighborsClassifier(2, metric="gower").fit(PEOPLE, ["a", "b"]).explain(q)
    assert [voter[:3] for voter in why.voters] == [(0, "a", 0.3125), (1, "b", 0.6875)]
    assert dict(why.voters[1].columns) == pytest.approx({"colour": 8 / 11, "age": 3 / 11})
    assert why.columns == (
        ("age", pytest.approx(7 / 11), 45),
        ("colour", pytest.approx(4 / 11), "red"),
    )
    assert "tied" in str(why)


def test_only_one_whole_row_is_taken():
    model = KNeighborsClassifier(1, metric="gower").fit(PEOPLE, ["a", "b"])
    with pytest.raises(ValueError, match="one row, not 2"):
        model.explain(PEOPLE)
    with pytest.raises(ValueError, match="lacks the columns 'colour'"):
        model.explain({"age": 3})


def test_a_rejection_gives_its_reason_and_the_leader():
    model = KNeighborsClassifier(1, max_distance=5).fit([[0], [1]], [7, 8])
    why = model.explain([1000])
    assert (why.label, why.winner, why.rejected) == (None, 8, True)
    assert str(why).startswith("Rejected (too far). The leader was 8")


def test_undefined_distances_survive_json():
    model = KNeighborsClassifier(1, metric="nan_euclidean").fit([[0, 0], [1, 1]], ["a", "b"])
    told = json.loads(json.dumps(model.explain([np.nan, np.nan]).to_dict(), allow_nan=False))
    assert (told["reason"], told["columns"]) == ("undefined", [])
    assert [(v["distance"], v["vote"]) for v in told["voters"]] == [(None, 0.5)] * 2


def test_a_huge_tie_is_kept_whole_and_printed_short():
    model = KNeighborsClassifier(3).fit(np.ones((1200, 2)), ["a"] * 700 + ["b"] * 500)
    why = model.explain([1, 1])
    assert [voter.row for voter in why.voters] == list(range(1200))
    assert why.totals == pytest.approx({"a": 1.75, "b": 1.25})
    assert "the nearest 30 of 1,200" in str(why)
    assert len(str(why).splitlines()) < 45


def test_sparse_rows_and_the_callers_row_numbers():
    X = sparse.csr_array([[0, 3.0, 0], [9, 0, 9]])
    why = explain(
        KNeighborsClassifier(1).fit(X, [0, 1]).model_, sparse.csr_array([[0, 0, 4.0]]), [17, 18]
    )
    assert why.voters[0][:3] == (17, 0, 5)
    assert dict(why.voters[0].columns) == pytest.approx({"column 2": 0.64, "column 1": 0.36})


def test_names_and_labels_are_escaped_in_a_notebook():
    frame = pd.DataFrame({"<i>": ["<u>", "v"]})
    model = KNeighborsClassifier(2, metric="gower").fit(frame, ["<em>", "z"])
    page = model.explain(["<u>"])._repr_html_()
    for tag in ("i", "u", "em"):
        assert f"<{tag}>" not in page
        assert f"&lt;{tag}&gt;" in page
