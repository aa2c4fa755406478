"""Checks of the kinds of argument that every layer takes."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} is {value!r}; it must be a whole number, {least} or more.")
    if int(value) >= 2**63:
        raise ValueError(f"{name} is too large: it must be below 2**63.")
    return int(value)


def option_number(name: str, value: Any, options: Sequence[str], also: str = "") -> int:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} is {value!r}; it must be {also}one of {', '.join(options)}.")
    return options.index(value)
