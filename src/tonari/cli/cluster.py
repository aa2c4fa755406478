"""`predict --scheduler`: batches are read and written here, and classified on a cluster."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from tonari.cli.terminal import warn

if TYPE_CHECKING:
    from tonari.files.predictions import Job, Runner, Verdicts
    from tonari.model import Model

_SECONDS_TO_CONNECT = 10


@contextmanager
def connect(address: str) -> Iterator["Runner"]:
    # These come first, since they say how to install Dask.
    from tonari.distributed import fitting
    from tonari.distributed.cluster import Block
    from tonari.model import Queries

    # isort: split
    from dask.delayed import delayed
    from distributed import Client

    with Client(address, timeout=_SECONDS_TO_CONNECT) as client:
        if not client.nthreads():
            warn(f"Waiting for a worker to join {address}.")
        place = cache(lambda model: fitting.place(client, model))

        def run(job: "Job", model: "Model", queries: Queries) -> list["Verdicts"]:
            outline, placement = place(model)
            edges = placement.cuts(
                len(queries.rows), model.schema.width, model.settings.n_neighbors
            )
            parts = (Queries(queries.rows[a:b]) for a, b in pairwise(edges) if a < b)
            blocks = [Block(delayed(part, traverse=False), len(part.rows)) for part in parts]
            with warnings.catch_warnings():
                # Unlike scattered data, rows that are part of a task outlive a worker.
                warnings.filterwarnings("ignore", "Sending large graph")
                return list(client.compute(placement.run(job, outline, blocks), sync=True))

        yield run
