"""Seeded, shuffled folds that keep the classes in proportion, and related rows together."""

from typing import Any, NamedTuple

import numpy as np

from tonari.columns.labels import as_labels, encode_labels
from tonari.reduction.polling import deal
from tonari.runtime.arrays import Array

# So many of the largest groups are placed one at a time. The rest are small enough to be dealt.
_PLACED_GROUPS = 500


class Split(NamedTuple):
    """Positions of rows. With no `train`, each `test` row is classified by all the other rows."""

    train: Array | None
    test: Array


def group_codes(groups: Any, rows: int) -> Array:
    """Each row's group as a number from 0."""
    try:
        names = as_labels(groups, rows).reshape(rows)
        fractional = names.dtype.kind == "f"  # Unlike labels, groups may be.
        if fractional and not np.isnan(names).any():
            return np.unique(names, return_inverse=True)[1]
        return encode_labels(names)[1]
    except ValueError as error:
        raise ValueError(f"groups must name one group for each of the {rows} rows.") from error


def _place_groups(codes: Array, groups: Array, folds: int, rng: np.random.Generator) -> Array:
    sizes, totals = np.bincount(groups), np.maximum(np.bincount(codes), 1)
    order = rng.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    large, small = order[:_PLACED_GROUPS], order[_PLACED_GROUPS:]
    fold_of, some_class = np.empty((2, len(sizes)), np.int32)
    some_class[groups] = codes
    fold_of[small] = deal(some_class[small], folds, rng)
    members, ends = np.argsort(groups, kind="stable"), np.cumsum(sizes)
    held, rows = np.zeros((folds, len(totals))), np.zeros(folds)
    for group in large:  # To the fold that so far holds the least of this group's classes.
        own = codes[members[ends[group] - sizes[group] : ends[group]]]
        shares = np.bincount(own, minlength=len(totals)) / totals
        fold_of[group] = fold = np.lexsort((rows, held @ shares))[0]
        held[fold] += shares
        rows[fold] += sizes[group]
    return fold_of[groups]


def assign_folds(codes: Array, folds: int, seed: int, groups: Array | None = None) -> Array:
    """Each row's fold, given its class. With few rows or groups there are fewer folds."""
    rng = np.random.default_rng(seed)
    if groups is None:
        return deal(codes, folds, rng)
    return _place_groups(codes, np.unique(groups, return_inverse=True)[1], folds, rng)


def sample(rows: Array, size: int, seed: int) -> Array:
    """Up to `size` of these positions, at random and still in order."""
    if len(rows) <= size:
        return rows
    return rows[np.sort(np.random.default_rng(seed).choice(len(rows), size, replace=False))]


def splits_of(fold_of: Array, wanted: int | None = None, seed: int = 0) -> list[Split]:
    """One split for each fold, or only as many as it takes to hold out the `wanted` rows."""
    splits: list[Split] = []
    wanted, held = len(fold_of) if wanted is None else wanted, 0
    for fold in range(int(fold_of.max()) + 1):
        test = sample(np.flatnonzero(fold_of == fold), wanted, seed)
        splits.append(Split(np.flatnonzero(fold_of != fold), test))
        if (held := held + len(test)) >= wanted:
            break
    return splits
