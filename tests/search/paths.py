"""The one place where tests know the engines' internal names.

A path is a few words: "exhaustive", "tree", "inverted", or "scan" and its screen ("bytes",
"shorts", "floats", "grid", "terms" or "bits"), then perhaps "axes" and "cells".
"""

import math
import os
from contextlib import contextmanager
from unittest import mock

import numpy as np

from tonari.runtime import cpu
from tonari.runtime.arrays import spread_sample
from tonari.search import choice, guessing, index
from tonari.search.collector import work_done
from tonari.search.exhaustive import Blockwise, Exhaustive
from tonari.search.inverted import Inverted
from tonari.search.neighbors import Request
from tonari.search.scan import axes, cells, plan, products, screens
from tonari.search.scan import engine as scanning
from tonari.search.scan.engine import Scan
from tonari.search.scan.frame import Frame
from tonari.search.tree.engine import Tree

INSTRUCTION_SETS = cpu.runnable_sets()
BYTE_SETS = [name for name in INSTRUCTION_SETS if name != "portable"]
# The best screen that this CPU has for Euclidean distance.
EUCLIDEAN_SCAN = "scan bytes" if BYTE_SETS else "scan floats"
WIDEST_BYTES = screens.WIDEST_BYTES

_ENGINES = {Exhaustive: "exhaustive", Blockwise: "blockwise", Inverted: "inverted", Tree: "tree"}
_SCREENS = {
    screens.ByteScreen: "bytes",
    screens.ShortScreen: "shorts",
    screens.FloatScreen: "floats",
    screens.GridScreen: "grid",
    screens.TermScreen: "terms",
    screens.BitScreen: "bits",
}
_BYTE_PRODUCTS = {"amx": products.AmxDots, "vnni": products.VnniDots, "avx2": products.Avx2Dots}


def _path_of(engine):
    if not isinstance(engine, Scan):
        return _ENGINES[type(engine)]
    turned = getattr(engine.frame, "axes", None) is not None
    extras = " axes" * turned + " cells" * (engine.centres is not None)
    return f"scan {_SCREENS[type(engine.screen)]}{extras}"


def engines(corpus):
    return [part._engine for part in corpus._current]


def taken(corpus):
    """The path by which each part of a corpus was last searched."""
    return [_path_of(engine) for engine in engines(corpus)]


def grouped(corpus):
    """Whether each part holds its equal rows as groups."""
    return [part._groups is not None for part in corpus._current]


def _scan(words, gauge, n_jobs):
    """A scan with the parts named, whether or not they would repay their cost."""
    if words[1] not in ("bytes", "shorts", "floats"):
        return plan.plan_scan(gauge, 1, 1, "grid" in words, n_jobs)
    frame, isa = Frame.around(gauge), cpu.instruction_set()
    screen = plan.choose_screen(gauge, frame.width, "bytes" in words)
    if "floats" in words:
        dots = products.FloatDots(products.best_panel())
        screen = screens.FloatScreen(dots, screens.kept_share(frame.width))
    if "bytes" in words and frame.width > 32:
        assert isinstance(screen.product, _BYTE_PRODUCTS[isa])
    assert screen.product.panel.lanes == 16 or isa != "portable"
    some = spread_sample(len(gauge.rows), 256)
    if "axes" in words:
        count = min(64, max(1, frame.width // 2))
        frame = frame.along(axes.principal_axes(frame.rows(some).values, count, 1))
    centres = plan._origin(frame)
    if "cells" in words:
        sample = frame.rows(some).values
        centres = cells.improve_centres(sample, frame.width, sample[:: -(-len(sample) // 19)])
        centres = centres if len(centres) > 1 else np.concatenate([centres, centres + 1])
        centres[:, frame.width :] = 0
    return Scan(screen, frame, centres, n_jobs)


@contextmanager
def capped(isa):
    with mock.patch.dict(os.environ, {"TONARI_ISA": isa} if isa else {}):
        assert isa in (None, cpu.instruction_set())
        yield


@contextmanager
def forced(path, isa=None):
    """Make each index that is first searched inside the block take this path. One must."""
    built = []

    def choose(gauge, job, options):
        if path == "exhaustive":
            engine = Exhaustive(gauge, options.n_jobs)
        elif path == "tree":
            engine = Tree(gauge, options.n_jobs)
        elif path == "inverted":
            engine = choice.choose_engine(gauge, job, options)[0]
        else:
            engine = _scan(path.split(), gauge, options.n_jobs)
        built.append(_path_of(engine))
        return engine, math.inf

    with capped(isa), mock.patch.object(index, "choose_engine", choose):
        yield
    assert set(built) == {path}


@contextmanager
def counting_work():
    """Yield a list that gets, for each block searched, how many rows were looked at closely."""
    counts, harvest = [], index.harvest

    def counted(found):
        counts.append(work_done(found))
        return harvest(found)

    with mock.patch.object(index, "harvest", counted):
        yield counts


def guessing_sample(rows):
    """The rows from which limits are guessed when there are many seats."""
    return spread_sample(rows, int(rows * guessing.SAMPLED_SHARE))


@contextmanager
def counting_bad_guesses():
    """Yield a list that gets, for each block, how many queries had to be searched again."""
    counts, start_again = [], guessing.start_again

    def counted(found, missed):
        counts.append(missed.sum())
        start_again(found, missed)

    with mock.patch.object(guessing, "start_again", counted):
        yield counts


def reorders_queries(corpus, queries):
    return engines(corpus)[0].orders(len(queries))


def needs_bytes(path):
    return "bytes" in path or "shorts" in path or "grid" in path


def amx_scan_arguments(corpus, queries):
    """What the scan's kernel would be called with under AMX. Runs no AMX."""
    calls = []
    with (
        mock.patch.object(cpu, "runnable_sets", return_value=["amx"]),
        mock.patch.multiple(scanning, claim_tiles=list, release_tiles=list),
        mock.patch.object(scanning, "sweep", lambda *args: calls.append(args)),
        forced("scan bytes"),
    ):
        corpus.neighbors(queries, Request(1))
    return calls[0]
