"""`predict` on one row at a time, from a fitted model."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from benchmarks import classify, exact, peers
from benchmarks import datasets as sets
from benchmarks.contest import Case, Contest, Options


def row_by_row(options: Options, load: Callable[[], sets.Data], against: list[str]) -> Contest:
    job, data = peers.Job(5, options.threads), load()
    rows = [row[None] for row in data.Q]
    model = cache(lambda: classify.fit_ours(job, data))

    def ask(predict: peers.Predict) -> np.ndarray:
        return np.concatenate([predict(row) for row in rows])

    return Contest(
        shape=classify.describe(job, data.head(queries=1)),
        ours=lambda: ask(model().predict),
        peers={
            name: partial(ask, peer.fit(job, data.X, data.y))
            for name, peer in peers.contenders(job, data, against).items()
        },
        check=lambda labels: classify.check_ours(model(), labels, data, exact.solve(job, data)),
        repeats=len(rows),
    )


def cases(options: Options) -> Iterator[Case]:
    def case(name: str, load: Callable[[], sets.Data], against: list[str], target: float) -> Case:
        return Case(name, partial(row_by_row, options, load, against), target)

    made, sklearn = partial(partial, sets.synthetic), ["sklearn", "sklearn tree"]
    yield case("table-4", made(sets.gaussian, 15_000, 4, 200, np.float64), sklearn, 10)
    yield case("table-16", made(sets.low_rank(6), 15_000, 16, 200, np.float64), sklearn, 10)
    yield case("letter", lambda: sets.real(options, "letter").head(15_000, 200), sklearn, 10)
    yield case("gaussian-384", made(sets.gaussian, 100_000, 384, 50), ["faiss"], 1)
    yield case("embeddings-384", made(sets.embeddings, 100_000, 384, 50), ["faiss"], 1)
