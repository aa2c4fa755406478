"""`fit`, and the commands that read its file: `predict`, `explain` and `info`."""

import csv
import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tonari
from tonari.files import predictions
from tonari.files.tables import delimited

FIT = "fit iris.csv -t species -o m"
PLAIN = "-k 1 --weights uniform --scale none"


def rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def answers(result, name="prediction"):
    return [row[name] for row in rows(result)]


def test_a_model_from_the_command_line_answers_alike_in_python(shell):
    shell(f"{FIT} -k 7 --weights distance --scale standard")
    new = pd.read_csv("iris.csv").iloc[:, :4] + 0.37
    new.iloc[:, ::-1].assign(note="x").to_csv("new.csv", index=False)
    shell("predict m new.csv --proba -o out.parquet")
    out, model = pd.read_parquet("out.parquet"), tonari.load("m")
    added = ["prediction", "confidence", *(f"proba_{name}" for name in model.classes_)]
    assert list(out) == [*new.columns[::-1], "note", *added]
    assert out["prediction"].tolist() == model.predict(new).tolist()
    np.testing.assert_allclose(out[added[2:]], model.predict_proba(new))
    np.testing.assert_allclose(out["confidence"], model.decide(new).confidence)


def test_models_from_python(shell):
    X, y = np.array([[0.0], [1], [8], [9]]), np.array([5, 5, 7, 7])
    Path("new.csv").write_text("0.2\n8.5\n50\n")
    for model, labels, column, expected in [
        (tonari.KNeighborsClassifier(1), y, "prediction", "5,7,7"),
        (
            tonari.KNeighborsClassifier(1, max_distance=3, reject_label=-1),
            y,
            "prediction",
            "5,7,-1",
        ),
        (tonari.KNeighborsClassifier(1), np.c_[y, -y], "prediction_2", "-5,-7,-7"),
        (tonari.RadiusNeighborsClassifier(outlier_label="most_frequent"), y, "prediction", "5,7,5"),
        (tonari.RadiusNeighborsClassifier(), y > 5, "prediction", "False,True,"),
    ]:
        model.fit(X, labels).save("m")
        assert answers(shell("predict m new.csv"), column) == expected.split(",")
        assert shell.json("info m")["rows"] == 4
    frame = pd.DataFrame({"Size cm": X[:, 0], "colour": list("rrbb")})
    tonari.KNeighborsClassifier(1, metric="gower").fit(frame, y).save("m")
    assert answers(shell("predict m -", "colour,size_cm\nb,4\nnew,1\n")) == ["7", "5"]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [("10 9 -2", [-2, 9, 10]), ("10 09 2", ["2", "09", "10"]), ("yes NA no", ["NA", "no", "yes"])],
)
def test_labels_survive_as_typed(labels, classes, shell):
    labels = labels.split()
    Path("a.csv").write_text("x,y\n" + "".join(f"{n}.5,{y}\n" for n, y in enumerate(labels)))
    shell(f"fit a.csv -t y -o m {PLAIN} --class-weight {labels[0]}=2")
    assert answers(shell("predict m a.csv")) == labels
    assert tonari.load("m").classes_.tolist() == classes


def test_a_model_changed_in_python_still_reads_tables_as_it_did(shell):
    Path("a.csv").write_text("7,1.5,a\n7,8.5,b\n")
    shell(f"fit a.csv -t last -o m {PLAIN}")
    tonari.load("m").set_params(max_distance=1).save("m")
    assert answers(shell("predict m -", "7,1.4\n7,5\n"), "reason") == ["", "too far"]
    assert tonari.load("m").predict([[8]]).tolist() == ["b"]


def test_rows_stay_in_order_across_batches(shell, monkeypatch):
    shell(FIT)
    whole = shell("predict m iris.csv --proba")
    monkeypatch.setattr(delimited, "_PIECE_BYTES_PER_COLUMN", 0)
    monkeypatch.setattr(delimited, "PIECE_BYTES", 700)
    monkeypatch.setattr(predictions, "_MOST_SHARES", 30)
    parts = shell("predict m iris.csv --proba")
    assert (parts.stdout, parts.stderr) == (whole.stdout, whole.stderr)
    assert shell.json("explain m iris.csv --row 151")["label"] == "virginica"


def test_accuracy_is_given_only_where_labels_can_be_compared(shell):
    shell(f"{FIT} {PLAIN}")
    text = Path("iris.csv").read_text()
    found = shell.json("predict m - -o out.csv", text.replace("setosa", "rose", 15))
    assert (found["rows"], found["accuracy"]) == (150, 0.9)
    result = shell("predict m -", text.replace("a\n", "a.\n").replace("r\n", "r.\n"))
    assert ("share nothing" in result.stderr, "%" in result.stderr) == (True, False)
    assert len(rows(result)) == 150


def test_rows_with_gaps_under_a_model_of_complete_rows(shell):
    new = "sepal_length,sepal_width,petal_length,petal_width\n5,,1.4,.2\n7,3,6.5,2.2\nNA,3,4,1.3\n"
    shell(FIT)
    result = shell("predict m -", new)
    assert answers(result) == ["setosa", "virginica", "versicolor"]
    assert "Classified 2 rows with missing cells" in result.stderr
    assert shell.json("explain m - --row 4", new)["label"] == "versicolor"
    shell(f"{FIT} --metric cosine")
    result = shell("predict m -", new)
    assert answers(result) == ["", "virginica", ""]
    assert "no answer for 2 rows" in result.stderr
    assert "missing cell" in shell.fails("explain m - --row 2", new)


@pytest.mark.parametrize("metric", ["euclidean", "gower"])
def test_a_row_of_only_gaps_is_called_a_guess(shell, metric):
    shell(f"{FIT} --metric {metric}")
    new = "name,sepal_length,sepal_width,petal_length,petal_width\na,,,,\nb,7,3,6.5,2.2\n"
    remarks = shell("predict m -", new).stderr
    assert "Guessed from the sizes of the classes for 1 row" in remarks
    assert "by the other columns" not in remarks


def test_the_printed_settings_give_the_same_model(shell):
    """Two votes of three are below 0.666667."""
    Path("iris.csv").write_text(Path("iris.csv").read_text().replace("setosa", '"a, b"'))
    given = (
        f"-k 3 --weights uniform --min-confidence {2 / 3} --vote-ties lowest --distance-ties first "
        """--class-weight '"a, b=2"' --cost [[0,1,1],[1,0,1],[1,2,0]]"""
    )
    printed = shell(f"{FIT} {given}").stdout.partition("Settings: ")[2].splitlines()[0]
    first = shell.json("info m")
    shell(f"{FIT} {printed}")
    assert shell.json("info m") == first
    assert printed in shell("info m").stdout


def test_a_header_alone_and_missing_columns(shell):
    shell(FIT)
    header = "sepal_length,sepal_width,petal_length,petal_width"
    assert shell("predict m -", header + "\n").stdout == header + ",prediction,confidence\n"
    assert "'sepal_width', 'petal_width'" in shell.fails(
        "predict m -", "sepal_length,petal_length\n1,2\n"
    )


def test_text_stays_text(shell):
    label = "=1+1 [bold]\x1b[31m\u202e"
    pl.DataFrame({"[/x]\x1b": [0.5, 1.5, 8.5, 9.5], "y": [label, label, "b", "b"]}).write_csv(
        "a.csv"
    )
    shell("fit a.csv -t y -o m -k 1")
    assert answers(shell("predict m a.csv"))[0] == "'" + label
    for line in ("evaluate a.csv -t y -k 1", "explain m a.csv --row 2", "info m"):
        result = shell(line)
        assert "[bold]\\x1b[31m\\u202e" in result.stdout
        assert b"\x1b" not in result.stdout_bytes


def test_nothing_is_lost_when_a_command_fails(shell):
    shell(FIT)
    Path("out.csv").write_text("old")
    Path("bad.csv").write_text(Path("iris.csv").read_text() + "1,2,three,4,setosa\n" * 2)
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    for line, cause in [
        ("predict m bad.csv -o out.csv", "152"),
        ("predict m bad.csv", "'three'"),
        ("predict m iris.csv -o ./iris.csv", "is the input"),
        ("predict m iris.csv -o m", "is the input"),
        ("predict m iris.csv --json", "give -o"),
        ("predict iris.csv m", "not a model file"),
        ("predict absent iris.csv", "absent: No such file"),
        ("fit iris.csv -t species -o iris.csv", "is the input"),
        ("fit iris.csv -t species -o no/m", "no folder"),
        (f"{FIT} -k 151 --weights uniform --scale none", "only 150"),
        ("explain m iris.csv --row 1", "rows 2 to 151"),
        ("explain m iris.csv --row 152", "rows 2 to 151"),
    ]:
        assert cause in shell.fails(line), line
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


def test_explain_names_rows_of_the_training_file(shell):
    Path("a.csv").write_text("People\nage,colour,kind\n20,red,a\n33,red,\n60,blue,b\n")
    shell("fit a.csv -t kind -o m -k 2 --weights distance --features age,colour")
    found = shell.json("explain m - --row 3", "colour,age\nblue,1\nred,45\n")
    voters = [(voter["row"], voter["label"], voter["distance"]) for voter in found["voters"]]
    assert voters == [(3, "a", pytest.approx(0.3125)), (5, "b", pytest.approx(0.6875))]
    assert "Predicted a" in shell("explain m - --row 2", "age,colour\n45,red\n").stdout


def test_flags_reach_the_model(shell):
    shell(
        f"{FIT} -k 4 -p 3 --scale robust --weights softmax --temperature 2 --distance-ties all "
        "--vote-ties random --seed 9 --class-weight balanced --min-confidence 0.5 --min-margin 0.1 "
        """--max-distance 7 --reject-label ? --algorithm brute --metric-params '{"w": [1,2,3,4]}'"""
    )
    same = tonari.KNeighborsClassifier(
        n_neighbors=4,
        p=3,
        scale="robust",
        weights="softmax",
        random_state=9,
        weight_params={"temperature": 2},
        distance_ties="all",
        vote_ties="random",
        class_weight="balanced",
        min_confidence=0.5,
        min_margin=0.1,
        max_distance=7,
        reject_label="?",
        algorithm="brute",
        metric_params={"w": [1, 2, 3, 4]},
    )
    assert tonari.load("m").get_params() == same.get_params()
    assert shell.json("info m")["settings"]["metric_params"] == {"w": [1, 2, 3, 4]}
    assert "--min-margin 0.1" in shell("info m").stdout


def test_a_cluster_gives_the_same_file(shell):
    distributed = pytest.importorskip("distributed")
    shell(f"{FIT} -k 6 --min-margin 0.2")
    iris = pl.read_csv("iris.csv")
    (iris[:, :4] + 0.2).with_columns(pl.col("sepal_width").replace(3.2, None)).write_parquet("new")
    where = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=2, processes=False, **where) as cluster:
        there = shell(f"predict m new --proba --scheduler {cluster.scheduler_address}")
        assert all(worker.state.executed_count for worker in cluster.workers.values())
    assert there.stdout == shell("predict m new --proba").stdout


def test_codes_and_new_categories(shell):
    Path("a.csv").write_text("zip,member,y\n" + "01234,yes,a\n90210,yes,b\n90210,no,b\n" * 5)
    Path("new.csv").write_text("zip,member\n1234,yes\n90210,Yes\n90210,\n")
    shell("fit a.csv -t y -o m -k 1")
    result = shell("predict m new.csv")
    assert answers(result) == ["a", "b", "b"]
    assert "in 1 row, such as 'Yes' in 'member'" in result.stderr
    shell("fit a.csv -t y -o m -k 1 --numbers zip")
    assert shell.json("info m")["kinds"] == ["number", "category"]
    assert "--threads is 0" in shell.fails("predict m new.csv --threads 0")
