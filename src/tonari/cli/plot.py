"""`tonari plot`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from tonari.cli.classifier import Classifier
from tonari.cli.options import (
    Columns,
    Output,
    Reading,
    Text,
    TrainingFile,
    flag,
    listed,
    read_tables,
)
from tonari.cli.terminal import say
from tonari.cli.training import assess_table, model_lines, table_lines, tune_table

if TYPE_CHECKING:
    from tonari.files.tables import Table
    from tonari.model import Model

_FORMATS = ("png", "pdf", "svg", "jpg", "jpeg", "webp", "tif", "tiff")
_Count = int | None


@dataclass(frozen=True)
class Picture:
    """The flags that only some kinds take."""

    axes: Annotated[Text, flag("X,Y", "The two columns to draw. [the PCA plane]")] = None
    test: Annotated[Text, flag("FILE", "A labelled table to mark, measure or query.")] = None
    row: Annotated[_Count, flag("N", "neighbors: the query's row, in --test or TRAIN.")] = None
    image: Annotated[Text, flag("HxW", "neighbors: show rows as images, such as 28x28.")] = None
    delaunay: Annotated[bool, Option("--delaunay", help="voronoi: join adjacent rows.")] = False
    score: Annotated[Text, flag("NAME", "posterior: votes (default) or distance.")] = None
    surface: Annotated[bool, Option("--surface", help="posterior: draw in 3-D.")] = False
    classes: Annotated[Text, flag("LABEL,...", "posterior: the classes to draw. [all]")] = None
    resolution: Annotated[_Count, flag("N", "Grid points along each axis.")] = None


class _Job(NamedTuple):
    table: "Table"
    test: "Table | None"
    classifier: Classifier
    picture: Picture

    def view(self) -> dict[str, Any]:
        """The arguments that the pictures of a plane share, where their flags were given."""
        axes, resolution = self.picture.axes, self.picture.resolution
        given = {"columns": None if axes is None else listed([axes]), "resolution": resolution}
        return {name: value for name, value in given.items() if value is not None}

    def fit(self) -> "Model":
        return _announced(tune_table(self.table, self.test, self.classifier)[0])


def _announced(model: "Model") -> "Model":
    for line in model_lines(model):
        say(line)
    return model


def _boundary(draw: Any, job: _Job) -> Any:
    from tonari.files.fitted import labelled

    model, test = job.fit(), job.test and labelled(job.test)
    replaced = None if model.sources is None else labelled(job.table)
    return draw(model, test=test, replaced=replaced, **job.view())


def _voronoi(draw: Any, job: _Job) -> Any:
    return draw(job.fit(), delaunay=job.picture.delaunay, **job.view())


def _posterior(draw: Any, job: _Job) -> Any:
    picture = job.picture
    return draw(
        job.fit(),
        score=picture.score or "votes",
        kind="surface" if picture.surface else "heatmap",
        classes=None if picture.classes is None else listed([picture.classes]),
        **job.view(),
    )


def _neighbors(draw: Any, job: _Job) -> Any:
    source, row, image = job.test or job.table, job.picture.row, job.picture.image
    if not len(at := (source.rows == row).nonzero()[0]):
        span = f"{source.rows[0]:,} to {source.rows[-1]:,}"
        raise ValueError(f"neighbors needs --row N, where N is a labelled row from {span}.")
    if image is not None and not re.fullmatch(r"[0-9]{1,9}x[0-9]{1,9}(x3)?", image):
        raise ValueError(f"--image takes a size such as 28x28 or 32x32x3, not {image!r}.")
    model = job.fit()
    query = model.queries(source.features[at])
    if job.test is None and model.sources is None:
        query = query._replace(leave_out=at)  # A training row would be its own nearest neighbour.
    shape = image and tuple(map(int, image.split("x")))
    return draw(model, query, image_shape=shape, **job.view())


def _k_curve(draw: Any, job: _Job) -> Any:
    if "n_neighbors" not in job.classifier.plan().auto:
        raise ValueError("k-curve shows how k is chosen, so it takes neither -k nor --radius.")
    model, choice = tune_table(job.table, None, job.classifier)
    _announced(model)
    return draw(choice)


def _report(draw: Any, job: _Job) -> Any:
    found = assess_table(job.table, job.test, job.classifier, draw.__name__ == "reject_curve")
    _announced(found.model)
    say(found.method)
    return draw(found.report)


def _prototype_curve(draw: Any, job: _Job) -> Any:
    from tonari.model.fitting import reduced

    steps = job.classifier.settings(job.table).reduce or [{"method": "kmeans"}]
    if steps[-1]["method"] not in ("kmeans", "lvq") or "n_prototypes" in steps[-1]:
        raise ValueError("For prototype-curve, --reduce must end in kmeans or lvq, with no count.")
    whole = job._replace(classifier=replace(job.classifier, reduce=None, k="1")).fit()
    return draw(reduced(whole, [*steps[:-1], {**steps[-1], "n_prototypes": "auto"}]))


class _Kind(NamedTuple):
    function: str  # In `tonari.plot`.
    call: Callable[[Any, _Job], Any]
    flags: tuple[str, ...] = ()


_KINDS = {
    "boundary": _Kind("decision_boundary", _boundary, ("axes", "test", "resolution")),
    "voronoi": _Kind("voronoi", _voronoi, ("axes", "delaunay")),
    "posterior": _Kind(
        "posterior", _posterior, ("axes", "score", "surface", "classes", "resolution")
    ),
    "neighbors": _Kind("neighbors", _neighbors, ("axes", "test", "row", "image")),
    "k-curve": _Kind("k_curve", _k_curve),
    "confusion": _Kind("confusion_matrix", _report, ("test",)),
    "reject-curve": _Kind("reject_curve", _report, ("test",)),
    "prototype-curve": _Kind("prototype_curve", _prototype_curve),
}


def _kind(name: str, picture: Picture) -> _Kind:
    """By its own name or its function's."""
    spelled = name.replace("-", "_")
    found = [k for own, k in _KINDS.items() if spelled in (own.replace("-", "_"), k.function)]
    if not found:
        raise ValueError(f"There is no picture {name!r}; choose from {', '.join(_KINDS)}.")
    for field in fields(picture):
        if getattr(picture, field.name) is not field.default and field.name not in found[0].flags:
            takers = [own for own, kind in _KINDS.items() if field.name in kind.flags]
            raise ValueError(f"--{field.name} is for {', '.join(takers)}, not {name}.")
    return found[0]


def plot(
    kind: Annotated[str, Argument(metavar="KIND", help=f"{', '.join(_KINDS)}.")],
    train: TrainingFile,
    *,
    output: Output,
    dpi: Annotated[int, flag("N", "Pixels to the inch, from 30 to 600. [200]")] = 200,
    columns: Columns,
    picture: Picture,
    classifier: Classifier,
    reading: Reading,
) -> None:
    """Draw a picture of a table's classifier.

    The output's name sets the format: .png, .pdf, .svg, .jpg, .webp or .tif.

    \b
    Examples:
      tonari plot boundary flowers.csv -t species --axes length,width -k 5 -o regions.png
      tonari plot neighbors flowers.csv -t species --row 72 -o why.pdf
      tonari plot confusion train.csv -t letter --test test.csv -o confusion.svg
    """
    from tonari.files.atomic import atomic_write

    chosen, form = _kind(kind, picture), Path(output).suffix.lower()[1:]
    if form not in _FORMATS:
        raise ValueError(f"The name {output!r} must end in one of .{', .'.join(_FORMATS)}.")
    if not 30 <= dpi <= 600:
        raise ValueError(f"--dpi takes 30 to 600, not {dpi}.")
    table, held_out = read_tables(train, picture.test, output, columns, reading)
    for line in table_lines(table, held_out):
        say(line)

    import numpy as np

    import tonari.plot

    job = _Job(table, held_out, classifier, picture)
    drawn = chosen.call(getattr(tonari.plot, chosen.function), job)
    with atomic_write(output) as file:
        np.ravel(drawn)[0].figure.savefig(file, format=form, dpi=dpi, bbox_inches="tight")
    say(f"Wrote {output}.")
