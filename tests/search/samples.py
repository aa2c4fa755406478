"""Seeded data of many awkward kinds, and the metrics to search it under."""

import zlib
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array


def seeded(*names):
    """A generator that depends on nothing but the names."""
    return np.random.default_rng(zlib.crc32(repr(names).encode()))


def _outliers(random, shape):
    values = random.normal(size=shape)
    for size in (1e4, -1e9, 1e13, 1e30, -1e150):
        values[random.integers(shape[0]), random.integers(shape[1])] = size
    return values


def _clusters(separation):
    def make(random, shape):
        centres = random.normal(size=(6, shape[1])) * separation
        return centres[random.integers(6, size=shape[0])] + random.normal(size=shape)

    return make


def _duplicates(random, shape):
    return random.normal(size=(12, shape[1]))[random.integers(12, size=shape[0])]


def _few_directions(random, shape):
    return random.normal(size=(shape[0], 2)) @ random.normal(size=(2, shape[1]))


def _sizes_by(axis, decades):
    def make(random, shape):
        sizes = 10.0 ** random.integers(-decades, decades, shape[axis])
        return random.normal(size=shape) * np.expand_dims(sizes, 1 - axis)

    return make


KINDS = {
    "normal": lambda random, shape: random.normal(size=shape),
    "decimal ties": lambda random, shape: random.integers(0, 3, shape) * 0.1,
    "duplicates": _duplicates,
    "near duplicates": lambda r, shape: _duplicates(r, shape) + r.normal(size=shape) * 1e-8,
    "constant": lambda random, shape: np.full(shape, 0.3),
    "mostly zero": lambda r, shape: r.normal(size=shape) * (r.random(shape) < 1 / shape[1]),
    "timestamps": lambda random, shape: 1.7e15 + random.integers(0, 50, shape),
    "huge": lambda random, shape: random.uniform(-1e150, 1e150, shape),
    "tiny": lambda random, shape: random.integers(-50, 50, shape) * 1e-149,
    "outliers": _outliers,
    "clusters": _clusters(10),
    "distant clusters": _clusters(1e3),
    "very distant clusters": _clusters(1e6),
    "remote clusters": _clusters(1e13),
    "log-normal": lambda random, shape: random.lognormal(0, 3, shape),
    "few directions": _few_directions,
    "fading columns": lambda r, shape: r.normal(size=shape) * 0.95 ** np.arange(shape[1]),
    "rows of all sizes": _sizes_by(0, 140),
    "columns of all sizes": _sizes_by(1, 12),
}


def _with_gaps(random, values):
    values = np.where(random.random(values.shape) < 0.2, np.nan, values)
    values[random.random(len(values)) < 0.03] = np.nan
    return values


def _as_bits(random, values):
    return (values > np.median(values)).astype(np.uint8)


def _as_places(random, values):
    return np.sin(values[:, [0, -1]]).round(random.choice([1, 15])) * [np.pi / 2, np.pi]


def _as_sparse(random, values):
    return csr_array(values * (random.random(values.shape) < random.choice([0.1, 0.5, 1])))


def _without_offset(random, values):
    """Removing the mean of a row that is nearly constant leaves only rounding, in any library."""
    return values - np.min(values) * (np.min(values) > 1e12)


class Distance(NamedTuple):
    """A classifier's metric parameters, the paths that serve it, and how to suit data to it."""

    parameters: dict
    paths: tuple[str, ...]
    suit: object = lambda random, values: values
    # Rounding unit vectors moves a distance d by about this much times √d.
    noise: float = 0.0


_EUCLIDEAN = (
    "tree",
    *(
        f"scan {screen}{extras}"
        for screen in ("bytes", "shorts", "floats")
        for extras in ("", " cells", " axes", " axes cells")
    ),
)
_TERMS = ("tree", "scan terms")
_BYTES = ("tree", "scan bytes", "scan shorts", "scan bytes axes cells")
DISTANCES = {
    "euclidean": Distance({"metric": "euclidean"}, _EUCLIDEAN),
    "cosine": Distance({"metric": "cosine"}, _BYTES, noise=1e-14),
    "correlation": Distance({"metric": "correlation"}, _BYTES, _without_offset, 1e-11),
    "manhattan": Distance({"metric": "manhattan"}, (*_TERMS, "scan grid")),
    "chebyshev": Distance({"metric": "chebyshev"}, _TERMS),
    "minkowski 1.5": Distance({"p": 1.5}, _BYTES),
    "minkowski 7": Distance({"p": 7}, _BYTES),
    "minkowski 0.5": Distance({"p": 0.5}, ("tree", "scan grid")),
    "haversine": Distance({"metric": "haversine"}, _BYTES, _as_places),
    "hamming": Distance({"metric": "hamming"}, _TERMS),
    "hamming on bits": Distance({"metric": "hamming"}, ("scan bits",), _as_bits),
    "jaccard": Distance({"metric": "jaccard"}, ("scan bits",), _as_bits),
    "nan_euclidean": Distance({"metric": "nan_euclidean"}, _TERMS, _with_gaps),
    "gower": Distance(
        {"metric": "gower", "metric_params": {"categorical": [0]}}, _TERMS, _with_gaps
    ),
    "gower skipping": Distance(
        {"metric": "gower", "metric_params": {"missing": "skip"}}, _TERMS, _with_gaps
    ),
    "sparse euclidean": Distance({"metric": "euclidean"}, ("inverted",), _as_sparse),
    "sparse manhattan": Distance({"metric": "manhattan"}, ("inverted",), _as_sparse),
    "sparse cosine": Distance({"metric": "cosine"}, ("inverted",), _as_sparse, 1e-14),
}


def draw(random, kind, distance, rows, queries, width):
    """Training rows and queries of one kind. A quarter of the queries are training rows."""
    values = DISTANCES[distance].suit(random, KINDS[kind](random, (rows + queries, width)))
    asked = np.arange(rows, rows + queries)
    asked[::4] = random.integers(rows, size=len(asked[::4]))
    return values[:rows], values[asked]
