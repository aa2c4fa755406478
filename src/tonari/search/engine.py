"""What every engine offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from tonari.runtime.arrays import Array
from tonari.search.collector import Collector

Search = Callable[[Any, Collector], None]


class Engine(ABC):
    """Immutable once built, so that any number of threads may search at once."""

    # Rough times for one query and for each of its seats, and the sizes of block that suit.
    query_ns: float
    seat_ns = 100
    fewest_queries = 1
    most_queries = 8192
    # Whether `search` starts threads of its own. Its blocks then run one after another.
    uses_threads = False

    @abstractmethod
    def search(self, queries: Any, found: Collector) -> None:
        """Offer, for each prepared query, every wanted row that is not proven beyond its limit."""

    def orders(self, count: int) -> bool:
        """Whether so many queries are faster in their `visiting_order`."""
        return False

    def visiting_order(self, queries: Any) -> Array:
        return np.arange(len(queries))
