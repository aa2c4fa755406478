"""Exact answers for a sample of the queries: direct float64 distances, then the oracle's vote."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from benchmarks.datasets import Data
from benchmarks.peers import Job
from tests import oracle

# The sample is as large as this many cell comparisons allow, within these bounds.
BUDGET = 5e8
FEWEST, MOST = 12, 200
BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Exact:
    queries: np.ndarray
    labels: np.ndarray
    leaders: list[np.ndarray]
    distances: np.ndarray

    def agreement(self, labels: np.ndarray) -> float:
        """The share of a peer's labels that are right, however it breaks a tied vote."""
        pairs = zip(labels[self.queries], self.leaders, strict=True)
        return float(np.mean([label in leaders for label, leaders in pairs]))

    def fault(self, labels: np.ndarray, distances: np.ndarray) -> str | None:
        """Judge the labels of all queries, and the neighbours' distances for the sample."""
        if wrong := np.count_nonzero(labels[self.queries] != self.labels):
            return f"{wrong} of {len(self.queries)} sampled labels are wrong"
        if not np.allclose(distances, self.distances, rtol=1e-9, atol=1e-14):
            return "the neighbours' distances are wrong"
        return None


def _table_distances(data: Data, queries: np.ndarray) -> Iterator[np.ndarray]:
    import pandas as pd

    table = pd.concat([data.X, data.Q.iloc[queries]])
    text = table.columns.difference(table.select_dtypes("number").columns)
    for name in text:
        codes = pd.factorize(table[name])[0]
        table[name] = np.where(codes < 0, np.nan, codes)
    X, Q = np.split(table.to_numpy(dtype=np.float64), [len(data.X)])
    return map(oracle.gower(X, np.ones(len(X)), table.columns.get_indexer(text)), Q)


def _distances(job: Job, data: Data, queries: np.ndarray) -> Iterator[np.ndarray]:
    """From each sampled query to every row."""
    if job.metric == "gower":
        return _table_distances(data, queries)
    if sparse.issparse(data.X):
        from sklearn.metrics import pairwise_distances

        return iter(pairwise_distances(data.Q[queries], data.X, job.metric))
    X, Q = np.asarray(data.X), np.asarray(data.Q)[queries]
    if job.packed:
        return (np.bitwise_count(X ^ q).sum(axis=1) / (8 * X.shape[1]) for q in Q)
    if job.power is None and job.metric not in ("cosine", "correlation"):
        measure = oracle.metric_on(oracle.as_matrix(X), np.ones(len(X)), job.metric, job.p, {})
        return map(measure, oracle.as_matrix(Q))

    # The oracle's own arithmetic would take minutes on the large sets. SciPy's is as direct.
    def between(rows: np.ndarray) -> np.ndarray:
        pair = oracle.as_matrix(Q), oracle.as_matrix(rows)
        if job.power is not None:
            return cdist(*pair, "minkowski", p=job.power)
        units = (oracle.unit_rows(part, centre=job.metric == "correlation") for part in pair)
        return cdist(*units, "sqeuclidean") / 2

    return iter(
        np.hstack([between(X[at : at + BLOCK_ROWS]) for at in range(0, len(X), BLOCK_ROWS)])
    )


def solve(job: Job, data: Data) -> Exact:
    rows, columns = data.X.shape
    cells = rows * (128 if sparse.issparse(data.X) else max(columns, 32))
    if job.power not in (1, 2, np.inf) and job.metric != "cosine":
        cells *= 8  # Powers, and the oracle's NumPy, cost that much more for a cell.
    count = min(int(np.clip(BUDGET / cells, FEWEST, MOST)), data.Q.shape[0])
    queries = np.sort(np.random.default_rng(0).choice(data.Q.shape[0], count, replace=False))
    labels, leaders, nearest = [], [], []
    for distances in _distances(job, data, queries):
        nearest.append(np.sort(np.partition(distances, job.k - 1)[: job.k]))
        near = np.flatnonzero(~oracle.below(nearest[-1][-1], distances))
        judge = oracle.Oracle(job.k, job.weights, "precomputed")
        judge.fit(np.zeros((len(near), 1)), data.y[near])
        labels.append(judge.predict(distances[None, near])[0])
        leaders.append(judge.classes_[judge.tied_classes(distances[None, near])[0]])
    return Exact(queries, np.array(labels), leaders, np.array(nearest))
