"""Printing. Whatever a file holds is shown as text, never obeyed as markup or an escape code."""

import json
import math
import sys
from collections.abc import Iterable, Sequence
from typing import IO, Any

# Marks that reverse the direction of what follows can make one label read as another.
_CONTROLS = (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_IN_CELLS = {code: ascii(chr(code))[1:-1] for code in _CONTROLS}
_IN_LINES = {**_IN_CELLS, ord("\n"): "\n"}
_WIDEST_CELL = 40


def say(text: object = "", file: IO[str] | None = None) -> None:
    """Print lines on standard output, with control characters spelled out."""
    file = file or sys.stdout
    encoding = file.encoding or "utf-8"
    plain = str(text).translate(_IN_LINES)
    print(plain.encode(encoding, "backslashreplace").decode(encoding), file=file)


def warn(text: object) -> None:
    """Like `say`, on standard error."""
    say(text, sys.stderr)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """Print aligned columns: the first `left` of them to the left, the rest to the right."""
    from rich.cells import cell_len

    lines = [list(map(cell, row)) for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True)]
        cells = [
            text + gap if at < left else gap + text
            for at, (text, gap) in enumerate(zip(line, gaps, strict=True))
        ]
        say(("  " + "  ".join(cells)).rstrip())


def cell(value: object) -> str:
    """A value on one short line."""
    text = str(value).translate(_IN_CELLS)
    return text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 3] + "..."


def percent(share: float | None) -> str:
    return "-" if share is None or math.isnan(share) else f"{share:.1%}"


def say_json(facts: Any) -> None:
    """Print strict JSON. NumPy's values are accepted, and NaN and infinity become null."""
    print(json.dumps(_in_json_types(facts), allow_nan=False))


def _in_json_types(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _in_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_in_json_types(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
