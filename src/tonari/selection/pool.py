"""Labelled rows, checked and encoded once, from which a model for any fold is quickly made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tonari import model as models
from tonari.columns.matrices import as_array, as_csr, is_sparse, take_rows
from tonari.columns.schema import Schema
from tonari.model import Model, Queries, Settings
from tonari.model.fitting import reduced
from tonari.model.targets import Targets
from tonari.runtime.arrays import Array, Floats, Matrix
from tonari.selection.folds import Split, assign_folds, splits_of


def single_output(model: Model, purpose: str) -> Model:
    if (outputs := len(model.targets.classes)) > 1:
        raise ValueError(f"{purpose} needs one label for each row, but y has {outputs} outputs.")
    return model


def take(values: Array | None, rows: Array) -> Array | None:
    """Some rows' weights or groups, if there are any."""
    return None if values is None else values[rows]


def _rows_of(X: Any, rows: Array) -> Any:
    """Some rows of a user's table, with its names and types."""
    if hasattr(X, "columns"):
        import narwhals as nw

        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return frame[rows].to_native()
    return (as_csr(X) if is_sparse(X) else as_array(X))[rows]


@dataclass(frozen=True, eq=False)
class Pool:
    """Every model made here knows all the classes, so a class has one code in every fold."""

    X: Any  # As the user gave it.
    origins: Array | None  # Where these rows are in X, if they are not all of it.
    schema: Schema
    targets: Targets
    rows: Matrix
    codes: Array
    weights: Floats | None
    seed: int
    pairwise: bool  # Whether the columns are distances to the rows.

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
        for metric in metrics or [settings.metric]:
            plain = replace(settings, metric=metric, scale=None, reduce=None)
            model = single_output(models.fit(plain, X, y, sample_weight), "Validation")
        pairwise = [metric == "precomputed" for metric in metrics or [settings.metric]]
        if any(pairwise) != all(pairwise):
            raise ValueError("'precomputed' reads X as distances, so no other metric can join it.")
        return cls.of(model, X)

    @classmethod
    def of(cls, model: Model, X: Any = None) -> "Pool":
        """The rows of an unreduced model. Only `held_out` needs X, the table they came from."""
        stored = model.corpus.rows, model.corpus.tags, model.corpus.weights
        pairwise = model.settings.metric == "precomputed"
        return cls(X, None, model.schema, model.targets, *stored, model.seed, pairwise)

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
            origins=rows if self.origins is None else self.origins[rows],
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

    def held_out(self, split: Split) -> Any:
        """The test rows in the form that the user gave them."""
        if self.pairwise and split.train is not None:
            return self.rows[split.test][:, split.train]
        return _rows_of(self.X, split.test if self.origins is None else self.origins[split.test])

    def queries(self, model: Model, split: Split) -> Queries:
        """The test rows, for the model that was fitted on the split's training rows."""
        if split.train is None:
            everyone = model.queries(None)
            return everyone if len(split.test) == len(self) else everyone.select(split.test)
        if self.pairwise:
            return model.queries(self.held_out(split))
        return Queries(self.rows[split.test])
