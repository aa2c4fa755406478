"""A good model for a table, with whatever the user left open chosen from the data."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tonari.columns.matrices import is_sparse
from tonari.columns.schema import Schema
from tonari.model import Model, Settings
from tonari.runtime.arrays import Array
from tonari.selection.choosing import Choice, Grid, choose
from tonari.selection.folds import Split, assign_folds, group_codes, sample, splits_of
from tonari.selection.pool import Pool
from tonari.selection.thresholds import tune_rejection

AUTO = frozenset({"metric", "n_neighbors", "scale", "weights"})
# Accuracy changes with the ratio of two ks, not their difference, so close large ks add only noise.
_KS = (1, 2, 3, 5, 7, 9, 11, 15, 21, 31, 45)
# A choice is scored on a sixteenth of the rows, within these bounds. They are classified by all the
# other rows, since the best k grows with the table.
_FEWEST_SCORED, _MOST_SCORED = 2_000, 20_000


@dataclass(frozen=True)
class Plan:
    """What to choose from the data, and how.

    Attributes:
        auto: Which of "metric", "n_neighbors", "scale" and "weights" the user left open.
        accuracy, too_far: Targets for `tune_rejection`, if any.
    """

    auto: Collection[str] = AUTO
    seed: int = 0
    folds: int = 5
    accuracy: float | None = None
    too_far: float | None = None

    def __post_init__(self) -> None:
        if strays := set(self.auto) - AUTO:
            raise ValueError(f"Only {sorted(AUTO)} can be chosen, not {sorted(strays)}.")
        if self.folds < 2 or self.seed < 0:
            raise ValueError("There must be 2 folds or more, and the seed must not be negative.")


def prepare(X: Any, y: Any, settings: Settings, plan: Plan) -> tuple[Pool, Settings]:
    """The rows, and the settings with Gower's distance if it is left open and they need it."""
    if "metric" in plan.auto and not is_sparse(X):
        schema, matrix = Schema.learn(X, allow_text=True)
        if schema.categories or np.isnan(matrix.min()):
            settings = replace(settings, metric="gower")
    return Pool.learn(settings, X, y), settings


def grid_for(rows: int, settings: Settings, plan: Plan) -> Grid:
    fixed = Grid([settings.metric], [settings.n_neighbors], [settings.scale], [settings.weights])
    unitless = settings.distance.name in ("gower", "hamming", "haversine", "jaccard", "precomputed")
    options: dict[str, Any] = {
        "n_neighbors": [k for k in _KS if k * k <= 2 * rows],
        "scale": [None] if unitless else [None, "standard"],
        "weights": ["uniform", "distance"],
    }
    return fixed._replace(**{name: options[name] for name in options if name in plan.auto})


def has_choice(settings: Settings, plan: Plan) -> bool:
    return any(len(values) > 1 for values in grid_for(_MOST_SCORED, settings, plan))


def _splits(pool: Pool, settings: Settings, plan: Plan, groups: Array | None) -> list[Split]:
    wanted = min(max(len(pool) // 16, _FEWEST_SCORED), _MOST_SCORED)
    if groups is None and settings.reduce is None:
        return [Split(None, sample(np.arange(len(pool)), wanted, plan.seed))]
    if groups is not None and groups.min() == groups.max():
        raise ValueError("Settings cannot be chosen from one group: give k, weights and scale.")
    return splits_of(assign_folds(pool.codes, plan.folds, plan.seed, groups), wanted, plan.seed)


def tune_pool(
    pool: Pool, settings: Settings, plan: Plan, groups: Array | None
) -> tuple[Model, Choice | None]:
    choice = None
    if has_choice(settings, plan):
        # A rejection counts as an error, so it would favour the k that dodges the thresholds.
        off: dict[str, Any] = dict.fromkeys(("min_confidence", "min_margin", "max_distance"))
        limits = {name: getattr(settings, name) for name in off}
        ties = "nearest" if settings.vote_ties == "reject" else settings.vote_ties
        answering = replace(settings, vote_ties=ties, **off)
        grid, splits = grid_for(len(pool), settings, plan), _splits(pool, settings, plan, groups)
        model, choice = choose(pool, answering, grid, splits)
        model = model.changed(vote_ties=settings.vote_ties, **limits)
    else:
        model = pool.fit(settings)
    if plan.accuracy is not None or plan.too_far is not None:
        if groups is not None:
            raise ValueError(
                "Thresholds are tuned by leave-one-out, which related rows would flatter. With "
                "groups, set the thresholds themselves."
            )
        model = model.changed(**tune_rejection(model, plan.accuracy, plan.too_far))
    return model, choice


def tune(
    X: Any, y: Any, settings: Settings, plan: Plan | None = None, groups: Any = None
) -> tuple[Model, Choice | None]:
    """The model of all the rows, and the scores behind it unless there was nothing to choose.

    Those scores picked the winner, so they flatter it. `assess` gives an honest figure.
    """
    plan = plan or Plan()
    pool, settings = prepare(X, y, settings, plan)
    codes = None if groups is None else group_codes(groups, len(pool))
    return tune_pool(pool, settings, plan, codes)
