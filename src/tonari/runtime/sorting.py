"""Sorting (key, value) pairs inside a kernel, without allocating.

The second half of both arrays is scratch: position p may use p + len // 2.
"""

from tonari.runtime.arrays import Array
from tonari.runtime.compiler import inlined, subroutine

_RUN = 8


@inlined
def insert_pair(keys: Array, values: Array, start: int, at: int, key: float, value: int) -> None:
    """Put a pair into the sorted stretch `start .. at`, which grows by one."""
    while at > start and (keys[at - 1] > key or (keys[at - 1] == key and values[at - 1] > value)):
        keys[at], values[at] = keys[at - 1], values[at - 1]
        at -= 1
    keys[at], values[at] = key, value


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


@subroutine
def sort_pairs(keys: Array, values: Array, start: int, unsorted: int, stop: int) -> None:
    """Sort `start .. stop` by key, then value. The pairs before `unsorted` are in order already."""
    for at in range(unsorted, stop):
        insert_pair(keys, values, at - (at - unsorted) % _RUN, at, keys[at], values[at])
    width = _RUN
    while width < stop - unsorted:
        for first in range(unsorted, stop - width, 2 * width):
            _merge(keys, values, first, first + width, min(stop, first + 2 * width))
        width *= 2
    if start < unsorted < stop:
        _merge(keys, values, start, unsorted, stop)
