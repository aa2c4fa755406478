"""Equal rows with equal tags, searched once as a group. Without this, ties cost quadratic time."""

import math

import numpy as np

from tonari.runtime.arrays import Array, Floats, ragged_range, spread_sample
from tonari.runtime.compiler import inlined, kernel
from tonari.runtime.lazy import cached_property
from tonari.search.neighbors import Neighbors

_MIX = np.uint64(0x9E3779B97F4A7C15)


@inlined
def _same(cells: Array, tags: Array, a: int, b: int) -> bool:
    same = tags[a] == tags[b]
    for column in range(cells.shape[1]):
        same &= cells[a, column] == cells[b, column]
    return same  # type: ignore[no-any-return]


@kernel
def _number_groups(cells: Array, tags: Array, table: Array, group_of: Array, firsts: Array) -> int:
    """Number the groups in order of first appearance, through an open hash table of rows."""
    count = 0
    for row in range(len(cells)):
        code = np.uint64(tags[row] + 2) * _MIX
        for column in range(cells.shape[1]):
            code = (code ^ (code >> np.uint64(29)) ^ np.uint64(cells[row, column])) * _MIX
        slot = np.int64(((code ^ (code >> np.uint64(32))) * _MIX) >> np.uint64(31)) & (
            len(table) - 1
        )
        while table[slot] and not _same(cells, tags, table[slot] - 1, row):
            slot = (slot + 1) & (len(table) - 1)
        if table[slot]:
            group_of[row] = group_of[table[slot] - 1]
        else:
            table[slot], group_of[row], firsts[count] = row + 1, count, row
            count += 1
    return count


def _repeats(sample: Array) -> int:
    whole_rows = np.ascontiguousarray(sample).view(f"V{sample[0].nbytes}").ravel().tolist()
    return len(sample) - len(set(whole_rows))


def repeats_often(rows: Array) -> bool:
    """A sample of 4√n rows shows about 8(c − 1) repeats if each row has c copies."""
    if len(rows) < 256:
        return False
    sampled = spread_sample(len(rows), int(4 * math.sqrt(len(rows))))
    # Most tables show in a few columns that they have no repeats.
    return _repeats(rows[:, :8][sampled]) >= 8 and _repeats(rows[sampled]) >= 8


class Groups:
    def __init__(self, rows: Array, tags: Array, weights: Floats | None) -> None:
        self.row_weights = np.ones(len(rows)) if weights is None else weights
        keys = tags if weights is None else np.where(weights > 0, tags, -1)
        table = np.zeros(1 << (3 * len(rows) // 2).bit_length(), np.int32)
        self.group_of, firsts = np.empty((2, len(rows)), np.int64)
        count = _number_groups(rows.view(f"u{rows.itemsize}"), keys, table, self.group_of, firsts)
        self.firsts = firsts[:count].copy()
        self.weights = np.bincount(self.group_of, self.row_weights).astype(np.float64)

    @cached_property
    def sizes(self) -> Floats:
        """The rows of non-zero weight in each group."""
        return np.where(self.weights > 0, np.bincount(self.group_of), 0.0)

    @cached_property
    def weight_of_others(self) -> Floats:
        """For each row, the weight of the rest of its group."""
        totals = self.weights[self.group_of]
        heavy = self.row_weights > 0.75 * totals  # Subtracting such a row would cancel.
        light = np.bincount(self.group_of, self.row_weights * ~heavy)[self.group_of]
        return np.where(heavy, light, totals - self.row_weights)

    @cached_property
    def _members(self) -> tuple[Array, Array]:
        starts = np.append(0, np.cumsum(np.bincount(self.group_of)))
        return starts, np.argsort(self.group_of, kind="stable")

    def listed(self, groups: Array, copies: int) -> Array:
        """How many rows `expand` takes from each of these groups."""
        return np.minimum(self.sizes[groups], copies + 1).astype(np.int64)

    def expand(self, found: Neighbors, copies: int, leave_out: Array | None) -> Neighbors:
        """Replace each entry, which names a group, by its first `copies` rows or more."""
        starts, members = self._members
        counts = self.listed(found.rows, copies)
        rows = members[ragged_range(starts[found.rows], counts)]
        sources = np.repeat(np.arange(len(counts)), counts)
        if leave_out is not None:
            kept = rows != leave_out[found.owners()[sources]]
            rows, sources = rows[kept], sources[kept]
        expanded = found.take(np.searchsorted(sources, found.starts), sources)
        return expanded._replace(rows=rows, weights=self.row_weights[rows])
