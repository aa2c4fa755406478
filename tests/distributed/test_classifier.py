"""Every answer on a cluster is compared with one machine's."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

import tonari

dask = pytest.importorskip("dask")
da, dd, pd = map(pytest.importorskip, ("dask.array", "dask.dataframe", "pandas"))
OnCluster = pytest.importorskip("tonari.distributed").KNeighborsClassifier

# Empty partitions, shards of fewer than k rows, and one that holds most of them.
UNEVEN = (0, 2, 1, 0, 230, 67, 0)


def both(client, X, y, weight=None, shards="partitions", chunks=UNEVEN, **params):
    rows = X if dask.is_dask_collection(X) else da.from_array(X, (chunks, -1), asarray=False)
    spread = OnCluster(client, shards=shards, **params).fit(rows, y, weight)
    return spread, tonari.KNeighborsClassifier(**params).fit(*dask.compute(X, y, weight))


def assert_same_decisions(found, expected):
    for name in ("labels", "rejected", "reasons", "tied"):
        assert found[name].tolist() == getattr(expected, name).tolist(), name
    for name in ("confidence", "margin", "distance"):
        np.testing.assert_allclose(found[name], getattr(expected, name), 1e-11, 1e-13, err_msg=name)


def assert_same(spread, local, Q, lazy=None):
    lazy = Q if lazy is None else lazy
    labels, shares, (distances, rows) = dask.compute(
        spread.predict(lazy), spread.predict_proba(lazy), spread.kneighbors(lazy)
    )
    assert labels.tolist() == local.predict(Q).tolist()
    np.testing.assert_allclose(shares, local.predict_proba(Q), atol=1e-11)
    assert_same_decisions(spread.decide(lazy).compute(), local.decide(Q))
    np.testing.assert_array_equal(rows, local.kneighbors(Q)[1])
    np.testing.assert_allclose(distances, local.kneighbors(Q)[0], 1e-11, 1e-13)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"distance_ties": "first", "vote_ties": "lowest", "n_neighbors": 8},
        {"distance_ties": "all", "vote_ties": "random", "random_state": 3, "weights": "triangular"},
        {"min_margin": 0.1, "min_confidence": 0.5, "reject_label": "none", "scale": "standard"},
        {"vote_ties": "reject", "max_distance": 0.5, "class_weight": "balanced", "n_neighbors": 2},
        {
            "cost": 1 - np.eye(4) + 9 * np.eye(4, k=1),
            "min_margin": 0,
            "weights": lambda d: 1 / (1 + d),
        },
    ],
    ids=lambda params: "-".join(params) or "defaults",
)
@pytest.mark.parametrize("weighted", [False, True])
def test_uneven_shards_with_ties_across_them(client, lattice, params, weighted):
    X, y, Q = lattice
    # The first shard has no weight at all.
    weights = np.resize([0, 0, 0.25, 1, 3.5, 1, 0.1], len(y)) if weighted else None
    spread, local = both(client, X, y, weights, **params)
    assert spread.n_shards_ == 4
    assert_same(spread, local, Q, da.from_array(Q, ((0, 45, 15), 3)))
    assert_same_decisions(spread.decide().compute(), local.decide())


@pytest.mark.parametrize("shards", [1, 20])
def test_leave_one_out_and_score_when_copied_or_merged_in_two_levels(client, lattice, shards):
    X, y, Q = lattice
    spread, local = both(client, X, da.from_array(y, 70), shards=shards, distance_ties="first")
    assert spread.n_shards_ == shards
    truth, weights = y[: len(Q)], np.arange(len(Q)) % 3
    assert spread.score(Q, truth, weights) == pytest.approx(local.score(Q, truth, weights))
    np.testing.assert_array_equal(spread.kneighbors(Q, 40, False), local.kneighbors(Q, 40, False))
    if shards == 1:
        assert_same(spread, local, None)
        assert spread.score(None, y) == pytest.approx(local.score(None, y))


@pytest.mark.parametrize("name", ["skin", "letter"])
@pytest.mark.parametrize("shards", [1, "partitions"])
def test_real_data(client, shared_data, name, shards):
    data = np.load(shared_data / f"{name}.npz")
    X, y, Q = data["X_train"], data["y_train"], data["X_test"]
    chunks = 0, 3, len(X) // 4, len(X) - len(X) // 4 - 3
    spread, local = both(client, X, y, shards=shards, chunks=chunks)
    assert_same(spread, local, Q)
    for model in (spread, local):
        model.set_params(distance_ties="first", n_neighbors=9)
    np.testing.assert_array_equal(spread.votes(), local.votes())


@pytest.mark.parametrize(
    "params",
    [
        {"scale": "robust", "metric": "manhattan"},
        {"scale": "range", "metric": "cosine"},
        {"metric": "seuclidean"},
        {"metric": "mahalanobis"},
        {"metric": "gower", "metric_params": {"categorical": [3]}},
    ],
    ids=lambda params: params["metric"],
)
def test_statistics_are_those_of_all_the_rows(client, lattice, params):
    X, y, _ = lattice
    X = X + np.random.default_rng(0).normal(size=X.shape) * [1, 1e3, 0, 0] + [1.7e9, 0, 0, 0]
    X[:, 2] = 0.1
    X = X[np.argsort(X[:, 0])]  # No shard resembles the whole.
    spread, local = both(client, X, y, np.resize([1, 0, 2.5], len(y)), **params)
    found, expected = (model.model_.corpus.space.statistics for model in (spread, local))
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-12)
    assert spread.predict().compute().tolist() == local.predict().tolist()


@pytest.mark.parametrize("shards", ["auto", "partitions"])
def test_frames_whose_partitions_see_different_categories(client, lattice, shards):
    X, y, _ = lattice
    table = pd.DataFrame({"size": X[:, 0], "colour": np.repeat(["red", None, "blue"], 100), "y": y})
    lazy = dd.from_pandas(table.assign(row=range(300)), npartitions=3)
    columns, large = ["size", "colour"], lazy[lazy["row"] >= 150]  # Its first partition is empty.
    spread, local = both(client, lazy[columns], lazy["y"], shards=shards, metric="gower")
    assert spread.n_shards_ == (1 if shards == "auto" else 3)
    assert spread.model_.schema == local.model_.schema
    assert list(spread.feature_names_in_) == columns
    assert_same(spread, local, table[columns][150:], large[columns])
    assert spread.score(large[columns], large["y"]) == local.score(table[columns][150:], y[150:])


@pytest.mark.parametrize(
    ("shards", "scoring", "params"),
    [
        (1, "accuracy", {}),
        (3, "accuracy", {"distance_ties": "first", "min_margin": 0.1}),
        (3, "balanced_accuracy", {"scale": "range"}),
        (3, "f1_macro", {"vote_ties": "reject"}),
        (3, "neg_log_loss", {}),
        (3, None, {"class_weight": "balanced"}),
    ],
)
def test_choosing_k(client, lattice, shards, scoring, params):
    X, y, Q = lattice
    weights = np.resize([1, 0.5, 2], len(y)) * (np.arange(len(y)) >= 100)
    grid = {"n_neighbors": [9, 1, 2, 30], "weights": ["uniform", "distance"], "scoring": scoring}
    spread = both(client, X, y, weights, shards, **params)[0].choose_k(**grid)
    local = tonari.KNeighborsClassifierCV(**grid, **params).fit(X, y, weights)
    np.testing.assert_allclose(spread.choice_.means, local.cv_results_["mean_test_score"], 1e-12)
    assert (spread.n_neighbors, spread.weights) == (local.n_neighbors_, local.weights_)
    assert spread.predict(Q).compute().tolist() == local.predict(Q).tolist()


def test_choosing_k_among_more_than_the_rows_can_fill(client):
    spread, _ = both(client, np.c_[0:6], list("aaabbb"), chunks=(2, 4))
    assert spread.choose_k().choice_.curve.ks.tolist() == [1, 2, 3, 4, 5]
    with pytest.raises(ValueError, match="n_neighbors is 6"):
        spread.choose_k([1, 6])


def test_what_cannot_be_scored_says_why(client):
    X, y = np.c_[0:6], np.array(list("aaabbb"))
    spread, _ = both(client, X, y, chunks=(2, 4))
    with pytest.raises(ValueError, match="nothing to score"):
        spread.score(X, y, np.zeros(6))
    with pytest.raises(NotImplementedError, match="gather"):
        tonari.evaluate(spread, X, y)


def test_tuning_rejection(client):
    X = np.random.default_rng(1).normal(size=(300, 2))
    spread, local = both(client, X, X[:, 0] > 0.3 * np.sin(40 * X[:, 1]), np.resize([1, 2], 300))
    found, expected = (m.tune_rejection(0.97, 0.02).get_params() for m in (spread, local))
    assert expected["min_margin"] or expected["min_confidence"]
    assert {name: found[name] for name in expected} == expected


def test_a_copied_model_may_be_reduced(client, lattice):
    X, y, Q = lattice
    spread, local = both(client, X, y, shards=1, reduce=tonari.prototypes.WilsonEditing())
    assert spread.n_samples_fit_ == local.n_samples_fit_ < len(X)
    np.testing.assert_array_equal(spread.votes(Q), local.votes(Q))
    with pytest.raises(ValueError, match="reduced model"):
        spread.choose_k()


def test_sparse_rows(client, lattice):
    X, y, Q = lattice
    spread, local = both(client, sparse.csr_array(X), y, chunks=(100, 200), scale="standard")
    assert_same(spread, local, sparse.csr_array(Q))


def test_results_are_lazy(client, lattice):
    X, y, Q = lattice
    spread, _ = both(client, X, y)
    labels = spread.predict(da.from_array(Q).map_blocks(lambda block: block * np.nan))
    assert labels.shape == (len(Q),)
    with pytest.raises(ValueError, match="contains NaN"):
        labels.compute()
    assert spread.predict_proba(Q[:0]).compute().shape == (0, 4)


def test_to_and_from_one_process(client, lattice):
    X, y, Q = lattice
    spread, local = both(client, X, y, scale="standard", n_neighbors=3)
    assert clone(spread).get_params() == spread.get_params()
    np.testing.assert_allclose(spread.gather().votes(Q), local.votes(Q))
    np.testing.assert_array_equal(OnCluster.from_model(local.model_).votes(Q), local.votes(Q))
    with pytest.raises(NotImplementedError, match=r"gather\(\).save"):
        spread.save("model.tonari")


@pytest.mark.parametrize(
    ("change", "params", "message"),
    [
        (lambda X, y: (X, y[1:]), {}, "inconsistent numbers of samples"),
        (lambda X, y: (X[:0], y[:0]), {}, "X is empty"),
        (lambda X, y: (X, None), {}, "requires y"),
        (lambda X, y: (X[:, 0], y), {}, "Expected 2D array"),
        (lambda X, y: (X, np.c_[y, y]), {}, "one label a row"),
        (lambda X, y: (X, y, np.zeros(len(y))), {}, "Every sample_weight is zero"),
        (lambda X, y: (np.where(X > 2, np.nan, X), y), {}, "contains NaN"),
        (lambda X, y: (X, y), {"shards": 0}, "shards is 0"),
        (lambda X, y: (X, y), {"metric": "precomputed"}, "pass shards=1"),
    ],
)
def test_bad_input_is_refused_at_fit(client, lattice, change, params, message):
    with pytest.raises(ValueError, match=message):
        OnCluster(client, **{"shards": 2} | params).fit(*change(*lattice[:2]))


def test_k_is_checked_against_all_the_rows(client, lattice):
    X, y, Q = lattice
    spread, local = both(client, X, y, n_neighbors=300)
    np.testing.assert_array_equal(spread.votes(Q), local.votes(Q))
    with pytest.raises(ValueError, match=r"n_neighbors is 300.*299 with one row left out"):
        spread.predict().compute()
    with pytest.raises(TypeError, match="n_neighbors=5"):
        OnCluster(3).fit(X, y)
