"""Everything that a user chooses. The estimators' docstrings describe each field."""

import math
from copy import deepcopy
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from tonari.metrics.metric import Metric
from tonari.runtime.arguments import option_number, whole_number
from tonari.runtime.lazy import cached_property
from tonari.search.choice import ALGORITHMS, Options
from tonari.voting.rejection import Thresholds

# These only affect how neighbours vote, so a fitted model can change them at no cost.
VOTING_FIELDS = (
    *("n_neighbors", "radius", "weights", "weight_params", "distance_ties", "vote_ties"),
    *("min_confidence", "min_margin", "max_distance", "reject_label", "class_weight", "cost"),
)
# These can hold a dict, list or array, which the caller may change later.
_COPIED_FIELDS = (
    *("metric_params", "weight_params", "class_weight", "cost"),
    *("reject_label", "outlier_label"),
)


def _check_within(name: str, value: Any, low: float, high: float) -> None:
    if value is not None and not (isinstance(value, Real) and low <= float(value) <= high):
        raise ValueError(f"{name} is {value!r}; it must be None or a number from {low} to {high}.")


@dataclass(frozen=True, eq=False)
class Settings:
    n_neighbors: int = 5
    radius: float | None = None  # If set, every row within it votes, and n_neighbors is unused.
    weights: Any = "uniform"
    weight_params: Any = None
    metric: Any = "minkowski"
    p: float = 2
    metric_params: Any = None
    scale: str | None = None
    distance_ties: str = "share"
    vote_ties: str = "nearest"
    random_state: Any = None
    min_confidence: float | None = None
    min_margin: float | None = None
    max_distance: float | None = None
    reject_label: Any = None
    outlier_label: Any = None  # With a radius: the answer for a row that has nothing within it.
    class_weight: Any = None
    cost: Any = None
    reduce: Any = None
    algorithm: str = "auto"
    n_jobs: int | None = None
    device: Any = None
    # Whether the rows came in related groups. Unlike the groups, this reaches a model file.
    grouped: bool = False

    def __post_init__(self) -> None:
        for name in _COPIED_FIELDS:
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, deepcopy(value))
        whole_number("n_neighbors", self.n_neighbors)
        option_number("algorithm", self.algorithm, ALGORITHMS)
        _check_within("radius", self.radius, 0, math.inf)
        _check_within("min_confidence", self.min_confidence, 0, 1)
        _check_within("min_margin", self.min_margin, -1, 1)
        _check_within("max_distance", self.max_distance, 0, math.inf)
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            raise ValueError(
                f"n_jobs is {self.n_jobs!r}; it must be None or a whole number, not 0."
            )

    @cached_property
    def distance(self) -> Metric:
        return Metric.parse(self.metric, self.p, self.metric_params, self.scale)

    @cached_property
    def thresholds(self) -> Thresholds:
        ties = self.vote_ties == "reject"
        return Thresholds(self.min_confidence, self.min_margin, self.max_distance, ties)

    @property
    def search_options(self) -> Options:
        n_jobs = None if self.n_jobs is None else int(self.n_jobs)
        return Options(self.algorithm, None if self.device is None else str(self.device), n_jobs)
