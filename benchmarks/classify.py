"""The usual contest: fit + predict, through each library's public interface."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from benchmarks import exact, peers
from benchmarks.contest import Case, Contest, Options, timed
from benchmarks.datasets import Data
from benchmarks.peers import Job, Peer

# A forecast rests on a batch that took at least this long, so that call overhead does not count.
FORECAST_SECONDS = 0.1


def fit_ours(job: Job, data: Data) -> Any:
    from tonari import KNeighborsClassifier

    model = KNeighborsClassifier(
        job.k,
        weights=job.weights,
        metric=job.metric,
        p=job.p,
        metric_params={"packed": True} if job.packed else None,
        n_jobs=job.threads,
    )
    return model.fit(data.X, data.y)


def check_ours(model: Any, labels: np.ndarray, data: Data, answers: exact.Exact) -> str | None:
    sample = getattr(data.Q, "iloc", data.Q)[answers.queries]
    return answers.fault(labels, model.kneighbors(sample)[0])


def run_peer(peer: Peer, job: Job, data: Data) -> np.ndarray:
    return peer.fit(job, data.X, data.y)(data.Q)


def forecast(peer: Peer, job: Job, data: Data) -> float | None:
    """The peer's seconds for the whole job, from its fit and growing batches of queries."""
    queries, batch = data.Q.shape[0], peer.batch * job.threads
    if 2 * batch > queries:
        return None
    fitting, predict = timed(lambda: peer.fit(job, data.X, data.y))
    while 2 * batch <= queries:
        seconds, _ = timed(partial(predict, data.Q[:batch]))
        if seconds >= FORECAST_SECONDS:
            return fitting + seconds * queries / batch
        batch *= 4
    return None


def describe(job: Job, data: Data) -> str:
    return f"{data.shape}, k={job.k}"


def contest(job: Job, data: Data, names: list[str] | None = None) -> Contest:
    rivals = peers.contenders(job, data, names)
    answers = cache(lambda: exact.solve(job, data))

    def ours() -> tuple[Any, np.ndarray]:
        model = fit_ours(job, data)
        return model, model.predict(data.Q)

    return Contest(
        shape=describe(job, data),
        ours=ours,
        peers={name: partial(run_peer, peer, job, data) for name, peer in rivals.items()},
        check=lambda answer: check_ours(*answer, data, answers()),
        estimates={name: partial(forecast, peer, job, data) for name, peer in rivals.items()},
        agreement=lambda labels: answers().agreement(labels),
    )


def case(
    options: Options,
    name: str,
    load: Callable[[], Data],
    target: float | None = None,
    *,
    k: int = 5,
    against: list[str] | None = None,
    **job: Any,
) -> Case:
    """`job` holds the other fields of `Job`; `against` overrides the choice of peers."""
    return Case(name, lambda: contest(Job(k, options.threads, **job), load(), against), target)
