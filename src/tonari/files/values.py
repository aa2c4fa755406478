"""Labels and settings in JSON, each with its type. Only the types listed here can be rebuilt."""

import datetime as dt
import math
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from tonari.runtime.arrays import Array

# Each type's tag, and the way to text and back. A subclass comes before its base.
_AS_TEXT: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, float.__repr__, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "microseconds": (
        dt.timedelta,
        lambda span: str(span // dt.timedelta.resolution),
        lambda text: int(text) * dt.timedelta.resolution,
    ),
}
# Array types whose bytes mean the same on every machine.
_PORTABLE = re.compile(
    r"\|(b1|[iu]1|S[1-9][0-9]*)|<([iuf][248]|U[1-9][0-9]*|[mM]8\[[0-9a-zA-Z]+\])"
)


def pack(value: Any, tensors: dict[str, Array]) -> Any:
    """The value in JSON's types. Arrays' bytes are added to `tensors`. Raises `TypeError`."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return {"scalar": pack(np.array([value]), tensors)}
    if isinstance(value, np.generic) and not isinstance(value.item(), np.generic):
        value = value.item()
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, list):
        return [pack(item, tensors) for item in value]
    if isinstance(value, tuple):
        return {"tuple": pack(list(value), tensors)}
    if isinstance(value, range):
        return pack(list(value), tensors)
    if isinstance(value, Mapping):
        return {"dict": [pack(list(pair), tensors) for pair in value.items()]}
    for tag, (kind, to_text, from_text) in _AS_TEXT.items():
        # A subclass may hold more than its base can, as a timestamp with nanoseconds does.
        if isinstance(value, kind) and (kind is float or from_text(to_text(value)) == value):
            return {tag: to_text(value)}
    if hasattr(value, "__array__"):
        return _pack_array(np.asarray(value), tensors)
    kind_name = "a function" if callable(value) else f"a value of type {type(value).__name__}"
    raise TypeError(kind_name)


def _pack_array(array: Array, tensors: dict[str, Array]) -> Any:
    if array.dtype.kind in "OT":
        return {"objects": [array.shape, pack(array.ravel().tolist(), tensors)]}
    dtype = array.dtype.newbyteorder("<")
    if not _PORTABLE.fullmatch(dtype.str):
        raise TypeError(f"an array of type {array.dtype}")
    name = f"array.{len(tensors)}"
    tensors[name] = np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8)
    return {"array": [array.shape, dtype.str, name]}


def unpack(stored: Any, tensors: Mapping[str, Array]) -> Any:
    """The inverse of `pack`. It allocates no more than the stored value's own size."""
    match stored:
        case list():
            return [unpack(item, tensors) for item in stored]
        case {"tuple": list(items)}:
            return tuple(unpack(items, tensors))
        case {"dict": list(pairs)}:
            return dict(unpack(pairs, tensors))
        case {"scalar": array}:
            return unpack(array, tensors)[0]
        case {"objects": [shape, list(items)]}:
            return np.fromiter(unpack(items, tensors), object, len(items)).reshape(shape)
        case {"array": [shape, str(dtype), str(name)]} if _PORTABLE.fullmatch(dtype):
            return _unpack_array(tensors[name], np.dtype(dtype)).reshape(shape)
        case dict():
            [(tag, text)] = stored.items()
            return _AS_TEXT[tag][2](text)
    return stored


def _unpack_array(raw: Array, dtype: np.dtype[Any]) -> Array:
    units, largest = {"U": ("<u4", 0x10FFFF), "b": ("u1", 1)}.get(dtype.kind, ("u1", 255))
    if raw.view(units).max(initial=0) > largest:
        raise ValueError(f"an array holds what is not of type {dtype}.")
    return raw.view(dtype)
