"""What a metric learns, from rows that no one worker holds.

All but the covariance belong to single columns. So the workers trade shards of rows for strips of
columns, and `Metric.learn` sees each column whole: quartiles are exact, not sketched.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from dask.delayed import delayed
from distributed import Client

from tonari.columns.matrices import dense_floats, row_blocks
from tonari.distributed.parts import concatenate, even_edges
from tonari.metrics.metric import Metric, Statistics
from tonari.runtime.arrays import Array, Floats, Matrix

Stored = tuple[Matrix, Array, Floats | None]  # A shard's rows, tags and weights.


def _weights(stored: Stored) -> Floats:
    return np.ones(len(stored[1])) if stored[2] is None else stored[2]


def _strip(stored: Stored, start: int, stop: int) -> Matrix:
    return stored[0][:, start:stop].copy()


def _learn_strip(
    metric: Metric, is_category: Array, weights: Floats | None, *pieces: Matrix
) -> Statistics:
    return metric.learn(concatenate(*pieces), weights, np.flatnonzero(is_category).tolist())


def _products(origin: Floats, stored: Stored) -> tuple[Floats, float]:
    weights, products = _weights(stored), np.zeros((len(origin), len(origin)))
    for block in row_blocks(stored[0]):
        values = dense_floats(stored[0][block]) - origin
        products += (values.T * weights[block]) @ values
    return products, weights.sum()


def _covariance(*sums: tuple[Floats, float]) -> Floats:
    products, total = map(sum, zip(*sums, strict=True))
    return np.asarray(products / (total - 1 if total > 1 else 1))


def learn(
    client: Client,
    metric: Metric,
    shards: Sequence[Any],
    weighted: bool,
    width: int,
    text_columns: Collection[int],
) -> Statistics:
    """`Metric.learn` over shards, each a future of `Stored`."""
    names = metric.learned_names()
    if not names:
        return {}
    is_category = metric.category_mask(width, text_columns)
    by_position = replace(
        metric, params={name: v for name, v in metric.params.items() if name != "categorical"}
    )
    weights = delayed(concatenate)(*map(delayed(_weights), shards)) if weighted else None
    strips = [
        delayed(partial(_learn_strip, by_position, is_category[start:stop]))(
            weights, *(delayed(_strip)(shard, start, stop) for shard in shards)
        )
        for start, stop in pairwise(even_edges(width, len(shards)))
    ]
    found = client.compute(strips, sync=True)
    learned = {n: np.concatenate([s[n] for s in found]) for n in names if n != "covariance"}
    if "covariance" in names:
        sums = map(delayed(partial(_products, learned["origin"])), shards)
        learned["covariance"] = client.compute(delayed(_covariance)(*sums), sync=True)
    return learned
