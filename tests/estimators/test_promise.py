"""What may never change an answer."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.agreement import ALGORITHMS, assert_follows_rule, table, uneven_weights
from tonari import KNeighborsClassifier

# Decimals on a grid: many rows tie, but only to within rounding.
X, y, Q = table(0, rows=600, width=5, queries=200, levels=4)
X, Q = X * 0.1 + 0.3, Q * 0.1 + 0.3
every_metric = pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "cosine", "correlation", "mahalanobis", "gower"]
)


def answers(model, Q):
    return np.column_stack([model.predict(Q), model.predict_proba(Q), *model.kneighbors(Q)])


@every_metric
def test_engine_threads_and_batch_change_no_bit(metric):
    expected = answers(KNeighborsClassifier(metric=metric, weights="distance").fit(X, y), Q)
    for algorithm, n_jobs in [("ball_tree", 1), ("kd_tree", 3), ("brute", 1), ("brute", 3)]:
        params = {"metric": metric, "algorithm": algorithm, "n_jobs": n_jobs}
        model = KNeighborsClassifier(weights="distance", **params).fit(X, y)
        batches = [answers(model, batch) for batch in np.split(Q, [1, 2, 19])]
        assert_array_equal(np.vstack(batches), expected)


@every_metric
def test_order_of_rows_order_of_columns_and_unit(metric):
    model = KNeighborsClassifier(metric=metric)
    labels, shares = model.fit(X, y).predict(Q), model.predict_proba(Q)
    rows, columns = np.random.default_rng(0).permutation(600), [3, 0, 4, 2, 1]
    changed = (X[rows], y[rows], Q), (X[:, columns], y, Q[:, columns]), (X * 2.54, y, Q * 2.54)
    for other_X, other_y, other_Q in changed:
        assert_array_equal(model.fit(other_X, other_y).predict(other_Q), labels)
        assert_allclose(model.predict_proba(other_Q), shares, rtol=1e-12)


def test_names_of_the_classes():
    X, y, Q = table(1, queries=200)
    names, model = np.array(["z", "a", "m"]), KNeighborsClassifier(4)
    decision = model.fit(X, y).decide(Q)
    assert decision.tied.sum() > 20
    assert_array_equal(model.fit(X, names[y]).predict(Q), names[decision.labels])


@pytest.mark.parametrize("kind", ["u1", "?", "f2", "f4", "i8", ">f8"])
@pytest.mark.parametrize("layout", [np.asfortranarray, lambda cells: cells[::-1, ::2]])
def test_type_and_memory_order(kind, layout):
    X, y, Q = table(2, rows=30, width=6, levels=3)
    X, Q = (layout((cells * 127).astype(kind)) for cells in (X, Q))
    assert_follows_rule(X, y, Q, weights="distance")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_queries_are_not_rounded_to_the_type_of_the_rows(algorithm):
    X, y, Q = table(3, rows=30, levels=256)
    assert_follows_rule(X.astype(np.uint8), y, Q * 1.7 - 80.25, algorithm=algorithm)


def test_tensors():
    torch = pytest.importorskip("torch")
    rows, queries = (torch.tensor(cells, dtype=torch.bfloat16) for cells in (X, Q))
    model = KNeighborsClassifier().fit(rows.requires_grad_(), torch.tensor(y), torch.ones(600))
    plain = KNeighborsClassifier().fit(rows.detach().double().numpy(), y)
    assert_array_equal(answers(model, queries), answers(plain, queries.double().numpy()))


def test_threads_may_share_a_model_from_its_first_query():
    model = KNeighborsClassifier().fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        batches = list(pool.map(lambda batch: answers(model, batch), np.split(Q, 20)))
    assert_array_equal(np.vstack(batches), answers(KNeighborsClassifier().fit(X, y), Q))


def spoil(value):
    if isinstance(value, dict):
        for each in value.values():
            spoil(each)
        value.update(dict.fromkeys(value, 77))
    elif sparse.issparse(value):
        value.data[:] = 1
    elif isinstance(value, np.ndarray):
        value[:] = 1


@pytest.mark.parametrize(
    "params",
    [
        lambda: {"metric_params": {"w": np.arange(5.0)}, "scale": "standard"},
        lambda: {"metric": "gower", "metric_params": {"categorical": np.array([0, 2])}},
        lambda: {"metric": "canberra", "metric_params": {"w": np.arange(5.0)}},
        lambda: {"weights": "softmax", "weight_params": {"temperature": 0.01}},
        lambda: {"class_weight": {0: 3}, "cost": np.array([[0.0, 1, 4], [2, 0, 1], [1, 3, 0]])},
    ],
)
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_what_the_caller_changes_after_fit(form, params):
    form = np.array if "metric" in params() else form
    results = []
    for afterwards in (spoil, id):
        given, data = params(), [form(X), y.copy(), uneven_weights(0, 600)]
        model = KNeighborsClassifier(**given).fit(*data)
        for value in [*given.values(), *data]:
            afterwards(value)
        before = answers(model, Q)
        results.append([before, answers(model.partial_fit(X[:9], y[:9]), Q)])
    assert_array_equal(*results)


@every_metric
def test_predicting_leaves_the_queries_alone(metric):
    queries = Q.copy()
    KNeighborsClassifier(metric=metric, scale="standard").fit(X, y).decide(queries)
    assert_array_equal(queries, Q)
