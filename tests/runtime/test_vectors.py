"""The vector type against NumPy."""

import operator

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tonari.runtime import bytedots, cpu
from tonari.runtime.arrays import aligned_zeros, ragged_range, spread_sample
from tonari.runtime.vectors import (
    convert,
    count_bits,
    larger,
    largest_of,
    load,
    lowest_bit,
    multiply_add,
    reinterpret,
    smaller,
    smallest_of,
    splat,
    sqrt,
    store,
    sum_of,
    where,
)

A = np.array(
    [0, -0.0, 1, -1, 0.1, 2.5, 3.5, -2.5, np.inf, -np.inf, np.nan, 7, np.nan, 1e30, 1e-40, 3]
)
B = np.array([0, 0, 1, 1, 0.3, -2, 0, -2.5, np.inf, 5, 1, np.nan, np.nan, 1e30, 1e-40, 2])


def mask_of(truths):
    return sum(1 << lane for lane in np.flatnonzero(truths).tolist())


@numba.njit
def _lane_by_lane(left, right, out):
    a, b = load(left, 0, 16), load(right, 0, 16)
    results = (a + b, a - b, a * b, a / b, abs(a), sqrt(a), larger(a, b), smaller(a, b), 2 - a)
    for at in range(len(results)):
        store(out, (at, 0), results[at])
    store(out, (9, 0), where(a < b, a, 9))
    return a < b, a <= b, a == b, a != b


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_arithmetic_and_comparisons_with_every_special_value(dtype):
    a, b, out = A.astype(dtype), B.astype(dtype), np.zeros((10, 16), dtype)
    masks = _lane_by_lane(a, b, out)
    with np.errstate(all="ignore"):
        arithmetic = [a + b, a - b, a * b, a / b, abs(a), np.sqrt(a)]
    choices = [np.where(a > b, a, b), np.where(a < b, a, b), 2 - a, np.where(a < b, a, 9)]
    assert_array_equal(out, arithmetic + choices)
    comparisons = operator.lt, operator.le, operator.eq, operator.ne
    assert masks == tuple(mask_of(compare(a, b)) for compare in comparisons)


def test_plain_numbers_act_alike_compiled_and_not():
    def scalars(a, b):
        return larger(a, b), smaller(a, b), where(a != b, a, 9.0), sqrt(abs(a))

    compiled = numba.njit(scalars)
    for a, b in zip(A, B, strict=True):
        assert_array_equal(compiled(a, b), scalars(a, b))


def test_a_product_is_rounded_before_a_sum_unless_fusing_is_asked_for():
    @numba.njit
    def both(a, c):
        lanes = splat(a, 16)
        return smallest_of(lanes * lanes + c), smallest_of(multiply_add(lanes, lanes, c))

    a = 1 + 2.0**-30
    plain, fused = both(a, -(a * a))
    assert plain == 0
    assert fused in (0, 2.0**-60)


def test_folds_go_by_halves():
    @numba.njit
    def folds(values):
        lanes = load(values, 0, 16)
        return sum_of(lanes), smallest_of(lanes), largest_of(lanes)

    for values in np.random.default_rng(0).lognormal(0, 3, (50, 16)):
        total = values
        while len(total) > 1:
            total = total[: len(total) // 2] + total[len(total) // 2 :]
        assert folds(values) == (total[0], values.min(), values.max())


@numba.njit
def _as_float64(values, out):
    store(out, 0, convert(load(values, 1, 16), np.float64))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4"])
def test_every_stored_integer_type_widens_exactly(dtype):
    limits, out = np.iinfo(dtype), np.empty(16)
    values = np.linspace(limits.min, limits.max, 16).astype(dtype)
    _as_float64(np.insert(values, 0, 0), out)
    assert_array_equal(out, values)


def test_floats_round_to_the_nearest_byte():
    @numba.njit
    def pack(values, out):
        codes = convert(load(values, 0, 16), np.int32)
        store(out, 0, reinterpret(convert(codes + 128, np.int8), np.int32))

    values = np.array(
        [-127.4, -2.5, -1.5, -0.51, -0.5, 0.49, 0.5, 1.5, 126.6] + [0] * 7, np.float32
    )
    out = np.zeros(4, np.int32)
    pack(values, out)
    assert_array_equal(out.view(np.uint8), np.rint(values) + 128)


def test_a_mask_reaches_all_64_lanes():
    @numba.njit
    def bits(words, lane_counts):
        lanes = load(words, 0, 64)
        store(lane_counts, 0, count_bits(lanes ^ -1))
        return lowest_bit(lanes < 0), count_bits(lanes < 0)

    for first in (0, 31, 32, 63):
        words, counts = np.where(np.arange(64) >= first, -1, 5).astype("i4"), np.zeros(64, "i4")
        assert bits(words, counts) == (first, 64 - first)
        assert_array_equal(counts, np.where(words < 0, 0, 30))


@pytest.mark.parametrize(("isa", "row_top", "query_top"), [("vnni", 255, 127), ("avx2", 180, 90)])
def test_byte_products_at_their_extremes(isa, row_top, query_top):
    if isa not in cpu.runnable_sets():
        pytest.skip(f"this CPU has no {isa}")
    add_dots = getattr(bytedots, f"add_dots_{isa}")

    @numba.njit
    def step(sums, rows, word):
        store(sums, 0, add_dots(load(sums, 0, 64), load(rows, 0, 64), word))

    rows = np.random.default_rng(0).integers(0, row_top + 1, (64, 4)).astype(np.uint8)
    rows[[0, -1]] = row_top
    for query in np.array([[query_top] * 4, [-query_top] * 4, [1, -2, 3, 0]], np.int8):
        sums = np.arange(64, dtype=np.int32)
        step(sums, rows.view(np.int32).ravel(), query.view(np.int32)[0])
        assert_array_equal(sums, np.arange(64) + rows.astype(int) @ query)


def test_bounds_checking_covers_every_lane():
    @numba.njit(boundscheck=True)
    def total(values, row, column):
        return sum_of(load(values, (row, column), 16))

    values = np.ones((2, 20))
    assert total(values, 1, 4) == 16
    for index in [(1, 5), (2, 0), (0, -1)]:
        with pytest.raises(IndexError):
            total(values, *index)


def test_aligned_zeros_start_on_a_cache_line():
    for rows in range(1, 20):
        array = aligned_zeros((rows, 3), np.float32)
        assert (array.ctypes.data % 64, array.shape, array.any()) == (0, (rows, 3), False)


@pytest.mark.parametrize("count", [1, 31, 32, 33, 6400, 2**31 - 128])
def test_a_spread_sample_is_ascending_and_in_range(count):
    sample = spread_sample(count, 32)
    assert len(sample) == min(count, 32)
    assert (np.diff(sample, prepend=-1, append=count) > 0).all()


def test_a_spread_sample_sees_every_phase_of_periodic_rows():
    assert len(set(spread_sample(6400, 64) % 10)) == 10


def test_ragged_ranges_follow_one_another():
    assert ragged_range(np.array([5, 9, 0]), np.array([2, 0, 3])).tolist() == [5, 6, 0, 1, 2]
