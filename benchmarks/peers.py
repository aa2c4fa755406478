"""The other libraries, each at its best, and which of them are worth running on a job."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.datasets import Data

Predict = Callable[[Any], np.ndarray]

# Beyond this many columns a tree visits most of its leaves, unless the data is nearly flat.
MOST_TREE_COLUMNS = 20
# Up to this many a tree is likely the fastest, and a scan competes only on small jobs.
FEW_COLUMNS = 8
SMALL_JOB_PAIRS = 2e8

MINKOWSKI_POWERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}


@dataclass(frozen=True)
class Job:
    k: int
    threads: int
    metric: str = "euclidean"
    p: float = 2
    weights: str = "uniform"
    packed: bool = False

    @property
    def power(self) -> float | None:
        return self.p if self.metric == "minkowski" else MINKOWSKI_POWERS.get(self.metric)


@dataclass(frozen=True)
class Peer:
    module: str
    fit: Callable[[Job, Any, np.ndarray], Predict]
    # The fewest queries per thread at which it runs at full speed.
    batch: int = 16


def floats(rows: Any) -> Any:
    """Floating-point rows, as narrow as is exact: every peer's fast path needs them."""
    if sparse.issparse(rows):
        return rows
    rows = np.asarray(rows)
    return np.ascontiguousarray(rows, dtype=np.result_type(rows.dtype, np.float32))


def voter(job: Job, y: np.ndarray) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """The vote that a bare search library lacks, from neighbours' distances and indices."""
    if y.dtype.kind in "iu" and y.min() >= 0 and y.max() < len(y):
        classes, codes = np.arange(int(y.max()) + 1), y
    else:
        classes, codes = np.unique(y, return_inverse=True)
    # Narrow codes stay in the cache while they are gathered.
    codes = codes.astype(np.min_scalar_type(len(classes)))

    def vote(distances: np.ndarray, rows: np.ndarray) -> np.ndarray:
        near = codes[rows].reshape(len(rows), -1)
        queries = np.arange(len(near))
        if job.k == 1:
            return classes[near[:, 0]]
        if job.weights == "uniform" and len(classes) > 8 * job.k:
            # Too many classes for a table of counts: find the longest run of sorted labels.
            near.sort(axis=1)
            seats = np.arange(job.k)
            starts = seats * (np.diff(near, axis=1, prepend=near[:, :1]) != 0)
            lengths = seats - np.maximum.accumulate(starts, axis=1)
            return classes[near[queries, lengths.argmax(axis=1)]]
        weights = None if job.weights == "uniform" else 1 / np.maximum(distances.ravel(), 1e-30)
        cells = (near + len(classes) * queries[:, None]).ravel()
        totals = np.bincount(cells, weights, len(near) * len(classes))
        return classes[totals.reshape(len(near), -1).argmax(axis=1)]

    return vote


def fit_estimator(module: str, algorithm: str, job: Job, X: Any, y: np.ndarray) -> Predict:
    convert = np.asarray if job.metric == "jaccard" else floats
    X, params = convert(X), None
    if job.metric == "seuclidean":
        params = {"V": X.var(axis=0, ddof=1)}
    elif job.metric == "mahalanobis":
        params = {"VI": np.linalg.pinv(np.cov(X.T))}
    model = import_module(module).KNeighborsClassifier(
        job.k,
        weights=job.weights,
        algorithm=algorithm,
        metric=job.metric,
        p=job.p,
        metric_params=params,
        n_jobs=job.threads,
    )
    model.fit(X, y)

    def predict(Q: Any) -> np.ndarray:
        if module.startswith("sklearn."):
            # Starting threads for a few queries costs more than it saves.
            model.n_jobs = job.threads if Q.shape[0] >= 16 else 1
        return model.predict(convert(Q))

    return predict


def fit_faiss(job: Job, X: Any, y: np.ndarray) -> Predict:
    import faiss

    def convert(rows: Any) -> np.ndarray:
        if job.metric != "cosine":
            return np.ascontiguousarray(rows, dtype=np.float32)
        rows = np.array(rows, dtype=np.float32, order="C")
        faiss.normalize_L2(rows)
        return rows

    metric = {
        "euclidean": faiss.METRIC_L2,
        "cosine": faiss.METRIC_INNER_PRODUCT,
        "manhattan": faiss.METRIC_L1,
        "chebyshev": faiss.METRIC_Linf,
        "minkowski": faiss.METRIC_Lp,
    }[job.metric]
    X, vote = convert(X), voter(job, y)

    def predict(Q: Any) -> np.ndarray:
        # The search of a flat index, without the index's copy of the rows.
        scores, rows = faiss.knn(convert(Q), X, job.k, metric, job.p)
        if job.weights != "uniform":
            scores = 1 - scores if job.metric == "cosine" else np.sqrt(scores.clip(0))
        return vote(scores, rows)

    return predict


def fit_faiss_binary(use_heap: bool, job: Job, X: Any, y: np.ndarray) -> Predict:
    import faiss

    pack = np.asarray if job.packed else partial(np.packbits, axis=1)
    X, vote = pack(X), voter(job, y)
    index = faiss.IndexBinaryFlat(8 * X.shape[1])
    index.use_heap = use_heap
    index.add(X)
    return lambda Q: vote(*index.search(pack(Q), job.k))


def fit_pykdtree(job: Job, X: Any, y: np.ndarray) -> Predict:
    from pykdtree.kdtree import KDTree

    tree, vote = KDTree(floats(X)), voter(job, y)
    return lambda Q: vote(*tree.query(floats(Q), job.k, sqr_dists=job.weights == "uniform"))


def fit_pynanoflann(job: Job, X: Any, y: np.ndarray) -> Predict:
    from pynanoflann import KDTree

    tree, vote = KDTree(job.k, leaf_size=20, metric=f"l{job.power:g}"), voter(job, y)
    tree.fit(floats(X))
    return lambda Q: vote(*tree.kneighbors(floats(Q), n_jobs=min(job.threads, len(Q))))


def fit_scipy(job: Job, X: Any, y: np.ndarray) -> Predict:
    from scipy.spatial import cKDTree

    tree, vote = cKDTree(X, balanced_tree=False, compact_nodes=False), voter(job, y)
    return lambda Q: vote(*tree.query(Q, job.k, p=job.power, workers=min(job.threads, len(Q))))


def _estimator(module: str, algorithm: str, batch: int = 16) -> Peer:
    return Peer(module, partial(fit_estimator, module, algorithm), batch)


PEERS = {
    "faiss": Peer("faiss", fit_faiss, 256),
    "faiss binary": Peer("faiss", partial(fit_faiss_binary, True)),
    "faiss counting": Peer("faiss", partial(fit_faiss_binary, False)),
    "intelex": _estimator("sklearnex.neighbors", "brute", 256),
    "intelex tree": _estimator("sklearnex.neighbors", "kd_tree", 256),
    "sklearn": _estimator("sklearn.neighbors", "brute", 32),
    "sklearn tree": _estimator("sklearn.neighbors", "kd_tree"),
    "sklearn ball": _estimator("sklearn.neighbors", "ball_tree"),
    "pykdtree": Peer("pykdtree.kdtree", fit_pykdtree),
    "pynanoflann": Peer("pynanoflann", fit_pynanoflann),
    "scipy": Peer("scipy.spatial", fit_scipy),
}


@cache
def installed(module: str) -> bool:
    """Imports the module, so that no timing includes that."""
    try:
        import_module(module)
    except ImportError:
        print(f"{module} is not installed, so ratios may flatter: see benchmarks/requirements.txt")
        return False
    return True


def _contenders(job: Job, data: Data) -> list[str]:
    rows, columns = data.X.shape
    if sparse.issparse(data.X):
        return ["sklearn"]
    if job.metric == "haversine":
        return ["sklearn ball"]
    if job.metric == "hamming" and (job.packed or data.X.dtype == bool):
        return ["faiss binary", "faiss counting"]
    if job.metric == "cosine":
        return ["faiss", "intelex", "sklearn"]
    if job.power is None:
        return ["sklearn"] + ["sklearn ball"] * (columns <= FEW_COLUMNS)

    scans = ["faiss", "intelex", "sklearn"]
    trees = {
        2: ["pykdtree", "pynanoflann", "scipy", "intelex tree"],
        1: ["pynanoflann", "scipy"],
    }.get(job.power, ["scipy"])
    if rows <= 200_000:  # Its build alone takes longer than the others' whole job on more.
        trees.append("sklearn tree")
    if columns <= FEW_COLUMNS:
        small = rows * data.Q.shape[0] <= SMALL_JOB_PAIRS
        return trees + scans * small
    return scans + trees * (columns <= MOST_TREE_COLUMNS)


def contenders(job: Job, data: Data, names: list[str] | None = None) -> dict[str, Peer]:
    """The peers named, or those that offer the metric and have a chance, likely fastest first."""
    names = names or _contenders(job, data)
    return {name: PEERS[name] for name in names if installed(PEERS[name].module)}
