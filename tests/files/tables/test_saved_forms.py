"""However Iris was saved, it gives the clean file's table."""

import gzip
import io
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from tonari.files.tables import ReadOptions, TableError, delimited, read_test, read_training


def each_cell(text, form):
    return re.sub(r"[^,\n]+", lambda cell: form.format(cell[0]), text)


def insert(text, at, line):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[:at], line, *lines[at:]])


def european(text):
    return text.replace(",", ";").replace(".", ",")


def body(text):
    return text.partition("\n")[2]


FORMS = {
    "semicolons": lambda t: t.replace(",", ";"),
    "decimal commas": european,
    "decimal commas and tabs": lambda t: european(t).replace(";", "\t"),
    "quoted decimal commas": lambda t: each_cell(t, '"{}"').replace(".", ","),
    "tabs": lambda t: t.replace(",", "\t"),
    "bars": lambda t: t.replace(",", "|"),
    "aligned with spaces": lambda t: each_cell(t, " {:>14} ").replace(",", ""),
    "bom": lambda t: t.encode("utf-8-sig"),
    "utf-16": lambda t: t.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16-le": lambda t: t.encode("utf-16-le"),
    "utf-16-be": lambda t: t.encode("utf-16-be"),
    "gzip": lambda t: gzip.compress(t.encode()),
    "crlf": lambda t: t.replace("\n", "\r\n"),
    "cr": lambda t: t.replace("\n", "\r"),
    "mixed line ends": lambda t: t.replace("\n", "\r", 20).replace("\n", "\r\n", 20),
    "no final newline": str.rstrip,
    "title": lambda t: "Irises, by species\n\n" + t,
    "title from a sheet": lambda t: european("Irises,,,,\nSource,Anderson,,,\n,,,,\n" + t),
    "export details": lambda t: "Rows,150\nColumn,species\n# note, a, b\n\n" + t,
    "sep line": lambda t: "sep=;\n" + european(t),
    "group names": lambda t: "sepal,,petal,,\n" + t,
    "units": lambda t: insert(t, 1, "cm,cm,cm,cm,\n"),
    "no header": body,
    "no header, decimal commas": lambda t: european(body(t)),
    "no header, title": lambda t: "Irises\n\n" + body(t),
    "numbered header": lambda t: "0,1,2,3,species\n" + body(t),
    "blank rows": lambda t: "\n" + insert(t, 9, "\n   \n,,,,\n") + ",,,,\n\n",
    "footer": lambda t: t + "Total,458.6,563.7,179.9,\n\nSource: Anderson 1935\n",
    "code fence": lambda t: f"```csv\n{t}```\n",
    "padded": lambda t: each_cell(t, " {}\xa0 "),
    "quoted": lambda t: each_cell(t, '"{}"'),
    "quoted and padded": lambda t: each_cell(t, ' "{}" '),
    "trailing delimiter": lambda t: t.replace("\n", ",\n"),
    "trailing delimiter, no header": lambda t: body(t).replace("\n", ",\n"),
    "trailing delimiter in rows only": lambda t: t.replace("a\n", "a,\n"),
    "units in cells": lambda t: re.sub(r"(\.\d)", r"\1 cm", t),
    "exponents": lambda t: re.sub(r"(\d)\.(\d)", r"\1\2E-1", t),
    "full-width digits": lambda t: t.replace("5.1", "５．１"),
}


@pytest.fixture
def clean(iris, train):
    return train(iris)


def assert_same(table, clean):
    np.testing.assert_array_equal(table.features.to_numpy(), clean.features.to_numpy())
    assert table.labels.to_list() == clean.labels.to_list()


def test_the_clean_file(clean, iris):
    numbers = np.loadtxt(io.StringIO(iris), delimiter=",", skiprows=1, usecols=range(4))
    np.testing.assert_array_equal(clean.features.to_numpy(), numbers)
    assert clean.classes == ("setosa", "versicolor", "virginica")
    assert clean.rows.tolist() == list(range(2, 152))
    assert clean.decisions == ()


@pytest.mark.parametrize("small_pieces", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_saved_form(form, small_pieces, iris, clean, save, monkeypatch):
    if small_pieces:
        monkeypatch.setattr(delimited, "PIECE_BYTES", 400)
        monkeypatch.setattr(delimited, "_PIECE_BYTES_PER_COLUMN", 0)
    path = save(FORMS[form](iris))
    assert_same(read_training(path, "last"), clean)
    if "no header" not in form:
        assert_same(read_training(path, "species"), clean)
    if form not in ("numbered header", "units in cells"):
        assert_same(read_test(path, clean.layout), clean)


@pytest.mark.parametrize("form", ["title", "crlf", "cr", "bom", "gzip", "blank rows", "footer"])
def test_a_long_file_reads_like_a_short_one(form, iris, clean, train):
    table = train(FORMS[form](iris + body(iris) * 299))
    np.testing.assert_array_equal(table.features.to_numpy(), np.tile(clean.features, (300, 1)))


@pytest.mark.parametrize(
    ("encoding", "names", "labels"),
    [
        ("cp1252", "Kelchlänge,Kelchbreite,Blütenlänge,Blütenbreite,Art", "a,b,c"),
        ("cp1252", "a,b,c,d,e", "café,año,Århus"),
        ("cp932", "がく片の長さ,がく片の幅,花弁の長さ,花弁の幅,品種", "ヒオウギアヤメ,セトサ,①"),
        ("cp932", "a,b,c,d,e", "合格,不合格,保留"),
        ("cp950", "花萼長度,花萼寬度,花瓣長度,花瓣寬度,品種", "山鳶尾,變色鳶尾,維吉尼亞‧鳶尾"),
        ("cp950", "a,b,c,d,e", "良性,惡性,不明"),
        ("cp932", "a,b,c,d,e", "東京,b,c"),
        ("cp950", "a,b,c,d,e", "山鳶尾,b,c"),
        ("cp1252", "a,b,c,d,e", "café,b,c"),
        ("cp1252", "a,b,c,d,e", "Århus,b,c"),
        ("cp1250", "a,b,c,d,e", "łąka,żółty,część"),
        ("gb18030", "a,b,c,d,e", "北京,上海,广州"),
        ("cp1251", "a,b,c,d,e", "яблоко,b,c"),
        ("utf-16", "a,b,c,d,e", "山鳶尾,上,b"),
        ("utf-8-sig", "é,b,c,d,e", "a,b,c"),
        ("utf-8", "a,b,c,d,e", "Täsä-Diçtäsö,ok 👩‍💻 ✅,犬"),
    ],
)
def test_encodings(encoding, names, labels, iris, clean, train):
    text = f"{names}\n{body(iris)}"
    for old, new in zip(clean.classes, labels.split(","), strict=True):
        text = text.replace(old, new)
    table = train(text.encode(encoding))
    assert table.layout.columns == tuple(names.split(","))
    assert set(table.classes) == set(labels.split(","))
    assert table.dialect.bom == (encoding != "utf-8")
    said = [decision.message for decision in table.decisions]
    assert len(said) == (not encoding.startswith("utf-8"))
    assert all(line.startswith(f"Read the text as {encoding}, which gives") for line in said)


@pytest.mark.parametrize(
    ("encoding", "label"),
    [("big5", "是"), ("shift_jis", "猫"), ("cp1252", "£5"), ("cp1250", "łąka")],
)
def test_too_little_text_to_tell_its_encoding(encoding, label, iris, train):
    content = iris.replace("setosa", label).encode(encoding)
    with pytest.raises(TableError, match=r"in doubt.*--encoding"):
        train(content)
    assert label in train(content, encoding=encoding).classes


@pytest.mark.parametrize("name", ["utf-8", "UTF8", "utf_8"])
def test_naming_utf8_changes_nothing(name, iris, clean, train):
    assert train(iris, encoding=name).dialect == clean.dialect
    assert train(iris.encode("utf-8-sig"), encoding=name).layout == clean.layout


def test_an_encoding_that_shows_itself_late_or_is_given(iris, train):
    late = iris + body(iris) * 300 + "1,2,3,4,Müller Größe\n"
    for encoding in ("utf-8", "cp1252"):
        assert "Müller Größe" in train(late.encode(encoding)).classes
    polish = iris.replace("setosa", "łąka").encode("cp1250")
    assert "łąka" in train(polish, encoding="cp1250").classes
    with pytest.raises(TableError, match=r"not utf-8 text.*--encoding"):
        train(polish, encoding="utf-8")


def test_standard_input_without_heavy_imports(iris):
    code = (
        "import sys; from tonari.files.tables import read_training;"
        "print(read_training('-', 'species').features.shape,"
        "{'pandas', 'pyarrow', 'sklearn', 'numba', 'scipy'} & set(sys.modules))"
    )
    run = subprocess.run(
        [sys.executable, "-c", code], input=gzip.compress(iris.encode()), capture_output=True
    )
    assert run.stdout.strip() == b"(150, 4) set()"


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
        for name, text in sheets.items():
            sheet = book.add_worksheet(name)
            for at, line in enumerate(text.splitlines()):
                sheet.write_row(at + 2, 1, line.split(","))
    return path


def test_workbook(tmp_path, iris, clean):
    path = workbook(tmp_path / "a.xlsx", notes="by,me\non,Monday", data="Irises\n\n" + iris)
    table = read_training(path, "species")
    assert_same(table, clean)
    assert table.rows[0] == 6
    workbook(path, one=iris.replace("setosa", "1"), two=iris)
    with pytest.raises(TableError, match=r"'one', 'two'.*--sheet"):
        read_training(path, "species")
    assert_same(read_training(path, "species", ReadOptions(sheet="2")), clean)
    assert read_training(path, "species", ReadOptions(sheet="one")).classes[0] == "1"


def test_parquet(tmp_path, clean):
    clean.features.with_columns(clean.labels.cast(pl.Categorical)).write_parquet(tmp_path / "a")
    assert_same(read_training(tmp_path / "a", "species"), clean)
    for vectors in (clean.features.to_numpy(), clean.features.to_numpy().tolist()):
        pl.DataFrame({"vector": vectors, "y": clean.labels}).write_parquet(tmp_path / "b")
        assert_same(read_training(tmp_path / "b", "y"), clean)


def test_arrays(tmp_path, clean):
    x, y = clean.features.to_numpy(), np.array(clean.labels.to_list())
    np.save(tmp_path / "a.npy", np.column_stack([x, np.repeat([10, 2, 1], 50)]).astype(">f8"))
    table = read_training(tmp_path / "a.npy", "last")
    assert table.features.rows() == clean.features.rows()
    assert table.classes == ("1", "2", "10")

    np.savez(tmp_path / "b.npz", X_train=x.reshape(-1, 2, 2), y_train=y, X_test=x[:7], y_test=y[:7])
    table = read_training(tmp_path / "b.npz")
    assert_same(table, clean)
    assert read_test(tmp_path / "b.npz", table.layout).features.rows() == clean.features.rows()[:7]


def test_pickles_are_not_loaded(tmp_path):
    objects = np.array([[1, "a"], [2, "b"]], dtype=object)
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "a.npz", X=objects)
    for name in ("a.npy", "a.npz"):
        with pytest.raises(TableError, match="Python objects"):
            read_training(tmp_path / name, "last")
