"""Seeded damage gives a sound table or a `TableError`, and sound files are split as `csv` does."""

import csv
import gzip
import io
import random

import numpy as np
import polars as pl
import pytest

from tonari.files.tables import (
    Layout,
    TableError,
    delimited,
    read_batches,
    read_test,
    read_training,
)

SEEDS = range(6)
BITS = [
    *',,;\t|"\n\r .-e%()=#*\0é山',
    *("\r\n", '""', "NA", "?", "nan", "inf", "1,5", "1.234", "1e999", "true", "\ufeff", "^a$", "7"),
]


def read_every_way(path, layout):
    """How many of the three ways of reading succeed."""

    def training():
        table = read_training(path, "last")
        assert len(table.labels) == len(table.rows) == table.features.height > 0
        assert set(table.labels) == set(table.classes)
        assert set(table.features.dtypes) <= {pl.Float64, pl.String}

    def batches():
        with read_batches(path, layout) as table:
            assert all(len(b.cells) == len(b.features) == len(b.rows) for b in table.batches)

    successes = 0
    for read in (training, batches, lambda: read_test(path, layout, classes=["setosa"])):
        try:
            read()
            successes += 1
        except TableError:
            pass
        except BaseException as error:
            error.add_note(f"The file was {path.read_bytes()!r}")
            raise
    return successes


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_text(seed, iris, train, save):
    rng, layout, successes = random.Random(seed), train(iris).layout, []
    for _ in range(40):
        text = "".join(iris.splitlines(keepends=True)[rng.randrange(2) : rng.choice([1, 2, 3, 9])])
        for _ in range(rng.choice([1, 2, 5, 30])):
            at = rng.randint(0, len(text))
            text = text[:at] + rng.choice(BITS) + text[at + rng.choice([0, 1, 4]) :]
        content = text.encode(rng.choice(["utf-8"] * 6 + ["utf-16", "cp1252"]), "replace")
        successes.append(read_every_way(save(content), layout))
    assert 0 < sum(successes) < 3 * len(successes)


@pytest.mark.parametrize("seed", SEEDS[:2])
@pytest.mark.parametrize("kind", ["gzip", "parquet", "xlsx", "npy", "npz"])
def test_damaged_binary_files(kind, seed, iris, train, save):
    table, file, rng = train(iris), io.BytesIO(), random.Random(seed)
    frame = table.features.with_columns(table.labels).head(8)
    {
        "gzip": lambda: file.write(gzip.compress(iris.encode(), mtime=0)),
        "parquet": lambda: frame.write_parquet(file),
        "xlsx": lambda: frame.write_excel(file),
        "npy": lambda: np.save(file, frame[:, :4].to_numpy()),
        "npz": lambda: np.savez(file, X=frame[:, :4].to_numpy(), y=np.array(["setosa"] * 8)),
    }[kind]()
    sound = file.getvalue()
    assert read_every_way(save(sound), table.layout) >= 2
    for _ in range(1 if kind == "parquet" else 15):  # Each read of Parquet starts a process.
        cut = rng.random() < 0.3
        content = bytearray(sound[: rng.randrange(len(sound))] if cut else sound)
        for _ in range(0 if cut else rng.randint(1, 3)):
            content[rng.randrange(len(content))] = rng.randrange(256)
        read_every_way(save(bytes(content)), table.layout)


def test_parquet_on_which_polars_would_abort(iris, save):
    file = io.BytesIO()
    pl.read_csv(iris.encode()).head(8).write_parquet(file)
    # In the header of each page of data, the count of values goes from 8 to -4.
    damaged = file.getvalue().replace(b"\x2c\x15\x10", b"\x2c\x15\x07")
    with pytest.raises(TableError, match="Parquet file cannot be read"):
        read_training(save(damaged), "last")


@pytest.mark.parametrize("seed", SEEDS)
def test_cells_come_back_as_they_were_written(seed, save, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(delimited, "_PIECE_BYTES_PER_COLUMN", 0)
    for _ in range(20):
        monkeypatch.setattr(delimited, "PIECE_BYTES", rng.choice([32, 200, 10_000]))
        rows = [
            (str(n), *("".join(rng.choices(BITS, k=rng.randrange(4))) for _ in range(2)))
            for n in range(20)
        ]
        text = io.StringIO()
        csv.writer(text, delimiter=rng.choice(",;\t")).writerows([("n", "a", "b"), *rows])
        with read_batches(save(text.getvalue()), Layout.of(["number"], ["n"])) as table:
            cells = pl.concat(batch.cells for batch in table.batches)
        assert cells.fill_null("").rows() == rows, repr(text.getvalue())
