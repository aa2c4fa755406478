"""Training rows on a worker, and that worker's threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from uuid import UUID, uuid4
from weakref import WeakValueDictionary

import numpy as np
from dask.sizeof import sizeof
from distributed import get_worker

from tonari.distributed.messages import fold_ties
from tonari.metrics.spaces import Space
from tonari.model import Queries
from tonari.runtime.arrays import Array, Floats, Matrix
from tonari.runtime.threads import thread_count
from tonari.search.choice import Options
from tonari.search.corpus import Corpus
from tonari.search.neighbors import Neighbors, Request, join_blocks

_turns: dict[str, threading.Lock] = {}  # By address: one process may hold several workers.
_present: "WeakValueDictionary[UUID, Resident]" = WeakValueDictionary()


def worker_threads(n_jobs: int | None) -> int:
    threads = int(get_worker().state.nthreads)
    return threads if n_jobs is None else min(threads, thread_count(n_jobs))


@contextmanager
def turn() -> Iterator[None]:
    """Tasks that run kernels take turns, and each uses all of its worker's threads.

    One thread for each task would leave the others idle while an index is built.
    """
    with _turns.setdefault(get_worker().address, threading.Lock()):
        yield


@dataclass(frozen=True, eq=False)
class Resident:
    """All the training rows, or the shard of them that starts at `first_row`."""

    held: Corpus
    first_row: int = 0
    name: UUID = field(default_factory=uuid4)

    def __post_init__(self) -> None:
        _present[self.name] = self

    @classmethod
    def of(
        cls,
        space: Space,
        options: Options,
        first_row: int,
        stored: tuple[Matrix, Array, Floats | None],
    ) -> "Resident":
        return cls(Corpus.of(space, *stored, options), first_row)

    def __reduce__(self) -> tuple[Any, ...]:
        """The index stays behind: another worker may have other threads and instructions."""
        return _arrive, (self.held, self.first_row, self.name)

    def copy(self) -> "Resident":
        """As a task, this gives the worker that runs it a key of its own to these rows."""
        return self

    @cached_property
    def corpus(self) -> Corpus:
        """For use in a `turn`. Its index lasts for as long as this worker keeps this object."""
        held = self.held
        options = held.options._replace(n_jobs=worker_threads(held.options.n_jobs))
        return Corpus.of(held.space, held.rows, held.tags, held.weights, options)

    def own_queries(self, start: int, stop: int) -> Queries:
        """Some of these rows, each to be left out of its own search."""
        return Queries(self.held.rows[start:stop], np.arange(start, stop) + self.first_row)

    def labels(self, start: int, stop: int) -> tuple[Array, Floats]:
        """The class codes and weights of some of these rows."""
        tags, weights = self.held.tags[start:stop], self.held.weights
        return tags, np.ones(len(tags)) if weights is None else weights[start:stop]

    def search(self, queries: Matrix, request: Request) -> Neighbors:
        """Row numbers, asked for and found, are those among all the training rows."""
        if request.leave_out is not None:
            request = request._replace(leave_out=request.leave_out - self.first_row)
        blocks: list[tuple[Array, Neighbors]] = []

        def keep(positions: Array, found: Neighbors) -> None:
            blocks.append((positions, fold_ties(found, request)))

        with turn():
            self.corpus.search(queries, request, keep)
        found = join_blocks(blocks)
        return found._replace(rows=found.rows.astype(np.int64) + self.first_row)


def _arrive(held: Corpus, first_row: int, name: UUID) -> Resident:
    """Rows that come to a worker again, under another key, are neither kept nor indexed twice."""
    return _present.get(name) or Resident(held, first_row, name)


@sizeof.register(Resident)  # type: ignore[untyped-decorator]
def _resident_bytes(resident: Resident) -> int:
    """By this the scheduler knows to bring queries to the rows. The index adds about a third."""
    held = resident.held
    return int(4 * sizeof(held.rows) // 3 + sizeof(held.tags) + sizeof(held.weights))
