"""Hamming and Jaccard distance on rows of bits, packed 32 to a word."""

from typing import NamedTuple

import numpy as np

from tonari.columns.matrices import is_sparse, row_blocks
from tonari.runtime.arrays import Array, Matrix, round_up
from tonari.runtime.compiler import methods
from tonari.runtime.vectors import count_bits


def as_words(packed: Array) -> Array:
    """Rows of bytes as rows of int32, padded with zeros."""
    padded = np.zeros((len(packed), round_up(packed.shape[1], 4)), np.uint8)
    padded[:, : packed.shape[1]] = packed
    return padded.view(np.int32)


@methods
class Bits(NamedTuple):
    """A query is its words, then as many that mark its cells that match neither 0 nor 1."""

    rows: Array
    columns: float
    jaccard: bool

    def measure(self, queries: Array, query: int, row: int) -> float:
        words, differing, either = self.rows.shape[1], 0, 0
        for word in range(words):
            a, b = queries[query, word], self.rows[row, word]
            differing += count_bits(np.uint32((a ^ b) | queries[query, words + word]))
            either += count_bits(np.uint32(a | b))
        return differing / (max(either, 1) if self.jaccard else self.columns)

    def reach(self, limit: float) -> float:
        return limit


def check_packed(values: Array) -> Array:
    if values.dtype == np.uint8:
        return values
    if not (values.min() >= 0 and values.max() <= 255) or (values != np.rint(values)).any():
        raise ValueError("Packed rows must be bytes from 0 to 255, as numpy.packbits gives.")
    return values.astype(np.uint8)


def _strays(block: Array) -> Array:
    return np.asarray((block != 0) & (block != 1))


class Coding(NamedTuple):
    """How rows and queries become the words that `Bits` reads."""

    jaccard: bool  # Then any cell but 0 is a set bit.
    packed: bool

    def holds(self, rows: Array) -> bool:
        """Whether bits say all that the metric reads in these rows."""
        blocks = (rows[block] for block in row_blocks(rows))
        return self.packed or self.jaccard or not any(_strays(block).any() for block in blocks)

    def rows(self, rows: Array) -> Array:
        return np.concatenate([self._words(rows[block]) for block in row_blocks(rows)])

    def queries(self, block: Matrix) -> Array:
        block = block.toarray() if is_sparse(block) else block
        words, plain = self._words(block), self.packed or self.jaccard
        return np.hstack([words, np.zeros_like(words) if plain else self._words(_strays(block))])

    def _words(self, block: Array) -> Array:
        return as_words(check_packed(block) if self.packed else np.packbits(block != 0, axis=1))
