"""What every picture shares: class colours, users' text, the figure, the legend and the caption.

Each choice is set on the artist itself. Nothing here writes to `rcParams` or imports pyplot.
"""

import io
import math
import textwrap
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any, cast

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D

from tonari.files.tables import class_order
from tonari.model import Model

# Six of Okabe and Ito's colours, then twenty that lie as far as possible from the rest in CIELAB,
# under normal vision and each of the three dichromacies at once.
COLORS = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#54300c", "#b478fc",
    "#d8d854", "#90003c", "#9cccc0", "#003cb4", "#48f090", "#3c3054", "#d82448", "#e4b46c",
    "#ccccf0", "#b40084", "#904800", "#fc6c90", "#844860", "#547848", "#9c9c3c", "#84e4b4",
    "#183c24", "#600078",
)  # fmt: skip
# Their number shares no factor with that of the colours, so pairs last for 234 classes.
MARKERS = "os^DvP<X>"
INK, FAINT, RULE, ALERT = "#222222", "#666666", "#dddddd", "#c00000"
LEGEND_ROWS, LEGEND_CLASSES = 17, 48
_LONGEST_NAME = 28
_CJK_FAMILIES = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Noto Sans CJK TC", "Noto Sans JP", "Noto Sans SC"),
    *("Noto Sans TC", "Source Han Sans", "Hiragino Sans", "PingFang SC", "PingFang TC"),
    *("Yu Gothic", "Meiryo", "Microsoft YaHei", "Microsoft JhengHei", "Malgun Gothic"),
    *("IPAexGothic", "IPAGothic", "WenQuanYi Zen Hei", "Droid Sans Fallback", "Arial Unicode MS"),
)


class Sheet(Figure):
    """A figure that a notebook can show although pyplot knows nothing of it."""

    def _repr_png_(self) -> bytes:
        return png(self, 110)


def png(figure: Figure, dpi: float) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=dpi)
    return image.getvalue()


def sheet(width: float, height: float) -> Figure:
    return Sheet((width, height), layout="compressed")


def axes(ax: Axes | None, width: float = 6.4, height: float = 4.2) -> Axes:
    """The caller's axes, or those of a new figure of so many inches."""
    return sheet(width, height).add_subplot() if ax is None else ax


def figure_of(ax: Axes) -> Figure:
    return cast(Figure, ax.get_figure(root=True))


def model_of(fitted: Any) -> Model:
    """The model of one output behind an estimator, with any `set_params` since its fit."""
    if not (isinstance(fitted, Model) or hasattr(fitted, "_fitted")):
        raise TypeError(f"Pictures need a fitted tonari classifier, not a {type(fitted).__name__}.")
    model: Model = fitted if isinstance(fitted, Model) else fitted._fitted()
    if len(model.targets.classes) > 1:
        raise ValueError("A picture shows one output: pass classifier.model_.output(0), say.")
    return model


def color(code: int) -> str:
    """The colour of the class at this position in `classes_`. A negative code is no class."""
    return COLORS[code % len(COLORS)] if code >= 0 else FAINT


def marker(code: int) -> str:
    return MARKERS[code % len(MARKERS)] if code >= 0 else "h"


def tint(code: int, strength: float = 0.27) -> str:
    """The class's colour mixed with white. Opaque, so that it prints the same everywhere."""
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(color(code)))
    return to_hex((red, green, blue))


def shade(code: int) -> str:
    """The class's colour darkened, for an outline that shows a pale mark against its own region."""
    red, green, blue = (0.55 * part for part in to_rgb(color(code)))
    return to_hex((red, green, blue))


@cache
def _cjk_families() -> list[str]:
    installed = set(fontManager.get_font_names())
    return [family for family in _CJK_FAMILIES if family in installed][:3]


def plain(**more: Any) -> dict[str, Any]:
    """Properties for a text that holds users' words: no mathematics, and fonts to fall back on."""
    families = [*mpl.rcParams["font.family"], *_cjk_families()]
    return {"parse_math": False, "usetex": False, "fontfamily": families, **more}


def name(label: Any, longest: int = _LONGEST_NAME) -> str:
    """A label on one short line. Both ends stay, since either may be what tells two apart."""
    text = " ".join("".join(c if c.isprintable() else " " for c in str(label)).split())
    longest = round(longest * 0.62 * len(text) / ems(text)) if text else 0  # Fewer, if wide.
    half = longest // 2
    return text if len(text) <= longest else f"{text[: half - 1]}…{text[-half:]}"


def ems(text: str) -> float:
    """A generous guess at a line's width, in multiples of its font size."""
    return sum(1.0 if unicodedata.east_asian_width(c) in "WF" else 0.62 for c in text)


def inches(ax: Axes) -> tuple[float, float]:
    """The size of the axes before any layout."""
    box, dpi = ax.get_window_extent(), figure_of(ax).dpi
    return box.width / dpi, box.height / dpi


def swatch(shape: str, face: str, edge: str = "white", size: float = 7) -> Line2D:
    return Line2D([], [], ls="", marker=shape, mfc=face, mec=edge, ms=size, mew=0.6)


def class_swatch(code: int) -> Line2D:
    return swatch(marker(code), color(code), shade(code), 6)


def reading_order(classes: Sequence[Any]) -> list[int]:
    """The codes of classes or categories, with the text "9" before "10" if all are numbers."""
    if not all(isinstance(label, str) for label in classes):
        return list(range(len(classes)))
    codes = {label: code for code, label in enumerate(classes)}
    return [codes[label] for label in class_order(classes)]


def class_entries(classes: Sequence[Any]) -> list[tuple[Artist, str]]:
    """A legend's lines for the classes, or none where there are too many to look up."""
    listed = classes if len(classes) <= LEGEND_CLASSES else ()
    return [(class_swatch(code), name(listed[code])) for code in reading_order(listed)]


def legend_inches(labels: Sequence[Any]) -> float:
    """The room to leave for a legend of these lines and a few more."""
    if len(labels) > LEGEND_CLASSES:
        return 1.4
    widest = max((ems(name(label, 44)) for label in labels), default=0) * 9 / 72
    return max(1.4, math.ceil((len(labels) + 3) / LEGEND_ROWS) * (widest + 0.55))


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    """To the right of the axes, where it hides nothing."""
    if not entries:
        return
    box = ax.legend(
        *zip(*entries, strict=True),
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        ncols=math.ceil(len(entries) / LEGEND_ROWS),
        fontsize=9,
        frameon=False,
        borderaxespad=0,
        handlelength=1.3,
        handletextpad=0.5,
        columnspacing=1,
        labelspacing=0.4,
    )
    for text in box.get_texts():
        text.set(**plain())


def heading(ax: Axes, text: str) -> None:
    ax.set_title(text, **plain(fontsize=11))


def wrapped(sentences: Sequence[str], width: float) -> str:
    """Lines of a caption that fit so many inches."""
    text = " ".join(sentences)
    return textwrap.fill(text, max(20, int(width * 72 / 8 / (0.9 * ems(text) / len(text)))))


def caption(ax: Axes, sentences: Sequence[str], width: float | None = None) -> None:
    """Small print under the axes, at most so many inches wide."""
    if sentences:
        ax.annotate(
            wrapped(sentences, width or inches(ax)[0]),
            (0.5, 0),
            (0, -7),
            xycoords=("axes fraction", ax.xaxis.label),
            textcoords="offset points",
            gid="caption",
            **plain(fontsize=8, color=FAINT, ha="center", va="top"),
        )
