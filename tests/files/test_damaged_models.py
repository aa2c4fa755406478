"""A damaged file is refused. One with a right checksum is refused, or else gives a sound model."""

import json
import pickle
import random

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import load_file, save_file
from scipy import sparse

from tonari.files import container
from tonari.files.container import ModelFileError, read_container, write_container
from tonari.files.models import load_model, save_model
from tonari.files.tables import Layout
from tonari.model import Settings, fit

rng = np.random.default_rng(0)
X, y = rng.random((12, 3)), np.arange(12) % 3
FRAME = pl.DataFrame({"x": X[:, 0], "c": list("pq" * 6)})
KINDS = {
    "weighted": (Settings(2, scale="standard", cost=1 - np.eye(3)), X, y, y + 1),
    "sparse": (Settings(2), sparse.csr_array(X * (X > 0.5)), np.c_[y, y % 2]),
    "table": (Settings(2, metric="gower", class_weight={"a": 2}), FRAME, list("abc" * 4)),
    "reduced": (Settings(1, metric="mahalanobis", reduce="hart", random_state=0), X, y),
}
JUNK = [None, True, -1, 0, 1, 2**31, 2**70, 0.5, 1e308, "", "x", "<U99", [], [0], [[1]], {}]
JUNK += [{"float": "nan"}, {"dict": [[1, "a"]]}, {"tuple": []}, {"array": [[9], "|O", "rows"]}]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def saved(kind, path):
    layout = Layout.of(["number", "category"], ["x", "c"]) if kind == "table" else None
    save_model(fit(*KINDS[kind]), path, layout, np.arange(12))
    text, tensors = read_container(path)
    return json.loads(text), {name: array.copy() for name, array in tensors.items()}


def test_the_file_is_plain_safetensors_and_the_same_every_time(path):
    saved("reduced", path)
    first = path.read_bytes()
    assert load_file(path)["rows"].shape[1] == 3
    saved("reduced", path)
    assert path.read_bytes() == first


def test_cuts_and_altered_bytes(path):
    saved("table", path)
    sound = path.read_bytes()
    for at in range(0, len(sound), 5):
        altered = sound[:at] + bytes([sound[at] ^ 1 << at % 8]) + sound[at + 1 :]
        for content in (sound[:at], altered):
            path.write_bytes(content)
            with pytest.raises(ModelFileError, match=r"damaged|not a model file|Upgrade"):
                load_model(path)


def test_a_newer_file(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(container, "VERSION", 2)
        saved("table", path)
    with pytest.raises(ModelFileError, match=r"format version 2.*Upgrade"):
        load_model(path)


def test_other_files(path):
    for content in (b"", b"a,b\n1,2\n", pickle.dumps(X)):
        path.write_bytes(content)
        with pytest.raises(ModelFileError, match="is not a model file"):
            load_model(path)
    save_file({"rows": X}, path)
    with pytest.raises(ModelFileError, match="is not a model file"):
        load_model(path)


@pytest.mark.parametrize(
    ("kind", "name", "at", "value", "fault"),
    [
        ("weighted", "tags", 0, 3, "row's class"),
        ("weighted", "tags", 0, -1, "row's class"),
        ("weighted", "codes", 0, 1, "class's code"),
        ("weighted", "weights", 0, np.nan, "sample_weight"),
        ("weighted", "rows", 0, np.nan, "NaN"),
        ("weighted", "learned.spread", 0, 0, "spread"),
        ("sparse", "codes", -1, 2, "class's code"),
        ("sparse", "rows.indices", 0, 3, "index of the sparse rows"),
        ("sparse", "rows.indices", slice(None), 0, "sparse rows' columns"),
        ("sparse", "rows.indptr", 1, 10**6, "index of the sparse rows"),
        ("sparse", "rows.indptr", -1, 0, "index of the sparse rows"),
        ("table", "rows", 1, 2, "category's code"),
        ("reduced", "sources", 0, 12, "row's source"),
        ("reduced", "learned.covariance", 0, np.inf, "covariance"),
    ],
)
def test_a_false_entry_under_a_right_checksum(kind, name, at, value, fault, path):
    description, tensors = saved(kind, path)
    tensors[name].flat[at] = value
    write_container(path, description, tensors)
    with pytest.raises(ModelFileError, match=fault):
        load_model(path)


def places(value):
    """Every container in a JSON value, with each of its keys."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


def spoil(description, tensors, chance):
    if chance.random() < 0.6:
        holder, key = chance.choice(list(places(description)))
        if chance.random() < 0.2:
            del holder[key]
        else:
            holder[key] = chance.choice(JUNK)
        return
    name = chance.choice(sorted(tensors))
    array = tensors.pop(name)
    match chance.randrange(6):
        case 0:
            tensors[name] = chance.choice(
                [array[1:], array[:0], array[None], array.T, array.ravel()]
            )
        case 1:
            tensors[name] = array.astype(chance.choice(["f2", "i8", "u1"]))
        case 2 | 3 | 4:
            array.reshape(-1).view("B")[chance.randrange(array.nbytes)] = chance.randrange(256)
            tensors[name] = array


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_seeded_forgeries(kind, path):
    answered, (description, tensors) = 0, saved(kind, path)
    for seed in range(150):
        forged = json.loads(json.dumps(description)), {n: a.copy() for n, a in tensors.items()}
        spoil(*forged, random.Random(seed))
        write_container(path, *forged)
        try:
            model = load_model(path).model
            shares = model.shares(KINDS[kind][1])
        except ValueError:
            continue
        except Exception as error:
            error.add_note(f"The seed was {seed}")
            raise
        assert [table.shape for table in shares] == [(12, len(c)) for c in model.targets.classes]
        answered += 1
    assert 0 < answered < 100
