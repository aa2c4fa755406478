"""Rejection thresholds that meet a stated target, found by leave-one-out."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from tonari.model import Model
from tonari.runtime.arrays import Floats
from tonari.selection.coverage import coverage_curve, wilson
from tonari.voting.rejection import Evidence, Thresholds, judge

# The lowest cut that just reaches a target owes that partly to luck, and falls short on new rows
# more often than not. So a cut must clear the target by this many standard errors. More would
# answer fewer rows, and need more rows to vouch for a target at all: 99% takes 99 × this squared.
_CAUTION = 1.0
# A shorter run of right answers turns up by luck, among so many cuts, even in noise.
_FEWEST_ANSWERED = 30


def _check_share(name: str, value: Any, example: float) -> None:
    usable = isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) <= 1
    if value is not None and not usable:
        raise ValueError(f"{name} is {value!r}; it must be a share from 0 to 1, such as {example}.")


def _usual_reach(evidence: Evidence, weights: Floats | None, too_far: float) -> float:
    """The least distance to the nearest row that no more than `too_far` of the rows exceed."""
    weights = np.ones(len(evidence.distance)) if weights is None else weights
    rows = np.flatnonzero(~evidence.undefined & (weights > 0))
    if not len(rows):
        raise ValueError("No training row has a defined distance to another, so none is ordinary.")
    distances, held = evidence.distance[rows], weights[rows]
    return float(np.quantile(distances, 1 - too_far, weights=held, method="inverted_cdf"))


def _widest_cut(
    model: Model, evidence: Evidence, others: Thresholds, target: float
) -> dict[str, float | None]:
    right = evidence.winners == model.corpus.tags
    answerable = judge(evidence, others)[0] == 0
    cuts, attainable = [], (0.0, 0.0, 0.0)
    for name, values in (("min_margin", evidence.margin), ("min_confidence", evidence.confidence)):
        curve = coverage_curve(values, right, answerable, model.corpus.weights)
        if not len(curve.coverage):
            raise ValueError("The model's other thresholds reject every training row.")
        sure = wilson(curve.accuracy, curve.rows, _CAUTION)[0]
        sure[curve.rows < min(_FEWEST_ANSWERED, curve.rows[-1] / 2)] = 0
        if sure[-1] >= target or curve.accuracy[-1] == 1:
            return {"min_confidence": 0.0}  # No cut is needed, but undefined rows were left out.
        if len(meeting := np.flatnonzero(sure >= target)):
            cuts.append((curve.coverage[meeting[-1]], name, float(curve.thresholds[meeting[-1]])))
        at = sure.argmax()
        attainable = max(attainable, (sure[at], curve.accuracy[at], curve.coverage[at]))
    if not cuts:
        best, seen, coverage = attainable
        raise ValueError(
            f"No threshold gives accuracy={target:g} on the answered rows. The best attainable is "
            f"{math.floor(best * 1e4) / 1e4:g}, answering {coverage:.1%} of rows: validation "
            f"scores {seen:.2%} on those, less an allowance for chance that more rows would shrink."
        )
    _, name, threshold = max(cuts)
    return {name: threshold}


def own_evidence(model: Model, with_margin: bool) -> Evidence:
    return model.evidence(model.queries(None), with_margin=with_margin)


def tune_rejection(
    model: Model,
    accuracy: float | None = None,
    too_far: float | None = None,
    held_out: Callable[[Model, bool], Evidence] = own_evidence,
) -> dict[str, Any]:
    """The settings to change, as `Model.changed` takes them.

    `too_far` gives `max_distance`. `accuracy` gives whichever of `min_margin` and `min_confidence`
    answers more rows, and clears the other. Other grounds for rejection still apply. `held_out`
    gives the evidence on each training row, with margins if asked: by default, by leave-one-out.
    """
    if accuracy is None and too_far is None:
        raise ValueError("State a target: accuracy (such as 0.99), too_far (such as 0.01) or both.")
    _check_share("accuracy", accuracy, 0.99)
    _check_share("too_far", too_far, 0.01)
    model.single("tune_rejection").check_ungrouped(
        "Tune the KNeighborsClassifierCV itself, before saving it, or give `tonari fit` the target."
    )
    # The distance to the nearest row is the same at any k.
    plain = model.changed(min_confidence=None, min_margin=None)
    plain = plain.changed(n_neighbors=1) if accuracy is None else plain
    evidence = held_out(plain, accuracy is not None)
    changes: dict[str, Any] = {}
    if too_far is not None:
        changes["max_distance"] = _usual_reach(evidence, model.corpus.weights, too_far)
    if accuracy is not None:
        others = plain.settings.thresholds._replace(**changes)
        changes |= {"min_confidence": None, "min_margin": None}
        changes |= _widest_cut(model, evidence, others, accuracy)
    return changes
