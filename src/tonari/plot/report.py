"""An assessment as one HTML page that needs no network and no other file.

Every figure and picture is made here. The page's script only chooses which picture to show.
"""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes

from tonari import __version__
from tonari.files.atomic import StrPath, atomic_write
from tonari.model import Model
from tonari.plot import confusion, curves, scene, style
from tonari.plot.boundary import draw_boundary
from tonari.plot.plane import Columns, has_plane, plane_of
from tonari.runtime.arrays import Array
from tonari.selection.assessing import Assessment
from tonari.selection.display import percent

_SLIDER_KS = (1, 3, 5, 9, 15, 31, 75)
_MISTAKES, _VOTERS, _CLASSES = 10, 7, 300
# Pictures have more pixels than the page gives them, for dense screens and for print.
_DPI, _PAGE_DPI = 150, 100
_RESOLUTION = 300
_STACKED_FROM = 12


class _Picture(NamedTuple):
    source: str
    width: int


def _picture(ax: Axes) -> _Picture:
    figure = style.figure_of(ax)
    encoded = base64.b64encode(style.png(figure, _DPI)).decode()
    return _Picture(f"data:image/png;base64,{encoded}", round(figure.get_figwidth() * _PAGE_DPI))


def _boundaries(model: Model, columns: Columns) -> dict[int | None, _Picture]:
    """By k, the model's own among them. A model that votes within a radius has one, under None."""
    if not has_plane(model):
        return {}
    plane = plane_of(model, columns)
    if plane.obstacle:
        return {}
    if model.settings.radius is not None:
        return {None: _picture(draw_boundary(plane, resolution=_RESOLUTION))}
    rows = plane.model.corpus.census.total
    ks = sorted(k for k in {*_SLIDER_KS, model.settings.n_neighbors} if k <= rows)
    return {k: _picture(draw_boundary(plane.at(k), resolution=_RESOLUTION)) for k in ks}


def render_report(
    assessment: Assessment,
    *,
    title: str = "Evaluation",
    decisions: Iterable[str] = (),
    row_numbers: Array | None = None,
    test_row_numbers: Array | None = None,
    columns: Columns = None,
) -> str:
    """The page as text. `write_report` describes the parameters."""
    model, report = assessment.model, assessment.report
    own_numbers = test_row_numbers if assessment.validation == "test table" else row_numbers
    mistakes = [
        one if own_numbers is None else one._replace(row=int(own_numbers[one.row]))
        for one in assessment.mistakes(_MISTAKES, row_numbers)
    ]
    panels = confusion.draw_matrices(report, None, stacked=len(report.labels) >= _STACKED_FROM)
    per_class = list(report.per_class.items())
    if len(per_class) > _CLASSES:
        per_class = sorted(per_class, key=lambda item: -item[1].rows)[:_CLASSES]
    codes = {label: code for code, label in enumerate(model.classes.tolist())}

    templates = Environment(
        loader=PackageLoader("tonari.plot"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Any] = {"percent": percent, "count": "{:,}".format, "short": "{:.4g}".format}
    templates.filters.update(filters, color=lambda label: style.color(codes.get(label, -1)))
    script = templates.get_template("slider.js").render()
    return templates.get_template("report.html").render(
        title=title,
        version=__version__,
        decisions=list(decisions),
        assessment=assessment,
        report=report,
        model=model,
        rule=scene.rule_title(model),
        k_curve=assessment.choice and _picture(curves.k_curve(assessment.choice)),
        reject_curve=_picture(curves.reject_curve(report)),
        confusion=_picture(panels[0]),
        per_class=per_class,
        boundaries=_boundaries(model, columns),
        mistakes=mistakes,
        wrong=int(np.sum(~report.correct & ~report.answers.rejected)),
        most_voters=_VOTERS,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def write_report(
    path: StrPath, assessment: Assessment, *, inputs: Sequence[StrPath] = (), **details: Any
) -> None:
    """Write the page whole or not at all, and never over one of `inputs`.

    Parameters
    ----------
    assessment : the result of `tonari.selection.assessing.assess`
    title : the page's heading, such as the name of the table
    decisions : sentences on how the table was read
    row_numbers, test_row_numbers : what to call each row of the training and the test table
    columns : the two columns of the boundary picture, by default the PCA plane
    """
    with atomic_write(path, inputs) as file:
        file.write(render_report(assessment, **details).encode(errors="replace"))
