"""One set of training rows, and the engine that is built for it when first needed."""

import os
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tonari.columns.matrices import check_values, is_mapped, is_sparse, take_rows
from tonari.metrics.spaces import Bound, Space
from tonari.runtime.arrays import Array, Floats, Matrix, frozen
from tonari.runtime.lazy import cached_property
from tonari.search.choice import Job, Options, choose_engine, wants_guesses, with_guesses
from tonari.search.collector import harvest, new_collector
from tonari.search.engine import Engine, Search
from tonari.search.groups import Groups, repeats_often
from tonari.search.neighbors import Neighbors, Request


class Census(NamedTuple):
    """Of the rows that have any weight."""

    rows: int
    total: float
    lightest: float
    heaviest: float


class Index:
    """Nothing is computed until the first search, and nothing that is changes an answer."""

    def __init__(
        self, space: Space, rows: Matrix, tags: Array, weights: Floats | None, options: Options
    ) -> None:
        self.space, self.rows, self.tags, self.weights = space, rows, tags, weights
        self.options = options
        self._engine: Engine | None = None
        self._guessing: Search | None = None
        self._queries_so_far, self._choose_again_at = 0, 0.0
        self._locks: dict[int, threading.Lock] = {}  # By process: a fork may copy one held.

    def __reduce__(self) -> tuple[Any, ...]:
        """An engine suits one CPU, so a copy builds its own."""
        return _revive, (self.space, self.rows, self.tags, self.weights, self.options)

    def __len__(self) -> int:
        return len(self.tags)

    @cached_property
    def census(self) -> Census:
        if self.weights is None:
            return Census(len(self), len(self), 1.0, 1.0)
        held = self.weights[self.weights > 0]
        return Census(len(held), held.sum(), held.min(initial=np.inf), held.max(initial=0))

    @cached_property
    def tag_weights(self) -> Floats:
        return np.bincount(self.tags, self.weights).astype(np.float64)

    @cached_property
    def _groups(self) -> Groups | None:
        if is_sparse(self.rows) or self.space.metric.name == "precomputed":
            return None
        if not repeats_often(self.rows):
            return None
        groups = Groups(self.rows, self.tags, self.weights)
        # The groups' rows are copied, which a memory map allows only if they are few.
        return None if is_mapped(self.rows) and 10 * len(groups.firsts) > len(self) else groups

    @cached_property
    def _bound(self) -> Bound:
        rows = self.rows if self._groups is None else take_rows(self.rows, self._groups.firsts)
        return self.space.bind(rows, self.options.n_jobs)

    @cached_property
    def _entry_tags(self) -> Array:
        return self.tags if self._groups is None else self.tags[self._groups.firsts]

    @cached_property
    def _presence(self) -> Floats | None:
        return None if self.weights is None else (self.weights > 0).astype(np.float64)

    def prepare(self, queries: Matrix) -> Any:
        check_values(
            queries.data if is_sparse(queries) else queries, self.space.metric.allows_missing
        )
        return self._bound.prepare(queries)

    def engine_for(
        self, count: int, request: Request, probes: Callable[[], Matrix]
    ) -> tuple[Engine, Search]:
        """The engine for so many more queries, and the best way to search with it."""
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            self._queries_so_far += count
            job = Job(self._queries_so_far, count, request, lambda: self.prepare(probes()))
            if self._engine is None or self._queries_so_far >= self._choose_again_at:
                self._engine = self._guessing = None  # Frees the old index before the new is built.
                chosen = choose_engine(self._bound.gauge, job, self.options)
                self._engine, self._choose_again_at = chosen
            unweighted = self.weights is None and self._groups is None
            if not (unweighted and wants_guesses(self._engine, len(self), job)):
                return self._engine, self._engine.search
            if self._guessing is None:
                self._guessing = with_guesses(self._engine, self._bound.gauge, self.options)
            return self._engine, self._guessing

    def _own_entries(self, request: Request) -> tuple[Array, Floats] | None:
        """The entry that holds each query's left-out row, and the weight that it keeps."""
        rows, groups = request.leave_out, self._groups
        if rows is None:
            return None
        here = (rows >= 0) & (rows < len(self))
        rows = np.where(here, rows, 0).astype(np.int64)
        if groups is None:
            return np.where(here, rows, -1), np.zeros(len(rows))
        own = groups.group_of[rows]
        kept = groups.sizes[own] - 1 if request.unweighted else groups.weight_of_others[rows]
        return np.where(here, own, -1), kept

    def nearest(
        self, search: Search, queries: Matrix, request: Request, room: int
    ) -> Neighbors | None:
        """The neighbours of one block; None if ties need more `room` than this many entries."""
        groups, tags, own = self._groups, self._entry_tags, self._own_entries(request)
        if groups is None:
            weights = self._presence if request.unweighted else self.weights
        else:
            weights = groups.sizes if request.unweighted else groups.weights
        found = new_collector(queries.shape[0], request, weights, tags, own, room)
        search(self.prepare(queries), found)
        if (lists := harvest(found)) is None:
            return None
        starts, entries, distances = lists
        held = np.ones(len(entries)) if weights is None else weights.take(entries)
        neighbors = Neighbors(starts, entries, distances, held, tags.take(entries))
        if groups is None:
            return neighbors
        if request.copies:
            fits = groups.listed(entries, request.copies).sum() <= len(found.rows) + room
            return groups.expand(neighbors, request.copies, request.leave_out) if fits else None
        if own is not None:
            owners = neighbors.owners()
            mine = np.flatnonzero(entries == own[0][owners])
            held[mine] = own[1][owners[mine]]
        return neighbors._replace(rows=groups.firsts.take(entries))


def _revive(
    space: Space, rows: Matrix, tags: Array, weights: Floats | None, options: Options
) -> Index:
    rows = rows if is_sparse(rows) else frozen(np.ascontiguousarray(rows))
    return Index(
        space, rows, np.array(tags), weights if weights is None else np.array(weights), options
    )
