"""Choosing k from one search: against a grid search, and against one leave-one-out of our own."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks import datasets as sets
from benchmarks.contest import Case, Contest, Options


def every_k(options: Options, data: sets.Data, largest: int) -> Any:
    from tonari import KNeighborsClassifierCV

    return KNeighborsClassifierCV(range(1, largest + 1), n_jobs=options.threads).fit(data.X, data.y)


def one_k(options: Options, data: sets.Data, k: int) -> float:
    from tonari import KNeighborsClassifier

    return KNeighborsClassifier(k, n_jobs=options.threads).fit(data.X, data.y).score(None, data.y)


def grid_search(options: Options, data: sets.Data, largest: int) -> Any:
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier

    grid = {"n_neighbors": range(1, largest + 1)}
    search = GridSearchCV(KNeighborsClassifier(n_jobs=options.threads), grid, cv=5)
    return search.fit(data.X, data.y)


def contest(
    options: Options, load: Callable[[], sets.Data], largest: int, name: str, peer: Callable
) -> Contest:
    data = load()

    def check(search: Any) -> str | None:
        for k in {search.n_neighbors_, largest}:
            if search.cv_results_["mean_test_score"][k - 1] != one_k(options, data, k):
                return f"the score of k={k} differs from a separate run"
        return None

    return Contest(
        shape=f"{len(data.X):,} × {data.X.shape[1]:,}, k=1..{largest}",
        ours=partial(every_k, options, data, largest),
        peers={name: partial(peer, options, data, largest)},
        check=check,
    )


def cases(options: Options) -> Iterator[Case]:
    tables = {
        "letter": partial(sets.real, options, "letter"),
        "gaussian-10": partial(sets.synthetic, sets.gaussian, 10_000, 10, 1, np.float64),
    }
    for name, load in tables.items():
        yield Case(
            f"{name}-grid", partial(contest, options, load, 30, "GridSearchCV", grid_search), 100
        )
        yield Case(
            f"{name}-one-k", partial(contest, options, load, 30, "tonari, one k", one_k), 0.67
        )
    fashion = partial(sets.fashion_mnist, np.uint8)
    yield Case(
        "fashion-mnist-one-k", partial(contest, options, fashion, 50, "tonari, one k", one_k)
    )
