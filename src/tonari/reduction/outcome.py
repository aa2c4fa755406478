"""What every method gives, and the small steps from one corpus to another."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tonari.columns.matrices import take_rows
from tonari.runtime.arrays import Array, Floats, Matrix
from tonari.search.corpus import Corpus

NO_ROW = -1


class ReductionWarning(UserWarning):
    """A method met rows that it could not treat as usual."""


@dataclass(frozen=True, eq=False)
class Findings:
    """What a method has to report besides its rows."""

    # Rows that 1-NN cannot be sure to get right, because an equal row has another label.
    conflicts: Array = field(default_factory=lambda: np.empty(0, np.int64))
    # Labels of the classes that editing would have erased.
    spared: tuple[Any, ...] = ()
    # If the count of prototypes was chosen by validation: that count, and the scores of all.
    n_prototypes: int | None = None
    cv_results: dict[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class Reduction:
    corpus: Corpus
    sources: Array  # For each new row, the old row that it is, or NO_ROW for an average.
    stand_ins: Array  # For each old row, the new row that stands for it, or NO_ROW if dropped.
    findings: Findings = field(default_factory=Findings)

    def then(self, later: "Reduction") -> "Reduction":
        """This reduction followed by one of its result, in terms of the first rows."""
        old, new = self.findings, later.findings
        conflicts = np.flatnonzero(np.isin(self.stand_ins, new.conflicts))
        findings = replace(
            old if new.cv_results is None else new,
            conflicts=np.union1d(old.conflicts, conflicts),
            spared=tuple(dict.fromkeys(old.spared + new.spared)),
        )
        # NO_ROW indexes the appended item, and so stays NO_ROW.
        sources = np.append(self.sources, NO_ROW)[later.sources]
        stand_ins = np.append(later.stand_ins, NO_ROW)[self.stand_ins]
        return Reduction(later.corpus, sources, stand_ins, findings)


def row_weights(corpus: Corpus) -> Floats:
    return np.ones(len(corpus)) if corpus.weights is None else corpus.weights


def class_members(corpus: Corpus) -> dict[int, Array]:
    """The rows of each tag that has any, in order."""
    order = np.argsort(corpus.tags, kind="stable")
    codes, starts = np.unique(corpus.tags[order], return_index=True)
    return dict(zip(codes.tolist(), np.split(order, starts[1:]), strict=True))


def alike(corpus: Corpus, rows: Matrix, tags: Array, weights: Floats | None = None) -> Corpus:
    """Other rows, to be measured in the same way."""
    return Corpus.of(corpus.space, rows, tags, weights, corpus.options)


def subset(corpus: Corpus, rows: Array) -> Corpus:
    weights = None if corpus.weights is None else corpus.weights[rows]
    return alike(corpus, take_rows(corpus.rows, rows), corpus.tags[rows], weights)


def keeping(corpus: Corpus, rows: Array, findings: Findings | None = None) -> Reduction:
    """The reduction that drops all but these ascending rows."""
    stand_ins = np.full(len(corpus), NO_ROW)
    stand_ins[rows] = np.arange(len(rows))
    kept = corpus if len(rows) == len(corpus) else subset(corpus, rows)
    return Reduction(kept, rows, stand_ins, findings or Findings())


def inherited_weights(corpus: Corpus, stand_ins: Array, count: int) -> Floats:
    """The weight that each of `count` new rows stands for; at least that of the lightest row."""
    totals = np.bincount(stand_ins - NO_ROW, row_weights(corpus), count + 1)[1:]
    return np.maximum(totals, corpus.census.lightest, dtype=np.float64)
