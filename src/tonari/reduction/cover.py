"""What condensing knows about each row: its nearest kept rows, of its own class and of others.

A row is *covered* when a kept row of its class is nearer than every kept rival, beyond a tie. So
1-NN gets it right under each tie rule and any renaming of the classes.
"""

from typing import NamedTuple

import numpy as np

from tonari.reduction.outcome import NO_ROW
from tonari.runtime.arrays import Array, Floats
from tonari.runtime.compiler import inlined
from tonari.search.corpus import Corpus
from tonari.search.neighbors import TIE_TOLERANCE

OWN, RIVAL = 0, 1


class Cover(NamedTuple):
    tags: Array
    kept: Array
    # Shape (rows, 2): the nearest kept row of the row's own class and of any other. The farther of
    # the two may be out of date, but only if the truth is also beyond a tie with the nearer.
    distances: Floats
    nearest: Array

    @classmethod
    def empty(cls, corpus: Corpus) -> "Cover":
        shape, kept = (len(corpus), 2), np.zeros(len(corpus), bool)
        return cls(np.array(corpus.tags), kept, np.full(shape, np.inf), np.full(shape, NO_ROW))

    def uncovered(self, rows: Array | slice = slice(None)) -> Array:
        own, rival = self.distances[rows].T
        return np.asarray(own >= rival * (1 - TIE_TOLERANCE))


@inlined
def meet(cover: Cover, row: int, other: int, distance: float) -> None:
    side = OWN if cover.tags[row] == cover.tags[other] else RIVAL
    known, holder = cover.distances[row, side], cover.nearest[row, side]
    # Of equally near rows the first wins, so the order of meeting them does not show.
    if distance < known or holder == NO_ROW or (distance == known and other < holder):
        cover.distances[row, side], cover.nearest[row, side] = distance, other


@inlined
def is_needed(cover: Cover, row: int) -> bool:
    """Whether Hart's rule keeps a row. At distance zero from its own class it would add nothing."""
    own, rival = cover.distances[row, OWN], cover.distances[row, RIVAL]
    return bool(own >= rival * (1 - TIE_TOLERANCE) and own > 0 and not cover.kept[row])
