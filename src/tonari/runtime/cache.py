"""Compiled kernels on disk, one checksummed file each.

Numba's own cache fails on a read-only home or a cut file, misses changes in a helper's file and
shares an unlocked index between writers. Here a file's name covers everything that its code
depends on, it appears by an atomic rename, and one that cannot be used is compiled again.
"""

import hashlib
import os
import pickle
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from platformdirs import user_cache_path

from tonari.runtime import cpu, progress

_PACKAGE = Path(__file__).parents[1]
# The layers that hold kernels, lowest first. A kernel can only call into its own or a lower one.
_LAYERS = ("runtime", "columns", "metrics", "search", "voting", "reduction")
_CHECKSUM_BYTES = 32


def folder() -> Path:
    return Path(os.environ.get("TONARI_CACHE_DIR") or user_cache_path("tonari")) / "kernels"


@cache
def _source_digest(layer: str) -> str:
    depth = _LAYERS.index(layer) if layer in _LAYERS else len(_LAYERS)
    below = _source_digest(_LAYERS[depth - 1]) if depth else ""
    sources = (path.read_bytes() for path in sorted((_PACKAGE / layer).rglob("*.py")))
    return hashlib.sha256(below.encode() + b"".join(sources)).hexdigest()


def _private(path: Path) -> bool:
    """Cache files are pickles, so only a folder that nobody else can write is trusted."""
    if sys.platform == "win32":
        return True
    status = path.stat()
    return status.st_uid == os.getuid() and not status.st_mode & 0o022


def _file_name(name: str, *depends_on: Any) -> str:
    tools = sys.version, np.__version__, numba.__version__, llvmlite.__version__
    key = *depends_on, tools, cpu.target(), numba.config.BOUNDSCHECK
    return f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}"


class Ledger:
    """The seconds that this run and earlier ones have spent on uncompiled kernels.

    On disk that is a file of one byte a millisecond, to which any number of processes may add.
    """

    def __init__(self) -> None:
        self._path = folder() / _file_name("uncompiled", _source_digest(_LAYERS[-1]))
        self.seconds = 0.0
        with suppress(OSError):
            self.seconds = self._path.stat().st_size / 1000

    def add(self, seconds: float) -> None:
        before, self.seconds = self.seconds, self.seconds + seconds
        if not (milliseconds := int(1000 * self.seconds) - int(1000 * before)):
            return
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                file.write(bytes(milliseconds))


class KernelCache(NullCache):  # type: ignore[misc]
    """What a Numba dispatcher asks before, and tells after, compiling one function."""

    def __init__(self, module: str, name: str) -> None:
        self._name = name
        # Read now: the files may be replaced while this process still runs the old ones.
        self._source = module, _source_digest(module.partition(".")[2].partition(".")[0] or "cli")

    def _path(self, signature: Any) -> Path:
        return folder() / _file_name(self._name, self._source, str(signature))

    def holds(self, signature: Any) -> bool:
        return os.path.exists(self._path(signature))

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        path = self._path(signature)
        with suppress(OSError):
            stored = path.read_bytes()
            checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if _private(path.parent) and hashlib.sha256(payload).digest() == checksum:
                return CompileResult._rebuild(target_context, *pickle.loads(payload))
        progress.announce_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        path, payload = self._path(signature), serialize.dumps(result._reduce())
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                draft = Path(scratch, path.name)
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                draft.replace(path)
