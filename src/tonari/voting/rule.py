"""A checked set of voting options, in the form that the tally reads."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from tonari.runtime.arguments import option_number
from tonari.runtime.arrays import Floats
from tonari.search.neighbors import EVERY_ROW, Request
from tonari.voting.weightings import GAUSSIAN, GIVEN, SOFTMAX, TRIANGULAR, WEIGHTINGS

DISTANCE_TIES = ("share", "all", "first")
VOTE_TIES = ("nearest", "lowest", "random", "reject")
SHARE, ALL, FIRST = range(3)
NEAREST, LOWEST, RANDOM, REJECT = range(4)
DEFAULT_TEMPERATURE = 0.07  # The usual one for cosine distances between embeddings.


class Procedure(NamedTuple):
    ks: Floats  # Ascending. Infinity seats every entry, as a radius search needs.
    parameters: Floats  # The weighting's, for each k.
    weighting: int
    distance_ties: int
    vote_ties: int
    class_factors: Floats
    cost: Floats  # cost[true, predicted]; empty if the most votes win.


def _temperature(weight_params: Any) -> float:
    if not isinstance(weight_params, Mapping | None) or set(weight_params or ()) - {"temperature"}:
        raise ValueError(f"weight_params is {weight_params!r}; its only key is 'temperature'.")
    temperature = (weight_params or {}).get("temperature", DEFAULT_TEMPERATURE)
    if not (isinstance(temperature, Real) and 0 < float(temperature) < math.inf):
        raise ValueError(f"The temperature is {temperature!r}; it must be a number above 0.")
    return float(temperature)


@dataclass(frozen=True)
class Rule:
    procedure: Procedure
    function: Callable[[Floats], Any] | None

    @classmethod
    def of(
        cls,
        ks: Sequence[float],
        class_factors: Floats,
        columns: int,
        *,
        weights: Any = "uniform",
        weight_params: Any = None,
        distance_ties: str = "share",
        vote_ties: str = "nearest",
        cost: Floats | None = None,
    ) -> "Rule":
        """The rule at each of the ascending `ks`, for rows of so many columns."""
        weighting = GIVEN
        if not callable(weights):
            named = "uniform" if weights is None else weights
            weighting = option_number("weights", named, WEIGHTINGS, "a callable or ")
        temperature = _temperature(weight_params)
        if math.inf in ks and SOFTMAX < weighting < GIVEN:
            raise ValueError(
                f"weights={weights!r} depends on k, so it cannot be used with a radius."
            )
        if weighting == GAUSSIAN:
            parameters = [NormalDist().inv_cdf(1 / (2 * (k + 1))) for k in ks]
        else:
            parameters = [temperature if weighting == SOFTMAX else columns] * len(ks)
        procedure = Procedure(
            np.array(ks, np.float64),
            np.array(parameters, np.float64),
            weighting,
            option_number("distance_ties", distance_ties, DISTANCE_TIES),
            option_number("vote_ties", vote_ties, VOTE_TIES),
            class_factors,
            np.empty((0, 0)) if cost is None else cost,
        )
        return cls(procedure, weights if callable(weights) else None)

    def request(self, lightest: float = 1.0) -> Request:
        """The search that this rule needs, given the least weight of a row that has any."""
        procedure = self.procedure
        seats = float(procedure.ks[-1]) + (TRIANGULAR <= procedure.weighting < GIVEN)
        if procedure.distance_ties != FIRST or seats == math.inf:
            return Request(seats)
        return Request(seats, copies=int(min(seats / lightest + 1, EVERY_ROW)))
