"""How good a fitted model is on labelled rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tonari.columns.labels import as_labels, encode_labels, scoring_weights
from tonari.model import Model, Queries
from tonari.runtime.arrays import Array, Floats
from tonari.runtime.lazy import cached_property
from tonari.selection.coverage import CoverageCurve, coverage_curve, wilson
from tonari.selection.display import Block, Displayed, Table, percent, plain
from tonari.voting.rejection import REASONS, judge

_Z_95 = 1.959963984540054
# A matrix of more classes than this prints as its commonest confusions.
_PRINTED_CLASSES, _PRINTED_CONFUSIONS = 26, 15
_CURVE_POINTS, _LISTED_CLASSES = 101, 1000


class ClassFigures(NamedTuple):
    """A rejected row lowers recall. A figure with nothing to count is NaN."""

    rows: int
    recall: float
    precision: float
    f1: float
    rejected: int


class Answers(NamedTuple):
    """One entry for each row that was evaluated. Classes are positions in `Report.labels`."""

    truth: Array
    winners: Array  # Negative where nobody voted.
    tied: Array
    confidence: Floats
    margin: Floats  # NaN if it was not measured.
    distance: Floats
    undefined: Array
    reasons: Array  # Positions in REASONS.
    rejected: Array
    weights: Floats

    @property
    def correct(self) -> Array:
        """A rejected row is not a correct one."""
        return (self.winners == self.truth) & ~self.rejected  # type: ignore[no-any-return]


def _share(part: Any, whole: Any) -> float:
    return float(part / whole) if whole else np.nan


@dataclass(frozen=True, eq=False, repr=False)
class Report(Displayed):
    """The result of `evaluate`. It prints as tables, and `to_dict` gives it in JSON's types.

    Under sample weights, every share is one of weight. Counts and the confusion matrix are of rows.

    Attributes
    ----------
    classes : the model's classes.
    labels : those, and then any true labels that the model has never seen.
    answers : what happened to each row.
    rejects : whether the model may reject rows.
    majority : the position of the commonest class among the training rows.
    """

    classes: tuple[Any, ...]
    labels: tuple[Any, ...]
    answers: Answers
    rejects: bool
    majority: int

    @property
    def rows(self) -> int:
        return len(self.answers.truth)

    @cached_property
    def correct(self) -> Array:
        return self.answers.correct

    def share(self, flags: Array, among: Array | slice = slice(None)) -> float:
        """The share of some rows' weight that is flagged. NaN if they have none."""
        weights = self.answers.weights[among]
        return _share(weights[flags[among]].sum(), weights.sum())

    @property
    def accuracy(self) -> float:
        return self.share(self.correct)

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% confidence interval for the accuracy, by Wilson's method."""
        weights = self.answers.weights / self.answers.weights.max()
        rows = weights.sum() ** 2 / np.square(weights).sum()  # So many equal rows say as much.
        low, high = wilson(self.accuracy, rows, _Z_95)
        return min(float(low), self.accuracy), max(float(high), self.accuracy)

    @property
    def rejected(self) -> int:
        return int(self.answers.rejected.sum())

    @property
    def coverage(self) -> float:
        """The share of rows that were answered."""
        return self.share(~self.answers.rejected)

    @property
    def answered_accuracy(self) -> float:
        return self.share(self.correct, ~self.answers.rejected)

    @property
    def reasons(self) -> dict[str, int]:
        """How many rows were rejected for each reason."""
        counts = np.bincount(self.answers.reasons[self.answers.rejected])
        return {REASONS[code]: int(counts[code]) for code in np.flatnonzero(counts)}

    @property
    def tied(self) -> int:
        """How many answers rested on a tied vote."""
        return int((self.answers.tied & ~self.answers.rejected).sum())

    @property
    def baseline(self) -> float:
        """The accuracy of always giving the commonest class among the training rows."""
        return self.share(self.answers.truth == self.majority)

    @property
    def columns(self) -> tuple[Any, ...]:
        """The headings of the confusion matrix."""
        return (*self.classes, "rejected") if self.rejects else self.classes

    @cached_property
    def _cells(self) -> Array:
        """Each row's place in the flattened confusion matrix."""
        given = np.where(self.answers.rejected, len(self.classes), self.answers.winners)
        return self.answers.truth.astype(np.int64) * len(self.columns) + given

    @cached_property
    def confusion(self) -> Array:
        """Counts with a row for each of `labels` and a column for each of `columns`."""
        shape = len(self.labels), len(self.columns)
        return np.bincount(self._cells, minlength=shape[0] * shape[1]).reshape(shape)

    @property
    def confusion_percent(self) -> Floats:
        """Each row of `confusion` out of 100, or zeros for a class with no rows."""
        return 100 * self.confusion / np.maximum(self.confusion.sum(axis=1, keepdims=True), 1)  # type: ignore[no-any-return]

    @cached_property
    def per_class(self) -> dict[Any, ClassFigures]:
        answers, size = self.answers, len(self.labels)
        truth, rejected, weights = answers.truth, answers.rejected, answers.weights
        sums = (
            np.bincount(truth, minlength=size),
            np.bincount(truth[rejected], minlength=size),
            np.bincount(truth, weights, size),
            np.bincount(truth[self.correct], weights[self.correct], size),
            np.bincount(answers.winners[~rejected], weights[~rejected], size),
        )
        lists = (values.tolist() for values in sums)
        return {
            label: ClassFigures(
                rows, _share(hits, held), _share(hits, given), _share(2 * hits, held + given), out
            )
            for label, rows, out, held, hits, given in zip(self.labels, *lists, strict=True)
        }

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have rows."""
        return float(np.nanmean([one.recall for one in self.per_class.values()]))

    @cached_property
    def curves(self) -> dict[str, CoverageCurve]:
        """Accuracy against coverage under a threshold on "confidence", or on "margin", alone."""
        answers = self.answers
        right, answerable = answers.winners == answers.truth, answers.winners >= 0
        answerable &= ~answers.undefined
        figures = {"confidence": answers.confidence, "margin": answers.margin}
        return {
            name: coverage_curve(values, right, answerable, answers.weights)
            for name, values in figures.items()
            if not np.isnan(values[answerable]).any()
        }

    def to_dict(self) -> dict[str, Any]:
        names = (
            *("rows", "accuracy", "interval", "balanced_accuracy", "baseline", "coverage"),
            *("answered_accuracy", "rejected", "reasons", "tied", "classes", "labels", "columns"),
        )
        figures = {name: getattr(self, name) for name in names}
        figures["per_class"] = [{"label": k, **v._asdict()} for k, v in self.per_class.items()]
        figures["curves"] = {name: c.thinned(_CURVE_POINTS) for name, c in self.curves.items()}
        squares = ("confusion", "confusion_percent")
        if len(self.labels) > _LISTED_CLASSES:  # Only the filled cells, as [row, column, count].
            cells, counts = np.unique(self._cells, return_counts=True)
            filled = np.column_stack([*np.divmod(cells, len(self.columns)), counts]).tolist()
            return {**plain(figures), **dict.fromkeys(squares), "confusion_cells": filled}
        matrices = {name: getattr(self, name).tolist() for name in squares}
        return {**plain(figures), **matrices}

    def summary(self) -> list[str]:
        """The headline figures as sentences."""
        low, high = map(percent, self.interval)
        lines = [
            f"Accuracy {percent(self.accuracy)} on {self.rows:,} rows (95% interval {low} to "
            f"{high}). Always giving the commonest class scores {percent(self.baseline)}."
        ]
        if np.ptp(self.answers.weights):
            lines.append("Rows count by their weight, except in counts and the confusion matrix.")
        if self.rejects:
            why = ", ".join(f"{count:,} {reason}" for reason, count in self.reasons.items())
            right = f", {percent(self.answered_accuracy)} of them correctly" * (self.coverage > 0)
            lines.append(f"Answered {percent(self.coverage)} of rows{right}. Rejected: {why or 0}.")
        if self.tied:
            answered = self.rows - self.rejected
            some = "All" if self.tied == answered else f"{self.tied:,} of"
            lines.append(f"{some} {answered:,} answers rested on a tied vote.")
        if unseen := int((self.answers.truth >= len(self.classes)).sum()):
            lines.append(f"Rows with a label that training never saw: {unseen:,}.")
        return lines

    def blocks(self) -> list[Block]:
        header = ("class", "rows", "recall", "precision", "F1", "rejected")[: 5 + self.rejects]
        per_class = [
            (label, f"{one.rows:,}", *map(percent, one[1:4]), f"{one.rejected:,}")[: len(header)]
            for label, one in self.per_class.items()
        ]
        return [
            *self.summary(),
            Table("Per class", header, per_class, "l".ljust(len(header), "r")),
            *self._confusion_tables(),
            *self._coverage_tables(),
        ]

    def _confusion_tables(self) -> list[Table]:
        if len(self.labels) > _PRINTED_CLASSES:
            cells, counts = np.unique(self._cells[~self.correct], return_counts=True)
            rows = []
            for at in np.argsort(-counts, kind="stable")[:_PRINTED_CONFUSIONS]:
                row, column = divmod(int(cells[at]), len(self.columns))
                share = percent(counts[at] / self.per_class[self.labels[row]].rows)
                rows.append((self.labels[row], self.columns[column], f"{counts[at]:,}", share))
            return [Table("Commonest confusions", ("true", "given", "rows", "share"), rows, "llrr")]
        header, aligns = ("true \\ given", *self.columns), "l" + "r" * len(self.columns)
        forms = ("counts", self.confusion, ",d"), ("% of each row", self.confusion_percent, ".1f")
        return [
            Table(
                f"Confusion matrix, {title}",
                header,
                [
                    (label, *(format(cell, form) if cell else "." for cell in row))
                    for label, row in zip(self.labels, matrix, strict=True)
                ],
                aligns,
            )
            for title, matrix, form in forms
        ]

    def _coverage_tables(self) -> list[Table]:
        name, curve = list(self.curves.items())[-1]
        if len(curve.coverage) < 2:
            return []
        steps = np.searchsorted(curve.coverage, np.array([0.5, 0.8, 0.9, 1]) * curve.coverage[-1])
        rows = [
            (
                f"{curve.thresholds[at]:.3f}",
                percent(curve.coverage[at]),
                percent(curve.accuracy[at]),
            )
            for at in np.unique(steps)[::-1].tolist()
        ]
        header = (f"min_{name}", "answered", "accuracy")
        return [Table("Accuracy against coverage", header, rows, "rrr")]


def label_codes(classes: Array, y: Any, rows: int) -> tuple[tuple[Any, ...], Array]:
    """The classes followed by y's other labels, and the position of each of y among them."""
    given = as_labels(y, rows)
    if given.shape[1] > 1:
        raise ValueError(f"y has {given.shape[1]} outputs, but the model has 1.")
    distinct, codes = encode_labels(given[:, 0])
    if isinstance(distinct[0], str) != isinstance(classes[0], str):
        raise ValueError("Mix of label input types (string and number) in y and the classes.")
    place = {label: code for code, label in enumerate(classes.tolist())}
    moved = [place.setdefault(label, len(place)) for label in distinct.tolist()]
    return tuple(place), np.array(moved, np.int32)[codes]


def answers_of(
    model: Model,
    queries: Queries,
    truth: Array,
    with_margin: bool = True,
    weights: Floats | None = None,
) -> Answers:
    evidence = model.evidence(queries, with_margin=with_margin)
    reasons, rejected = judge(evidence, model.settings.thresholds)
    weights = np.ones(len(truth)) if weights is None else weights
    return Answers(truth, *evidence, reasons, rejected, weights)


def report_of(model: Model, labels: tuple[Any, ...], answers: Answers) -> Report:
    rejects = model.settings.thresholds.active or bool(answers.rejected.any())
    majority = int(model.class_totals().argmax())
    return Report(labels[: len(model.classes)], labels, answers, rejects, majority)


def evaluate(model: Any, X: Any = None, y: Any = None, sample_weight: Any = None) -> Report:
    """Measure a fitted classifier on labelled rows that it was not trained on.

    Parameters
    ----------
    model : a fitted tonari classifier
    X : rows to classify, or None for leave-one-out on the training rows
    y : their true labels. For leave-one-out they default to the training labels.
    sample_weight : how much each row counts. For leave-one-out, by default its training weight.

    Examples
    --------
    >>> from tonari import KNeighborsClassifier
    >>> model = KNeighborsClassifier(1).fit([[0], [1], [8], [9]], list("aabb"))
    >>> evaluate(model, [[2], [7]], ["a", "a"]).accuracy
    0.5
    """
    if isinstance(model, Model):
        queries = model.queries(X)
    elif hasattr(model, "_ask"):
        model, queries = model._ask(X)
    else:
        raise TypeError(f"evaluate takes a tonari classifier, not a {type(model).__name__}.")
    model.single("evaluate")
    if X is None:
        model.check_ungrouped("Evaluate on rows of other groups.")
    y = model.classes[model.corpus.tags] if X is None and y is None else y
    labels, truth = label_codes(model.classes, y, queries.rows.shape[0])
    own = X is None and sample_weight is None
    weights = model.corpus.weights if own else scoring_weights(sample_weight, len(truth))
    return report_of(model, labels, answers_of(model, queries, truth, weights=weights))
