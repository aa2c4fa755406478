import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from typer.testing import CliRunner

from tonari.cli.app import build_app


@pytest.fixture
def draw(tmp_path, monkeypatch):
    """Run `tonari plot` on Iris. Gives the result, and the axes of the figure that it saved."""
    shutil.copy(Path(__file__).parents[2] / "examples" / "iris.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    saved, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: saved.append(f) or save(f, *a, **k))

    def run(words):
        kind, *flags = words.split()
        usual = ["-t", "species", "-o", "out.png", "--dpi", "40"]
        result = CliRunner().invoke(build_app(), ["plot", kind, "iris.csv", *usual, *flags])
        return result, saved.pop().axes if saved else None

    return run


@pytest.mark.parametrize(
    ("words", "parts"),
    [
        ("boundary --resolution 50", {"region-2", "rows-0", "caption"}),
        ("decision_boundary -k 9 --min-confidence 0.9 --test iris.csv", {"region--1", "test-1"}),
        ("boundary -k 1 --reduce kmeans", {"replaced-0"}),
        ("voronoi --delaunay", {"cells", "delaunay"}),
        ("posterior --score distance --resolution 30", {"rows-0"}),
        ("posterior --surface --classes virginica --resolution 9", {"surface"}),
        ("neighbors --row 72", {"spokes", "ball", "query"}),
        ("k-curve", {"scores", "chosen"}),
        ("confusion -k 3", {"class-2"}),
        ("reject-curve -k 3", {"confidence", "margin"}),
        ("prototype-curve", {"scores", "chosen"}),
        ("prototype-curve --reduce wilson,lvq:n_epochs=2", {"scores", "chosen"}),
    ],
)
def test_each_kind_is_drawn(draw, words, parts):
    result, axes = draw(words)
    assert result.exit_code == 0, result.output
    assert parts <= {artist.get_gid() for artist in axes[0].get_children()}
    assert imread("out.png").std() > 0


def test_a_training_row_is_not_its_own_neighbour(draw):
    flags = "--row 3 -k 1 --scale none --axes sepal_length,sepal_width"
    for test in ("", "--test iris.csv"):
        _, (ax,) = draw(f"neighbors {flags} {test}")
        (spokes,) = (one for one in ax.collections if one.get_gid() == "spokes")
        start, end = np.array(spokes.get_segments())[0]
        assert start.tolist() == [4.9, 3.0]
        assert (start == end).all() == bool(test)


def test_rows_can_be_shown_as_images(draw):
    _, (ax,) = draw("neighbors --row 2 -k 3 --distance-ties first --image 2x2")
    assert [image.get_array().shape for image in ax.images] == [(2, 2)] * 4


@pytest.mark.parametrize(("name", "start"), [("a.pdf", b"%PDF"), ("a.SVG", b"<?xml")])
def test_the_name_sets_the_format(draw, name, start):
    draw(f"voronoi -k 1 -o {name}")
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("pie", "choose from boundary, voronoi"),
        ("boundary -o out.txt", "must end in"),
        ("boundary --dpi 99999", "--dpi"),
        ("boundary --delaunay", "--delaunay is for voronoi"),
        ("boundary --axes stem,petal_width", "no column 'stem'"),
        ("boundary --features petal_width", "needs two columns"),
        ("neighbors", "from 2 to 151"),
        ("neighbors --row 2 --image big", "28x28"),
        ("k-curve -k 3", "neither -k"),
        ("prototype-curve --reduce hart", "kmeans or lvq"),
    ],
)
def test_a_mistake_is_explained_and_the_old_picture_kept(draw, words, message):
    Path("out.png").write_text("old")
    result, _ = draw(words)
    assert result.exit_code == 1
    assert message in result.stderr
    assert Path("out.png").read_text() == "old"


def test_the_table_is_never_overwritten(draw):
    before = Path("iris.csv").read_bytes()
    Path("out.png").symlink_to("iris.csv")
    assert "is the input" in draw("boundary")[0].stderr
    assert Path("iris.csv").read_bytes() == before
