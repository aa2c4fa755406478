"""How much a seat counts at a distance. Rows at tied distances always get the same factor."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tonari.runtime.arrays import Floats
from tonari.runtime.compiler import inlined, subroutine
from tonari.search.neighbors import TIE_TOLERANCE, Neighbors, tied, tied_runs

_SAME_FOR_EVERY_K = ("uniform", "distance", "inverse_square", "softmax")
_READ_THE_NEXT_SEAT = ("triangular", "epanechnikov", "biweight", "triweight", "cosine", "gaussian")
WEIGHTINGS = (*_SAME_FOR_EVERY_K, "dudani", "rank", "optimal", *_READ_THE_NEXT_SEAT)
UNIFORM, INVERSE, INVERSE_SQUARE, SOFTMAX, DUDANI, RANK, OPTIMAL = range(7)
TRIANGULAR, EPANECHNIKOV, BIWEIGHT, TRIWEIGHT, COSINE, GAUSSIAN, GIVEN = range(7, 14)
# If the nearest row's factor would lie beyond this or its inverse, its distance becomes the unit.
# Otherwise heavy weights would overflow and light ones vanish. Shares are the same in any unit.
_LARGEST_FACTOR = 1e200


class Weighting(NamedTuple):
    """A weighting as it applies to one query and one k."""

    kind: int
    parameter: float  # Softmax's temperature, optimal's dimension, or the Gaussian's quantile.
    k: float
    nearest: float
    last: float  # The distance of seat k.
    beyond: float  # That of seat k + 1, or of seat k if the rows run out.


@inlined
def _weight_of_seats(weighting: Weighting, seats: float) -> float:
    """The total weight of the first `seats` seats, a whole number of them."""
    k, dimension = weighting.k, weighting.parameter
    if weighting.kind == RANK:
        return seats * (k + 1) - seats * (seats + 1) / 2
    # Samworth's weights (Annals of Statistics 40, 2012), whose sum telescopes.
    return seats / k * (1 + dimension / 2 * (1 - math.pow(seats / k, 2 / dimension)))


@inlined
def _weight_up_to(weighting: Weighting, seats: float) -> float:
    whole = float(math.floor(seats))
    below = _weight_of_seats(weighting, whole)
    return below + (seats - whole) * (_weight_of_seats(weighting, whole + 1) - below)


@subroutine
def _kernel(weighting: Weighting, distance: float, before: float, after: float) -> float:
    kind = weighting.kind
    if kind == SOFTMAX:
        lag = 0.0 if tied(distance, weighting.nearest) else distance - weighting.nearest
        return math.exp(-lag / weighting.parameter)
    if kind == DUDANI:
        if tied(distance, weighting.last):
            return 0.0
        return 1 - (distance - weighting.nearest) / (weighting.last - weighting.nearest)
    if kind in (RANK, OPTIMAL):
        after = min(after, weighting.k)
        held = _weight_up_to(weighting, after) - _weight_up_to(weighting, before)
        return max(held, 0.0) / max(after - before, 1e-300)
    u = 1.0 if tied(distance, weighting.beyond) else distance / weighting.beyond
    if kind == TRIANGULAR:
        return 1 - u
    if kind == COSINE:
        return math.sin((1 - u) * math.pi / 2)
    if kind == GAUSSIAN:
        return math.exp(-((u * weighting.parameter) ** 2) / 2)
    return math.pow(1 - u * u, float(1 + kind - EPANECHNIKOV))


@inlined
def factor(weighting: Weighting, distance: float, before: float, after: float) -> float:
    """The factor of a tied run that holds the seats from `before` to `after`. It never rises."""
    if weighting.kind == UNIFORM:
        return 1.0
    if weighting.kind > INVERSE_SQUARE:
        return _kernel(weighting, distance, before, after)
    if weighting.nearest == 0:
        return 1.0 if distance == 0 else 0.0
    limit = _LARGEST_FACTOR if weighting.kind == INVERSE else math.sqrt(_LARGEST_FACTOR)
    if weighting.nearest < 1 / limit or limit < weighting.nearest < math.inf:
        distance /= weighting.nearest
    return 1 / distance if weighting.kind == INVERSE else 1 / (distance * distance)


def _call(function: Callable[[Floats], Any], distances: Floats) -> Floats:
    undefined = distances[:, :1] == np.inf  # Such a query gets the class shares.
    result = np.asarray(function(distances), np.float64)
    if result.shape == distances.shape:
        result = np.where(undefined, 1.0, result)
    if result.shape != distances.shape or not (np.isfinite(result).all() and result.min() >= 0):
        raise ValueError(
            "The `weights` function must return finite numbers, none negative, in the shape of "
            "the distances that it is given. Distances can be zero."
        )
    if not result.any(axis=1).all():
        raise ValueError("The `weights` function gave zero to every neighbour of a query.")
    return result


def given_factors(
    function: Callable[[Floats], Any], found: Neighbors, seats: Floats, k: float
) -> Floats:
    """Each entry's factor under a user's function, which sees one distance per seat."""
    voters = np.flatnonzero(seats > 0)
    factors = np.zeros(len(seats))
    if not len(voters):
        return factors
    owners, distances = found.owners()[voters], found.distances[voters]
    runs = tied_runs(distances, owners)
    opens = np.diff(runs, prepend=-1) > 0
    held = np.ceil(np.bincount(runs, seats[voters]) * (1 - TIE_TOLERANCE))
    columns = np.minimum(held, k if k < np.inf else 1).astype(np.int64)
    run_of_column = np.repeat(np.arange(len(columns)), columns)
    values, query_of_column = distances[opens][run_of_column], owners[opens][run_of_column]
    widths = np.bincount(query_of_column)[query_of_column]
    for width in np.unique(widths):  # Only k, unless weights are fractions or all ties vote.
        alike = widths == width
        values[alike] = _call(function, values[alike].reshape(-1, width)).ravel()
    factors[voters] = (np.bincount(run_of_column, values) / columns)[runs]
    return factors
