"""Progress bars for long work, on request."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

_wanted: ContextVar[bool] = ContextVar("progress", default=False)
# Work that ends sooner than this shows nothing, and does not import Rich.
_PATIENCE_SECONDS = 0.5


@contextmanager
def progress(show: bool = True) -> Iterator[None]:
    """Show a bar on standard error for each long step inside the `with` block.

    >>> import tonari
    >>> with tonari.progress():
    ...     model = tonari.KNeighborsClassifier(1).fit([[0], [1]], [0, 1])
    """
    token = _wanted.set(show)
    try:
        yield
    finally:
        _wanted.reset(token)


@contextmanager
def step(name: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the amount done. Steps inside this one show no bar."""
    if not _wanted.get():
        yield lambda done: None
        return
    began = time.monotonic()
    bars: list[tuple[Any, Any]] = []

    def report(done: float) -> None:
        if not bars and time.monotonic() - began > _PATIENCE_SECONDS:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            bars.append((bar, bar.add_task(name, total=total)))
            bar.start()
        for bar, task in bars:
            bar.update(task, completed=done)

    try:
        with progress(False):
            yield report
    finally:
        for bar, _ in bars:
            bar.stop()


@cache
def announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("tonari: compiling kernels for this CPU; later runs reuse them.", file=sys.stderr)
