import csv
import gzip

import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from tonari.files.tables import TableError, read_batches, write_table

CELLS = pl.DataFrame({"x": ["01", "-1.5"], "prediction": ["=1+1", None]})


def write(path, cells=CELLS, fail=False, **settings):
    with write_table(path, **settings) as writer:
        for row in cells.iter_slices(1):
            writer.write(row, {"prediction": ["a"], "confidence": np.array([0.5])})
        if fail:
            raise RuntimeError
    return path


def test_text_formats(tmp_path, capsysbinary):
    expected = b"x,prediction,prediction_2,confidence\n01,'=1+1,a,0.5\n-1.5,,a,0.5\n"
    assert write(tmp_path / "a.csv").read_bytes() == expected
    assert gzip.decompress(write(tmp_path / "a.TSV.gz").read_bytes()) == expected.replace(
        b",", b"\t"
    )
    write("-")
    assert capsysbinary.readouterr().out == expected


def test_typed_formats_keep_text_as_it_is(tmp_path):
    rows = pl.read_parquet(write(tmp_path / "a.parquet")).rows()
    assert rows == [("01", "=1+1", "a", 0.5), ("-1.5", None, "a", 0.5)]
    book = CalamineWorkbook.from_path(write(tmp_path / "a.xlsx"))
    sheet = book.get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python()[1:] == [["01", "=1+1", "a", 0.5], [-1.5, "", "a", 0.5]]


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    formulas = ["=A1", "+A1", "-A1", "@SUM(A1)", "-1+2", "\t=1", " =1", "-1\n=2"]
    harmless = ["-1", "+2.5", "-1,5", "-1e-5", "-3%", "-1 234,50 €", "-", "a=b"]
    path = write(tmp_path / "a.csv", pl.DataFrame({"=name": formulas + harmless}))
    with path.open(newline="", encoding="utf-8") as file:
        written = [row[0] for row in csv.reader(file)]
    assert written == ["'" + text for text in ["=name", *formulas]] + harmless


def test_an_output_follows_its_input(tmp_path, train, save):
    layout = train("x,y\n1,a\n2,b\n").layout
    source = save("\ufeffx;who\n-1,50;é\n")
    with (
        read_batches(source, layout) as table,
        write_table(tmp_path / "out.csv", inputs=[source], dialect=table.dialect) as writer,
    ):
        for batch in table.batches:
            writer.write(batch.cells, {"half": batch.features["x"] / 2})
    assert (tmp_path / "out.csv").read_bytes().decode() == "\ufeffx;who;half\n-1,50;é;-0,75\n"


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet", "a.xlsx"])
def test_a_failure_leaves_nothing(tmp_path, name):
    with pytest.raises(RuntimeError):
        write(tmp_path / name, fail=True)
    assert not list(tmp_path.iterdir())


def test_refusals(tmp_path, save):
    source = save("x\n1\n")
    with pytest.raises(TableError, match="is the input"):
        write(source, inputs=[source])
    with pytest.raises(TableError, match="formats are"):
        write(tmp_path / "a.xls")
    with pytest.raises(TableError, match="does not fit a workbook"):
        write(tmp_path / "a.xlsx", pl.DataFrame({"x": ["w" * 40_000]}))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["x\n1\n"]


def test_an_interrupted_workbook_is_not_packed(tmp_path, monkeypatch):
    def interrupted():
        with write_table(tmp_path / "out.xlsx") as writer:
            writer.write(pl.DataFrame({"x": [1.0]}))
            raise KeyboardInterrupt

    monkeypatch.setattr("xlsxwriter.Workbook.close", lambda _: pytest.fail("It was packed."))
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert not list(tmp_path.iterdir())
