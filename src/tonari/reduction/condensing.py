"""Keeping a subset on which 1-NN classifies every row correctly.

Each row remembers its nearest kept rows in a `Cover`, and is compared only with those kept since.
So memory is linear in the rows.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tonari.columns.matrices import is_sparse, take_rows
from tonari.metrics.pairwise import Pairwise
from tonari.reduction import sieve as sieving
from tonari.reduction.coordinates import can_average
from tonari.reduction.cover import OWN, RIVAL, Cover, is_needed, meet
from tonari.reduction.outcome import (
    NO_ROW,
    Findings,
    Reduction,
    ReductionWarning,
    alike,
    class_members,
    inherited_weights,
    keeping,
    row_weights,
    subset,
)
from tonari.reduction.polling import list_nearest, poll
from tonari.reduction.sieve import Sieve, sieve_for
from tonari.runtime import progress
from tonari.runtime.arrays import Array, Floats
from tonari.runtime.compiler import kernel, methods
from tonari.search.corpus import Corpus
from tonari.search.neighbors import EVERY_ROW, Neighbors, Request, tied

# Hart's rows are taken in blocks that add about this many. Fewer mean more calls to the engines,
# and more mean more pairs measured one at a time.
_ADDED_PER_BLOCK = 128
_SMALLEST_BLOCK, _BLOCK_CELLS = 128, 1 << 21
_USUAL_ROUNDS = 20  # Of fast condensing: only a guess at whether compiling pays.


@kernel
def _meet_found(cover: Cover, rows: Array, others: Array, found: Neighbors) -> None:
    for query in range(len(rows)):
        first, stop = found.starts[query], found.starts[query + 1]
        for entry in range(first, stop):
            # Engines differ in what they list beyond the tie, and that must not show.
            if tied(found.distances[first], found.distances[entry]):
                meet(cover, rows[query], others[found.rows[entry]], found.distances[entry])


def _introduce(
    corpus: Corpus, cover: Cover, sieve: Sieve | None, others: Array, rows: Array | None = None
) -> None:
    """Compare some rows, or all, with newly kept ones."""
    asked = np.arange(len(corpus)) if rows is None else rows
    if sieve is not None and sieving.suits(sieve, len(others)):
        sieving.introduce(cover, sieve, others, asked, corpus.options.n_jobs)
        return

    def note(positions: Array, found: Neighbors) -> None:
        _meet_found.sized(4 * len(found.rows))(cover, asked[positions], others, found)

    kept = alike(corpus, take_rows(corpus.rows, others), corpus.tags[others])
    kept.search(corpus.rows if rows is None else corpus.rows[rows], Request(1), note)


@methods
class _Tabulated(NamedTuple):
    """A gauge for distances that only an engine can give."""

    table: Floats

    def measure(self, queries: Floats, query: int, row: int) -> Any:
        return self.table[query, row]


def _block_gauge(corpus: Corpus, block: Array) -> tuple[Any, Any]:
    """A gauge over a block's rows, and the same rows as its queries."""
    rows = take_rows(corpus.rows, block)
    bound = corpus.space.bind(rows, 1)
    if not (is_sparse(rows) or isinstance(bound.gauge, Pairwise)):
        return bound.gauge, bound.prepare(rows)
    everything = Request(len(block), copies=EVERY_ROW)
    found = alike(corpus, rows, corpus.tags[block]).neighbors(rows, everything)
    table = np.empty((len(block), len(block)))
    table[found.owners(), found.rows] = found.distances
    return _Tabulated(table), table


@kernel
def _absorb_pairs(cover: Cover, gauge: Any, queries: Any, block: Array, added: Array) -> int:
    count = 0
    for at in range(len(block)):
        row = block[at]
        for earlier in added[:count]:
            meet(cover, row, block[earlier], gauge.measure(queries, at, earlier))
        if is_needed(cover, row):
            cover.kept[row], added[count] = True, at
            count += 1
    return count


def _absorb(corpus: Corpus, cover: Cover, sieve: Sieve | None, block: Array) -> Array:
    """Hart's step for each row of a block in turn. Gives those that are kept."""
    if sieve is not None:
        return sieving.absorb(cover, sieve, block)
    if not cover.uncovered(block).any():
        return block[:0]
    (gauge, queries), added = _block_gauge(corpus, block), np.empty(len(block), np.int64)
    return block[added[: _absorb_pairs(cover, gauge, queries, block, added)]]


def _hart_cover(corpus: Corpus, order: Array) -> Cover:
    cover, count, width = Cover.empty(corpus), len(corpus), corpus.space.width
    kept, total = np.empty(count, np.int64), 0
    seen = np.zeros(count, np.int64)  # By place in the order: how many kept rows it has met.
    tabulated = isinstance(_block_gauge(corpus, order[:1])[0], _Tabulated)
    largest = _SMALLEST_BLOCK if tabulated else max(_SMALLEST_BLOCK, _BLOCK_CELLS // width)
    size, start, sieve = _SMALLEST_BLOCK, 0, sieve_for(corpus)
    with progress.step("Condensing", 2 * count) as report:
        done = 0
        while not total or seen.min() < total:
            places = slice(start, start + size)
            block = order[places]
            if (met := seen[places].min()) < total:
                _introduce(corpus, cover, sieve, kept[met:total], block)
            seen[places] = total
            added = _absorb(corpus, cover, sieve, block)
            kept[total : total + len(added)] = added
            total, done = total + len(added), done + len(block)
            start = start + size if start + size < count else 0
            wanted = len(block) * _ADDED_PER_BLOCK // (len(added) + 1)
            size = min(largest, 2 * size, max(_SMALLEST_BLOCK, wanted))
            report(2 * count * done / (done + count))  # The number of passes is not known.
    return cover


def _central_rows(corpus: Corpus) -> Array:
    """The row nearest to each class's mean, or its first if the metric has no use for a mean."""
    members = list(class_members(corpus).values())
    firsts = np.array([rows[0] for rows in members])
    if not can_average(corpus):
        return firsts
    shares = row_weights(corpus) / corpus.tag_weights(corpus.tags.max() + 1)[corpus.tags]
    means = np.array([np.einsum("i,ij->j", shares[own], corpus.rows[own]) for own in members])
    return list_nearest(corpus, means, 1, tags=corpus.tags[firsts], only=True)[1][:, 0]


@kernel
def _nominate(cover: Cover, nominees: Array) -> int:
    """For each kept row, the nearest of the rows that it gets wrong. Gives how many are wrong."""
    wrong = 0
    for row in range(len(nominees)):
        if is_needed(cover, row):
            cell, wrong = cover.nearest[row, RIVAL], wrong + 1
            best = nominees[cell]
            if best == NO_ROW or cover.distances[row, RIVAL] < cover.distances[best, RIVAL]:
                nominees[cell] = row
    return wrong


def _fast_cover(corpus: Corpus) -> Cover:
    cover, sieve = Cover.empty(corpus), sieve_for(corpus)
    added = _central_rows(corpus)
    with progress.step("Condensing", 1) as report:
        while len(added):
            cover.kept[added] = True
            _introduce(corpus, cover, sieve, added)
            nominees = np.full(len(corpus), NO_ROW)
            wrong = _nominate.sized(_USUAL_ROUNDS * 4 * len(corpus))(cover, nominees)
            added = np.sort(nominees[nominees != NO_ROW])
            report(1 - math.log1p(wrong) / math.log1p(len(corpus)))
    return cover


def _kept_rows(corpus: Corpus, cover: Cover) -> Reduction:
    kept = np.flatnonzero(cover.kept)
    deputies = np.where(cover.kept, np.arange(len(corpus)), cover.nearest[:, OWN])
    stand_ins = (np.cumsum(cover.kept) - 1)[deputies]
    weights = inherited_weights(corpus, stand_ins, len(kept))
    rows = alike(corpus, take_rows(corpus.rows, kept), corpus.tags[kept], weights)
    conflicts = np.flatnonzero(cover.uncovered() & (cover.nearest[:, RIVAL] != NO_ROW))
    return Reduction(rows, kept, stand_ins, Findings(conflicts))


def _outvoted(corpus: Corpus, conflicts: Array) -> Array:
    """Flags for the conflicting rows that lose the vote among their equals, bar a whole class."""
    rivals = subset(corpus, conflicts)
    weights = row_weights(rivals) / rivals.census.lightest  # So that the equals fill the seat.
    winners = poll(alike(corpus, rivals.rows, rivals.tags, weights), rivals.rows).winners
    lost = np.zeros(len(corpus), bool)
    lost[conflicts] = winners != rivals.tags
    return lost & np.isin(corpus.tags, corpus.tags[~lost])


def _condense(corpus: Corpus, cover: Callable[[Corpus, Array], Cover]) -> Reduction:
    """`cover` is given some of the rows, and which they are."""
    result = _kept_rows(corpus, cover(corpus, np.arange(len(corpus))))
    if not len(conflicts := result.findings.conflicts):
        return result
    # One row of each label would make a tie of 700 against 1, so start again without the losers.
    rest = keeping(corpus, np.flatnonzero(~_outvoted(corpus, conflicts)), result.findings)
    result = rest.then(_kept_rows(rest.corpus, cover(rest.corpus, rest.sources)))
    warnings.warn(
        f"1-NN cannot be sure of {len(result.findings.conflicts):,} of the rows, which are as near "
        "to a row with another label as to themselves. Among equal rows, the commonest label was "
        "kept.",
        ReductionWarning,
        stacklevel=2,
    )
    return result


def hart(corpus: Corpus, ranks: Array) -> Reduction:
    """Visit rows by rising rank, keeping each that is not covered, until a pass keeps none."""
    return _condense(corpus, lambda part, rows: _hart_cover(part, np.argsort(ranks[rows])))


def fast(corpus: Corpus) -> Reduction:
    """Angiulli's FCNN1, from the row at the centre of each class."""
    return _condense(corpus, lambda part, _: _fast_cover(part))
