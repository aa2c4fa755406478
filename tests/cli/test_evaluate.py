import gzip
from dataclasses import fields
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tonari.cli.classifier import Classifier
from tonari.model import Settings

IRIS = "evaluate iris.csv --target species"

WITH_A_GAP = "sepal_length,sepal_width,petal_length,petal_width,species\n5,,1.4,.2,setosa\n"


def test_the_default_chooses_and_says_how(shell):
    text = shell(IRIS).stdout
    for part in (
        "150 rows, 3 classes",
        "Choosing k",
        "chosen",
        "nested 5-fold",
        "Confusion matrix",
    ):
        assert part in text
    found = shell.json(IRIS)
    assert (found["rows"], len(found["features"])) == (150, 4)
    assert found["classes"] == ["setosa", "versicolor", "virginica"]
    assert found["accuracy"] == np.trace(found["confusion"]) / 150 > 0.93
    assert found["n_neighbors"] == found["k_curve"]["best"]
    assert f"Settings: -k {found['n_neighbors']} " in text


def test_jangs_split(shell):
    iris = pl.read_csv("iris.csv")
    iris[0::2].write_csv("train.csv")
    iris[1::2, ::-1].write_excel("test.xlsx")
    found = shell.json("evaluate train.csv -t species --test test.xlsx -k 1 --scale none")
    assert found["confusion"] == [[25, 0, 0], [0, 24, 1], [0, 2, 23]]
    assert found["validation"] == "test table"


def test_every_format_gives_the_clean_files_result(shell):
    iris, text = pl.read_csv("iris.csv"), Path("iris.csv").read_text()
    iris.write_excel("a.xlsx")
    iris.write_parquet("a.parquet")
    np.savez("a.npz", X=iris[:, :4].to_numpy(), y=iris["species"].to_numpy().astype(str))
    Path("a.txt").write_text("Irises\n\n" + text.replace(",", ";").replace(".", ","), "utf-16")
    clean = shell.json(IRIS)["confusion"]
    for name in ("a.xlsx -t 5", "a.parquet -t last", "a.npz", "a.txt -t Species", "- -t species"):
        assert shell.json(f"evaluate {name}", gzip.compress(text.encode()))["confusion"] == clean


@pytest.mark.parametrize(
    ("name", "target", "least"),
    [
        ("penguins", "species", 0.97),
        ("wdbc", "diagnosis", 0.95),
        ("breast-cancer-wisconsin", "last", 0.95),
        ("titanic", "Survived", 0.78),
        ("adult-train", "last", 0.82),
        ("winequality-red", "quality", 0.6),
        ("horse-colic", "24", 0.8),
    ],
)
def test_real_tables_need_only_a_target(name, target, least, shell, shared_data):
    assert shell.json(f"evaluate {shared_data}/tables/{name}.csv -t {target}")["accuracy"] >= least


def test_decisions_are_printed_and_in_the_json(shell):
    pl.read_csv("iris.csv").with_row_index("id").with_columns(site=pl.lit("x")).write_csv("a.csv")
    with open("a.csv", "a") as file:
        file.write("150,1,2,3,4,,x\n")
    text, found = shell("evaluate a.csv -t species").stdout, shell.json("evaluate a.csv -t species")
    assert {one["kind"] for one in found["decisions"]} == {"unlabelled", "counter", "constant"}
    assert all(one["message"] in text for one in found["decisions"])
    chosen = shell.json("evaluate a.csv -t species --features 'id, 2' --features petal_width")
    assert chosen["features"] == ["id", "sepal_length", "petal_width"]


def test_labels_that_are_numbers_sort_as_numbers_everywhere(shell):
    Path("a.csv").write_text("x,y\n0.5,10.5\n2.5,9.5\n")
    Path("b.csv").write_text("x,y\n1.5,9.5\n")
    line = "evaluate a.csv -t y --test b.csv -k 2 --weights uniform --scale none"
    found = shell.json(f"{line} --vote-ties lowest")
    assert (found["classes"], found["accuracy"]) == (["9.5", "10.5"], 1)
    assert shell.json(f"{line} --cost '[[0, 1], [5, 0]]'")["accuracy"] == 0


def test_repeated_rows_and_groups(shell):
    rng = np.random.default_rng(0)
    noise = pl.DataFrame({"who": [f"p{n}" for n in range(60)], "x": rng.random(60)})
    pl.concat([noise.with_columns(y=rng.integers(2, size=60))] * 4).write_csv("a.csv")
    line = "evaluate a.csv -t y -k 1"
    assert "Repeated rows: 180" in shell(f"{line} --ignore who").stdout
    assert shell.json(f"{line} --ignore who")["accuracy"] > 0.95
    assert shell.json(f"{line} --group who")["accuracy"] < 0.7


def test_a_test_table_with_gaps_or_foreign_labels(shell):
    header = Path("iris.csv").read_text().splitlines()[0]
    Path("a.csv").write_text(f"{header}\n5,?,1.4,0.2,setosa\n7,3,6.5,2.2,virginica\n")
    assert shell.json(f"{IRIS} --test a.csv")["accuracy"] == 1
    Path("a.csv").write_text(f"{header}\n5,3,1.4,0.2,setosa.\n")
    assert "share nothing" in shell.fails(f"{IRIS} --test a.csv")


def test_rejection_to_a_target(shell):
    found = shell.json(f"{IRIS} -k 5 --accuracy 0.97 --too-far 0.05")
    assert found["coverage"] < 1
    assert found["answered_accuracy"] > found["accuracy"]
    assert found["max_distance"] > 0
    assert "best attainable" in shell.fails(f"{IRIS} --accuracy 0.9999")


def test_reduction_and_radius(shell):
    found = shell.json(f"{IRIS} -k 1 --reduce wilson,kmeans:n_prototypes=2:n_init=1")
    assert (found["kept_rows"], found["accuracy"] > 0.85) == (6, True)
    found = shell.json(f"{IRIS} --radius 0.3")
    assert (found["n_neighbors"], found["scale"]) == (None, None)
    assert found["reasons"]["too far"] > 0


def test_many_classes_give_only_the_filled_cells(shell):
    pl.DataFrame({"x": np.arange(1001) + 0.5, "y": np.arange(1001)}).write_csv("a.csv")
    found = shell.json("evaluate a.csv -t y --test a.csv -k 1 --weights uniform --scale none")
    assert found["confusion"] is None
    assert found["confusion_cells"] == [[n, n, 1] for n in range(1001)]


def test_report(shell):
    assert "is the input" in shell.fails(f"{IRIS} --report iris.csv")
    accuracy = shell.json(f"{IRIS} -k 3 --report r.html")["accuracy"]
    assert f"{accuracy:.1%}" in Path("r.html").read_text()


def test_every_setting_has_a_flag():
    renamed = {"k": "n_neighbors", "temperature": "weight_params", "seed": "random_state"}
    flags = {renamed.get(field.name, field.name) for field in fields(Classifier)}
    # These come from --threads, --group, and --reject-label for a row with nothing in its radius.
    others = {"n_jobs", "grouped", "outlier_label"}
    assert {field.name for field in fields(Settings)} - flags == others


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-k 0", "-k takes"),
        ("-k many", "-k takes"),
        ("-k ²", "-k takes"),
        ("-k 500", "500"),
        ("-k 3 --radius 1", "--radius takes the place"),
        ("--weights heavy", "one of uniform"),
        ("--metric far", "chebyshev"),
        ("--metric cosine -p 3", "-p is for"),
        ("--scale big", "robust"),
        ("--temperature 1", "softmax"),
        ("--vote-ties coin", "lowest"),
        ("--min-confidence 2", "from 0 to 1"),
        ("--min-margin wide", "--min-margin"),
        ("--accuracy 99", "such as 0.99"),
        ("--reject-label setosa", "one of the classes"),
        ("--class-weight rose=2", "'rose'"),
        ("--class-weight setosa", "yes=3"),
        ("--cost [[0]]", "3 × 3"),
        ("--cost {}", "--cost"),
        ("--metric-params w=1", "JSON"),
        ("""--metric-params '{"w": [1]}'""", "shape"),
        ("--reduce squash", "kmeans"),
        ("--reduce kmeans:size=3", "n_prototypes"),
        ("--reduce hart --accuracy 0.9", "give --min-margin"),
        ("--threads 0", "not 0"),
        ("--folds 1", "2 folds"),
        ("--test absent.csv", "absent.csv: No such file"),
        ("--ignore colour", "no column 'colour'"),
        ("--encoding klingon", "--encoding"),
        ("--colour", "No such option"),
    ],
)
def test_a_mistake_gets_its_cause(flags, cause, shell):
    assert cause in shell.fails(f"{IRIS} {flags}")


@pytest.mark.parametrize(
    "command",
    [
        "evaluate iris.csv -p 2",
        "reduce iris.csv -m hart",
        "plot boundary iris.csv -o out.png --dpi 30 --resolution 20",
        "plot neighbors iris.csv -o out.png --dpi 30 --row 2",
    ],
)
def test_every_command_takes_a_test_row_with_a_gap(shell, command):
    assert "nan_euclidean" in shell(f"{command} -t species -k 1 --test -", WITH_A_GAP).stdout


@pytest.mark.parametrize("command", ["evaluate iris.csv --reduce lvq", "reduce iris.csv -m kmeans"])
def test_averaged_rows_name_the_gap_as_the_cause(shell, command):
    assert "test table has missing" in shell.fails(f"{command} -t species --test -", WITH_A_GAP)


def test_a_weight_counts_as_copies_of_its_row(shell):
    rows = [("1.5,a", 1), ("2.5,b", 3), ("3.5,a", 1), ("4.25,b", 0), ("8.5,a", 2)]
    Path("counts.csv").write_text("x,y,n\n" + "".join(f"{row},{n}\n" for row, n in rows))
    Path("copies.csv").write_text("x,y\n" + "".join(f"{row}\n" * n for row, n in rows))
    flags, shares = "-t y -k 4 --weights uniform --scale standard", []
    for table in ("copies.csv", "counts.csv --sample-weight n"):
        assert shell.json(f"fit {table} {flags} -o m")["features"] == ["x"]
        shares.append(shell("predict m - --proba", "x\n1.4\n4.3\n9.1\n").stdout)
    assert shares[0] == shares[1]
    voters = shell.json("explain m - --row 2", "x\n8.4\n")["voters"]
    assert [voter["row"] for voter in voters] == [6, 4, 3]

    weighted = "counts.csv -t y -k 1 --sample-weight n --test -"
    for test, accuracy in (("N,x,y\n3,1.4,a\n1,1.6,b\n", 0.75), ("x,y\n1.4,a\n1.6,b\n", 0.5)):
        assert shell.json(f"evaluate {weighted}", test)["accuracy"] == accuracy
        assert f"{accuracy:.1%}" in shell(f"reduce {weighted} -m hart", test).stdout


@pytest.mark.parametrize("cell", ["-1", "", "many"])
def test_a_bad_weight_is_reported_with_its_row(shell, cell):
    table = f"x,n,y\n1.5,1,a\n2.5,{cell},b\n3.5,2,a\n4.5,2,b\n"
    assert "Row 3" in shell.fails("evaluate - -t y --sample-weight n", table)


@pytest.mark.parametrize("flag", ["--threads 0", "--scale minmax", "--min-margin 7", "-k 150"])
def test_an_error_names_the_flag_and_not_the_python_parameter(shell, flag):
    message = shell.fails(f"evaluate iris.csv -t species {flag}")
    assert message.startswith(f"Error: {flag.split()[0]} is ")
