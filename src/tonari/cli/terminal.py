"""Printing. Whatever a file holds is shown as text, never obeyed as markup or an escape code."""

import json
import sys
from typing import Any, TextIO

# Marks that reverse the direction of what follows can make one label read as another.
_CONTROLS = (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_SPELLED_OUT = {code: ascii(chr(code))[1:-1] for code in _CONTROLS if chr(code) != "\n"}


def say(text: object = "", file: TextIO | None = None) -> None:
    """Print lines on standard output, with control characters spelled out."""
    file = file or sys.stdout
    encoding = file.encoding or "utf-8"
    plain = str(text).translate(_SPELLED_OUT)
    print(plain.encode(encoding, "backslashreplace").decode(encoding), file=file)


def warn(text: object) -> None:
    """Like `say`, on standard error."""
    say(text, sys.stderr)


def say_json(facts: Any) -> None:
    """Print strict JSON. NumPy's values are accepted, and NaN and infinity become null."""
    from tonari.selection.display import plain

    print(json.dumps(plain(facts), allow_nan=False))
