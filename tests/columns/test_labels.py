from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.dtypes import StringDType
from numpy.testing import assert_array_equal

from tonari.columns.labels import as_labels, as_weights, encode_labels

WORDS, NUMBERS = ["pear", "", "柿", "pear", "1"], [7, -3, 7, 100, -128]


def encoded(y):
    return encode_labels(as_labels(y, len(y))[:, 0])


@pytest.mark.parametrize(
    ("y", "cells"),
    [
        *((np.array(NUMBERS, kind), NUMBERS) for kind in ("i1", ">i4", "i8", "f2", "f8", "O")),
        *((np.array(WORDS, kind), WORDS) for kind in (str, object, StringDType())),
        *((pd.Series(WORDS, dtype=kind), WORDS) for kind in ("str", "string", "category", "O")),
        *((pd.Series(NUMBERS, dtype=kind), NUMBERS) for kind in ("Int8", "category")),
        *((pl.Series(WORDS, dtype=kind), WORDS) for kind in (pl.String, pl.Categorical)),
        *((form(cells), cells) for form in (list, tuple, pa.array) for cells in (WORDS, NUMBERS)),
        *(([a, b, a], [a, b, a]) for a, b in [(True, False), (2**62, -(2**62)), (b"y", b"x")]),
        (np.array([2**64 - 1, 2**64 - 2], np.uint64), [2**64 - 1, 2**64 - 2]),
    ],
)
def test_labels_come_back_as_they_were(y, cells):
    classes, codes = encoded(y)
    assert classes.tolist() == sorted(set(cells))
    assert classes[codes].tolist() == cells


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        *(partial(pd.Series, dtype=kind) for kind in ("str", "category", object)),
        *(partial(pl.Series, dtype=kind) for kind in (pl.String, pl.Categorical)),
    ],
)
@pytest.mark.parametrize("distinct", [3, 30_000])
def test_many_text_labels(distinct, form):
    names = np.array([f"class {n}" for n in range(distinct)])
    labels = names[np.random.default_rng(0).integers(distinct, size=240_000)][::2]
    for found, expected in zip(
        encoded(form(labels)), np.unique(labels, return_inverse=True), strict=True
    ):
        assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0.5, 1], "continuous"),
        (np.array([0.5, 1], object), "continuous"),
        ([1, "a"], "mixes int and str"),
        (["a", 1], "mixes int and str"),
        ([1j, 2], "Complex"),
        ([1, np.inf], "infinity"),
        ([1, np.nan], "needs a label"),
        (["a", None], "needs a label"),
        (["a", np.nan], "needs a label"),
        (pd.Series(["a", None], dtype="string"), "needs a label"),
        (pd.Series([1, None], dtype="Int64"), "needs a label"),
        (pl.Series(["a", None]), "needs a label"),
        (pl.Series(["a", None], dtype=pl.Categorical), "needs a label"),
        (pa.array(["a", None]), "needs a label"),
        (pa.chunked_array([pa.array(["a", None]).dictionary_encode()]), "needs a label"),
        (pa.table({"y": pa.array(["a", None]).dictionary_encode()}), "needs a label"),
        *((make(["a", None] * 50_000), "needs a label") for make in (pd.Series, pl.Series)),
        (np.ma.masked_equal([1, 2], 2), "needs a label"),
        (np.array(["2020-01-01", "NaT"], "M8[D]"), "needs a label"),
    ],
)
def test_labels_that_name_no_class(y, message):
    with pytest.raises(ValueError, match=message):
        encoded(y)


@pytest.mark.parametrize("weights", [[1, -1], [1, np.nan], [1, np.inf], [1], [[1, 1]]])
def test_weights_that_count_nothing(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        as_weights(weights, 2)
