from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from tonari.columns.schema import UNSEEN_CATEGORY, Schema

NAN = np.nan
CELLS = {
    "age": [20, None, 60],
    "colour": ["red", "blue", None],
    "member": [True, None, False],
    "height": [1.5, 2.0, None],
}
ENCODED = [[20, 1, 1, 1.5], [NAN, 0, NAN, 2], [60, NAN, 0, NAN]]
FRAMES = {
    "pandas": pd.DataFrame(CELLS),
    "pandas nullable": pd.DataFrame(CELLS).convert_dtypes(),
    "pandas arrow": pd.DataFrame(CELLS).convert_dtypes(dtype_backend="pyarrow"),
    "pandas object": pd.DataFrame(CELLS, dtype=object),
    "pandas category": pd.DataFrame(CELLS).astype({"colour": "category"}),
    "polars": pl.DataFrame(CELLS),
    "polars category": pl.DataFrame(CELLS, schema_overrides={"colour": pl.Categorical}),
    "polars enum": pl.DataFrame(CELLS, schema_overrides={"colour": pl.Enum(["red", "x", "blue"])}),
    "arrow": pa.table(CELLS),
    "arrow dictionary": pa.table(CELLS | {"colour": pa.array(CELLS["colour"]).dictionary_encode()}),
    "arrow batch": pa.record_batch(CELLS),
    "lists": [list(row) for row in zip(*CELLS.values(), strict=True)],
}
every_frame = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
every_library = pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])


@every_frame
def test_every_form_of_a_table_gives_one_matrix(frame):
    schema, matrix = Schema.learn(frame, allow_text=True)
    assert_array_equal(matrix, ENCODED)
    assert schema.categories == {1: ("blue", "red")}
    assert schema.names == (None if isinstance(frame, list) else tuple(CELLS))
    for other in FRAMES.values():
        assert_array_equal(schema.encode(other), ENCODED)


@every_frame
def test_text_under_a_numeric_metric_names_the_column(frame):
    with pytest.raises(ValueError, match=r"Column ('colour'|1) holds text.*gower"):
        Schema.learn(frame, allow_text=False)


@every_library
def test_numbers_of_mixed_types_keep_their_values(make):
    columns = {
        "a": np.array([2**24 + 1, -5], np.int32),
        "b": np.array([0.1, 2], np.float32),
        "c": np.array([2**63 + 2048, 1], np.uint64),
        "d": np.array([-1, 1]),
        "e": [Decimal("0.1"), Decimal("2.5")],
    }
    for names in ("ab", "cd", "de", "abcde"):
        expected = np.column_stack([np.array(columns[name], float) for name in names])
        matrix = Schema.learn(make({name: columns[name] for name in names}), False)[1]
        assert_array_equal(np.array(matrix, float), expected)


@every_library
def test_a_query_whose_cells_are_all_missing(make):
    schema = Schema.learn(make(CELLS), True)[0]
    assert np.isnan(schema.encode(make({name: [None] for name in CELLS}))).all()


def test_a_category_of_numbers_is_numbers_unless_the_metric_takes_categories():
    frame = pd.DataFrame({"doors": pd.Categorical([5, 3, 5])})
    assert Schema.learn(frame, allow_text=False)[1].ravel().tolist() == [5, 3, 5]
    schema = Schema.learn(frame, allow_text=True)[0]
    assert_array_equal(schema.encode([[5.0], [NAN], [4]]).ravel(), [1, NAN, UNSEEN_CATEGORY])


def test_new_categories_follow_the_known_ones():
    first = Schema.learn([["m"], ["z"]], True)[0]
    second, matrix = first.extend([["a"], ["z"]])
    assert matrix.ravel().tolist() == [2, 1]
    assert (first.categories, second.categories) == ({0: ("m", "z")}, {0: ("m", "z", "a")})


def test_columns_in_another_order_are_refused():
    schema = Schema.learn(pl.DataFrame({"a": [1], "b": [2]}), False)[0]
    with pytest.raises(ValueError, match="column 'b' where the training rows had 'a'"):
        schema.encode(pl.DataFrame({"b": [2], "a": [1]}))


@every_library
def test_dates_are_refused_by_name(make):
    with pytest.raises(ValueError, match="Column 'day' holds Date"):
        Schema.learn(make({"day": np.array(["2020-01-01"], "M8[ms]")}), True)


@pytest.mark.parametrize("cell", [date(2020, 1, 1), [1, 2], np.ones(2), 1j])
def test_cells_that_are_neither_numbers_nor_text_are_refused_by_name(cell):
    with pytest.raises(TypeError, match="Column 'odd' holds neither"):
        Schema.learn(pd.DataFrame({"odd": [cell, cell]}), True)


def test_a_sparse_query_may_name_a_category():
    schema = Schema.learn(pd.DataFrame({"doors": pd.Categorical([5, 3]), "x": [1, 2]}), True)[0]
    assert schema.encode(sparse.coo_array([[5, 0]])).tolist() == [[1, 0]]
