import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from tonari.cli.app import build_app
from tonari.prototypes import KMeansPrototypes, compare

IRIS = Path(__file__).parents[2] / "examples" / "iris.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(IRIS, "iris.csv")


def reduce(arguments, code=0):
    result = CliRunner().invoke(build_app(), ["reduce", *arguments.split()])
    assert result.exit_code == code, result.output
    return result


def iris():
    table = pl.read_csv(IRIS)
    return table.drop("species").to_numpy(), table["species"].to_numpy()


def test_without_a_method_all_are_compared():
    text = reduce("iris.csv -t species --folds 2").stdout
    for word in ("all rows", "kmeans", "lvq", "wilson,hart", "accuracy", "µs", "150 held-out"):
        assert word in text


def test_the_figures_are_those_of_the_comparison_in_python():
    facts = json.loads(reduce("iris.csv -t species -m hart -m kmeans --scale none --json").stdout)
    expected = compare(*iris(), ["hart", "kmeans"]).results
    assert [(m["method"], m["kept_rows"], m["accuracy"]) for m in facts["methods"]] == [
        (result.method, result.kept_rows, result.accuracy) for result in expected
    ]


def test_prototypes_are_written_in_the_original_units():
    reduce("iris.csv -t species -m kmeans --prototypes 2 --scale standard -o few.csv")
    written = pl.read_csv("few.csv")
    rows, labels = KMeansPrototypes(2, scale="standard", random_state=0).fit_resample(*iris())
    assert written.columns == pl.read_csv(IRIS).columns
    np.testing.assert_array_equal(written.drop("species").to_numpy(), rows)
    assert written["species"].to_list() == labels.tolist()


def test_averages_follow_the_files_column_order_and_dialect():
    Path("t.csv").write_text("x;kind;note;y\n1,5;10;a;0\n2,5;10;b;1\n8,5;9;c;7\n9,5;9;d;9\n")
    reduce("t.csv -t kind --ignore note -m kmeans --prototypes 1 -o few.csv")
    assert Path("few.csv").read_text() == "x;kind;y\n9,0;9;8,0\n2,0;10;0,5\n"


def test_kept_rows_are_written_as_typed_with_every_column():
    rows = [f"{n:03},{n / 10:.2f},{'red' if n < 20 else 'blue'},{'ab'[n >= 20]}" for n in range(40)]
    rows[5] = rows[5][:-1] + "b"
    Path("t.csv").write_text("\n".join(["id,size,colour,kind", *rows]) + "\n")
    result = reduce("t.csv -t kind --ignore id -m wilson -o -")
    assert result.stdout.splitlines() == ["id,size,colour,kind", *rows[:5], *rows[6:]]
    assert "held-out" in result.stderr


def test_a_test_table_and_the_chosen_count_are_reported():
    pl.read_csv(IRIS).head(7).write_csv("test.csv")
    flags = "-m kmeans --prototypes auto --test test.csv -o few.parquet --json"
    facts = json.loads(reduce(f"iris.csv -t species {flags}").stdout)
    assert facts["held_out"] == 7
    assert facts["n_prototypes"] in facts["prototype_curve"]["param_n_prototypes"]
    assert len(pl.read_parquet("few.parquet")) == facts["kept_rows"] == 3 * facts["n_prototypes"]


def test_conflicting_rows_are_named_by_their_rows_in_the_file():
    Path("t.csv").write_text("x,kind\n0.5,a\n0.5,a\n0.5,b\n9.5,b\n7.5,b\n")
    result = reduce("t.csv -t kind -m fast -o few.csv --json")
    assert json.loads(result.stdout)["conflicts"] == [2, 3, 4]
    assert "another label" in result.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-m hart -o iris.csv", "iris.csv"),
        ("-o out.csv", "one --method"),
        ("-m hart -m fast -o out.csv", "one --method"),
        ("-m smote -o out.csv", "kmeans, lvq"),
        ("-m lvq:variant=new -o out.csv", "glvq"),
        ("-m lvq --prototypes some -o out.csv", "--prototypes"),
        ("-m hart --prototypes 3 -o out.csv", "--prototypes"),
        ("-m kmeans --metric hamming -o out.csv", "average rows"),
        ("-m hart --json -o -", "--json"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(flags, message):
    assert message in reduce(f"iris.csv -t species {flags}", code=1).stderr
    assert [path.name for path in Path().iterdir()] == ["iris.csv"]
    assert Path("iris.csv").read_bytes() == IRIS.read_bytes()


def test_reducing_does_not_import_scikit_learn():
    script = (
        "import sys; from tonari.cli.app import build_app\n"
        "build_app()('reduce iris.csv -t species -m wilson,kmeans -o few.csv'.split(), "
        "standalone_mode=False)\n"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
    assert len(pl.read_csv("few.csv")) == 12
