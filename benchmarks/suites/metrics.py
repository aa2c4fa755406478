"""Other distances, each against the fastest peer that offers it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import classify
from benchmarks import datasets as sets
from benchmarks.contest import Case, Contest, Options
from benchmarks.peers import Job


def one_hot(table: sets.Data) -> sets.Data:
    """Numbers scaled by their range, and categories one-hot, with NaN where a cell is missing."""
    import pandas as pd

    parts = []
    for _, column in pd.concat([table.X, table.Q]).items():
        if pd.api.types.is_numeric_dtype(column):
            parts.append((column - column.min()) / (column.max() - column.min()))
        else:
            parts.append(
                np.where(column.isna().to_numpy()[:, None], np.nan, pd.get_dummies(column))
            )
    X, Q = np.split(np.column_stack(parts).astype(np.float32), [len(table.X)])
    return sets.Data(X, table.y, Q)


def gower_on_adult(options: Options) -> Contest:
    """No peer has Gower's distance. The nearest is nan_euclidean, on a table encoded for free."""
    table = sets.adult(options)
    theirs = classify.contest(Job(5, options.threads, "nan_euclidean"), one_hot(table))
    ours = classify.contest(Job(5, options.threads, "gower"), table)
    return replace(ours, peers=theirs.peers, estimates={}, agreement=None)


def cases(options: Options) -> Iterator[Case]:
    case, real = partial(classify.case, options), partial(sets.real, options)
    yield case("cosine-banking77", lambda: real("banking77").astype(np.float32), 3, metric="cosine")
    yield case(
        "manhattan-fashion", lambda: sets.fashion_mnist().head(queries=1_024), 3, metric="manhattan"
    )
    yield case("haversine-cities", lambda: real("cities").map(np.radians), 5, metric="haversine")
    yield case("cosine-sparse", partial(sets.documents, 50_000, 5_000), 3, metric="cosine")
    yield case(
        "hamming-256-bits",
        partial(sets.binary_codes, 200_000, 256, 10_000),
        1,
        metric="hamming",
        packed=True,
    )
    yield Case("gower-adult", partial(gower_on_adult, options), 10)
