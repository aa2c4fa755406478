"""A good model for a table, with whatever the user left open chosen from the data."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tonari.columns.matrices import is_sparse
from tonari.columns.schema import Schema
from tonari.model import Model, Settings
from tonari.runtime.arrays import Array
from tonari.selection.choosing import Choice, Grid, choose
from tonari.selection.folds import Split, group_codes, sample
from tonari.selection.pool import Pool
from tonari.selection.thresholds import tune_rejection
from tonari.voting.rejection import Evidence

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


def prepare(
    X: Any, y: Any, settings: Settings, plan: Plan, sample_weight: Any = None
) -> tuple[Pool, Settings]:
    """The rows, and the settings with Gower's distance if it is left open and they need it."""
    if "metric" in plan.auto and not is_sparse(X):
        schema, matrix = Schema.learn(X, allow_text=True)
        if schema.categories or np.isnan(matrix.min()):
            settings = replace(settings, metric="gower")
    return Pool.learn(settings, X, y, sample_weight), settings


def _ks_for(pool: Pool) -> list[int]:
    """k counts copies, so under heavy weights each k is stretched to reach as many rows."""
    rows = len(pool.present)
    stretch = 1 if pool.weights is None else np.clip(pool.weights.sum() / rows, 1, 2**56)
    return sorted({1, *(round(k * stretch) for k in _KS if k * k <= 2 * rows)})


def grid_for(ks: Sequence[int], settings: Settings, plan: Plan) -> Grid:
    fixed = Grid([settings.metric], [settings.n_neighbors], [settings.scale], [settings.weights])
    unitless = settings.distance.name in ("gower", "hamming", "haversine", "jaccard", "precomputed")
    options: dict[str, Any] = {
        "n_neighbors": ks,
        "scale": [None] if unitless else [None, "standard"],
        "weights": ["uniform", "distance"],
    }
    return fixed._replace(**{name: options[name] for name in options if name in plan.auto})


def has_choice(settings: Settings, plan: Plan) -> bool:
    return any(len(values) > 1 for values in grid_for(_KS, settings, plan))


def _splits(pool: Pool, settings: Settings, plan: Plan, groups: Array | None) -> list[Split]:
    rows = pool.present
    wanted = min(max(len(rows) // 16, _FEWEST_SCORED), _MOST_SCORED)
    if groups is None and settings.reduce is None:
        return [Split(None, sample(rows, wanted, plan.seed))]
    if groups is not None and groups.min() == groups.max():
        raise ValueError("Settings cannot be chosen from one group: give k, weights and scale.")
    return pool.folds(plan.folds, plan.seed, groups, wanted)


def _fold_evidence(
    pool: Pool, splits: list[Split], reduce: Any, model: Model, with_margin: bool
) -> Evidence:
    """Each row as the other folds see it. A row of no weight is in no fold, and gets any values."""
    parts = []
    for split in splits:
        own = pool.subset(split.train).fit(replace(model.settings, reduce=reduce))
        parts.append(own.evidence(pool.queries(own, split), with_margin=with_margin))
    tested, places = np.concatenate([split.test for split in splits]), np.zeros(len(pool), np.int64)
    places[tested] = np.arange(len(tested))
    return Evidence(*(np.concatenate(field)[places] for field in zip(*parts, strict=True)))


def thresholds_for(pool: Pool, model: Model, plan: Plan, groups: Array | None) -> dict[str, Any]:
    """By folds where leave-one-out would flatter: among related rows, or after a reduction."""
    reduce = model.settings.reduce
    if groups is None and reduce is None:
        return tune_rejection(model, plan.accuracy, plan.too_far)
    whole = model if reduce is None else pool.fit(replace(model.settings, reduce=None))
    by_folds = partial(_fold_evidence, pool, pool.folds(plan.folds, plan.seed, groups), reduce)
    whole = replace(whole, settings=replace(whole.settings, grouped=False))  # Folds see to that.
    return tune_rejection(whole, plan.accuracy, plan.too_far, by_folds)


def tune_pool(
    pool: Pool, settings: Settings, plan: Plan, groups: Array | None
) -> tuple[Model, Choice | None]:
    choice, settings = None, replace(settings, grouped=groups is not None)
    if has_choice(settings, plan):
        # A rejection counts as an error, so it would favour the k that dodges the thresholds.
        off: dict[str, Any] = dict.fromkeys(("min_confidence", "min_margin", "max_distance"))
        limits = {name: getattr(settings, name) for name in off}
        ties = "nearest" if settings.vote_ties == "reject" else settings.vote_ties
        answering = replace(settings, vote_ties=ties, **off)
        grid = grid_for(_ks_for(pool), settings, plan)
        model, choice = choose(pool, answering, grid, _splits(pool, settings, plan, groups))
        model = model.changed(vote_ties=settings.vote_ties, **limits)
    else:
        model = pool.fit(settings)
    if plan.accuracy is not None or plan.too_far is not None:
        model = model.changed(**thresholds_for(pool, model, plan, groups))
    return model, choice


def tune(
    X: Any,
    y: Any,
    settings: Settings,
    plan: Plan | None = None,
    groups: Any = None,
    sample_weight: Any = None,
) -> tuple[Model, Choice | None]:
    """The model of all the rows, and the scores behind it unless there was nothing to choose.

    Those scores picked the winner, so they flatter it. `assess` gives an honest figure.
    """
    plan = plan or Plan()
    pool, settings = prepare(X, y, settings, plan, sample_weight)
    codes = None if groups is None else group_codes(groups, len(pool))
    return tune_pool(pool, settings, plan, codes)
