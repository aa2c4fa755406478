"""Encoded queries, and their distances to classes."""

from typing import NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Floats, Matrix
from tonari.search.corpus import Corpus
from tonari.search.neighbors import Neighbors, Request


class Queries(NamedTuple):
    """Encoded rows to classify and, for leave-one-out, the training row that each one is."""

    rows: Matrix
    leave_out: Array | None = None

    def select(self, positions: Array) -> "Queries":
        own = None if self.leave_out is None else self.leave_out[positions]
        return Queries(self.rows[positions], own)


def tag_distances(corpus: Corpus, queries: Queries, tags: Array, only: bool) -> Floats:
    """Each query's distance to the nearest row of a tag (`only`), or of any other tag."""
    distances = np.full(len(tags), np.inf)

    def note(positions: Array, found: Neighbors) -> None:
        some = np.diff(found.starts) > 0
        distances[positions[some]] = found.distances[found.starts[:-1][some]]

    request = Request(1, leave_out=queries.leave_out, tags=tags, only=only, unweighted=True)
    corpus.search(queries.rows, request, note)
    return distances
