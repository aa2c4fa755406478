"""Dropping the rows that their neighbours contradict."""

import warnings

import numpy as np

from tonari.reduction.outcome import Findings, Reduction, ReductionWarning, keeping, subset
from tonari.reduction.polling import deal, list_nearest, poll
from tonari.runtime.arrays import Array
from tonari.search.corpus import Corpus
from tonari.search.neighbors import TIE_TOLERANCE, Neighbors, Request, fills


class _Survivors:
    """The rows still kept. A round that would take a class's last rows takes none of that class."""

    def __init__(self, corpus: Corpus, classes: Array) -> None:
        self.corpus, self.classes = corpus, classes
        self.rows, self.spared = np.arange(len(corpus)), np.zeros(len(classes), bool)

    def drop(self, wrong: Array) -> Array:
        """Given a flag for each kept row, drop those that may go, and return their flags."""
        tags = self.corpus.tags[self.rows]
        left = np.bincount(tags[~wrong], minlength=len(self.classes))
        self.spared[tags[left[tags] == 0]] = True
        dropped: Array = wrong & ~self.spared[tags]
        self.rows = self.rows[~dropped]
        return dropped

    def reduction(self) -> Reduction:
        spared = tuple(self.classes[self.spared].tolist())
        if spared:
            named = ", ".join(map(repr, spared[:10])) + ", ..." * (len(spared) > 10)
            message = f"Editing would have left no row labelled {named}, so those rows were kept."
            warnings.warn(message, ReductionWarning, stacklevel=2)
        return keeping(self.corpus, self.rows, Findings(spared=spared))


def _can_vote(corpus: Corpus, k: int) -> bool:
    return fills(corpus.census.total - corpus.census.heaviest, k)


def wilson(corpus: Corpus, classes: Array, k: int, repeat: bool) -> Reduction:
    """Drop, all at once, the rows that leave-one-out gets wrong; with `repeat`, until none is."""
    if not _can_vote(corpus, k):
        others = corpus.census.total - corpus.census.heaviest
        raise ValueError(
            f"Editing has n_neighbors={k}, but with one row left out the others number (or "
            f"weigh) only {others:.10g}."
        )
    survivors, voters = _Survivors(corpus, classes), corpus
    winners, reach = poll(corpus, corpus.rows, k, np.arange(len(corpus)))
    while (dropped := survivors.drop(winners != voters.tags)).any() and repeat:
        gone, voters = subset(voters, np.flatnonzero(dropped)), subset(corpus, survivors.rows)
        if not _can_vote(voters, k):
            break
        winners, reach = winners[~dropped], reach[~dropped]
        # Only a row that has lost a voter can get another verdict.
        lost = list_nearest(gone, voters.rows, 1)[0][:, 0]  # Or a row that ties with the nearest.
        changed = np.flatnonzero(lost * (1 - 2 * TIE_TOLERANCE) <= reach)
        if len(changed):
            winners[changed], reach[changed] = poll(voters, voters.rows[changed], k, changed)
    return survivors.reduction()


def tomek(corpus: Corpus, classes: Array, both: bool) -> Reduction:
    """Drop rows of different classes that are each other's nearest, or only the larger class's.

    A row with one of its own class among its tied nearest stays, so that one stray copy does not
    take a thousand equal rows with it.
    """
    count, tags, sizes = len(corpus), corpus.tags, corpus.tag_weights(len(classes))
    nearest, backed, linked = np.empty(count), np.zeros(count, bool), np.zeros(count, bool)

    def look(rows: Array, mutual: bool) -> None:
        def note(positions: Array, found: Neighbors) -> None:
            own, least = rows[positions[found.owners()]], found.distances * (1 - TIE_TOLERANCE)
            if not mutual:
                nearest[rows[positions]] = found.distances[found.starts[:-1]]
                backed[own[(least <= nearest[own]) & (found.tags == tags[own])]] = True
                return
            links = (least <= nearest[own]) & (least <= nearest[found.rows]) & (least < np.inf)
            linked[own[links & (both | (sizes[tags[own]] > sizes[found.tags]))]] = True

        queries = corpus.rows[rows] if mutual else corpus.rows
        corpus.search(queries, Request(1, leave_out=rows, unweighted=True), note)

    if count > 1:
        look(np.arange(count), mutual=False)
        if not backed.all():
            look(np.flatnonzero(~backed), mutual=True)
    survivors = _Survivors(corpus, classes)
    survivors.drop(linked)
    return survivors.reduction()


def multiedit(corpus: Corpus, classes: Array, splits: int, patience: int, seed: int) -> Reduction:
    """Deal the rows into a ring of parts, and drop those that 1-NN on the next part gets wrong.

    This repeats until `patience` deals in a row drop nothing. A class with fewer rows than there
    are parts is missing from one of them through no fault of its own, so it loses no more.
    """
    if len(corpus) < splits:
        raise ValueError(f"n_splits is {splits}, but there are only {len(corpus)} rows.")
    survivors, random, quiet = _Survivors(corpus, classes), np.random.default_rng(seed), 0
    while quiet < patience and len(survivors.rows) >= splits:
        rows, tags = survivors.rows, corpus.tags[survivors.rows]
        hands, wrong = deal(tags, splits, random), np.empty(len(rows), bool)
        for hand in range(splits):
            judged, voters = hands == hand, subset(corpus, rows[hands == (hand + 1) % splits])
            wrong[judged] = poll(voters, corpus.rows[rows[judged]]).winners != tags[judged]
        wrong |= np.bincount(tags)[tags] < splits  # All of the class, so that it is spared.
        quiet = 0 if survivors.drop(wrong).any() else quiet + 1
    return survivors.reduction()
