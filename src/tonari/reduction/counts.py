"""Choosing the number of prototypes per class by cross-validation."""

from collections.abc import Callable, Sequence

import numpy as np

from tonari.reduction.outcome import Findings, subset
from tonari.reduction.polling import accuracy, deal
from tonari.runtime import progress
from tonari.search.corpus import Corpus

# Accuracy grows with the ratio of two counts, not with their difference.
_COUNTS = (1, 2, 4, 8, 16, 32, 64)


def choose_count(
    place: Callable[[Corpus, int], Corpus],
    corpus: Corpus,
    counts: Sequence[int] | None,
    folds: int,
    seed: int,
) -> Findings:
    """The least of the ascending counts whose 1-NN accuracy is within a standard error of the best.

    `place` makes the prototypes afresh in each fold, so none is scored on rows that it came from.
    """
    if len(corpus) < folds:
        raise ValueError(
            f"n_prototypes='auto' has cv={folds} folds, but there are only {len(corpus)} rows."
        )
    if counts is None:  # Up to where a prototype would stand for under two rows of any class.
        counts = [n for n in _COUNTS if n == 1 or 2 * n <= np.bincount(corpus.tags).max()]
    hands, scores = deal(corpus.tags, folds, np.random.default_rng(seed)), []
    with progress.step("Choosing the number of prototypes", folds) as report:
        for fold in range(folds):
            train = subset(corpus, np.flatnonzero(hands != fold)).relearning()
            test = subset(corpus, np.flatnonzero(hands == fold))
            scores.append([accuracy(place(train, count), test) for count in counts])
            report(fold + 1)
    means, deviations = np.mean(scores, axis=0), np.std(scores, axis=0)
    enough = means.max() - deviations[means.argmax()] / np.sqrt(folds - 1)
    curve = {
        "param_n_prototypes": np.array(counts),
        "params": [{"n_prototypes": count} for count in counts],
        "mean_test_score": means,
        "std_test_score": deviations,
        "rank_test_score": 1 + (means > means[:, None]).sum(axis=1),
        **{f"split{fold}_test_score": np.array(row) for fold, row in enumerate(scores)},
    }
    return Findings(n_prototypes=counts[int(np.argmax(means >= enough))], cv_results=curve)
