"""The classifier whose voters are all the rows within a radius."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from tonari.estimators.base import DirectClassifier
from tonari.estimators.nearest import neighbor_graph
from tonari.model import Model, Settings
from tonari.runtime.arrays import Array
from tonari.search.neighbors import Neighbors, in_listing_order
from tonari.voting.rejection import Decision, marked


class RadiusNeighborsClassifier(DirectClassifier):
    """Classify each row by the votes of all training rows within a radius, or tied with it.

    Parameters
    ----------
    radius : float, default 1.0
    weights : {"uniform", "distance", "inverse_square", "softmax"} or callable
    outlier_label : label, "most_frequent" or None
        The answer for a row with nothing in its radius. If it and `reject_label` are None, such a
        row is an error. A list gives one for each output. "most_frequent" heeds both kinds of
        weight.

    The other parameters are those of `KNeighborsClassifier`.

    Examples
    --------
    >>> model = RadiusNeighborsClassifier(1.5, outlier_label=-1).fit([[0], [1], [5]], [0, 0, 1])
    >>> model.predict([[0.5], [20]]).tolist()
    [0, -1]
    """

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: Any = "minkowski",
        outlier_label: Any = None,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        vote_ties: str = "nearest",
        random_state: Any = None,
        min_confidence: float | None = None,
        min_margin: float | None = None,
        reject_label: Any = None,
        weight_params: dict[str, float] | None = None,
        scale: str | None = None,
        class_weight: Any = None,
        cost: Any = None,
    ) -> None:
        self._keep(locals())

    def _check_radius(self) -> None:
        """To the model, no radius means k nearest neighbours."""
        if vars(self)["radius"] is None:
            raise ValueError("radius is None; it must be a number, 0 or more.")

    def _settings(self) -> Settings:
        self._check_radius()
        return super()._settings()

    def _fitted(self) -> Model:
        self._check_radius()
        return super()._fitted()

    def _adopt(self, model: Model) -> Self:
        self.outlier_label_ = None
        if model.settings.outlier_label is not None:
            outputs = range(len(model.targets.classes))
            self.outlier_label_ = [model.outlier_label(output) for output in outputs]
        return super()._adopt(model)

    def predict(self, X: Any = None) -> Array:
        """The label of each row; `outlier_label` for one with nothing in its radius."""
        labels = [decision.labels for decision in self._decisions(X, explained=False)]
        return np.column_stack(labels) if self.outputs_2d_ else labels[0]

    def decide(self, X: Any = None) -> Any:
        """As `predict`, with reasons. A row with nothing in its radius is rejected as "too far"."""
        return self._per_output(self._decisions(X, explained=True))

    def _decisions(self, X: Any, explained: bool) -> list[Decision]:
        (whole, queries), decisions = self._ask(X), []
        for output in range(len(whole.targets.classes)):
            model = whole.output(output)
            evidence = model.evidence(queries, with_margin=explained)
            decision, alone = model.decision(evidence), evidence.winners < 0
            if self.outlier_label_ is not None:
                labels, mark = model.classes.take(evidence.winners), model.settings.reject_label
                labels = marked(labels, decision.rejected & ~alone, mark)
                labels = marked(labels, alone, self.outlier_label_[output])
                decision = replace(decision, labels=labels)
            elif not explained:
                _refuse_outliers(model, alone)
            decisions.append(decision)
        return decisions

    def predict_proba(self, X: Any = None) -> Any:
        """Vote shares. A row with nothing in its radius has 1 for `outlier_label`, if a class."""
        model, queries = self._ask(X)
        tables = model.shares(queries)
        for output, (shares, classes) in enumerate(zip(tables, model.targets.classes, strict=True)):
            alone = shares.sum(axis=1) == 0
            if self.outlier_label_ is None:
                _refuse_outliers(model, alone)
            else:
                shares[alone] = [self.outlier_label_[output] == name for name in classes.tolist()]
        return self._per_output(tables)

    def _within(self, X: Any, radius: float | None) -> Neighbors:
        model, queries = self._ask(X)
        model = model if radius is None else model.changed(radius=radius)
        return in_listing_order(model.within(queries))

    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """For each query, an array of the rows within the radius. They are always nearest first."""
        found = self._within(X, radius)
        distances, rows = (
            np.fromiter(np.split(values, found.starts[1:-1]), object)
            for values in (found.distances, found.rows)
        )
        return (distances, rows) if return_distance else rows

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """`radius_neighbors` as a sparse (n_queries, n_rows) matrix of ones, or of distances."""
        found = self._within(X, radius)
        return neighbor_graph(found.starts, found.rows, found.distances, self.n_samples_fit_, mode)


def _refuse_outliers(model: Model, alone: Array) -> None:
    if alone.any() and model.settings.reject_label is None:
        raise ValueError(
            f"No neighbors found for test samples {np.flatnonzero(alone)}. Use a larger radius, "
            "or set outlier_label."
        )
