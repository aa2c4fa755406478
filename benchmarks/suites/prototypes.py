"""Reducing training sets: speed beside imbalanced-learn and scikit-learn, and the accuracy kept."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks import datasets as sets
from benchmarks.contest import Case, Contest, Options

Load = Callable[[], tuple[sets.Data, np.ndarray]]


def real(options: Options, name: str) -> tuple[sets.Data, np.ndarray]:
    """With numbers for labels, which imbalanced-learn's editing needs; and the queries' labels."""
    data = sets.real(options, name)
    classes, codes = np.unique(data.y, return_inverse=True)
    with np.load(sets.data_file(options, f"{name}.npz")) as arrays:
        return sets.Data(data.X, codes, data.Q), np.searchsorted(classes, arrays["y_test"])


def fashion(dtype: type) -> tuple[sets.Data, np.ndarray]:
    return sets.fashion_mnist(dtype), sets.fashion_mnist_part("t10k-labels-idx1", 8)


def resample(options: Options, data: sets.Data, name: str, **parameters: Any) -> Any:
    from tonari import prototypes

    method = getattr(prototypes, name)(**parameters, n_jobs=options.threads)
    return method.fit_resample(data.X, data.y)


def accuracy(kept: Any, rows: np.ndarray, labels: np.ndarray) -> float:
    """Of 1-NN, by scikit-learn, so that the check does not rest on what it checks."""
    from sklearn.neighbors import KNeighborsClassifier

    model = KNeighborsClassifier(1, algorithm="brute").fit(kept[0].astype(float), kept[1])
    return model.score(rows.astype(float), labels)


def at_least(figure: float, wanted: float) -> str | None:
    return None if figure >= wanted else f"accuracy {figure:.2%} is below {wanted:.2%}"


def condensing(options: Options, load: Load, name: str, with_peer: bool) -> Contest:
    from imblearn.under_sampling import CondensedNearestNeighbour
    from threadpoolctl import threadpool_limits

    data = load()[0]
    seeded = {"random_state": 0} if name == "HartCondensing" else {}
    ours = partial(resample, options, data, name, **seeded)

    def peer() -> Any:
        with threadpool_limits(1):  # It asks about one row at a time, so threads only slow it.
            return CondensedNearestNeighbour(random_state=0).fit_resample(data.X, data.y)

    def check(kept: Any) -> str | None:
        tracemalloc.start()
        ours()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        # Linear in the rows, plus each thread's block. A table of all pairs would be gigabytes.
        if peak > 4 * data.X.nbytes + 200 * len(data.X) + options.threads * (64 << 20):
            return f"took {peak / 1e6:.0f} MB"
        return at_least(accuracy(kept, data.X, data.y), 1)

    peers = {"imblearn": peer} if with_peer else {}
    return Contest(data.shape, ours, peers, check)


def editing(options: Options, name: str, **parameters: Any) -> Contest:
    """On letter with a fifth of its labels changed. Wilson must win back most of the loss."""
    from imblearn import under_sampling as theirs

    (clean, truth), rng = real(options, "letter"), np.random.default_rng(0)
    shifts = rng.integers(1, 26, len(clean.y)) * (rng.random(len(clean.y)) < 0.2)
    data = sets.Data(clean.X, (clean.y + shifts) % 26, clean.Q)
    shared = {"sampling_strategy": "all", "n_jobs": options.threads}
    if name == "TomekLinks":
        peer, recovered = theirs.TomekLinks(**shared), 0.1
    elif parameters:
        peer, recovered = theirs.RepeatedEditedNearestNeighbours(kind_sel="mode", **shared), 0.75
    else:
        peer, recovered = theirs.EditedNearestNeighbours(kind_sel="mode", **shared), 0.75

    def check(kept: Any) -> str | None:
        best, noisy = (accuracy((rows.X, rows.y), data.Q, truth) for rows in (clean, data))
        return at_least(accuracy(kept, data.Q, truth), noisy + recovered * (best - noisy))

    ours = partial(resample, options, data, name, **parameters)
    return Contest(
        data.shape, ours, {"imblearn": partial(peer.fit_resample, data.X, data.y)}, check
    )


def clustering(options: Options, count: int) -> Contest:
    """One start in each class, on both sides."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import pairwise_distances_argmin_min

    data = sets.fashion_mnist()

    def peer() -> float:
        fits = (KMeans(count, n_init=1, random_state=0).fit(data.X[data.y == c]) for c in range(10))
        return sum(fit.inertia_ for fit in fits)

    def check(kept: Any) -> str | None:
        pairs = ((data.X[data.y == c], kept[0][kept[1] == c]) for c in range(10))
        ratio = sum(np.sum(pairwise_distances_argmin_min(*p)[1] ** 2) for p in pairs) / peer()
        return None if ratio <= 1.01 else f"inertia is {ratio:.3f} times scikit-learn's"

    parameters = {"n_prototypes": count, "n_init": 1, "random_state": 0}
    ours = partial(resample, options, data, "KMeansPrototypes", **parameters)
    return Contest(data.shape, ours, {"sklearn": peer}, check)


def learning(options: Options, load: Load, count: int, wanted: float) -> Contest:
    data, truth = load()
    ours = partial(resample, options, data, "LVQ", n_prototypes=count, random_state=0)
    return Contest(
        data.shape, ours, {}, lambda kept: at_least(accuracy(kept, data.Q, truth), wanted)
    )


def cases(options: Options) -> Iterator[Case]:
    letters, images = partial(real, options, "letter"), partial(fashion, np.uint8)
    # With more than two classes imbalanced-learn only separates each from the smallest, which is
    # far less work: 1-NN on what it keeps of letter gets 30% of the training rows wrong.
    phoneme = partial(real, options, "phoneme")
    for title, load in (("phoneme", phoneme), ("letter", letters)):
        for short, name in (("hart", "HartCondensing"), ("fast", "FastCondensing")):
            yield Case(f"{title} {short}", partial(condensing, options, load, name, True), 100)
    yield Case("letter wilson", partial(editing, options, "WilsonEditing"), 10)
    yield Case("letter repeated", partial(editing, options, "WilsonEditing", repeat=True), 10)
    yield Case("letter tomek", partial(editing, options, "TomekLinks"), 10)
    yield Case("letter glvq", partial(learning, options, letters, 20, 0.945))
    yield Case("fashion kmeans", partial(clustering, options, 50), 2)
    yield Case("fashion glvq", partial(learning, options, images, 50, 0.865))
    yield Case("fashion hart", partial(condensing, options, images, "HartCondensing", False))
    yield Case("fashion fast", partial(condensing, options, images, "FastCondensing", False))
