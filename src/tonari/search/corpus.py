"""All the training rows, and the search over them: blocks of queries, on threads."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tonari.columns.matrices import stack
from tonari.metrics.spaces import Space
from tonari.runtime.arrays import Array, Floats, Matrix
from tonari.runtime.lazy import cached_property
from tonari.search.blocks import Blocks, Consumer
from tonari.search.choice import Options
from tonari.search.index import Census, Index
from tonari.search.neighbors import Neighbors, Request, join_blocks

MOST_ROWS = 2**31 - 128


@dataclass(frozen=True)
class Corpus:
    """Rows added later form further parts, each under half the size of the one before.

    So there are at most log₂ n parts, and a row is copied and indexed about that many times.
    """

    parts: tuple[Index, ...]
    stale: bool = False

    @classmethod
    def of(
        cls, space: Space, rows: Matrix, tags: Array, weights: Floats | None, options: Options
    ) -> "Corpus":
        """Over stored rows, with an int32 tag (their class) and perhaps a weight for each."""
        if len(tags) > MOST_ROWS:
            raise ValueError(f"One machine takes {MOST_ROWS:,} training rows, not {len(tags):,}.")
        return cls((Index(space, rows, tags, weights, options),))

    def __reduce__(self) -> tuple[Any, ...]:
        return Corpus, (self.parts, self.stale)

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    @property
    def space(self) -> Space:
        return self._current[0].space

    @property
    def options(self) -> Options:
        return self.parts[0].options

    @cached_property
    def rows(self) -> Matrix:
        return stack([part.rows for part in self.parts])

    @cached_property
    def tags(self) -> Array:
        return (
            np.concatenate([p.tags for p in self.parts]) if self.parts[1:] else self.parts[0].tags
        )

    @cached_property
    def weights(self) -> Floats | None:
        if all(part.weights is None for part in self.parts):
            return None
        return np.concatenate(
            [np.ones(len(p)) if p.weights is None else p.weights for p in self.parts]
        )

    @cached_property
    def census(self) -> Census:
        rows, totals, lightest, heaviest = zip(*(part.census for part in self.parts), strict=True)
        return Census(sum(rows), sum(totals), min(lightest), max(heaviest))

    def tag_weights(self, tags: int) -> Floats:
        """The total weight of the rows with each of so many tags."""
        totals = np.zeros(tags)
        for part in self.parts:
            totals[: len(part.tag_weights)] += part.tag_weights
        return totals

    def extended(self, rows: Matrix, tags: Array, weights: Floats | None) -> "Corpus":
        space = self.parts[0].space
        parts = [*self.parts, Index(space, rows, tags, weights, self.options)]
        while len(parts) > 1 and 2 * len(parts[-1]) >= len(parts[-2]):
            pair = Corpus((parts[-2], parts[-1]))
            parts[-2:] = Corpus.of(space, pair.rows, pair.tags, pair.weights, self.options).parts
        return Corpus(tuple(parts))

    def relearning(self) -> "Corpus":
        """The same rows, with the metric's statistics learned afresh when they are next needed."""
        return Corpus(self.parts, stale=True)

    @cached_property
    def _current(self) -> tuple[Index, ...]:
        if not self.stale:
            return self.parts
        old = self.parts[0].space
        learned = old.metric.learn(self.rows, self.weights, old.text_columns)
        space = Space(old.metric, learned, old.width, old.text_columns)
        return (Index(space, self.rows, self.tags, self.weights, self.options),)

    def search(self, queries: Matrix, request: Request, consume: Consumer) -> None:
        """Hand every query's neighbours to `consume`, a bounded block at a time, in any order."""
        Blocks(self._current, queries, request, consume).run()

    def neighbors(self, queries: Matrix, request: Request) -> Neighbors:
        """Every query's neighbours at once. Where ties may be huge, `search` bounds the memory."""
        blocks: list[tuple[Array, Neighbors]] = []
        self.search(queries, request, lambda *block: blocks.append(block))
        return join_blocks(blocks)
