"""The score of every k and weighting on one fold, from one search. Higher is better."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tonari.model import Model, Queries, Settings
from tonari.runtime.arrays import Array, Floats
from tonari.selection.folds import Split
from tonari.selection.pool import Pool, take
from tonari.voting.rejection import Evidence, judge
from tonari.voting.rule import Rule
from tonari.voting.tally import Outcome

REJECTED = -1


class Trial(NamedTuple):
    """A model fitted on a split's training rows, and what to try on its test rows."""

    pool: Pool
    split: Split
    model: Model
    queries: Queries
    ks: Sequence[int]  # Ascending.
    weightings: Sequence[Any]

    @property
    def truth(self) -> Array:
        return self.pool.codes[self.split.test]

    @property
    def weights(self) -> Floats | None:
        return take(self.pool.weights, self.split.test)

    @property
    def rules(self) -> list[Rule]:
        return [self.model.rule(self.ks, weights=weights) for weights in self.weightings]


# Gives scores of shape (weightings, ks).
Scorer = Callable[[Trial], Floats]


def _answers(trial: Trial, outcome: Outcome) -> Array:
    """Each query's class at each k, or REJECTED."""
    model, winners = trial.model, outcome.winners
    if not model.settings.thresholds.active:
        return winners
    # A margin depends on k only through the winner, so each query's few winners are looked up once.
    pairs = np.arange(len(winners))[:, None] * len(model.classes) + winners
    _, first, pair_of = np.unique(pairs.ravel(), return_index=True, return_inverse=True)
    queries = first // winners.shape[1]
    distances = outcome.distances[queries]
    distances[winners.flat[first] != winners[queries, -1], 1:] = np.nan
    names = "winners", "tied", "confidence"
    cells = {name: getattr(outcome, name).reshape(-1, 1)[first] for name in names}
    distinct = outcome._replace(distances=distances, **cells)
    looked_up = model.evidence(trial.queries.select(queries), distinct, with_margin=False)
    evidence = Evidence(*(field[pair_of].reshape(winners.shape) for field in looked_up))
    evidence = evidence._replace(tied=outcome.tied, confidence=outcome.confidence)
    return np.where(judge(evidence, model.settings.thresholds)[1], REJECTED, winners)


def _mean(values: Array, weights: Floats | None) -> Floats:
    """Down the queries."""
    if weights is None:
        return values.sum(axis=0) / len(values)  # type: ignore[no-any-return]
    return np.einsum("i,ij->j", weights, values) / weights.sum()  # type: ignore[no-any-return]


def _by_class(trial: Trial, codes: Array) -> Floats:
    """Shape (columns, classes): the weight of each code in each column, REJECTED aside."""
    size, weights = len(trial.pool.classes) + 1, trial.weights
    return np.array([np.bincount(column + 1, weights, size)[1:] for column in codes.T], float)


def _hits_and_support(trial: Trial, answers: Array) -> tuple[Floats, Floats]:
    truth = trial.truth[:, None]
    return _by_class(trial, np.where(answers == truth, truth, REJECTED)), _by_class(trial, truth)[0]


def _accuracy(trial: Trial, answers: Array) -> Floats:
    return _mean(answers == trial.truth[:, None], trial.weights)


def _importance(trial: Trial) -> Floats:
    """Each test row's weight times its class's."""
    factors: Floats = trial.rules[0].procedure.class_factors[trial.truth]
    return factors if trial.weights is None else factors * trial.weights


def _weighted_accuracy(trial: Trial, answers: Array) -> Floats:
    return _mean(answers == trial.truth[:, None], _importance(trial))


def _neg_cost(trial: Trial, answers: Array) -> Floats:
    """A rejection costs as much as the worst mistake for that row."""
    if not len(cost := trial.rules[0].procedure.cost):
        raise ValueError("scoring='neg_cost' needs a `cost` matrix.")
    cost = np.column_stack([cost, cost.max(axis=1)])  # REJECTED indexes the last column.
    return -_mean(cost[trial.truth[:, None], answers], _importance(trial))


def _balanced_accuracy(trial: Trial, answers: Array) -> Floats:
    hits, support = _hits_and_support(trial, answers)
    return (hits[:, support > 0] / support[support > 0]).mean(axis=1)  # type: ignore[no-any-return]


def _f1_counts(trial: Trial, answers: Array) -> Floats:
    hits, support = _hits_and_support(trial, answers)
    return np.stack([hits, support + _by_class(trial, answers)], axis=-1)


def f1_counts(trial: Trial) -> Floats:
    """What `macro_f1` reads. The counts of blocks of queries add up."""
    return _on_answers(_f1_counts, trial)


def macro_f1(counts: Floats) -> Floats:
    """Over the classes that are present or predicted."""
    hits, both = counts[..., 0], counts[..., 1]
    return (2 * hits / np.where(both > 0, both, 1)).sum(axis=-1) / (both > 0).sum(axis=-1)  # type: ignore[no-any-return]


def _on_answers(measure: Callable[[Trial, Array], Floats], trial: Trial) -> Floats:
    rejects = trial.model.settings.thresholds.active
    outcomes = trial.model.poll(trial.queries, trial.rules, confidence=rejects, distances=rejects)
    return np.array([measure(trial, _answers(trial, outcome)) for outcome in outcomes])


def _neg_log_loss(trial: Trial) -> Floats:
    tiny = np.finfo(np.float64).eps  # As in scikit-learn: a class without votes costs about 36.
    outcomes = trial.model.poll(trial.queries, trial.rules, truth=trial.truth)
    shares = (np.clip(outcome.true_shares, tiny, 1 - tiny) for outcome in outcomes)
    return np.array([_mean(np.log(share), trial.weights) for share in shares])


SCORERS: dict[str, Scorer] = {
    "accuracy": partial(_on_answers, _accuracy),
    "balanced_accuracy": partial(_on_answers, _balanced_accuracy),
    "f1_macro": lambda trial: macro_f1(f1_counts(trial)),
    "neg_log_loss": _neg_log_loss,
    "weighted_accuracy": partial(_on_answers, _weighted_accuracy),
    "neg_cost": partial(_on_answers, _neg_cost),
}


def default_scoring(settings: Settings) -> str:
    """Plain accuracy would favour k = 1, at which class weights and costs change nothing."""
    if settings.cost is not None:
        return "neg_cost"
    return "accuracy" if settings.class_weight is None else "weighted_accuracy"
