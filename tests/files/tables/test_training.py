import json

import numpy as np
import pytest

from tonari.files.tables import (
    MAX_CELL_CHARACTERS,
    MAX_CLASSES,
    MAX_COLUMNS,
    ReadOptions,
    TableError,
    read_test,
    read_training,
)

N = 120
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=N).round(2).tolist()
Y = ["a", "b"] * (N // 2)
LONG = RANDOM.choice(np.arange(100_000, 999_999), N, replace=False).tolist()


def decided(table):
    return {decision.kind: decision for decision in table.decisions}


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("", range(N), "counter"),
        ("n", range(1, N + 1), "counter"),
        ("Unnamed: 0", LONG, "id"),
        ("customerID", LONG[:90] + LONG[:30], "id"),
        ("Sample code number", LONG, "id"),
        ("V1", LONG, "id"),
        ("tag", [f"A{n}" for n in LONG], "id"),
        ("remark", [f"seen {n} times" for n in LONG], "text"),
        ("day", [f"2024-01-{1 + n % 28:02}" for n in range(N)], "date"),
        ("OrderDate", [45292 + n % 50 for n in range(N)], "date"),
        ("same", [7] * N, "constant"),
        ("same", ["x"] * N, "constant"),
        ("nothing", ["", "NA"] * (N // 2), "empty"),
    ],
)
def test_columns_that_are_left_out_unless_asked_for(train, name, values, kind):
    columns = {name: values, "x": X, "y": Y}
    table = train(columns)
    assert table.features.columns == ["x"]
    assert decided(table)[kind].columns == (name or "column_1",)
    assert train(columns, features=("1", "x")).features.width == 2


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("year", range(1900, 1900 + N)),
        ("price", LONG),
        ("income", sorted(LONG)),
        ("pixel7", RANDOM.permutation(256)[:N]),
        ("humid", LONG),
        ("sales to date", LONG),
        ("update", [45292 + n % 50 for n in range(N)]),
        ("%", LONG),
        ("V1", [n * 100 for n in LONG]),
        ("V1", [n + 500_000 * (at % 2) for at, n in enumerate(LONG)]),
    ],
)
def test_whole_number_measurements_stay(train, name, values):
    assert train({name: values, "x": X, "y": Y}).features[name].to_list() == list(values)


def test_a_lone_counting_feature_stays_and_a_repeated_id_is_a_category(train):
    assert train({"x": range(N), "y": Y}).features.columns == ["x"]
    table = train({"store_id": ["01", "02", "3"] * (N // 3), "y": Y})
    assert table.features["store_id"][:3].to_list() == ["01", "02", "3"]


def test_labels_stay_as_typed_and_numbers_sort_as_numbers(train):
    table = train({"x": X[:5], "y": ["10", "01", "9", "-2.50", "1"]})
    assert table.classes == ("-2.50", "01", "1", "9", "10")
    assert "look-alike" in decided(table)
    table = train({"x": X[:5], "y": ["yes", "TRUE", "None", "é", "e\u0301"]})
    assert table.labels.to_list() == ["yes", "TRUE", "None", "é", "é"]


def test_na_is_namibia_unless_it_stands_among_numbers(train):
    labels = ["NA", "ZA", "BW", "ZA"]
    table = train({"x": X[:4], "y": labels})
    assert "NA" in table.classes
    assert "marker-kept" in decided(table)
    assert train({"x": X[:4], "y": labels}, missing=("NA",)).classes == ("BW", "ZA")

    gappy = {"x": [1, 2, "NA", 4], "y": labels}
    table = train(gappy)
    assert table.classes == ("BW", "ZA")
    assert "marker-missing" in decided(table)
    table = train(gappy, missing=())
    assert "NA" in table.classes
    assert table.features["x"].is_nan().to_list() == [False, False, True, False]


def test_missing_cells_and_unlabelled_rows(train):
    text = "x,c,y\n1,red,a\n?,,b\n\n3,red,\n-999,?,a\n5,blue,?\n6,blue,b\n"
    table = train(text)
    np.testing.assert_array_equal(table.features["x"], [1, np.nan, -999, 6])
    assert table.features["x"].null_count() == 0
    assert table.features["c"].to_list() == ["red", None, None, "blue"]
    assert table.rows.tolist() == [2, 3, 6, 8]
    records = {d["kind"]: d for d in json.loads(json.dumps([d.to_dict() for d in table.decisions]))}
    assert (records["unlabelled"]["count"], records["missing"]["count"]) == (2, 3)
    assert train(text, missing=("?", "-999")).features["x"].is_nan().sum() == 2


@pytest.mark.parametrize("at", [0, 57, N - 1])
@pytest.mark.parametrize("word", ["oops", "1.2.3", '"1,5"', "<0.5", "3 kg", "inf"])
def test_a_stray_word_is_reported_with_its_row(train, at, word):
    columns = {"x": [*X[:at], word, *X[at + 1 :]], "z": X, "y": Y}
    with pytest.raises(TableError, match=f"Row {at + 2}, column 'x'.*--missing"):
        train(columns)
    assert train(columns, ignore=("x",)).features.columns == ["z"]
    assert train(columns, categories=("x",)).features["x"][at] == word.strip('"')


def test_a_stray_word_far_down_a_long_file(train):
    with pytest.raises(TableError, match="Row 200002, column 'x': 'oops'"):
        train("x,y\n" + "1.5,a\n2.5,b\n" * 100_000 + "oops,a\n")


def test_codes_with_words_among_them_are_a_category(train):
    table = train({"children": ["0", "1", "2", "3+"] * (N // 4), "y": Y})
    assert table.layout.kinds == ("category",)
    assert "'3+' in row 5" in decided(table)["mixed"].message


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "1.234", "−2,5"], [1234.5, 1234, -2.5]),
        (["1,234.5", "1,234", "(2.5)"], [1234.5, 1234, -2.5]),
        (["1 234,5 €", "12 €", "-3"], [1234.5, 12, -3]),
        (["$1,200.00", "-$5", "$-6"], [1200, -5, -6]),
        (["12%", "7.5 %", "1%"], [12, 7.5, 1]),
        (["TRUE", "false", "True"], [1, 0, 1]),
    ],
)
def test_numbers_as_people_write_them(train, cells, values):
    table = train("x;y\n" + "".join(f"{cell};a\n" for cell in cells))
    assert table.features["x"].to_list() == values


@pytest.mark.parametrize("mark", ".,")
def test_an_ambiguous_mark_needs_the_option(train, mark):
    text = f"x;y\n1{mark}250;a\n17;b\n"
    with pytest.raises(TableError, match=r"Row 2.*--decimal"):
        train(text)
    assert train(text, decimal=mark).features["x"][0] == 1.25
    assert train(text, decimal=".,".replace(mark, "")).features["x"][0] == 1250


def test_the_header_of_a_table_without_numbers(train):
    rows = "red,big,yes\nblue,big,no\nred,small,no\nblue,small,yes\n"
    assert train("colour,size,y\n" + rows).features.columns == ["colour", "size"]
    assert train(rows).features.shape == (4, 2)
    assert train(rows, header_row=1).features.columns == ["red", "big"]
    assert len(train("colour,size,y\n" + rows, header_row=0).labels) == 5


def test_names_that_repeat_or_look_like_patterns(train):
    table = train("x,x,*,^x$,Class Name\n1,2,3,u,a\n4,5,6,v,b\n", "class_name")
    assert table.features.columns == ["x", "x_2", "*_", "^x$_"]
    assert table.features.row(1) == (4, 5, 6, "v")


def test_groups_and_cells(save):
    path = save("who,x,y\n07,1.50,a\n07,2,\n8,3,b\n")
    table = read_training(path, 3, ReadOptions(group="who"), keep_cells=True)
    assert table.groups.to_list() == ["07", "8"]
    assert table.features.columns == ["x"]
    assert table.cells.rows() == [("07", "1.50", "a"), ("8", "3", "b")]


@pytest.mark.parametrize(
    ("content", "target", "message"),
    [
        ("", "y", "empty"),
        ("x,y\n", "y", "no rows"),
        ("x,y\n1,a\n2,b\n", "z", "no column 'z'.*'x', 'y'"),
        ("1,a\n2,a\n", "z", "No header.*--header-row"),
        ("x,y,y\n1,a,a\n2,b,b\n", "y", "Several columns"),
        ("x,y\n1,\n2,?\n", "y", "No row has a label"),
        ("x,y\n1,a\n1,b\n", "y", "No column can be learned from"),
        ("x,z,y\n1,2,a\n1,2,3,b\n4,5,a\n", "y", "Row 3 has 4 cells"),
        ("x,y,z\n1,a,2\n1,b\n4,a,5\n", "y", "Row 3 has 2 cells"),
        ('x,y\n1,a\n2,"b\n3,a\n', "y", "Row 3 has a quotation mark"),
        ('x,y\n1,a\n2,b\n"', "y", "Row 4 has a quotation mark"),
        ({"x": X, "y": X}, "y", "measurements"),
        (b"\x1f\x8b\x08\0\0\0", "y", "cut short"),
    ],
)
def test_errors_name_their_cause(train, content, target, message):
    with pytest.raises(TableError, match=rf"table\.csv: .*{message}"):
        train(content, target)


def test_a_path_that_is_no_file(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(TableError, match=path.name):
            read_training(path, "y")


@pytest.mark.parametrize(
    "option", [{"delimiter": ";;"}, {"decimal": "x"}, {"encoding": "hex"}, {"header_row": -1}]
)
def test_bad_options(option):
    with pytest.raises(TableError, match="--" + next(iter(option)).replace("_", "-")):
        ReadOptions(**option)


def test_limits(train):
    with pytest.raises(TableError, match=f"limit is {MAX_COLUMNS:,}"):
        train(("1," * MAX_COLUMNS + "a\n") * 2)
    for rows in (1, 200_000):
        start = "x,note,y\n" + "1,,a\n2,,b\n" * rows + "3,"
        with pytest.raises(TableError, match=f"Row {2 * rows + 2} .* {MAX_CELL_CHARACTERS:,} char"):
            train(start + "w" * (MAX_CELL_CHARACTERS + 1) + ",a\n")
    assert len(train(start + "w" * MAX_CELL_CHARACTERS + ",a\n").labels) == 2 * rows + 1
    with pytest.raises(TableError, match=f"limit is {MAX_CLASSES:,} classes"):
        train("x,y\n" + "".join(f"0.5,c{n}\n" for n in range(MAX_CLASSES + 1)))


@pytest.mark.parametrize(
    ("name", "target", "shape", "classes", "left_out"),
    [
        ("penguins", "species", (344, 7), 3, []),
        ("titanic", "Survived", (891, 7), 2, ["PassengerId", "Name", "Ticket", "Cabin"]),
        ("wdbc", "diagnosis", (569, 30), 2, ["id"]),
        ("winequality-red", "quality", (1599, 11), 6, []),
        ("adult-train", "last", (32561, 14), 2, []),
        ("adult-test", "last", (16281, 14), 2, []),
        ("breast-cancer-wisconsin", "last", (699, 9), 2, ["column_1"]),
        ("horse-colic", 24, (300, 26), 2, ["column_3"]),
    ],
)
def test_real_files(shared_data, name, target, shape, classes, left_out):
    table = read_training(shared_data / "tables" / f"{name}.csv", target)
    layout = table.layout
    assert (table.features.shape, len(table.classes)) == (shape, classes)
    assert [c for c in layout.columns if c not in (*layout.features, layout.target)] == left_out


@pytest.mark.parametrize("keep_cells", [False, True])
@pytest.mark.parametrize("plain_rows", [0, 1000])
def test_zero_padded_codes_are_categories(save, plain_rows, keep_cells):
    codes = ["90210"] * plain_rows + ["90210", "01234", "", "00501"] * 30
    path = save({"zip": codes, "y": ["a", "b"] * (len(codes) // 2)})
    table = read_training(path, "y", keep_cells=keep_cells)
    assert table.features["zip"].to_list() == [code or None for code in codes]
    assert "'01234' (--numbers" in decided(table)["code"].message
    assert read_training(path, "y", ReadOptions(features=("zip",))).layout.kinds == ("category",)

    resaved = save("zip,y\n1234,a\n501,b\n,a\nSW1,a\n", "new.csv")
    for first in (table, read_training(path, "y", ReadOptions(categories=("zip",)))):
        found = read_test(resaved, first.layout).features["zip"]
        assert found.to_list() == ["01234", "00501", None, "SW1"]

    table = read_training(path, "y", ReadOptions(numbers=("zip",)))
    assert table.features["zip"][-3] == 1234
    assert "code" not in decided(table)


@pytest.mark.parametrize(
    "cells", [["01", "07", "12"], ["007.5", "012.0", "100"], ["0", "100", "250"], ["007", "8", "9"]]
)
def test_zero_padded_amounts_are_numbers(train, cells):
    table = train({"x": cells * (N // 3), "y": Y})
    assert table.features["x"][:3].to_list() == list(map(float, cells))
    assert table.decisions == ()


def test_numbers_that_are_asked_for(train):
    ids = {"n": [f"{n:05}" for n in range(N)], "x": X, "y": Y}
    assert train(ids).features.columns == ["x"]
    assert train(ids, numbers=("n",)).features["n"].to_list() == list(range(N))
    with pytest.raises(TableError, match=r"Row 3.*'2\+' is not a number"):
        train({"x": ["1", "2+"] * (N // 2), "y": Y}, numbers=("x",))
    with pytest.raises(TableError, match="both --categories and --numbers"):
        train(ids, numbers=("n",), categories=("n",))
