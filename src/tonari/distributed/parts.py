"""Dask arrays and data frames as consecutive blocks of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import delayed
from dask.sizeof import sizeof
from distributed import Client

from tonari.columns.matrices import as_array, is_sparse


def as_collection(values: Any) -> Any:
    """A Dask data frame or series, or a Dask array whose blocks are whole rows."""
    if isinstance(values, dd.DataFrame | dd.Series):
        return values
    if hasattr(values, "columns"):
        frame = values if isinstance(values, pd.DataFrame) else values.to_pandas()
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_pandas(frame, npartitions=1, sort=False)
    if not isinstance(values, da.Array):
        values = values.tocsr() if is_sparse(values) else as_array(values)
        values = da.from_array(values, chunks=-1, name=False, asarray=False)
    if not values.ndim:
        raise ValueError("Expected an array with an entry for each row, but got a single value.")
    across = {axis: -1 for axis in range(1, values.ndim) if values.numblocks[axis] > 1}
    return values.rechunk(across) if across else values


def blocks_of(collection: Any) -> list[Any]:
    blocks = collection.to_delayed()
    return list(blocks.ravel() if isinstance(collection, da.Array) else blocks)


def even_edges(count: int, pieces: int) -> list[int]:
    """Where to cut so many rows into nearly equal pieces, none of them empty."""
    return sorted({count * piece // pieces for piece in range(pieces + 1)})


def concatenate(*blocks: Any) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    if is_sparse(blocks[0]):
        from scipy.sparse import vstack

        return vstack(blocks, format="csr")
    return pd.concat(blocks) if hasattr(blocks[0], "iloc") else np.concatenate(blocks)


def _cut(block: Any, start: int, stop: int) -> Any:
    return getattr(block, "iloc", block.tocsr() if is_sparse(block) else block)[start:stop]


def _measure(block: Any) -> tuple[int, int]:
    return block.shape[0], sizeof(block)


@dataclass(frozen=True)
class Parts:
    """Computed blocks on the workers. Block i holds the rows `edges[i] .. edges[i + 1]`."""

    blocks: list[Any]
    edges: list[int]
    nbytes: int

    @classmethod
    def compute(cls, client: Client, *inputs: Any) -> list["Parts | None"]:
        """One for each input, or None for None. They are equally long, however they are cut."""
        groups = [[] if values is None else blocks_of(as_collection(values)) for values in inputs]
        pending = iter(client.compute([block for group in groups for block in group]))
        futures = [[next(pending) for _ in group] for group in groups]
        sizes = client.gather([client.map(_measure, group) for group in futures])
        parts = [cls._of(*pair) if pair[0] else None for pair in zip(futures, sizes, strict=True)]
        lengths = [len(part) for part in parts if part is not None]
        if len(set(lengths)) > 1:
            raise ValueError(
                f"Found input variables with inconsistent numbers of samples: {lengths}."
            )
        return parts

    @classmethod
    def _of(cls, blocks: list[Any], sizes: Sequence[tuple[int, int]]) -> "Parts":
        rows, nbytes = zip(*sizes, strict=True)
        return cls(blocks, np.cumsum([0, *rows]).tolist(), sum(nbytes))

    def __len__(self) -> int:
        return self.edges[-1]

    def pieces(self, start: int, stop: int) -> list[Any]:
        """Some rows as delayed blocks. Each is cut where it lies, so that no other rows move."""
        pieces = []
        first = int(np.searchsorted(self.edges, start, side="right")) - 1
        for block, (low, high) in zip(
            self.blocks[first:], pairwise(self.edges[first:]), strict=True
        ):
            if low >= stop:
                break
            if low < high:
                whole = start <= low and high <= stop
                pieces.append(
                    block if whole else delayed(_cut)(block, max(start - low, 0), stop - low)
                )
        return pieces


def spans(parts: Parts | None, edges: Sequence[int]) -> list[Any]:
    """The rows between each pair of edges as one delayed block."""
    if parts is None:
        return [None] * (len(edges) - 1)
    return [delayed(concatenate)(*parts.pieces(*pair)) for pair in pairwise(edges)]
