"""The AMX product on any CPU: its Python source on emulated tiles, and its machine code unrun."""

import pickle
import platform
import re
import subprocess
import sys

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.search import paths
from tests.search.checks import corpus_of
from tests.search.samples import draw, seeded
from tonari.search.scan import products


class Tiles:
    """Eight tiles of 16 rows by 64 bytes, as Intel's instruction set reference describes them."""

    def __init__(self):
        self.words = seeded().integers(-(2**31), 2**31, (8, 16, 16), np.int32)

    @staticmethod
    def _window(array, index):
        assert (array.dtype, array.ndim, array.flags.c_contiguous) == (np.int32, 2, True)
        window = array[index[0] : index[0] + 16, index[1] : index[1] + 16]
        assert window.shape == (16, 16), "the tile runs past its array"
        return window

    def zero_tile(self, tile):
        self.words[tile] = 0

    def load_tile(self, tile, array, index):
        self.words[tile] = self._window(array, index)

    def store_tile(self, tile, array, index):
        self._window(array, index)[:] = self.words[tile]

    def add_tile_dots(self, sums, first, second):
        """TDPBSUD: word n of row m gains first[m].word[k] · second[k].word[n], for every k."""
        assert len({sums, first, second}) == 3, "the instruction faults on a repeated tile"
        signed = self.words[first].view(np.int8).reshape(16, 16, 4).astype(np.int32)
        unsigned = self.words[second].view(np.uint8).reshape(16, 16, 4).astype(np.int32)
        self.words[sums] += np.einsum("mkb,knb->mn", signed, unsigned)


def _arguments(queries, width):
    X, Q = draw(seeded(queries, width), "normal", "euclidean", 70, queries, width)
    return paths.amx_scan_arguments(corpus_of(X, n_jobs=1), Q)


@pytest.mark.parametrize("width", [33, 63, 64, 65, 200])
@pytest.mark.parametrize("queries", [1, 31, 32, 33, 70])
def test_emulated_tiles_give_every_dot_product(monkeypatch, queries, width):
    _, screen, panels, visit, *_ = _arguments(queries, width)
    monkeypatch.setattr(products, "x86", Tiles())
    monkeypatch.setattr(products, "load", lambda array, at, n: array[at[0], at[1] :][:n].copy())
    codes = visit.coded.words.view(np.int8)
    codes[:, :width] = seeded(width).integers(-127, 128, (len(codes), width))
    for panel in panels.words:
        rows = panel.T.copy().view(np.uint8)[:, :width].astype(int)
        assert len(np.unique(rows)) > 50
        for first in range(0, queries, 4):
            sums = screen.product.tile(panel, visit.coded.words, first, visit.tiles)
            assert_array_equal(sums, codes[first : first + 4, :width] @ rows.T)


COMPILE = """
import pickle, sys
from tonari.search.scan import engine, products

scan_signature = pickle.load(sys.stdin.buffer)
for kernel, signature in [(engine.sweep, scan_signature), (products.claim_tiles, ())]:
    kernel.compiled.compile(signature)
    print(kernel.compiled.inspect_asm(signature))
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles for an x86 CPU")
def test_the_scan_compiles_for_sapphire_rapids(monkeypatch, tmp_path):
    signature = tuple(map(numba.typeof, _arguments(1, 64)))
    monkeypatch.setenv("NUMBA_CPU_NAME", "sapphirerapids")
    monkeypatch.setenv("NUMBA_CPU_FEATURES", "")
    monkeypatch.setenv("TONARI_CACHE_DIR", str(tmp_path))
    code = subprocess.check_output([sys.executable, "-c", COMPILE], input=pickle.dumps(signature))
    code = code.decode()
    # This syntax lists operands backwards: the unsigned rows, the signed queries, the sums.
    multiplied = set(re.findall(r"tdpbsud\s+%tmm(\d), %tmm(\d), %tmm(\d)", code))
    assert {"".join(tiles) for tiles in multiplied} == {"640", "741", "652", "753"}
    for name in ("ldtilecfg", "tilezero", "tileloadd", "tilestored"):
        assert name in code
    assert "tilerelease" not in code, "releasing tiles inside the scan would undo their layout"
