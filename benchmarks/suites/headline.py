"""Euclidean distance on the main workloads, and on the data that defeats a simple int8 screen."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import classify
from benchmarks import datasets as sets
from benchmarks.contest import Case, Options


def cases(options: Options) -> Iterator[Case]:
    case, target = partial(classify.case, options), options.target
    yield case("fashion-mnist", sets.fashion_mnist, target(amx=15, vnni=8))
    yield case(
        "gaussian-384",
        partial(sets.synthetic, sets.gaussian, 100_000, 384, 5_000),
        target(amx=4, vnni=2),
    )
    yield case(
        "gaussian-3",
        partial(sets.synthetic, sets.gaussian, 1_000_000, 3, 500_000, np.float64),
        target(amx=2, vnni=2),
    )

    awkward = target(amx=1.5, vnni=1)
    yield case("fashion-standardised", lambda: sets.fashion_mnist().standardised(), awkward)
    for name, structure in {
        "one-outlier": sets.one_outlier,
        "log-normal": sets.log_normal,
        "tight-clusters": sets.clusters(10, spread=100),
    }.items():
        yield case(name, partial(sets.synthetic, structure, 50_000, 128, 5_000), awkward)
    yield case("skin", partial(sets.real, options, "skin"), awkward)
