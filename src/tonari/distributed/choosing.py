"""Choosing k and thresholds by leave-one-out, a block of training rows at a time."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from distributed import Client

from tonari.distributed.cluster import Placement
from tonari.distributed.relay import MARGIN_SEARCHES, Outline, searches_for
from tonari.model import Model, Queries
from tonari.runtime.arguments import option_number, whole_number
from tonari.runtime.arrays import Array, Floats
from tonari.search.neighbors import fills
from tonari.selection.choosing import DEFAULT_KS, Choice, Grid
from tonari.selection.folds import Split
from tonari.selection.pool import Pool
from tonari.selection.scoring import SCORERS, Trial, default_scoring, f1_counts, macro_f1
from tonari.selection.thresholds import tune_rejection
from tonari.voting.rejection import Evidence


def _block_sums(
    scoring: str,
    ks: Sequence[int],
    weightings: Sequence[Any],
    model: Model,
    queries: Queries,
    labels: tuple[Array, Floats],
) -> Floats | float:
    """A block's part of the scores or, for F1, of the counts behind them."""
    (codes, weights), totals = labels, model.class_totals()
    factors = np.ones(len(totals))
    if scoring in ("weighted_accuracy", "neg_cost"):  # These count a row by its class's weight too.
        factors = model.rules[0].procedure.class_factors
    if not (weights @ factors[codes]):
        return 0.0
    whole: Any = totals @ factors
    if scoring == "balanced_accuracy":  # Accuracy, with each class's rows weighing 1 in all.
        weights, whole = weights / np.where(weights > 0, totals[codes], 1), np.count_nonzero(totals)
        scoring = "accuracy"
    stored = queries.rows, codes, weights
    pool = Pool(model.schema, model.targets, *stored, model.seed)
    trial = Trial(pool, Split(None, np.arange(len(pool))), model, queries, ks, weightings)
    if scoring == "f1_macro":
        return f1_counts(trial)
    return SCORERS[scoring](trial) * float(weights @ factors[codes] / whole)


def choose_k(
    client: Client,
    placement: Placement,
    model: Model,
    n_neighbors: Iterable[int] | None,
    weights: Iterable[Any] | None,
    scoring: str | None,
) -> Choice:
    """The scores that `tonari.selection.choosing.choose` gives for this model's distance."""
    scoring = scoring or default_scoring(model.settings)
    option_number("scoring", scoring, list(SCORERS))
    settings, census, began = model.settings, model.corpus.census, time.perf_counter()
    if n_neighbors is None:
        n_neighbors = [k for k in DEFAULT_KS if k == 1 or fills(census.total - census.heaviest, k)]
    ks = sorted({whole_number("n_neighbors", k) for k in n_neighbors})
    weights = settings.weights if weights is None else weights
    weightings = [weights] if isinstance(weights, str) or callable(weights) else list(weights)
    if not (ks and weightings):
        raise ValueError("n_neighbors and weights must each hold at least one value to try.")
    blocks = placement.blocks(model, None, ks[-1])
    job, labels = partial(_block_sums, scoring, ks, weightings), [block.labels for block in blocks]
    sums = placement.run(job, model, blocks, labels, searches=searches_for(model, len(weightings)))
    total = np.asarray(sum(client.compute(sums, sync=True)))
    scores = (macro_f1(total) if scoring == "f1_macro" else total).T[None, :, None, :, None]
    seconds = np.zeros((*scores.shape, 2))
    seconds[..., 1] = (time.perf_counter() - began) / scores.size
    return Choice(
        Grid([settings.metric], ks, [settings.scale], weightings), scoring, scores, seconds
    )


def tune(
    client: Client, placement: Placement, model: Model, accuracy: Any, too_far: Any
) -> dict[str, Any]:
    """`tonari.selection.thresholds.tune_rejection`, on evidence that the workers collect."""
    blocks = placement.blocks(model, None, model.settings.n_neighbors)

    def joined(results: list[Any]) -> list[Array]:
        return list(map(np.concatenate, zip(*client.compute(results, sync=True), strict=True)))

    def leave_one_out(plain: Model, with_margin: bool) -> Evidence:
        job = partial(Model.evidence, with_margin=with_margin)
        lean, searches = replace(plain, corpus=model.corpus), 1 + MARGIN_SEARCHES * with_margin
        return Evidence(*joined(placement.run(job, lean, blocks, searches=searches)))

    tags, weights = joined([block.labels for block in blocks])
    labelled = replace(cast(Outline, model.corpus), tags=tags, weights=weights).as_corpus()
    return tune_rejection(replace(model, corpus=labelled), accuracy, too_far, leave_one_out)
