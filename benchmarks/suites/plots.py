"""Pictures, from the training rows to the rendered pixels."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks import datasets as sets
from benchmarks.contest import Case, Contest, Options

RESOLUTION = 500
CHECKED_POINTS = 2000


def rendered(ax: Any) -> Any:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    FigureCanvasAgg(ax.figure).draw()
    return ax


def new_axes() -> Any:
    from matplotlib.figure import Figure

    return Figure().add_subplot()


def ours(options: Options, data: sets.Data, k: int, kind: str) -> Any:
    from tonari import KNeighborsClassifier, plot

    model = KNeighborsClassifier(k, n_jobs=options.threads).fit(data.X, data.y)
    if kind == "voronoi":
        return rendered(plot.voronoi(model))
    return rendered(plot.decision_boundary(model, resolution=RESOLUTION))


def scikit_learn(options: Options, data: sets.Data, k: int) -> Any:
    from sklearn.inspection import DecisionBoundaryDisplay
    from sklearn.neighbors import KNeighborsClassifier

    model = KNeighborsClassifier(k, n_jobs=options.threads).fit(data.X, data.y)
    ax = DecisionBoundaryDisplay.from_estimator(
        model, data.X, grid_resolution=RESOLUTION, eps=0.4, response_method="predict", ax=new_axes()
    ).ax_
    ax.scatter(*data.X.T, s=2, c=data.y, linewidths=0)
    return rendered(ax)


def scipy_cells(data: sets.Data) -> Any:
    from scipy.spatial import Voronoi, voronoi_plot_2d

    ax = new_axes()
    voronoi_plot_2d(Voronoi(data.X), ax, show_vertices=False)
    return rendered(ax)


def check_pixels(data: sets.Data, k: int, ax: Any) -> str | None:
    """Wherever a pixel has a region's colour, scikit-learn must predict that class."""
    from matplotlib.colors import to_hex
    from sklearn.neighbors import KNeighborsClassifier

    from tonari.plot.style import tint

    image = np.asarray(ax.figure.canvas.buffer_rgba())[::-1]
    low, high = ax.bbox.get_points()
    pixels = np.random.default_rng(0).integers(low + 1, high - 1, (CHECKED_POINTS, 2))
    code_of = {tint(code): code for code in range(data.y.max() + 1)}
    shown = np.array([code_of.get(to_hex(image[y, x] / 255), -1) for x, y in pixels])
    points = ax.transData.inverted().transform(pixels + 0.5)
    agree = (KNeighborsClassifier(k).fit(data.X, data.y).predict(points) == shown)[shown >= 0]
    # The two libraries settle the rare three-way tie differently.
    if len(agree) < CHECKED_POINTS / 4 or agree.mean() < 0.995:
        return f"{agree.sum()} of {len(agree)} coloured pixels show the predicted class"
    return None


def contest(options: Options, rows: int, k: int, kind: str) -> Contest:
    data = sets.synthetic(sets.gaussian, rows, 2, 0, np.float64, classes=3)
    if kind == "voronoi":
        peers = {"scipy": partial(scipy_cells, data)}
    else:
        peers = {"sklearn": partial(scikit_learn, options, data, k)}
    return Contest(
        shape=f"{rows:,} × 2, " + ("cells" if kind == "voronoi" else f"{RESOLUTION}², k={k}"),
        ours=partial(ours, options, data, k, kind),
        peers=peers,
        check=partial(check_pixels, data, k),
    )


def cases(options: Options) -> Iterator[Case]:
    yield Case("boundary-10k", partial(contest, options, 10_000, 5, "boundary"), target=3)
    yield Case("boundary-10k-exact", partial(contest, options, 10_000, 1, "boundary"), target=3)
    yield Case("boundary-200k", partial(contest, options, 200_000, 5, "boundary"))
    yield Case("boundary-200k-exact", partial(contest, options, 200_000, 1, "boundary"))
    yield Case("voronoi-200k", partial(contest, options, 200_000, 1, "voronoi"))
