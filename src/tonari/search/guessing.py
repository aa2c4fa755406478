"""For many seats: guess each query's limit from a sample of the rows, then search under it.

Starting from no limit, a search keeps about k ln(n / k) rows on its way to the best k. Under a good
guess it keeps little more than k. A query whose guess proves too low is searched again without one.
"""

import math
from typing import Any

import numpy as np

from tonari.search.collector import Collector, bare_collector, settle, start_again
from tonari.search.engine import Engine

SAMPLED_SHARE = 1 / 16
FEWEST_SEATS = 48
# Standard deviations of safety: about one guess in a thousand is too low.
_SAFETY = 3.0


class Guessing(Engine):
    def __init__(self, engine: Engine, on_sample: Engine, sampled: int) -> None:
        self.engine, self.on_sample, self.sampled = engine, on_sample, sampled
        self.query_ns = engine.query_ns
        self.fewest_queries, self.most_queries = engine.fewest_queries, engine.most_queries
        self.orders, self.visiting_order = engine.orders, engine.visiting_order  # type: ignore[method-assign]

    def search(self, queries: Any, found: Collector) -> None:
        expected = found.seats * self.sampled / len(found.entries.tags)
        seats = math.ceil(expected + _SAFETY * math.sqrt(expected)) + 1
        trial = bare_collector(len(queries), seats, math.inf, self.sampled)
        self.on_sample.search(queries, trial)
        if settle(trial):
            found.limits[:] = trial.limits * (1 + 1e-6) + 1e-300
        guesses = found.limits.copy()
        self.engine.search(queries, found)
        if not settle(found):
            return
        # A limit that has fallen below its guess is the true one, and covers the last seat's ties.
        limits = found.limits.copy()
        missed = (limits >= guesses) & (guesses < np.inf)
        if missed.any():
            start_again(found, missed)
            found.limits[:] = np.where(missed, np.inf, -1.0)
            self.engine.search(queries, found)
            found.limits[~missed] = limits[~missed]
