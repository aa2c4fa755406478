from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from matplotlib.transforms import Bbox


@pytest.fixture(scope="session")
def iris():
    table = pd.read_csv(Path(__file__).parents[2] / "examples" / "iris.csv")
    return table.drop(columns="species"), table["species"]


@pytest.fixture(scope="session")
def blobs():
    """Rows of two columns in so many overlapping classes, named a to z."""

    def make(classes, rows=300, seed=0):
        rng = np.random.default_rng(seed)
        codes = np.arange(rows) % classes
        X = rng.uniform(0, 2 * classes**0.5, (classes, 2))[codes] + rng.normal(0, 0.5, (rows, 2))
        return X, np.array(list("abcdefghijklmnopqrstuvwxyz"))[codes]

    return make


@pytest.fixture(scope="session")
def drawn():
    """The artists of some axes by their ids."""
    return lambda ax: {a.get_gid(): a for a in ax.get_children() if a.get_gid()}


@pytest.fixture
def assert_legible(monkeypatch):
    """Render a figure, and check that no text that it draws overlaps another or leaves the page."""
    boxes, draw = {}, Text.draw

    def note(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            boxes[text] = Bbox(Text.get_window_extent(text, renderer).get_points())

    monkeypatch.setattr(Text, "draw", note)

    def check(figure):
        boxes.clear()
        FigureCanvasAgg(figure).draw()
        assert boxes
        page = figure.bbox.padded(1)
        assert not [t for t, b in boxes.items() if not all(page.contains(*c) for c in b.corners())]
        # The box of a slanted text is much larger than its letters.
        upright = [(t, b.padded(-1)) for t, b in boxes.items() if t.get_rotation() % 90 == 0]
        clashes = [
            (text, other)
            for i, (text, box) in enumerate(upright)
            for other, its in upright[:i]
            if box.overlaps(its)
        ]
        assert not clashes

    return check
