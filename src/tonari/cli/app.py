"""The application: its commands, and what becomes of errors and interrupts."""

import gc
import inspect
import os
import signal
import sys
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from importlib import import_module
from typing import Annotated, Any

import typer

from tonari import __version__, progress
from tonari.cli.terminal import warn

COMMANDS = ("evaluate", "fit", "predict", "explain", "reduce", "plot", "info")
_HELP = """Exact, fast k-nearest-neighbour classification of tables.

\b
Examples:
  tonari evaluate flowers.csv --target species
  tonari fit flowers.csv --target species -o flowers.tonari
  tonari predict flowers.tonari new.xlsx -o predictions.xlsx
  tonari explain flowers.tonari new.xlsx --row 2

`tonari COMMAND --help` lists a command's options.
"""
_FLAGS = {"n_neighbors": "k", "n_jobs": "threads"}


def _in_flags(reason: str, options: Collection[str]) -> str:
    """The library opens a complaint about a parameter with its name, which here is a flag."""
    word, verb, rest = reason.partition(" is ")
    if not verb or (name := _FLAGS.get(word, word)) not in options:
        return reason
    return f"{'--' if len(name) > 1 else '-'}{name.replace('_', '-')} is {rest}"


@contextmanager
def _without_tracebacks(options: Collection[str]) -> Iterator[None]:
    try:
        with progress(sys.stderr.isatty()), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(f"Warning: {message}")
            yield
    except BrokenPipeError:
        raise  # Typer ends quietly, as a reader such as `head` expects.
    except (ValueError, OSError, MemoryError, ImportError) as error:
        if os.environ.get("TONARI_TRACEBACK"):
            raise
        reason = "There is not enough memory." if isinstance(error, MemoryError) else str(error)
        if isinstance(error, OSError) and error.filename and error.strerror:
            reason = f"{error.filename}: {error.strerror}."
        warn(f"Error: {_in_flags(reason, options)}")
        raise typer.Exit(1) from None


def _import_the_core() -> None:
    """Modules last to the end, so looking for garbage among them, now or later, is wasted."""
    gc.disable()
    import_module("tonari.files.models")
    gc.freeze()
    gc.enable()


def _as_command(function: Callable[..., None]) -> Callable[..., None]:
    """The function as Typer sees it, with each group of options spread out into its flags."""
    own = inspect.signature(function).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    # The flags that stand for the library's parameters.
    parameters = {"threads", "device", *members.get("classifier", members.get("measuring", ()))}

    def command(**given: Any) -> None:
        with _without_tracebacks(parameters):
            for name, group in groups.items():
                given[name] = group(**{member: given.pop(member) for member in members[name]})
            _import_the_core()
            function(**given)

    spread = [p for name in own for p in members.get(name, {name: own[name]}).values()]
    command.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [p.replace(kind=p.KEYWORD_ONLY) for p in spread]
    )
    command.__annotations__ = {p.name: p.annotation for p in spread}
    command.__doc__ = function.__doc__
    return command


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"tonari {__version__}")
        raise typer.Exit


def build_app(commands: Collection[str] = COMMANDS) -> typer.Typer:
    # Plain help, because importing Rich would take longer than all the rest.
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    version = typer.Option("--version", callback=_print_version, help="Show the version and exit.")

    @app.callback(help=_HELP)
    def tonari(_: Annotated[bool, version] = False) -> None: ...

    for name in commands:
        app.command(name)(_as_command(getattr(import_module(f"tonari.cli.{name}"), name)))
    return app


def main() -> None:
    # Ending by an exception, as Ctrl-C does, removes a half-written output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    gc.disable()  # Until the core is imported.
    # Typer prepares every flag of every command that it is given, which takes time.
    named = [word for word in sys.argv[1:2] if word in COMMANDS]
    try:
        build_app(named or COMMANDS)(prog_name="tonari")
    finally:
        gc.freeze()  # The process is ending, so a last search for garbage is wasted too.
