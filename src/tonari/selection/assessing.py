"""An honest figure for a table: no row helps to choose the settings that it then measures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from tonari.columns.labels import scoring_weights
from tonari.model import Model, Queries, Settings
from tonari.runtime.arrays import Array
from tonari.selection.choosing import Choice
from tonari.selection.display import percent, plain
from tonari.selection.evaluation import Answers, Report, answers_of, label_codes, report_of
from tonari.selection.explanation import Explanation, explain
from tonari.selection.folds import Split, group_codes
from tonari.selection.pool import Pool, take
from tonari.selection.tuning import Plan, has_choice, prepare, tune_pool
from tonari.voting.draws import draws_for

# Up to so many rows, each is held out in its turn. In a larger table one fold already fixes the
# accuracy to within a point, and more than the second figure would add nothing but time.
_EVERY_FOLD, _MOST_HELD_OUT = 50_000, 100_000
_NAMED_CLASSES = 5


class Repeats(NamedTuple):
    """Rows that are equal in every column, whatever their labels."""

    in_training: int  # Rows of the training table that repeat an earlier one.
    copied: int  # Evaluated rows that had a copy among the rows that classified them.
    fresh: int  # The other evaluated rows.
    fresh_accuracy: float  # NaN if there are none.


class Mistake(NamedTuple):
    row: int  # The position in the test table or, without one, in the training table.
    truth: Any
    explanation: Explanation  # By the model that made the mistake.


class _Round(NamedTuple):
    """Some held-out rows. Their model is made again on request, not held for every fold."""

    split: Split
    answers: Answers
    copied: Array
    again: Callable[[], tuple[Model, Queries]]


@dataclass(frozen=True, eq=False)
class Assessment:
    """
    Attributes:
        model: Fitted on all the training rows, with the settings chosen on all of them.
        choice: The scores behind that choice, with the k curve; None if nothing was open.
        report: On held-out rows, which `positions` locates in the test or the training table.
        validation: "test table", "nested folds", "folds" or "hold-out".
        method: A sentence that says where the accuracy comes from.
        rare_classes: Those with fewer rows than there are folds.
    """

    model: Model
    choice: Choice | None
    report: Report
    positions: Array
    validation: str
    method: str
    repeats: Repeats
    rare_classes: tuple[Any, ...]
    _rounds: Sequence[_Round]

    @property
    def notes(self) -> list[str]:
        """Sentences about what may make the accuracy misleading."""
        notes, (repeated, copied, fresh, accuracy) = [], self.repeats
        if repeated or copied:
            note = f"Repeated rows: {repeated:,} in the training table."
            if copied and fresh:
                note += (
                    f" Accuracy is {percent(accuracy)} on the {fresh:,} evaluated rows with no "
                    f"copy in training, and {percent(self.report.accuracy)} on all."
                )
            else:
                note += f" {'Every' if copied else 'No'} evaluated row had a copy in training."
            notes.append(note)
        if rare := self.rare_classes:
            names = ", ".join(map(str, rare[:_NAMED_CLASSES]))
            more = f" and {len(rare) - _NAMED_CLASSES:,} more" * (len(rare) > _NAMED_CLASSES)
            notes.append(f"Classes with too few rows to be in every fold: {names}{more}.")
        return notes

    def mistakes(self, count: int = 10, row_numbers: Array | None = None) -> list[Mistake]:
        """The most confident wrong answers. `row_numbers` is what to call each training row."""
        answers = self.report.answers
        wrong = np.flatnonzero(~self.report.correct & ~answers.rejected)
        keys = answers.distance, -np.nan_to_num(answers.margin), -answers.confidence.round(10)
        worst = wrong[np.lexsort([key[wrong] for key in keys])[:count]].tolist()
        found, start = {}, 0
        for split, _, _, again in self._rounds:
            numbers, remade = row_numbers, cache(again)
            if split.train is not None:
                numbers = split.train if row_numbers is None else row_numbers[split.train]
            for at in (at for at in worst if 0 <= at - start < len(split.test)):
                model, queries = remade()
                why = explain(model, queries.select(np.array([at - start])), numbers)
                truth = self.report.labels[answers.truth[at]]
                found[at] = Mistake(int(self.positions[at]), truth, why)
            start += len(split.test)
        return [found[at] for at in worst]

    def to_dict(self) -> dict[str, Any]:
        """In JSON's types: the report, with its `rows` as `evaluated_rows`, and all else."""
        report, settings = self.report.to_dict(), self.model.settings
        report["evaluated_rows"] = report.pop("rows")
        chosen = {name: getattr(settings, name) for name in ("n_neighbors", "weights", "metric")}
        own = ("validation", "method", "repeats", "rare_classes", "notes")
        rest = chosen | {"scale": settings.distance.scale} | {n: getattr(self, n) for n in own}
        return {**plain(rest), **report, "k_curve": self.choice and self.choice.to_dict()}


def _among(prints: Array, known: Array) -> Array:
    known = np.sort(known)
    return known.take(np.searchsorted(known, prints), mode="clip") == prints  # type: ignore[no-any-return]


def _refit(pool: Pool, split: Split, made: Model | Settings) -> tuple[Model, Queries]:
    model = made if isinstance(made, Model) else pool.subset(split.train).fit(made)
    return model, pool.queries(model, split)


def _outer_splits(pool: Pool, plan: Plan, groups: Array | None, nested: bool) -> list[Split]:
    rows, own = len(pool.present), take(groups, pool.present)
    units, name = (rows, "rows") if own is None else (len(np.unique(own)), "groups")
    if units < 2 + nested:
        raise ValueError(
            f"Evaluating without a test table takes at least {2 + nested} {name}, not {units}."
        )
    wanted = None if rows <= _EVERY_FOLD else min(rows // plan.folds, _MOST_HELD_OUT)
    return pool.folds(plan.folds, plan.seed, groups, wanted)


def _on_fold(pool: Pool, split: Split, model: Model, prints: Array, with_margin: bool) -> _Round:
    truth, weights = pool.codes[split.test], take(pool.weights, split.test)
    answers = answers_of(model, pool.queries(model, split), truth, with_margin, weights)
    again = partial(_refit, pool, split, model.settings if model.settings.reduce is None else model)
    return _Round(split, answers, _among(prints[split.test], prints[split.train]), again)


def _on_test_table(
    model: Model, test: tuple[Any, ...], prints: Array, with_margin: bool
) -> tuple[tuple[Any, ...], _Round]:
    """The report's labels, and the one round. `prints` are those of the training rows."""
    queries = model.queries(test[0])
    labels, truth = label_codes(model.classes, test[1], queries.rows.shape[0])
    weights = scoring_weights(test[2] if test[2:] else None, len(truth))
    split = Split(None, np.arange(len(truth)))
    if weights is not None and not weights.all():
        split = Split(None, np.flatnonzero(weights))
        queries, truth, weights = queries.select(split.test), truth[split.test], weights[split.test]
    answers = answers_of(model, queries, truth, with_margin, weights)
    copied = _among(draws_for(queries.rows, 0), prints)
    return labels, _Round(split, answers, copied, lambda: (model, queries))


def _describe(
    rounds: Sequence[_Round], rows: int, plan: Plan, grouped: bool, nested: bool
) -> tuple[str, str]:
    held = sum(len(one.split.test) for one in rounds)
    how = f"shuffled with seed {plan.seed}, stratified" + ", each group kept whole" * grouped
    if held < rows:
        chosen = "; the settings for them were chosen on the other rows" * nested
        return "hold-out", f"Measured on {held:,} held-out rows of {rows:,} ({how}){chosen}."
    folds = f"{len(rounds)}-fold cross-validation ({how})"
    if nested:
        return "nested folds", (
            f"Measured by nested {folds}: each fold's settings were chosen on the other folds."
        )
    return "folds", f"Measured by {folds}."


def assess(
    X: Any,
    y: Any,
    settings: Settings,
    plan: Plan | None = None,
    *,
    test: tuple[Any, ...] | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    with_margin: bool = False,
) -> Assessment:
    """Choose what the plan leaves open, and measure the result on rows that had no part in it.

    `test` is a table, its labels and perhaps its weights; without one, folds are held out. Rows
    with equal `groups` stay in one fold. `sample_weight` counts in the votes, the choice and the
    report. `with_margin` adds the margin to the report's curves, at the cost of a second search.
    """
    plan = plan or Plan()
    pool, settings = prepare(X, y, settings, plan, sample_weight)
    groups = None if groups is None else group_codes(groups, len(pool))
    nested = has_choice(settings, plan) or plan.accuracy is not None or plan.too_far is not None
    splits = _outer_splits(pool, plan, groups, nested) if test is None else []
    model, choice = tune_pool(pool, settings, plan, groups)
    # Equal rows draw alike, and among a million others two do about once in 30 million tables.
    prints, labels = draws_for(pool.rows, 0), tuple(pool.classes.tolist())
    rounds, rare, present = [], [], pool.present
    for split in splits:
        assert split.train is not None
        own = tune_pool(pool.subset(split.train), settings, plan, take(groups, split.train))[0]
        rounds.append(_on_fold(pool, split, own, prints, with_margin))
    if test is None:
        validation, method = _describe(rounds, len(present), plan, groups is not None, nested)
        sizes = np.bincount(pool.codes[present], minlength=len(labels))
        rare = pool.classes[sizes < min(plan.folds, len(present))].tolist()
    else:
        labels, only = _on_test_table(model, test, prints[present], with_margin)
        rounds.append(only)
        chosen = "; the settings were chosen on the training rows alone" * nested
        validation, method = "test table", f"Measured on the test table{chosen}."

    joined = Answers(*map(np.concatenate, zip(*(one.answers for one in rounds), strict=True)))
    # Of the table: a reduction may have left the model with another.
    commonest = int(np.bincount(pool.codes, pool.weights).argmax())
    report = replace(report_of(model, labels, joined), majority=commonest)
    fresh = ~np.concatenate([one.copied for one in rounds])
    repeated = int(np.count_nonzero(np.diff(np.sort(prints[present])) == 0))
    accuracy = report.share(report.correct, fresh)
    repeats = Repeats(repeated, int((~fresh).sum()), int(fresh.sum()), accuracy)
    positions = np.concatenate([one.split.test for one in rounds])
    return Assessment(
        model, choice, report, positions, validation, method, repeats, tuple(rare), rounds
    )
