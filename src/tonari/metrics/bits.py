"""Hamming and Jaccard distance on rows of bits, packed 32 to a word."""

from typing import NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Floats, round_up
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


def check_packed(values: Array | Floats) -> Array:
    packed = values.astype(np.uint8)
    if values.dtype != np.uint8 and (packed != values).any():
        raise ValueError("Packed rows must be bytes from 0 to 255, as numpy.packbits gives.")
    return packed
