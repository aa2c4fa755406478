"""The best k, weighting, metric and scale, with one search for each fold of each distance."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from tonari.metrics.metric import Metric
from tonari.model import Model, Settings
from tonari.runtime.arrays import Array, Floats
from tonari.runtime.lazy import cached_property
from tonari.search.neighbors import TIE_TOLERANCE, fills
from tonari.selection.folds import Split
from tonari.selection.pool import Pool
from tonari.selection.scoring import SCORERS, Scorer, Trial, default_scoring

DEFAULT_KS = range(1, 31)


class Grid(NamedTuple):
    """The values to try. Candidates run through them with the last field changing fastest."""

    metric: Sequence[Any]
    n_neighbors: Sequence[int]  # Ascending.
    scale: Sequence[str | None]
    weights: Sequence[Any]


class Curve(NamedTuple):
    """The score of each k, with the other settings at their chosen values."""

    ks: Array
    scores: Floats
    best_k: int
    scoring: str


@dataclass(frozen=True, eq=False)
class Choice:
    """Every candidate's scores. Of candidates whose mean scores tie, the first is the best.

    A score is NaN where a split has too few rows for k, or the scale is no use to the metric.
    """

    grid: Grid
    scoring: str
    scores: Floats  # Shape (metrics, ks, scales, weightings, splits).
    seconds: Floats  # A further axis: each candidate's part of the time to fit, and to score.

    @property
    def candidates(self) -> list[dict[str, Any]]:
        return [dict(zip(Grid._fields, values, strict=True)) for values in product(*self.grid)]

    @cached_property
    def means(self) -> Floats:
        """Over the splits, for each candidate."""
        return self.scores.mean(axis=-1).ravel()  # type: ignore[no-any-return]

    @cached_property
    def ranks(self) -> Array:
        """One more than the number of better candidates."""
        means = np.nan_to_num(self.means, nan=-np.inf, posinf=np.inf, neginf=-np.inf)
        level = means * (1 + np.sign(means) * TIE_TOLERANCE)
        return 1 + len(means) - np.searchsorted(np.sort(means), level, side="right")

    @property
    def best_index(self) -> int:
        return int(self.ranks.argmin())

    @property
    def best(self) -> dict[str, Any]:
        """The chosen metric, n_neighbors, scale and weights."""
        return self.candidates[self.best_index]

    @property
    def curve(self) -> Curve:
        shape = self.scores.shape[:-1]
        metric, _, scale, weights = np.unravel_index(self.best_index, shape)
        scores = self.means.reshape(shape)[metric, :, scale, weights]
        scored, ks = ~np.isnan(scores), np.array(self.grid.n_neighbors)
        return Curve(ks[scored], scores[scored], self.best["n_neighbors"], self.scoring)

    @property
    def largest_k(self) -> int:
        """Of those that have a score."""
        scored = ~np.isnan(self.means.reshape(self.scores.shape[:-1])).all(axis=(0, 2, 3))
        return self.grid.n_neighbors[int(np.flatnonzero(scored)[-1])]

    def up_to(self, k: int) -> "Choice":
        """Without the larger ks."""
        ks = [tried for tried in self.grid.n_neighbors if tried <= k]
        scores, seconds = self.scores[:, : len(ks)], self.seconds[:, : len(ks)]
        return Choice(self.grid._replace(n_neighbors=ks), self.scoring, scores, seconds)

    def to_dict(self) -> dict[str, Any]:
        """The k curve in JSON's types."""
        curve = self.curve
        points = {"n_neighbors": curve.ks.tolist(), "scores": curve.scores.tolist()}
        return {"scoring": self.scoring, **points, "best": curve.best_k}


class _Run(NamedTuple):
    """One distance on every split."""

    scores: Floats  # Shape (ks, weightings, splits).
    seconds: Floats  # Shape (splits, 2).
    whole: Model | None  # The model of all the rows, if leave-one-out made it.
    seats: float  # The most that every split can fill.


def _run(
    pool: Pool, settings: Settings, grid: Grid, splits: Sequence[Split], scorer: Scorer
) -> _Run:
    scores = np.full((len(grid.n_neighbors), len(grid.weights), len(splits)), np.nan)
    seconds, whole, seats = np.zeros((len(splits), 2)), None, np.inf
    for at, split in enumerate(splits):
        began = time.perf_counter()
        model = pool.subset(split.train).fit(settings)
        fitted = time.perf_counter()
        queries, census = pool.queries(model, split), model.corpus.census
        whole = model if split.train is None else whole
        seats = min(seats, census.total - census.heaviest * (split.train is None))
        if ks := [k for k in grid.n_neighbors if fills(seats, k)]:
            trial = Trial(pool, split, model, queries, ks, grid.weights)
            scores[: len(ks), :, at] = scorer(trial).T
        seconds[at] = fitted - began, time.perf_counter() - fitted
    return _Run(scores, seconds, whole, seats)


def _meaning(pool: Pool, settings: Settings) -> Metric | ValueError:
    """The distance that these settings give, or why their scale is no use to their metric."""
    try:
        settings.distance.check(pool.rows)
        settings.distance.learn(pool.rows[:1], None, pool.schema.categories)
    except ValueError as error:
        return error
    return settings.distance


def choose(
    pool: Pool,
    settings: Settings,
    grid: Grid,
    splits: Sequence[Split] | None = None,
    scoring: str | None = None,
    scorer: Scorer | None = None,
) -> tuple[Model, Choice]:
    """The best candidate fitted on the whole pool, and all the scores.

    `splits` is leave-one-out by default. `scoring` is one of `SCORERS`, or the name of `scorer`.
    """
    splits = [Split(None, np.arange(len(pool)))] if splits is None else splits
    scoring = scoring or default_scoring(settings)
    scorer = scorer or SCORERS[scoring]
    for scale in grid.scale:
        Metric.parse("euclidean", 2, None, scale)  # An unknown scale is an error in any grid.
    shape = *map(len, grid), len(splits)
    scores, seconds = np.full(shape, np.nan), np.zeros((*shape, 2))
    runs: dict[tuple[int, str | None], _Run] = {}
    refusals, wholes = [], {}
    for (m, metric), (s, scale) in product(enumerate(grid.metric), enumerate(grid.scale)):
        own = replace(settings, metric=metric, scale=scale, weights=grid.weights[0])
        if isinstance(distance := _meaning(pool, own), ValueError):
            refusals.append(distance)
            continue
        if (key := (m, distance.scale)) not in runs:  # Gower, say, is the same at any scale.
            runs[key] = _run(pool, own, grid, splits, scorer)
        run = runs[key]
        scores[m, :, s], seconds[m, :, s] = run.scores, run.seconds / run.scores[..., 0].size
        wholes[m, s], runs[key] = run.whole, run._replace(whole=None)
        # Only the leader's index is kept, since each may be as large as the rows.
        leader = np.unravel_index(Choice(grid, scoring, scores, seconds).best_index, shape[:-1])
        wholes = {pair: model for pair, model in wholes.items() if pair == leader[::2]}
    if not runs:
        raise refusals[0]
    choice = Choice(grid, scoring, scores, seconds)
    if np.isnan(choice.means).all():
        raise ValueError(_why_unscored(pool, grid, max(run.seats for run in runs.values())))
    whole = next(iter(wholes.values()), None)
    best = replace(settings, **choice.best)
    return pool.fit(best) if whole is None else replace(whole, settings=best), choice


def _why_unscored(pool: Pool, grid: Grid, seats: float) -> str:
    if fills(seats, k := grid.n_neighbors[0]):
        return "The scorer gave NaN for every candidate, so none can be chosen."
    copies = " sample_weight counts copies of a row." * (pool.weights is not None)
    return (
        f"n_neighbors is at least {k}, but once rows are held out to score it, only {seats:.10g} "
        f"training rows are left to vote (n_samples = {len(pool)}).{copies}"
    )
