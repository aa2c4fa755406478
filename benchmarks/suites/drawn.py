"""Jobs drawn at random. `DRAWN_SEED` picks another set; the engines were tuned on seeds 0 to 2."""

import os
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import classify
from benchmarks import datasets as sets
from benchmarks.contest import Case, Options

CASES = 40
STRUCTURES = {
    "gaussian": sets.gaussian,
    "uniform": sets.uniform,
    "log-normal": sets.log_normal,
    "unscaled": sets.unlike_scales,
    "clusters": sets.clusters(30, 3),
    "low-rank": sets.low_rank(6),
    "embeddings": sets.embeddings,
    "ratings": sets.integers(5),
}


def _between(rng: np.random.Generator, low: float, high: float) -> int:
    return round(low * (high / low) ** rng.random())


def _shape(rng: np.random.Generator) -> tuple[int, int, int, int]:
    """Rows, columns, queries and k: enough work to time, and little enough to run forty."""
    while True:
        rows, columns = _between(rng, 100, 1e7), _between(rng, 2, 4096)
        queries, k = _between(rng, 1, 1e6), _between(rng, 1, 1000 if rng.random() < 0.2 else 30)
        visited = min(rows, 30 * k * 2 ** min(columns, 30))
        work = queries * (visited * (columns + 30) + 3000 * k)
        if 10 * k <= rows and (rows + queries) * columns <= 4e7 and 1e9 <= work <= 6e10:
            return rows, columns, queries, k


def cases(options: Options) -> Iterator[Case]:
    rng = np.random.default_rng(int(os.environ.get("DRAWN_SEED", 3)))
    for number in range(CASES):
        *shape, k = _shape(rng)
        structure = rng.choice(list(STRUCTURES))
        dtype = rng.choice([np.float32, np.float64])
        metric = "cosine" if shape[1] >= 32 and rng.random() < 0.3 else "euclidean"
        classes = _between(rng, 2, min(shape[0] / 10, 1000))
        yield classify.case(
            options,
            f"{number}-{structure}-{np.dtype(dtype).str[1:]}" + "-cosine" * (metric == "cosine"),
            partial(sets.synthetic, STRUCTURES[structure], *shape, dtype, classes),
            options.target(amx=1.5, vnni=1.5),
            k=k,
            metric=metric,
            weights=str(rng.choice(["uniform", "distance"])),
        )
