"""A score against k, against the share of rows answered, and against the number of prototypes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from tonari.plot import style
from tonari.runtime.arrays import Array, Floats
from tonari.selection.choosing import Choice
from tonari.selection.display import percent
from tonari.selection.evaluation import Report

# Neither is a class's colour.
_LINE, _CHOSEN = "#37474f", style.ALERT
_CURVE_POINTS = 2000


def _as_percent(share: float, _: float) -> str:
    return f"{round(100 * share, 6):g}%"


def _chart(ax: Axes | None, across: str, up: str, shares: bool) -> Axes:
    ax = style.axes(ax, 5.8, 3.8)
    ax.set_xlabel(across, **style.plain())
    ax.set_ylabel(up, **style.plain())
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=style.RULE, linewidth=0.6)
    ax.set_axisbelow(True)
    ax.tick_params(labelsize=9)
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if shares:
        ax.yaxis.set_major_formatter(_as_percent)
    return ax


def _finish(ax: Axes, shares: bool) -> Axes:
    """The legend goes above the axes, where no curve can run under it."""
    if shares:
        low, high = ax.get_ylim()
        pad = max(0.01 - (high - low), 0) / 2
        ax.set_ylim(low - pad, min(high + pad, 1 + 0.04 * (1 - low + pad)))
    look: dict[str, Any] = {"frameon": False, "fontsize": 9, "borderaxespad": 0.2, "ncols": 2}
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), **look)
    return ax


def _ring(ax: Axes, x: float, y: float, label: str) -> None:
    look: dict[str, Any] = {"mfc": "none", "mec": _CHOSEN, "ms": 11, "mew": 1.6, "zorder": 5}
    ax.plot([x], [y], "o", label=label, gid="chosen", **look)


def _scores_by_count(
    ax: Axes | None, titles: tuple[str, str], counts: Array, scores: Floats, best: int, word: str
) -> Axes:
    shares = "accuracy" in titles[1]
    ax = _chart(ax, *titles, shares)
    ax.plot(counts, scores, "o-" if len(counts) <= 60 else "-", color=_LINE, ms=4, gid="scores")
    score = float(scores[counts == best][0])
    ax.axvline(best, color=_CHOSEN, linewidth=0.8, linestyle=":")
    _ring(ax, best, score, f"chosen: {word}{best} ({percent(score) if shares else f'{score:.4g}'})")
    # Counts that grow by a ratio would crowd the left end of a linear axis.
    if 3 <= len(counts) <= 14 and np.median(counts) < 0.4 * counts.max():
        ax.set_xscale("log")
        ax.set_xticks(counts, [f"{count:,}" for count in counts])
        ax.xaxis.set_minor_locator(NullLocator())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    return _finish(ax, shares)


def k_curve(search: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the score of each k that a fitted `KNeighborsClassifierCV` tried, and ring the chosen.

    If it also chose the weights, metric or scale, the curve is that of their chosen values.
    """
    choice = getattr(search, "choice_", search)
    if not isinstance(choice, Choice):
        raise TypeError("k_curve takes a fitted KNeighborsClassifierCV.")
    ks, scores, best, scoring = choice.curve
    titles = "number of neighbours, k", f"validation {scoring.replace('_', ' ')}"
    ax = _scores_by_count(ax, titles, ks, scores, best, "k = ")
    others = [
        f"{setting} = {style.name(getattr(value, '__name__', value or 'none'))}"
        for setting, value in choice.best.items()
        if setting != "n_neighbors" and len(getattr(choice.grid, setting)) > 1
    ]
    style.caption(ax, [f"Also chosen: {', '.join(others)}."] * bool(others))
    return ax


def prototype_curve(method: Any, *, ax: Axes | None = None) -> Axes:
    """Draw accuracy against the number of prototypes, and ring the number that was chosen.

    `method` is a fitted `KMeansPrototypes` or `LVQ` with `n_prototypes="auto"`, or a classifier
    that was fitted with one as its `reduce`.
    """
    findings = getattr(getattr(method, "model_", method), "findings", None)
    if findings is None:
        curve, best = getattr(method, "cv_results_", None), getattr(method, "n_prototypes_", None)
    else:
        curve, best = findings.cv_results, findings.n_prototypes
    if curve is None or best is None:
        raise TypeError("prototype_curve takes a method fitted with n_prototypes='auto'.")
    counts, scores = curve["param_n_prototypes"], curve["mean_test_score"]
    titles = "prototypes per class", "validation accuracy"
    ax = _scores_by_count(ax, titles, counts, scores, best, "")
    style.caption(ax, ["The fewest prototypes within one standard error of the best are chosen."])
    return ax


def reject_curve(report: Report, *, ax: Axes | None = None) -> Axes:
    """Draw accuracy against coverage as the least certain rows of a report go unanswered.

    There is a curve for `min_confidence` and one for `min_margin`. The model itself is ringed.
    """
    if not isinstance(report, Report):
        raise TypeError("reject_curve takes the report that `evaluate` returns.")
    ax = _chart(ax, "rows answered", "accuracy on answered rows", True)
    looks = {"confidence": (_LINE, "-"), "margin": ("#8d8d8d", "--")}
    for figure, whole in report.curves.items():
        curve, (ink, dashes) = whole.thinned(_CURVE_POINTS), looks[figure]
        dots = "o" if len(curve.coverage) <= 30 else ""
        look: dict[str, Any] = {"color": ink, "ls": dashes, "marker": dots, "ms": 4, "gid": figure}
        ax.plot(curve.coverage, curve.accuracy, label=f"raising min_{figure}", **look)
    if report.coverage:
        label = f"this model: {percent(report.answered_accuracy)} on {percent(report.coverage)}"
        _ring(ax, report.coverage, report.answered_accuracy, label)
    ax.set_xlim(0, 1.03)
    ax.xaxis.set_major_formatter(_as_percent)
    return _finish(ax, True)
