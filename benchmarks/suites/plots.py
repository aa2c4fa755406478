"""Pictures: fitting and drawing on a figure and, where a case is "rendered", making its pixels."""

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
        return plot.voronoi(model)
    return plot.decision_boundary(model, resolution=RESOLUTION)


def scikit_learn(options: Options, data: sets.Data, k: int) -> Any:
    from sklearn.inspection import DecisionBoundaryDisplay
    from sklearn.neighbors import KNeighborsClassifier

    model = KNeighborsClassifier(k, n_jobs=options.threads).fit(data.X, data.y)
    ax = DecisionBoundaryDisplay.from_estimator(
        model, data.X, grid_resolution=RESOLUTION, eps=0.4, response_method="predict", ax=new_axes()
    ).ax_
    ax.scatter(*data.X.T, s=2, c=data.y, linewidths=0)
    return ax


def scipy_cells(data: sets.Data) -> Any:
    from scipy.spatial import Voronoi, voronoi_plot_2d

    ax = new_axes()
    voronoi_plot_2d(Voronoi(data.X), ax, show_vertices=False)
    return ax


def check_pixels(data: sets.Data, k: int, ax: Any) -> str | None:
    """Wherever a pixel has a region's colour, that class must lead scikit-learn's vote."""
    from matplotlib.colors import to_hex
    from sklearn.neighbors import KNeighborsClassifier

    from tonari.plot.style import tint

    image = np.asarray(rendered(ax).figure.canvas.buffer_rgba())[::-1]
    low, high = ax.bbox.get_points()
    pixels = np.random.default_rng(0).integers(low + 1, high - 1, (CHECKED_POINTS, 2))
    code_of = {tint(code): code for code in range(data.y.max() + 1)}
    shown = np.array([code_of.get(to_hex(image[y, x] / 255), -1) for x, y in pixels])
    points = ax.transData.inverted().transform(pixels + 0.5)
    shares = KNeighborsClassifier(k).fit(data.X, data.y).predict_proba(points)
    agree = (shares[np.arange(len(shown)), shown] == shares.max(axis=1))[shown >= 0]
    # The rest are islands smaller than a step of the grid.
    if len(agree) < CHECKED_POINTS / 4 or agree.mean() < 0.995:
        return f"{agree.sum()} of {len(agree)} coloured pixels show the predicted class"
    return None


def contest(options: Options, rows: int, k: int, kind: str, render: bool) -> Contest:
    data = sets.synthetic(sets.gaussian, rows, 2, 0, np.float64, classes=3)
    finish = rendered if render else lambda ax: ax
    if kind == "voronoi":
        peers = {"scipy": lambda: finish(scipy_cells(data))}
    else:
        peers = {"sklearn": lambda: finish(scikit_learn(options, data, k))}
    return Contest(
        shape=f"{rows:,} × 2, " + ("cells" if kind == "voronoi" else f"{RESOLUTION}², k={k}"),
        ours=lambda: finish(ours(options, data, k, kind)),
        peers=peers,
        check=partial(check_pixels, data, k),
    )


def cases(options: Options) -> Iterator[Case]:
    for kind, k in (("boundary", 5), ("exact", 1)):
        yield Case(f"{kind}-10k", partial(contest, options, 10_000, k, kind, False), target=3)
        yield Case(f"{kind}-10k-rendered", partial(contest, options, 10_000, k, kind, True))
        yield Case(f"{kind}-200k-rendered", partial(contest, options, 200_000, k, kind, True))
    yield Case("voronoi-200k-rendered", partial(contest, options, 200_000, 1, "voronoi", True))
