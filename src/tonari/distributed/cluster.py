"""Where a model's rows are, and the tasks that answer blocks of queries from there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, pairwise
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.delayed import delayed
from distributed import Client

from tonari.distributed.parts import Parts, as_collection, blocks_of, even_edges, spans
from tonari.distributed.relay import Job, relayed
from tonari.distributed.residents import Resident, turn
from tonari.model import Model, Queries

# A block of queries holds this many cells and asks for this many seats at most. Smaller blocks
# need less memory on every worker that they visit, and more tasks.
_BLOCK_CELLS, _BLOCK_SEATS = 1 << 23, 1 << 21


class Block(NamedTuple):
    queries: Any  # Delayed `Queries`, or None if it turns out to have no rows.
    rows: float  # NaN if unknown.
    labels: Any = None  # For training rows: their class codes and weights, delayed.


def workers_of(client: Client) -> list[str]:
    """The workers' addresses, once there is at least one."""
    client.wait_for_workers(1)
    return sorted(client.nthreads())


def preferring(worker: str) -> dict[str, Any]:
    """Options for `Client.submit`: run on this worker, for as long as it lives."""
    return {"workers": [worker], "allow_other_workers": True, "pure": False}


def copy_to_each(client: Client, resident: Any) -> list[Any]:
    """Each under a key of its own, since Dask drops spare replicas, and their indexes with them."""
    return [client.submit(Resident.copy, resident, **preferring(at)) for at in workers_of(client)]


def encode(model: Model, block: Any) -> Queries | None:
    return model.queries(block) if block.shape[0] else None


def run_whole(
    job: Job, model: Model, whole: Resident, queries: Queries | None, *extras: Any
) -> Any:
    if queries is None:
        return None
    with turn():
        return job(replace(model, corpus=whole.corpus), queries, *extras)


@dataclass(frozen=True)
class Placement:
    """Futures of `Resident`: shards whose rows lie between `edges`, or copies of the only shard."""

    residents: list[Any]
    edges: list[int]

    @property
    def sharded(self) -> bool:
        return len(self.edges) > 2

    def cuts(self, rows: int, width: int, seats: int, others: int = 1) -> list[int]:
        """Where to cut one of `others` runs of queries, so that each copy of the model has work."""
        most = max(1, min(_BLOCK_CELLS // width, _BLOCK_SEATS // seats))
        copies = 1 if self.sharded else -(-len(self.residents) // others)
        return even_edges(rows, max(1, -(-rows // (most * copies))) * copies)

    def blocks(self, model: Model, X: Any, seats: int) -> list[Block]:
        """The queries in order. Without X, the training rows for leave-one-out."""
        width = model.schema.width
        if X is None:
            return list(self._own_blocks(model, seats))
        X = as_collection(X)
        sizes: Sequence[float] = [np.nan] * X.npartitions
        if isinstance(X, da.Array) and not np.isnan(X.shape).any():
            cuts = (self.cuts(rows, width, seats, X.npartitions) for rows in X.chunks[0])
            filled = tuple(stop - start for edges in cuts for start, stop in pairwise(edges))
            X = X.rechunk({0: filled}) if filled and filled != X.chunks[0] else X
            sizes = X.chunks[0]
        return list(map(Block, map(delayed(partial(encode, model)), blocks_of(X)), sizes))

    def measured_blocks(self, model: Model, X: Parts | None) -> list[Block]:
        """Like `blocks`, with sizes known and above zero, so that labels can be cut to match."""
        seats = model.settings.n_neighbors
        if X is None:
            return self.blocks(model, None, seats)
        edges = self.cuts(len(X), model.schema.width, seats)
        queries = map(delayed(partial(encode, model)), spans(X, edges))
        return list(map(Block, queries, np.diff(edges).tolist()))

    def _own_blocks(self, model: Model, seats: int) -> Iterator[Block]:
        if model.sources is not None:
            model.queries(None)  # Says why a reduced model has no leave-one-out.
        holders = cycle(self.residents)
        for shard, rows in enumerate(np.diff(self.edges).tolist()):
            for start, stop in pairwise(self.cuts(rows, model.schema.width, seats)):
                holder = self.residents[shard] if self.sharded else next(holders)
                queries = delayed(Resident.own_queries)(holder, start, stop)
                yield Block(queries, stop - start, delayed(Resident.labels)(holder, start, stop))

    def run(
        self, job: Job, model: Model, blocks: list[Block], *extras: list[Any], searches: int = 1
    ) -> list[Any]:
        """For each block, `job(model, queries, *extras)` delayed; None if it has no rows."""
        shared = delayed(model, traverse=False)
        inputs = zip((block.queries for block in blocks), *extras, strict=True)
        if self.sharded:
            return [relayed(job, shared, self.residents, q, more, searches) for q, *more in inputs]
        run = delayed(partial(run_whole, job))
        return [run(shared, whole, *own) for whole, own in zip(cycle(self.residents), inputs)]
