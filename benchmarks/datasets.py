"""Real sets read from disk, and seeded synthetic sets of several structures."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.contest import Options, Skip

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")

# Draws `(rows, columns)` values.
Structure = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]


@dataclass(frozen=True)
class Data:
    """Training rows, their labels and the queries."""

    X: Any
    y: np.ndarray
    Q: Any

    @property
    def shape(self) -> str:
        return f"{self.X.shape[0]:,} × {self.X.shape[1]:,}, {self.Q.shape[0]:,}"

    def map(self, change: Callable[[Any], Any]) -> "Data":
        return replace(self, X=change(self.X), Q=change(self.Q))

    def astype(self, dtype: type) -> "Data":
        return self.map(lambda rows: rows.astype(dtype))

    def head(self, rows: int | None = None, queries: int | None = None) -> "Data":
        return Data(self.X[:rows], self.y[:rows], self.Q[:queries])

    def standardised(self) -> "Data":
        mean, deviation = self.X.mean(axis=0), self.X.std(axis=0)
        return self.map(lambda rows: (rows - mean) / np.where(deviation > 0, deviation, 1))


def data_file(options: Options, name: str) -> Path:
    if options.data is None or not (options.data / name).exists():
        raise Skip(f"needs {name} under --data")
    return options.data / name


def from_npz(path: Path) -> Data:
    with np.load(path) as arrays:
        return Data(arrays["X_train"], arrays["y_train"], arrays["X_test"])


def real(options: Options, name: str) -> Data:
    return from_npz(data_file(options, f"{name}.npz"))


def fashion_mnist_part(name: str, header: int) -> np.ndarray:
    if not FASHION_MNIST.is_dir():
        raise Skip("needs Debian's dataset-fashion-mnist")
    content = gzip.decompress((FASHION_MNIST / f"{name}-ubyte.gz").read_bytes())
    return np.frombuffer(content, np.uint8, offset=header)


def fashion_mnist(dtype: type = np.float32) -> Data:
    images = Data(
        fashion_mnist_part("train-images-idx3", 16),
        fashion_mnist_part("train-labels-idx1", 8).astype(np.int64),
        fashion_mnist_part("t10k-images-idx3", 16),
    )
    return images.map(lambda pixels: pixels.reshape(-1, 784).astype(dtype))


def adult(options: Options) -> Data:
    """The census table as data frames, with its text columns and missing cells."""
    import pandas as pd

    train, test = (
        pd.read_csv(
            data_file(options, f"tables/adult-{part}.csv"),
            header=None,
            names=[f"column{number}" for number in range(14)] + ["income"],
            skipinitialspace=True,
            na_values="?",
        )
        for part in ("train", "test")
    )
    labels = train.pop("income").to_numpy(dtype=str)
    return Data(train, labels, test[train.columns])


def gaussian(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    return rng.standard_normal(shape, dtype=np.float32 if shape[1] > 16 else np.float64)


def uniform(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    return rng.random(shape)


def log_normal(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    return np.exp(1.5 * gaussian(rng, shape))


def one_outlier(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    rows = gaussian(rng, shape)
    rows[0] = 1e4
    return rows


def unlike_scales(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    """An unscaled table: columns spread over four powers of ten, and far from zero."""
    return (gaussian(rng, shape) + 20) * np.logspace(-1, 3, shape[1])


def clusters(count: int, spread: float) -> Structure:
    """Clouds of unit variance around centres whose own deviation is `spread`."""

    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        centres = spread * gaussian(rng, (count, shape[1]))
        return gaussian(rng, shape) + centres[rng.integers(count, size=shape[0])]

    return draw


def low_rank(rank: int) -> Structure:
    """Rows near a subspace, as correlated measurements are."""

    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        signal = gaussian(rng, (shape[0], rank)) @ gaussian(rng, (rank, shape[1]))
        return signal + 0.1 * gaussian(rng, shape)

    return draw


def embeddings(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    """Overlapping topics, a decaying spectrum off the axes, and a common offset."""
    spectrum = np.arange(1, shape[1] + 1, dtype=np.float32) ** -0.5
    rotation = np.linalg.qr(gaussian(rng, (shape[1], shape[1])))[0]
    return (clusters(200, 1)(rng, shape) * spectrum) @ rotation + 0.1


def integers(levels: int) -> Structure:
    return lambda rng, shape: rng.integers(levels, size=shape)


def bits(share: float) -> Structure:
    return lambda rng, shape: rng.random(shape, dtype=np.float32) < share


def with_holes(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    return np.where(rng.random(shape) < 0.1, np.nan, gaussian(rng, shape))


def synthetic(
    structure: Structure,
    rows: int,
    columns: int,
    queries: int,
    dtype: type = np.float32,
    classes: int = 10,
) -> Data:
    """Classes are equal, noisy bands across one direction: votes are neither sure nor random."""
    rng = np.random.default_rng(0)
    values = structure(rng, (rows + queries, columns)).astype(dtype, copy=False)
    position = np.nansum(values[:rows, :4], axis=1, dtype=np.float64)
    position += 0.2 * position.std() * rng.standard_normal(rows)
    edges = np.quantile(position[:100_000], np.arange(1, classes) / classes)
    return Data(values[:rows], np.searchsorted(edges, position), values[rows:])


def binary_codes(rows: int, length: int, queries: int) -> Data:
    """Signs of embeddings, packed eight to a byte."""
    codes = synthetic(embeddings, rows, length, queries)
    return codes.map(lambda values: np.packbits(values > 0.1, axis=1))


def documents(rows: int, queries: int) -> Data:
    """TF-IDF of texts with Zipfian words: half common to all, half from one of 20 topics."""
    from sklearn.feature_extraction.text import TfidfTransformer

    vocabulary, count, rng = 50_000, rows + queries, np.random.default_rng(0)
    topics = rng.integers(20, size=count)
    document = np.repeat(np.arange(count), rng.lognormal(4.5, 0.6, count).astype(int) + 1)
    words = (vocabulary ** rng.random(len(document))).astype(int)
    on_topic = rng.random(len(document)) < 0.5
    words = (words + on_topic * 2_000 * (1 + topics[document])) % vocabulary
    counts = sparse.csr_matrix((np.ones(len(words)), (document, words)), (count, vocabulary))
    weighted = TfidfTransformer().fit_transform(counts)
    return Data(weighted[:rows], topics[:rows], weighted[rows:])
