"""Neighbours as they travel between workers: about k entries a query, however large the ties."""

import numpy as np

from tonari.runtime.arrays import Array
from tonari.search.neighbors import TIE_TOLERANCE, Neighbors, Request, merge

# Covers the rounding of a running sum over all of a block's entries. It costs one spare entry.
_SPARE_WEIGHT = 1e-6


def _kept(found: Neighbors, entries: Array) -> Neighbors:
    return found.take(np.searchsorted(entries, found.starts), entries)


def fold_ties(found: Neighbors, request: Request) -> Neighbors:
    """Of a query's entries with one distance and tag, list the first `copies` and sum the rest.

    Voting reads only an entry's distance, tag and weight, so it cannot tell these from equal rows.
    """
    if np.diff(found.starts).max() <= 2 * request.seats:
        return found
    owners = found.owners()
    found = found.take(found.starts, np.lexsort((found.rows, found.tags, found.distances, owners)))
    opens, places = np.zeros(len(owners), bool), np.arange(len(owners))
    for key in (owners, found.distances, found.tags):
        opens[1:] |= key[1:] != key[:-1]
    entries = np.flatnonzero(places - np.maximum.accumulate(places * opens) <= request.copies)
    return _kept(found, entries)._replace(weights=np.add.reduceat(found.weights, entries))


def trim(found: Neighbors, seats: float) -> Neighbors:
    """Drop the entries that lie beyond a tie with the last seat."""
    if np.diff(found.starts).max() <= seats:
        return found
    reached = np.append(0, np.cumsum(np.minimum(found.weights, 2 * seats)))
    filled = np.searchsorted(reached, reached[found.starts[:-1]] + seats * (1 + _SPARE_WEIGHT))
    limits = found.distances[np.minimum(filled, found.starts[1:]) - 1] * (1 + 2 * TIE_TOLERANCE)
    return _kept(found, np.flatnonzero(found.distances <= limits[found.owners()]))


def combine(parts: list[Neighbors], request: Request) -> Neighbors:
    """The neighbours among several shards' rows, in no more entries than one shard would send."""
    return fold_ties(trim(merge(parts), request.seats), request)
