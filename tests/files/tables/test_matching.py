import json

import polars as pl
import pytest

from tonari.files.tables import (
    Layout,
    TableError,
    delimited,
    read_batches,
    read_test,
    read_training,
    typed,
)

TRAIN = "id,size,colour,y\n1,1.5,red,1\n2,NA,blue,2\n3,2.5,red,1\n"


@pytest.fixture
def layout(train):
    return train(TRAIN).layout


def features(path, layout):
    with read_batches(path, layout) as table:
        return pl.concat(batch.features for batch in table.batches).fill_nan(None).rows()


def test_a_layout_survives_json_and_damage_is_refused(layout):
    stored = json.loads(json.dumps(layout.to_dict()))
    assert Layout.from_dict(stored) == layout
    for key in stored:
        for wrong in (7, [7]):
            with pytest.raises(TableError):
                Layout.from_dict(stored | {key: wrong})


@pytest.mark.parametrize(
    "content",
    [
        "colour,extra,size\ngrün,x,3.5\nNA,x,?\n",
        "Title\n\nCOLOUR;Size \ngrün;3,5\n;-\n".encode("utf-16"),
        "7,3.5,grün,1\n8,,,2\n",
        "7,3.5,grün\n8,,NA\n",
        "3.5,grün\n?,?\n",
    ],
)
def test_columns_match_by_name_or_else_by_position(save, layout, content):
    assert features(save(content), layout) == [(3.5, "grün"), (None, None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("size,color\n1,red\n", "lacks: 'colour'.*'color'"),
        ("size,colour,size\n1,red,2\n", "Several columns are named 'size'"),
        ("1,2,3,4,5\n1,2,3,4,5\n", "5 columns and the model takes 2 or 3 or 4"),
        ("size,colour\n1,red\nbig,red\n", "Row 3, column 'size': 'big'"),
        ("size,colour\n1 kg,red\n", "Row 2, column 'size': '1 kg'"),
    ],
)
def test_a_table_that_does_not_fit(save, layout, content, message):
    with pytest.raises(TableError, match=rf"table\.csv: .*{message}"):
        features(save(content), layout)


def test_percentages_must_stay_percentages(train, save):
    layout = train("share,y\n5%,a\n7%,b\n").layout
    assert features(save("share\n6 %\n"), layout) == [(6,)]
    with pytest.raises(TableError, match="not a number in '%'"):
        features(save("share\n0.06\n"), layout)


def test_layouts_of_models_from_python(save):
    nameless = Layout.of(["number", "number"])
    for content in ("1,2\n3,4\n", "a,b\n1,2\n3,4\n"):
        assert features(save(content), nameless) == [(1, 2), (3, 4)]
    named = Layout.of(["number", "category"], ["0", "1"])
    assert features(save("1,0\n01,2\n"), named) == [(2, "01")]


def test_test_labels_are_checked_against_the_classes(save, layout):
    path = save("y,size,colour\n1.0,1,red\nNA,2,red\n3,3,red\n")
    test = read_test(path, layout, classes=["1", "2"])
    assert (test.labels.to_list(), test.rows.tolist()) == (["1", "3"], [2, 4])
    with pytest.raises(TableError, match="share nothing"):
        read_test(path, layout, classes=["a", "b"])
    with pytest.raises(TableError, match="label column 'y'"):
        read_test(save("size,colour\n1,red\n"), layout)


def test_adult(shared_data):
    train = read_training(shared_data / "tables" / "adult-train.csv", "last")
    path = shared_data / "tables" / "adult-test.csv"
    assert read_test(path, train.layout).features.shape == (16281, 14)
    with pytest.raises(TableError, match=r"'<=50K\.'.*share nothing"):
        read_test(path, train.layout, classes=train.classes)


def test_batches_hold_every_row_with_its_own_cells(save, layout, monkeypatch, tmp_path):
    monkeypatch.setattr(delimited, "PIECE_BYTES", 100)
    monkeypatch.setattr(delimited, "_PIECE_BYTES_PER_COLUMN", 0)
    monkeypatch.setattr(typed, "BLOCK_CELLS", 50)
    notes = [" 007", 'two\n"lines", é', None] * 40
    cells = pl.DataFrame({"note": notes, "size": [f"{n}.50" for n in range(120)], "colour": "NA"})
    cells.write_parquet(tmp_path / "a.parquet")
    for path, first in ((save(cells.write_csv()), 2), (tmp_path / "a.parquet", 1)):
        with read_batches(path, layout) as table:
            batches = list(table.batches)
        assert len(batches) > 5
        assert pl.concat(batch.cells for batch in batches).equals(cells)
        assert [row for batch in batches for row in batch.rows] == list(range(first, first + 120))
        assert features(path, layout) == [(n + 0.5, None) for n in range(120)]


def test_a_header_alone_gives_one_empty_batch(save, layout):
    with read_batches(save("size,colour\n"), layout) as table:
        [batch] = table.batches
    assert batch.features.schema == {"size": pl.Float64, "colour": pl.String}
    assert batch.cells.shape == (0, 2)
