"""Each method with its checked settings. The classes of `tonari.prototypes` describe them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from tonari.reduction import condensing, editing
from tonari.reduction.counts import choose_count
from tonari.reduction.kmeans import kmeans
from tonari.reduction.lvq import DEFAULT_RATES, Course, lvq
from tonari.reduction.outcome import Reduction
from tonari.reduction.updates import VARIANTS
from tonari.runtime.arguments import option_number, whole_number
from tonari.runtime.arrays import Array
from tonari.search.corpus import Corpus

# Restarts matter little to which count is best, and validation repeats them dozens of times.
_TRIAL_RESTARTS = 2


def _fraction(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ValueError(f"{name} is {value!r}; it must be a number between 0 and 1.")
    return float(value)


def _flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} is {value!r}; it must be True or False.")
    return bool(value)


def _candidates(given: Any) -> list[int] | None:
    if given is None:
        return None
    if not isinstance(given, Iterable) or not (listed := list(given)):
        raise ValueError(f"candidates is {given!r}; it must be None or list the counts to try.")
    return sorted({whole_number("One of the candidates", count) for count in listed})


def _counts(wanted: Any, corpus: Corpus, classes: Array) -> dict[int, int]:
    """The number of prototypes for each tag that has rows."""
    labels, codes = classes.tolist(), np.unique(corpus.tags).tolist()
    if isinstance(wanted, list | tuple | np.ndarray):
        if len(wanted) != len(labels):
            raise ValueError(f"n_prototypes lists {len(wanted)} counts for {len(labels)} classes.")
        wanted = dict(zip(labels, wanted, strict=True))
    if isinstance(wanted, str):
        raise ValueError(f"n_prototypes is {wanted!r}; give a number, one per class, or 'auto'.")
    if not isinstance(wanted, Mapping):
        return dict.fromkeys(codes, whole_number("n_prototypes", wanted))
    if missing := [labels[code] for code in codes if labels[code] not in wanted]:
        raise ValueError(f"n_prototypes gives no count for the class {missing[0]!r}.")
    return {c: whole_number(f"n_prototypes[{labels[c]!r}]", wanted[labels[c]]) for c in codes}


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    random_state: int | None = None  # If set, it replaces the classifier's seed.

    @abstractmethod
    def reduce(self, corpus: Corpus, classes: Array, seed: int) -> Reduction:
        """Reduce rows that all have weight. `classes` holds the label of each tag."""


@dataclass(frozen=True)
class KMeans(Method):
    n_prototypes: Any = 4
    n_init: int = 10
    candidates: Any = None
    cv: int = 5

    def reduce(self, corpus: Corpus, classes: Array, seed: int) -> Reduction:
        if not (isinstance(self.n_prototypes, str) and self.n_prototypes == "auto"):
            return self._place(corpus, classes, seed)
        restarts = min(whole_number("n_init", self.n_init), _TRIAL_RESTARTS)

        def trial(rows: Corpus, count: int) -> Corpus:
            method = replace(self, n_prototypes=count, n_init=restarts)
            return method._place(rows, classes, seed).corpus

        folds = whole_number("cv", self.cv, 2)
        chosen = choose_count(trial, corpus, _candidates(self.candidates), folds, seed)
        result = replace(self, n_prototypes=chosen.n_prototypes)._place(corpus, classes, seed)
        return replace(result, findings=chosen)

    def _place(self, corpus: Corpus, classes: Array, seed: int) -> Reduction:
        counts = _counts(self.n_prototypes, corpus, classes)
        return kmeans(corpus, counts, whole_number("n_init", self.n_init), seed)


@dataclass(frozen=True)
class LVQ(KMeans):
    variant: str = "glvq"
    n_epochs: int = 30
    learning_rate: float | None = None
    window: float = 0.3
    epsilon: float = 0.1

    def _place(self, corpus: Corpus, classes: Array, seed: int) -> Reduction:
        variant, rate = option_number("variant", self.variant, VARIANTS), self.learning_rate
        course = Course(
            variant,
            whole_number("n_epochs", self.n_epochs),
            DEFAULT_RATES[variant] if rate is None else _fraction("learning_rate", rate),
            _fraction("window", self.window),
            _fraction("epsilon", self.epsilon),
        )
        return lvq(corpus, super()._place(corpus, classes, seed), course, seed)


@dataclass(frozen=True)
class Wilson(Method):
    n_neighbors: int = 3
    repeat: bool = False

    def reduce(self, corpus: Corpus, classes: Array, seed: int) -> Reduction:
        k = whole_number("n_neighbors", self.n_neighbors)
        return editing.wilson(corpus, classes, k, _flag("repeat", self.repeat))


@dataclass(frozen=True)
class Tomek(Method):
    remove: str = "both"

    def reduce(self, corpus: Corpus, classes: Array, seed: int) -> Reduction:
        both = option_number("remove", self.remove, ("both", "larger")) == 0
        return editing.tomek(corpus, classes, both)


@dataclass(frozen=True)
class Multiedit(Method):
    n_splits: int = 3
    patience: int = 3

    def reduce(self, corpus: Corpus, classes: Array, seed: int) -> Reduction:
        splits = whole_number("n_splits", self.n_splits, 3)  # Two parts would judge each other.
        patience = whole_number("patience", self.patience)
        return editing.multiedit(corpus, classes, splits, patience, seed)


@dataclass(frozen=True)
class Hart(Method):
    shuffle: bool = True

    def reduce(self, corpus: Corpus, classes: Array, seed: int) -> Reduction:
        ranks = np.arange(len(corpus))
        if _flag("shuffle", self.shuffle):
            np.random.default_rng(seed).shuffle(ranks)
        return condensing.hart(corpus, ranks)


@dataclass(frozen=True)
class Fast(Method):
    def reduce(self, corpus: Corpus, classes: Array, seed: int) -> Reduction:
        return condensing.fast(corpus)
