"""The outside of a model file: safetensors, with a format version and a checksum of all of it."""

import hashlib
import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from tonari.files.atomic import StrPath, atomic_write
from tonari.runtime.arrays import Array

FORMAT, VERSION = "tonari-model", 1
_KIND_NAMES = {"f": "F", "i": "I", "u": "U"}


class ModelFileError(ValueError):
    """A model cannot be saved, or a file cannot be loaded as one. The message says why."""


def damaged(path: StrPath, reason: object) -> ModelFileError:
    return ModelFileError(f"The model file {os.fspath(path)} is damaged: {reason}")


def _type_name(array: Array) -> str:
    return f"{_KIND_NAMES[array.dtype.kind]}{8 * array.itemsize}"


def _bytes_of(array: Array) -> memoryview:
    """Little-endian and row by row. An array that already lies so is not copied."""
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view("B").data


def checksum(description: str, tensors: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(description.encode())
    for name, array in sorted(tensors.items()):
        digest.update(f"\n{name} {_type_name(array)} {list(array.shape)}\n".encode())
        digest.update(_bytes_of(array))
    return digest.hexdigest()


def write_container(path: StrPath, description: Any, tensors: Mapping[str, Array]) -> None:
    """The library's writers copy every tensor or want a path, and rows may not fit in memory."""
    text = json.dumps(description, allow_nan=False)
    metadata = {"format": FORMAT, "version": str(VERSION), "sha256": checksum(text, tensors)}
    header: dict[str, Any] = {"__metadata__": {**metadata, "model": text}}
    # Widest items first, so that every tensor is aligned.
    names, end = sorted(tensors, key=lambda name: -tensors[name].itemsize), 0
    for name in names:
        array = tensors[name]
        start, end = end, end + array.nbytes
        header[name] = {"dtype": _type_name(array), "shape": array.shape}
        header[name]["data_offsets"] = start, end
    head = json.dumps(header).encode()
    head += b" " * (-len(head) % 8)
    if len(head) > 100_000_000:
        raise ModelFileError("The model's names, categories and labels exceed 100 MB, the limit.")
    with atomic_write(path) as file:
        file.write(len(head).to_bytes(8, "little") + head)
        for name in names:
            file.write(_bytes_of(tensors[name]))


def read_container(path: StrPath) -> tuple[str, dict[str, Array]]:
    """The description's JSON and the tensors, as they were written."""
    with open(path, "rb") as file:
        looks_like_ours = FORMAT.encode() in file.read(100)
    foreign = ModelFileError(
        f"{os.fspath(path)} is not a model file. `tonari fit` and `save` write those."
    )
    try:
        with safe_open(os.fspath(path), "numpy") as stored:
            metadata = stored.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise foreign
            _check_version(path, metadata.get("version", ""))
            tensors = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
        text = metadata["model"]
        intact = checksum(text, tensors) == metadata["sha256"]
    except ModelFileError:
        raise
    except (SafetensorError, AttributeError, KeyError, TypeError, ValueError):
        raise damaged(path, "it is cut short or altered.") if looks_like_ours else foreign from None
    if not intact:
        raise damaged(path, "its checksum shows that it was altered.")
    return text, tensors


def _check_version(path: StrPath, version: str) -> None:
    if version.isdecimal() and int(version) > VERSION:
        raise ModelFileError(
            f"The model file {os.fspath(path)} has format version {version}, and this tonari reads "
            f"up to version {VERSION}. Upgrade tonari."
        )
    if version != str(VERSION):
        raise damaged(path, "it has no format version.")
