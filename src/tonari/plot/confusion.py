"""Which classes are taken for which."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from tonari.plot import style
from tonari.runtime.arrays import Array, Floats
from tonari.selection.evaluation import Report

# More rows than this cannot be read on a page.
MOST_ROWS = 30
_RIGHT, _WRONG, _NEITHER = (np.array(to_rgb(ink)) for ink in ("#37474f", style.ALERT, "#888888"))


class _Matrix(NamedTuple):
    counts: Array
    rows: list[str]
    columns: list[str]
    codes: list[int]  # For each row, the class's position in the model, or -1.
    known: int  # So many rows and columns, the first, are the same classes.
    note: str

    @property
    def inks(self) -> Floats:
        inks = np.tile(_WRONG, (*self.counts.shape, 1))
        inks[np.arange(self.known), np.arange(self.known)] = _RIGHT
        inks[:, self.known + bool(self.note) :] = _NEITHER
        return inks


def _matrix(report: Report) -> _Matrix:
    """All of a report's matrix, or the rows with most errors and a column for the other classes."""
    counts, classes = report.confusion, len(report.classes)
    kept, note = np.arange(len(counts)), ""
    if len(counts) > MOST_ROWS:
        errors = np.bincount(report.answers.truth[~report.correct], minlength=len(counts))
        kept = np.sort(np.argsort(-errors, kind="stable")[:MOST_ROWS])
        note = f"The {MOST_ROWS} of {len(counts):,} classes with most errors."
    known, counts = kept[kept < classes], counts[kept]
    rest = np.delete(counts[:, :classes], known, axis=1).sum(axis=1, keepdims=True)
    names = [style.name(report.labels[row], 20) for row in kept]
    return _Matrix(
        np.hstack([counts[:, known], rest[:, : bool(note)], counts[:, classes:]]),
        names,
        [*names[: len(known)], *["other"] * bool(note), *report.columns[classes:]],
        np.where(kept < classes, kept, -1).tolist(),
        len(known),
        note,
    )


def _percent(share: float, decimals: int) -> str:
    """Only none is blank and only all is 100."""
    step = 10.0**-decimals
    if share < step / 2 or 100 - step / 2 <= share < 100:
        return f"<{step:g}" if share < 50 else f">{100 - step:g}"
    return "100" if share == 100 else f"{share:.{decimals}f}"


def _cell_inches(matrix: _Matrix) -> float:
    digits = max(len(f"{matrix.counts.max():,}"), 3)
    return max(min(3.2 / max(matrix.counts.shape), 0.8), 0.05 + digits * 0.64 * 7.5 / 72)


def _panel(ax: Axes, matrix: _Matrix, values: Floats, texts: list[str], cell: float) -> None:
    """`values`, from 0 to 1, shade the cells. `texts` go in those that hold any rows."""
    depth, (down, across) = np.sqrt(values)[..., None], values.shape  # The root shows rare errors.
    ax.imshow(1 - depth * (1 - matrix.inks), interpolation="nearest")
    size = min(10, 72 * cell / (0.64 * max(3, *map(len, texts), 0) + 0.4))
    for row, column, text in zip(*np.nonzero(matrix.counts), texts, strict=True):
        ink = "white" if depth[row, column, 0] > 0.65 else style.INK
        ax.text(column, row, text, color=ink, size=size, ha="center", va="center", in_layout=False)
    size = min(9, 72 * cell / 1.3)
    ax.set_xticks(range(across), matrix.columns, **style.plain(size=size))
    wide = [style.ems(text) * size > 72 * cell for text in matrix.columns]
    for label, too_wide in zip(ax.get_xticklabels(), wide, strict=True):
        label.set_rotation(90 * (too_wide or any(wide[: matrix.known])))
    ax.set_yticks(range(down), matrix.rows, **style.plain(size=size))
    ax.tick_params(length=0)
    ax.tick_params("y", pad=13)
    lines: dict[str, Any] = {"colors": style.RULE, "linewidths": 0.5}
    ax.hlines(np.arange(down - 1) + 0.5, -0.5, across - 0.5, **lines)
    ax.vlines(np.arange(across - 1) + 0.5, -0.5, down - 0.5, **lines)
    if across > matrix.known:
        ax.axvline(matrix.known - 0.5, color=style.INK, linewidth=0.8)
    beside = ax.get_yaxis_text1_transform(6)[0]
    for row, code in enumerate(matrix.codes):
        mark = style.class_swatch(code)
        mark.set(data=([0], [row]), transform=beside, clip_on=False, gid=f"class-{code}")
        ax.add_artist(mark)
    ax.set(xlabel="predicted class", ylabel="true class")


def _new_panels(matrix: _Matrix, stacked: bool) -> list[Axes]:
    """Two axes large enough for the figures to be read."""
    cell, labels = _cell_inches(matrix), max(map(style.ems, matrix.rows + matrix.columns)) * 9 / 72
    down, across = np.array(matrix.counts.shape) * cell
    width, height = across + labels + 0.7, down + labels * (labels > cell) + 1.1
    figure = style.sheet(width * (2 - stacked), height * (1 + stacked))
    return list(figure.subplots(1 + stacked, 2 - stacked))


def confusion_matrix(report: Report, *, ax: Any = None) -> Array:
    """Draw a report's counts and row percentages side by side, and return the two axes.

    Right answers are slate, mistakes red, and rejections grey in a column of their own. Beyond 30
    classes, those with most errors are shown. `ax` is a pair of axes.
    """
    if not isinstance(report, Report):
        raise TypeError("confusion_matrix takes the report that `evaluate` returns.")
    return draw_matrices(report, ax, stacked=False)


def draw_matrices(report: Report, ax: Any, stacked: bool) -> Array:
    matrix = _matrix(report)
    panels = _new_panels(matrix, stacked) if ax is None else list(np.ravel(ax))
    if len(panels) != 2:
        raise ValueError("ax must be a pair of axes: one for counts and one for percentages.")
    counts, cell = matrix.counts, _cell_inches(matrix)
    if ax is not None:
        cell = float(min(np.divide(style.inches(panels[0]), counts.shape[::-1])))
    shares, held = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), counts > 0
    percents = [_percent(100 * share, int(cell > 0.4)) for share in shares[held]]
    _panel(
        panels[0], matrix, counts / counts.max(initial=1), [f"{n:,}" for n in counts[held]], cell
    )
    _panel(panels[1], matrix, shares, percents, cell)
    for panel, title in zip(panels, ("Counts", "% of each true class"), strict=True):
        style.heading(panel, title)
        style.caption(panel, [matrix.note] * bool(matrix.note))
    return np.array(panels, object)
