"""The tutorials run, print what their text claims, and make the manual's pictures."""

import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def tutorial(name):
        monkeypatch.setattr(sys, "argv", [name, str(tmp_path)])
        names = runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out, names, {path.name for path in tmp_path.glob("*.png")}

    return tutorial


def test_how_k_changes_the_answer(run):
    printed, names, pictures = run("how_k_changes_the_answer.py")
    assert "k = 10: votes [8, 0, 2], so class 1" in printed
    assert "k = 150: votes [44, 69, 37], so class 2" in printed
    tied, others = map(int, re.search(r"(\d+)% right, against (\d+)%", printed).groups())
    assert tied < others - 20
    assert names["report"].answered_accuracy > names["right"].mean()
    assert set(names["report"].reasons) == {"weak vote", "too far"}
    assert pictures >= {"boundary.png", "neighbors.png", "posterior.png"}


def test_from_75_rows_to_12(run):
    printed, names, pictures = run("from_75_rows_to_12.py")
    assert "1-NN on 75 rows: 96.00%" in printed
    assert names["report"].confusion.tolist() == [[25, 0, 0], [0, 24, 1], [0, 2, 23]]
    kmeans, lvq = map(float, re.findall(r"1-NN on 12 .*: (.*)%", printed))
    assert kmeans >= 97.33
    assert lvq >= 96
    assert pictures >= {"voronoi.png", "confusion.png", "prototypes.png"}
