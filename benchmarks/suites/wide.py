"""Many shapes, types, structures and metrics: the workloads that users bring."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks import classify
from benchmarks import datasets as sets
from benchmarks.contest import Case, Options
from benchmarks.datasets import Data, clusters, embeddings, gaussian, integers, low_rank, uniform


def made(*arguments: Any, **keywords: Any) -> Callable[[], Data]:
    """A synthetic set: structure, rows, columns, queries, then type and classes."""
    return partial(sets.synthetic, *arguments, **keywords)


def frame_with_text_labels() -> Data:
    import pandas as pd

    data = sets.synthetic(sets.unlike_scales, 100_000, 12, 20_000, np.float64)
    frames = data.map(lambda rows: pd.DataFrame(rows).add_prefix("column"))
    return replace(frames, y=np.char.add("class ", data.y.astype(str)))


def column_major() -> Data:
    return sets.synthetic(low_rank(8), 50_000, 48, 10_000, np.float64).map(np.asfortranarray)


def cases(options: Options) -> Iterator[Case]:
    # The floor for Euclidean and cosine distance; other metrics count in the mean alone.
    floor = options.target(amx=1.5, vnni=1.5)
    case, other = partial(classify.case, options, target=floor), partial(classify.case, options)
    real, double = partial(partial, sets.real, options), np.float64

    # Few columns.
    yield case("tiny", made(gaussian, 100, 4, 50, double, classes=3))
    yield case("million-queries", made(uniform, 1_000, 2, 1_000_000, double, classes=2), k=1)
    yield case(
        "ten-million-rows",
        made(uniform, 10_000_000, 3, 100_000),
        against=["pykdtree", "scipy", "intelex tree"],
    )
    yield case("one-query-3", made(gaussian, 1_000_000, 3, 1, double))
    yield case("k-1000-3", made(gaussian, 100_000, 3, 5_000, double), k=1_000)
    yield case("clusters-5", made(clusters(50, 10), 300_000, 5, 100_000), weights="distance")
    yield case("gaussian-8", made(gaussian, 200_000, 8, 20_000, double), k=10)
    yield case("ratings-int64", made(integers(5), 200_000, 6, 50_000, np.int64, classes=2), k=15)
    yield case("phoneme", real("phoneme"))
    yield case("cities", real("cities"))

    # Where trees and scans meet.
    yield case("uniform-12", made(uniform, 100_000, 12, 10_000))
    yield case("frame-unscaled-12", frame_with_text_labels)
    yield case("letter", real("letter"))
    yield case("flat-20", made(low_rank(3), 200_000, 20, 20_000, double))
    yield case("million-rows-32", made(clusters(1_000, 1), 1_000_000, 32, 2_000))
    yield case("satellite", real("satellite"))
    yield case("column-major-48", column_major)
    yield case("optdigits", real("optdigits"), k=1)

    # Many columns.
    yield case("few-rows-64", made(gaussian, 100, 64, 500_000), k=3)
    yield case("k-1000-64", made(embeddings, 50_000, 64, 2_000), k=1_000)
    yield case("bool-100", made(sets.bits(0.1), 50_000, 100, 5_000, bool))
    yield case("10000-classes-128", made(embeddings, 100_000, 128, 5_000, classes=10_000), k=10)
    yield case("int8-128", made(integers(128), 100_000, 128, 3_000, np.int8))
    yield case("k-100-256", made(gaussian, 50_000, 256, 3_000), k=100, weights="distance")
    yield case("one-query-384", made(gaussian, 100_000, 384, 1))
    yield case("banking77", lambda: real("banking77")().astype(np.float32))
    yield case("float64-512", made(low_rank(40), 30_000, 512, 3_000, double))
    yield case("fashion-uint8", lambda: sets.fashion_mnist(np.uint8).head(queries=2_000))
    yield case("hundred-queries-1024", made(embeddings, 50_000, 1_024, 100))
    yield case("gaussian-4096", made(gaussian, 10_000, 4_096, 1_000))

    # Other metrics.
    cosine = partial(case, metric="cosine")
    yield cosine("cosine-float16-768", made(embeddings, 50_000, 768, 2_000, np.float16), k=20)
    yield cosine("cosine-sparse", partial(sets.documents, 20_000, 2_000))
    for metric, load in {
        "manhattan": made(gaussian, 30_000, 64, 2_000),
        "chebyshev": made(uniform, 200_000, 4, 100_000, double),
        "correlation": made(embeddings, 10_000, 100, 1_000),
        "seuclidean": made(sets.unlike_scales, 20_000, 30, 2_000, double),
        "mahalanobis": made(low_rank(8), 10_000, 16, 1_000, double),
        "haversine": made(uniform, 100_000, 2, 20_000, double),
        "jaccard": made(sets.bits(0.05), 10_000, 512, 500, bool),
        "nan_euclidean": made(sets.with_holes, 20_000, 20, 2_000, double),
    }.items():
        yield other(metric, load, metric=metric)
    yield other("minkowski-3", made(gaussian, 10_000, 24, 1_024), metric="minkowski", p=3)
    codes = partial(sets.binary_codes, 500_000, 64, 2_000)
    yield other("hamming-64-bits", codes, metric="hamming", packed=True, k=10)
