"""`device="cuda"` beside a float32 product and `topk` in PyTorch, from and to host memory."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from benchmarks import classify, exact, peers
from benchmarks import datasets as sets
from benchmarks.contest import Case, Contest, Options, Skip

# The peer's block of distances, which is as large as still helps it.
BLOCK_CELLS = 1 << 30


def fit_torch(job: peers.Job, data: sets.Data) -> peers.Predict:
    import torch

    def upload(rows: np.ndarray) -> Any:
        tensor = torch.from_numpy(rows).cuda()
        return torch.nn.functional.normalize(tensor) if job.metric == "cosine" else tensor

    rows, vote = upload(data.X), peers.voter(job, data.y)
    sizes = rows.square().sum(1)

    def predict(Q: np.ndarray) -> np.ndarray:
        blocks = upload(Q).split(max(1, BLOCK_CELLS // len(rows)))
        scores = (torch.addmm(sizes, block, rows.T, alpha=-2) for block in blocks)
        nearest = torch.cat([block.topk(job.k, largest=False).indices for block in scores])
        return vote(np.empty(0), nearest.cpu().numpy())

    return predict


def contest(job: peers.Job, load: Callable[[], sets.Data], with_fit: bool) -> Contest:
    if not peers.installed("torch"):
        raise Skip("needs PyTorch")
    import torch

    if not torch.cuda.is_available():
        raise Skip("needs a CUDA GPU")
    torch.cuda.empty_cache()
    data = load()

    def fit_ours() -> Any:
        from tonari import KNeighborsClassifier

        model = KNeighborsClassifier(job.k, metric=job.metric, n_jobs=job.threads, device="cuda")
        return model.fit(data.X, data.y)

    fits = fit_ours, partial(fit_torch, job, data)
    ours, theirs = fits if with_fit else map(cache, fits)
    answers = cache(lambda: exact.solve(job, data))
    return Contest(
        shape=classify.describe(job, data),
        ours=lambda: (model := ours(), model.predict(data.Q)),
        peers={"torch": lambda: theirs()(data.Q)},
        check=lambda answer: classify.check_ours(*answer, data, answers()),
        agreement=lambda labels: answers().agreement(labels),
    )


def cases(options: Options) -> Iterator[Case]:
    for name, metric, k, shape in [
        ("gaussian-384", "euclidean", 5, (sets.gaussian, 1_000_000, 384, 50_000)),
        ("cosine-768", "cosine", 20, (sets.embeddings, 500_000, 768, 50_000)),
        ("gaussian-128", "euclidean", 10, (sets.gaussian, 2_000_000, 128, 10_000)),
        ("small-384", "euclidean", 5, (sets.gaussian, 100_000, 384, 5_000)),
    ]:
        job, load = peers.Job(k, options.threads, metric), cache(partial(sets.synthetic, *shape))
        yield Case(name, partial(contest, job, load, True), 2)
        yield Case(f"{name}-predict", partial(contest, job, load, False), 2)
