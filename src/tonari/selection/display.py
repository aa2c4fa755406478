"""Sentences and tables, laid out for a terminal or a notebook. Users' text stays text in both."""

import html
import math
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from rich.cells import cell_len


class Table(NamedTuple):
    title: str
    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]
    aligns: str  # "l" or "r" for each column.


Block = str | Table


class Displayed:
    """Prints as its `blocks`."""

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        # The classes keep a notebook's MathJax from reading a label's dollar signs.
        body = "".join(map(_as_html, self.blocks()))
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def as_text(blocks: Sequence[Block]) -> str:
    return "\n".join(_visible(b) if isinstance(b, str) else f"\n{_as_text(b)}" for b in blocks)


def percent(share: float) -> str:
    """To a tenth, except that only all is 100% and only none is 0%."""
    if math.isnan(share):
        return "-"
    return f"{min(max(share, 0.001), 0.999) if 0 < share < 1 else share:.1%}"


def plain(value: Any) -> Any:
    """In JSON's types, with null for a figure that is undefined or infinite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)


def _visible(cell: Any) -> str:
    """Control characters are spelled out, so that a label cannot drive the terminal."""
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in str(cell))


def _as_text(table: Table) -> str:
    rows = [list(map(_visible, row)) for row in (table.header, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = [_visible(table.title)]
    for row in rows:
        pads = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        cells = zip(row, pads, table.aligns, strict=True)
        lines.append(
            "".join(f"  {c}{p}" if a == "l" else f"  {p}{c}" for c, p, a in cells).rstrip()
        )
    return "\n".join(lines)


def _as_html(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{html.escape(block)}</p>"
    sides = ["left" if align == "l" else "right" for align in block.aligns]

    def line(tag: str, cells: Sequence[Any]) -> str:
        pairs = zip(sides, (html.escape(str(cell)) for cell in cells), strict=True)
        inner = "".join(f'<{tag} style="text-align:{side}">{text}</{tag}>' for side, text in pairs)
        return f"<tr>{inner}</tr>"

    body = "".join(line("td", row) for row in block.rows)
    return (
        f"<p><b>{html.escape(block.title)}</b></p>"
        f"<table><thead>{line('th', block.header)}</thead><tbody>{body}</tbody></table>"
    )
