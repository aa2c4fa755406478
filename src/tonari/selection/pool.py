"""Labelled rows, checked and encoded once, from which a model for any fold is quickly made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tonari import model as models
from tonari.columns.matrices import take_rows
from tonari.columns.schema import UNSEEN_CATEGORY, Schema
from tonari.model import Model, Queries, Settings
from tonari.model.fitting import reduced
from tonari.model.targets import Targets
from tonari.runtime.arrays import Array, Floats, Matrix
from tonari.selection.folds import Split, assign_folds, splits_of


def take(values: Array | None, rows: Array) -> Array | None:
    """Some rows' weights or groups, if there are any."""
    return None if values is None else values[rows]


@dataclass(frozen=True, eq=False)
class Pool:
    """Every model made here knows all the classes, so a class has one code in every fold."""

    schema: Schema
    targets: Targets
    rows: Matrix
    codes: Array
    weights: Floats | None
    seed: int
    pairwise: bool = False  # Whether the columns are distances to the rows.

    @classmethod
    def learn(
        cls,
        settings: Settings,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        metrics: Sequence[Any] = (),
    ) -> "Pool":
        """Rows that the settings' metric, or each of `metrics`, can measure."""
        plain = replace(settings, scale=None, reduce=None)
        first, *others = (replace(plain, metric=metric) for metric in metrics or [plain.metric])
        pool = cls.of(models.fit(first, X, y, sample_weight).single("Validation"))
        for other in others:
            if pool.pairwise != (other.metric == "precomputed"):
                raise ValueError(
                    "'precomputed' reads X as distances, so no other metric can join it."
                )
            if models.fit(other, X, y, sample_weight).schema != pool.schema:
                raise ValueError(
                    "X has columns that gower reads as categories and other metrics as numbers. "
                    "Convert them to numbers, or try gower on its own."
                )
        return pool

    @classmethod
    def of(cls, model: Model) -> "Pool":
        """The rows of an unreduced model."""
        stored = model.corpus.rows, model.corpus.tags, model.corpus.weights
        pairwise = model.settings.metric == "precomputed"
        return cls(model.schema, model.targets, *stored, model.seed, pairwise)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def classes(self) -> Array:
        return self.targets.classes[0]

    @property
    def present(self) -> Array:
        """The positions of the rows that have any weight."""
        return np.arange(len(self)) if self.weights is None else np.flatnonzero(self.weights)

    def subset(self, rows: Array | None) -> "Pool":
        if rows is None:
            return self
        matrix = self.rows[rows][:, rows] if self.pairwise else self.rows
        return replace(
            self,
            schema=Schema(len(rows)) if self.pairwise else self.schema,
            rows=take_rows(matrix, np.arange(len(rows)) if self.pairwise else rows),
            codes=self.codes[rows],
            weights=take(self.weights, rows),
        )

    def fit(self, settings: Settings) -> Model:
        """Scaling, and any reduction, are learned from these rows alone."""
        stored = self.rows, self.codes, self.weights
        model = models.assemble(settings, self.schema, self.targets, *stored, seed=self.seed)
        return reduced(model, settings.reduce)

    def folds(
        self, count: int, seed: int, groups: Array | None, wanted: int | None = None
    ) -> list[Split]:
        """Stratified splits of the rows that have weight: all, or enough to hold out `wanted`."""
        rows = self.present
        fold_of = assign_folds(self.codes[rows], count, seed, take(groups, rows))
        if not fold_of.any():
            raise ValueError("Holding rows out needs at least two rows, or two groups.")
        return [Split(rows[train], rows[test]) for train, test in splits_of(fold_of, wanted, seed)]

    def queries(self, model: Model, split: Split) -> Queries:
        """The test rows, for the model that was fitted on the split's training rows."""
        if split.train is None:
            everyone = model.queries(None)
            return everyone if len(split.test) == len(self) else everyone.select(split.test)
        rows = self.rows[split.test]
        if self.pairwise:
            return model.queries(rows[:, split.train])
        if model.settings.vote_ties == "random":
            # A draw reads the query's cells, and a plain fit has no name for a category it lacks.
            for j in self.schema.categories:
                cells, known = rows[:, j], self.rows[split.train, j]
                cells[~np.isin(cells, known) & ~np.isnan(cells)] = UNSEEN_CATEGORY
        return Queries(rows)
