"""The inner loops: four queries against one panel of rows, summed in registers.

A panel holds as many rows as a vector has lanes. Its array has shape (words, lanes), so one load
brings the same 32-bit word of every row: four bytes, two shorts, one float or 32 bits.
"""

from typing import Any, NamedTuple

import numpy as np

from tonari.runtime import bytedots as x86
from tonari.runtime import cpu
from tonari.runtime.arrays import Array, Span, aligned_zeros, round_up
from tonari.runtime.compiler import borrows, inlined, kernel, methods
from tonari.runtime.vectors import Lanes, count_bits, load, multiply_add, reinterpret, splat, store

# Blocks of queries are padded to this many, which is what AMX takes at once.
QUERY_PADDING = 32
Tile = tuple[Lanes, Lanes, Lanes, Lanes]


@methods
class WidePanel(NamedTuple):
    """Four queries fill 16 of AVX-512's 32 registers."""

    lanes: int = 64

    def repeat(self, value: Any) -> Lanes:
        return splat(value, 64)

    def read(self, array: Array, index: Any) -> Lanes:
        return load(array, index, 64)


@methods
class NarrowPanel(NamedTuple):
    """Four queries fill 8 of AVX2's 16 registers, or 16 of Arm's 32."""

    lanes: int = 16

    def repeat(self, value: Any) -> Lanes:
        return splat(value, 16)

    def read(self, array: Array, index: Any) -> Lanes:
        return load(array, index, 16)


def best_panel() -> WidePanel | NarrowPanel:
    return WidePanel() if cpu.has_wide_registers() else NarrowPanel()


@inlined
def accumulate(product: Any, panel: Array, words: Array, first: int, zero: Any, span: Span) -> Tile:
    a = b = c = d = product.panel.repeat(zero)
    w, x, y, z = words[first], words[first + 1], words[first + 2], words[first + 3]
    for word in range(np.uint64(span[0]), np.uint64(span[1])):
        rows = product.panel.read(panel, (word, 0))
        a, b = product.step(a, rows, w[word], word), product.step(b, rows, x[word], word)
        c, d = product.step(c, rows, y[word], word), product.step(d, rows, z[word], word)
    return a, b, c, d


@methods
class VnniDots(NamedTuple):
    """Codes lie within ±levels. A row stores code + bias, which is never negative."""

    panel: WidePanel = WidePanel()
    levels: int = 127
    bias: int = 128

    def step(self, sums: Lanes, rows: Lanes, query: Any, word: int) -> Lanes:
        return x86.add_dots_vnni(sums, rows, query)

    def tile(self, panel: Array, words: Array, first: int, scratch: Array) -> Tile:
        return accumulate(self, panel, words, first, np.int32(0), (0, len(panel)))


@methods
@borrows(VnniDots.tile)
class Avx2Dots(NamedTuple):
    panel: NarrowPanel = NarrowPanel()
    levels: int = 90
    bias: int = 90

    def step(self, sums: Lanes, rows: Lanes, query: Any, word: int) -> Lanes:
        return x86.add_dots_avx2(sums, rows, query)


@methods
@borrows(VnniDots.tile)
class WideShortDots(NamedTuple):
    panel: WidePanel = WidePanel()
    levels: int = 32767
    bias: int = 0

    def step(self, sums: Lanes, rows: Lanes, query: Any, word: int) -> Lanes:
        return x86.add_short_dots_512(sums, rows, query)


@methods
@borrows(VnniDots.tile)
class NarrowShortDots(NamedTuple):
    panel: NarrowPanel = NarrowPanel()
    levels: int = 32767
    bias: int = 0

    def step(self, sums: Lanes, rows: Lanes, query: Any, word: int) -> Lanes:
        return x86.add_short_dots_256(sums, rows, query)


@methods
class AmxDots(NamedTuple):
    """Multiplies 32 queries at once into `scratch`, and serves them from there four at a time."""

    panel: WidePanel = WidePanel()
    levels: int = 127
    bias: int = 128

    def tile(self, panel: Array, words: Array, first: int, scratch: Array) -> Tile:
        at = first % 32
        for lane in range(0, 64 if at == 0 else 0, 32):
            x86.zero_tile(0), x86.zero_tile(1), x86.zero_tile(2), x86.zero_tile(3)
            for word in range(0, len(panel), 16):
                x86.load_tile(4, words, (first, word))
                x86.load_tile(6, panel, (word, lane))
                x86.add_tile_dots(0, 4, 6)
                x86.load_tile(7, panel, (word, lane + 16))
                x86.add_tile_dots(1, 4, 7)
                x86.load_tile(5, words, (first + 16, word))
                x86.add_tile_dots(2, 5, 6)
                x86.add_tile_dots(3, 5, 7)
            x86.store_tile(0, scratch, (0, lane))
            x86.store_tile(1, scratch, (0, lane + 16))
            x86.store_tile(2, scratch, (16, lane))
            x86.store_tile(3, scratch, (16, lane + 16))
        a, b = self.panel.read(scratch, (at, 0)), self.panel.read(scratch, (at + 1, 0))
        return a, b, self.panel.read(scratch, (at + 2, 0)), self.panel.read(scratch, (at + 3, 0))


@kernel
def claim_tiles() -> None:
    x86.configure_tiles()


@kernel
def release_tiles() -> None:
    x86.release_tiles()


@methods
class FloatDots(NamedTuple):
    panel: Any

    def step(self, sums: Lanes, rows: Lanes, query: Any, word: int) -> Lanes:
        return multiply_add(rows, query, sums)

    def tile(self, panel: Array, words: Array, first: int, scratch: Array) -> Tile:
        return accumulate(self, panel, words, first, np.float32(0), (0, len(panel)))


@methods
@borrows(FloatDots.tile)
class FloatTerms(NamedTuple):
    panel: Any
    norm: Any

    def step(self, sums: Lanes, rows: Lanes, query: Any, word: int) -> Lanes:
        return self.norm.add(sums, rows - query, word)


@methods
@borrows(VnniDots.tile)
class ByteMinima(NamedTuple):
    """Sums the lesser of each pair of unsigned bytes, as its dot product with ones."""

    panel: Any
    dots: Any

    def step(self, sums: Lanes, rows: Lanes, query: Any, word: int) -> Lanes:
        return self.dots.step(sums, x86.lesser_bytes(rows, query), np.int32(0x01010101), word)


@methods
@borrows(VnniDots.tile)
class DifferingBits(NamedTuple):
    panel: Any

    def step(self, sums: Lanes, rows: Lanes, query: Any, word: int) -> Lanes:
        return sums + count_bits(rows ^ query)


@inlined
def _sum_of_bytes(lanes: Lanes) -> Lanes:
    pairs = (lanes & 0x00FF00FF) + ((lanes >> 8) & 0x00FF00FF)
    return (pairs & 0xFFFF) + (pairs >> 16)


@methods
class DifferingBitsByByte(NamedTuple):
    """For CPUs that can count a byte's bits but not a word's. A byte has room for 31 words."""

    panel: Any

    def step(self, sums: Lanes, rows: Lanes, query: Any, word: int) -> Lanes:
        return sums + reinterpret(count_bits(reinterpret(rows ^ query, np.uint8)), np.int32)

    def tile(self, panel: Array, words: Array, first: int, scratch: Array) -> Tile:
        a = b = c = d = self.panel.repeat(np.int32(0))
        for start in range(0, len(panel), 31):
            span = start, min(len(panel), start + 31)
            w, x, y, z = accumulate(self, panel, words, first, np.int32(0), span)
            a, b = a + _sum_of_bytes(w), b + _sum_of_bytes(x)
            c, d = c + _sum_of_bytes(y), d + _sum_of_bytes(z)
        return a, b, c, d


@kernel
def _multiply(product: FloatDots, panels: Array, points: Array, out: Array) -> None:
    for start in range(0, len(points), 64):  # These points and one panel stay in cache together.
        for panel in range(len(panels)):
            lane = panel * product.panel.lanes
            for first in range(start, min(len(points), start + 64), 4):
                a, b, c, d = product.tile(panels[panel], points, first, out)
                store(out, (first, lane), a)
                store(out, (first + 1, lane), b)
                store(out, (first + 2, lane), c)
                store(out, (first + 3, lane), d)


class Multiplier:
    """Float32 dot products with a fixed set of vectors, on the calling thread.

    BLAS would start threads of its own inside ours.
    """

    def __init__(self, vectors: Array) -> None:
        self.product = FloatDots(best_panel())
        (self.count, self.width), lanes = vectors.shape, self.product.panel.lanes
        self.padded_count = round_up(self.count, lanes)
        self.panels = aligned_zeros((self.padded_count // lanes, self.width, lanes), np.float32)
        for panel, first in zip(self.panels, range(0, self.count, lanes), strict=True):
            panel[:, : self.count - first] = vectors[first : first + lanes].T

    def __call__(self, points: Array) -> Array:
        """`points @ vectors.T`, with zeros in the columns from `count` to `padded_count`."""
        count = len(points)
        if count % 4:
            points = np.concatenate([points, np.zeros((-count % 4, points.shape[1]), np.float32)])
        out = np.empty((len(points), self.padded_count), np.float32)
        _multiply(self.product, self.panels, points, out)
        return out[:count]
