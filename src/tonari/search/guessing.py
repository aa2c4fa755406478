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


def search(engine: Engine, on_sample: Engine, sampled: int, queries: Any, found: Collector) -> None:
    expected = found.seats * sampled / len(found.entries.tags)
    seats = math.ceil(expected + _SAFETY * math.sqrt(expected)) + 1
    trial = bare_collector(len(queries), seats, math.inf, sampled)
    on_sample.search(queries, trial)
    if settle(trial):
        found.limits[:] = trial.limits * (1 + 1e-6) + 1e-300
    guesses = found.limits.copy()
    engine.search(queries, found)
    if not settle(found):
        return
    # A limit that has fallen below its guess is the true one, and covers the last seat's ties.
    limits = found.limits.copy()
    missed = (limits >= guesses) & (guesses < np.inf)
    if missed.any():
        start_again(found, missed)
        found.limits[:] = np.where(missed, np.inf, -1.0)
        engine.search(queries, found)
        found.limits[~missed] = limits[~missed]
