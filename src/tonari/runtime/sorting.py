"""Sorting (key, value) pairs inside a kernel, without allocating.

The second half of both arrays is scratch: position p may use p + len // 2.
"""

import numpy as np

from tonari.runtime.arrays import Array
from tonari.runtime.compiler import inlined, subroutine
from tonari.runtime.vectors import larger, smaller

_RUN = 8
# Past this mean number of keys that share a key's bucket, merging is faster than inserting.
_MOST_CROWDED = 32


@inlined
def insert_pair(keys: Array, values: Array, start: int, at: int, key: float, value: int) -> None:
    """Put a pair into the sorted stretch `start .. at`, which grows by one."""
    # Unsigned positions need no test for wrapping around.
    first, place, one = np.uint64(start), np.uint64(at), np.uint64(1)
    while place > first and keys[place - one] >= key:
        if keys[place - one] == key and values[place - one] <= value:
            break
        keys[place], values[place] = keys[place - one], values[place - one]
        place -= one
    keys[place], values[place] = key, value


@subroutine
def _merge(keys: Array, values: Array, start: int, middle: int, stop: int) -> None:
    half = len(keys) // 2
    for at in range(start, middle):
        keys[half + at], values[half + at] = keys[at], values[at]
    left, right, at = half + start, middle, start
    while left < half + middle and right < stop:
        # Arithmetic instead of a branch: which side comes next is a coin toss.
        a, b = keys[left], keys[right]
        from_right = int((b < a) | ((b == a) & (values[right] < values[left])))
        source = left + from_right * (right - left)
        keys[at], values[at] = keys[source], values[source]
        left, right, at = left + 1 - from_right, right + from_right, at + 1
    while left < half + middle:
        keys[at], values[at] = keys[left], values[left]
        left, at = left + 1, at + 1


@inlined
def _bucket(key: float, low: float, gain: float) -> int:
    return np.uint64((key - low) * gain)  # type: ignore[return-value]


@inlined
def _sort_by_buckets(keys: Array, values: Array, start: int, stop: int) -> bool:
    """Linear time for evenly spread keys. For others it changes nothing and returns False."""
    count, half = stop - start, len(keys) // 2
    own, tallies, places = keys[start:stop], keys[half + start :], values[half + start :]
    low = high = np.float64(own[0])
    for at in range(count):
        low, high, tallies[at] = smaller(low, own[at]), larger(high, own[at]), 0
    gain = (count - 1) / (high - low)
    if not 0 < gain < np.inf:
        return False
    for at in range(count):
        tallies[_bucket(own[at], low, gain)] += 1
    total = crowding = 0
    for at in range(count):
        size, tallies[at] = int(tallies[at]), total
        total, crowding = total + size, crowding + size * size
    if crowding > _MOST_CROWDED * count:
        return False
    for at in range(count):
        bucket = _bucket(own[at], low, gain)
        places[np.uint64(tallies[bucket])] = at
        tallies[bucket] += 1
    for at in range(count):
        tallies[at], places[at] = own[places[at]], values[start + places[at]]
    for at in range(count):
        insert_pair(keys, values, start, start + at, tallies[at], places[at])
    return True


@subroutine
def sort_pairs(keys: Array, values: Array, start: int, stop: int) -> None:
    """Sort `start .. stop` by key, then value."""
    if 2 * _RUN < stop - start < 1 << 24 and _sort_by_buckets(keys, values, start, stop):
        return
    for at in range(start, stop):
        insert_pair(keys, values, at - (at - start) % _RUN, at, keys[at], values[at])
    width = _RUN
    while width < stop - start:
        for first in range(start, stop - width, 2 * width):
            _merge(keys, values, first, first + width, min(stop, first + 2 * width))
        width *= 2
