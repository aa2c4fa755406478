"""What a search is asked, and the one kind of result that it gives."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Floats, ragged_range
from tonari.runtime.compiler import branchy_kernel, inlined, subroutine
from tonari.runtime.sorting import sort_pairs

TIE_TOLERANCE = 1e-10
EVERY_ROW = 1 << 62


@inlined
def tied(a: float, b: float) -> bool:
    """Whether two distances, or two vote totals, count as equal. Infinity ties with itself."""
    return a == b or abs(a - b) <= TIE_TOLERANCE * max(a, b) < np.inf


@inlined
def fills(weight: float, seats: float) -> bool:
    """Whether this much weight fills the seats, allowing for ten tenths falling short of one."""
    return weight >= seats * (1 - TIE_TOLERANCE)


class Request(NamedTuple):
    """Find the rows that fill `seats` or, with infinite seats, all those within `radius`."""

    seats: float
    radius: float = math.inf
    # For each query, a training row to treat as absent, or -1.
    leave_out: Array | None = None
    # For each query, a tag whose rows are absent or, under `only`, the only ones present.
    tags: Array | None = None
    only: bool = False
    # Let each row of non-zero weight fill one seat.
    unweighted: bool = False
    # Equal rows with one tag may come as a single entry of their total weight, whose row number is
    # the first of them. A count above 0 asks for up to that many of them, one entry each.
    copies: int = 0

    def select(self, queries: Array) -> "Request":
        if self.leave_out is None and self.tags is None:
            return self
        leave_out, tags = (a if a is None else a[queries] for a in (self.leave_out, self.tags))
        return self._replace(leave_out=leave_out, tags=tags)


class Neighbors(NamedTuple):
    """Query i's entries are `starts[i] .. starts[i + 1]`, nearest first.

    They include every row tied with the one that fills the last seat, and may include farther ones.
    An undefined distance is infinite.
    """

    starts: Array
    rows: Array
    distances: Floats
    weights: Floats
    tags: Array

    def owners(self) -> Array:
        """The query of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def take(self, starts: Array, entries: Array) -> "Neighbors":
        return Neighbors(starts, *(field[entries] for field in self[1:]))

    def select(self, queries: Array) -> "Neighbors":
        counts = np.diff(self.starts)[queries]
        return self.take(
            np.append(0, np.cumsum(counts)), ragged_range(self.starts[queries], counts)
        )


def _end_to_end(parts: Sequence[Neighbors]) -> Neighbors:
    starts = np.append(0, np.cumsum(np.concatenate([np.diff(part.starts) for part in parts])))
    return Neighbors(starts, *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))


def join_blocks(blocks: list[tuple[Array, Neighbors]]) -> Neighbors:
    """The neighbours of blocks of queries as one result, in the order of their positions."""
    positions, parts = zip(*blocks, strict=True)
    return _end_to_end(parts).select(np.argsort(np.concatenate(positions)))


def merge(parts: list[Neighbors]) -> Neighbors:
    """The neighbours of the same queries among several sets of rows, as among all of them.

    Each part's last seat is no nearer than the whole's, so no needed row is missing.
    """
    if len(parts) == 1:
        return parts[0]
    starts = np.sum([part.starts for part in parts], axis=0)
    joined = _end_to_end(parts)
    owners = np.concatenate([part.owners() for part in parts])
    return joined.take(starts, np.lexsort((joined.rows, joined.distances, owners)))


def tied_runs(distances: Floats, owners: Array) -> Array:
    """Number the runs of entries that belong to one query and tie with the entry before."""
    opens = np.ones(len(distances), bool)
    opens[1:] = (distances[:-1] < distances[1:] * (1 - TIE_TOLERANCE)) | (owners[1:] != owners[:-1])
    runs: Array = np.cumsum(opens) - 1
    return runs


def in_listing_order(found: Neighbors) -> Neighbors:
    """The same entries with tied rows in row order."""
    return found.take(
        found.starts, np.lexsort((found.rows, tied_runs(found.distances, found.owners())))
    )


@inlined
def end_of_tie(distances: Floats, at: int, stop: int) -> int:
    """The first entry after `at` that is not tied with it."""
    end = at + 1
    while end < stop and tied(distances[at], distances[end]):
        end += 1
    return end


@inlined
def start_of_tie(distances: Floats, start: int, at: int) -> int:
    """The first entry from `start` on that is tied with the one at `at`."""
    begin = at
    while begin > start and tied(distances[at], distances[begin - 1]):
        begin -= 1
    return begin


@subroutine
def put_in_row_order(rows: Array, start: int, stop: int, keys: Floats, entries: Array) -> None:
    """Fill `entries` with the positions `start .. stop`, ordered by their rows."""
    for at in range(stop - start):
        keys[at], entries[at] = rows[start + at], start + at
    sort_pairs(keys, entries, 0, stop - start)


def sorting_space(neighbors: Neighbors) -> tuple[Floats, Array]:
    """The `keys` and `entries` that `put_in_row_order` needs for any one query."""
    size = 2 * len(neighbors.rows)
    return np.empty(size), np.empty(size, np.int64)


@branchy_kernel
def _list_nearest(found: Neighbors, keys: Floats, entries: Array, rows: Array, out: Floats) -> None:
    k = rows.shape[1]
    for query in range(len(rows)):
        start, stop = found.starts[query], found.starts[query + 1]
        edge, at = start_of_tie(found.distances, start, start + k - 1), start
        while at < start + k:
            anchor, bound = (at, edge) if at < edge else (start + k - 1, stop)
            end = end_of_tie(found.distances, anchor, bound)
            entries[0] = at
            if end > at + 1:
                put_in_row_order(found.rows, at, end, keys, entries)
            for place in range(at - start, min(end - start, k)):
                entry = entries[place - (at - start)]
                rows[query, place], out[query, place] = found.rows[entry], found.distances[entry]
            at = end


def nearest_rows(neighbors: Neighbors, k: int) -> tuple[Floats, Array]:
    """Distances and rows of shape (queries, k), tied rows in row order."""
    if np.diff(neighbors.starts).min() < k:
        raise ValueError(f"A query has fewer than {k} rows to choose from.")
    shape = len(neighbors.starts) - 1, k
    distances, rows = np.empty(shape), np.empty(shape, np.int64)
    _list_nearest.sized(4 * len(neighbors.rows))(
        neighbors, *sorting_space(neighbors), rows, distances
    )
    return distances, rows
