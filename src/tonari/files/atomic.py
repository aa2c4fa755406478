"""Files that are written whole or not at all, and never over an input."""

import os
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

StrPath = str | os.PathLike[str]

STANDARD_STREAM = "-"


def check_output(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse an output that cannot be written, so that a command can fail before its long work.

    Raises `shutil.SameFileError` if `path` is one of `inputs` under any name (a symbolic or hard
    link, a redirected standard stream), and another `OSError` if it is a folder, is read-only or
    lies in no folder. In both arguments "-" stands for the standard stream.
    """
    existing = _status(path, stream=1)
    if existing is not None and stat.S_ISREG(existing.st_mode):
        for source in inputs:
            other = _status(source, stream=0)
            if other is not None and os.path.samestat(existing, other):
                raise shutil.SameFileError(
                    f"The output {path} is the input {source}. Choose another name for the output."
                )
    if path == STANDARD_STREAM:
        return
    if existing is None:
        if not (folder := Path(os.path.realpath(path)).parent).is_dir():
            raise FileNotFoundError(f"Cannot write {path}: there is no folder {folder}.")
    elif stat.S_ISDIR(existing.st_mode):
        raise IsADirectoryError(f"Cannot write {path}: it is a folder.")
    elif not os.access(path, os.W_OK):
        raise PermissionError(f"Cannot write {path}: it is read-only.")


@contextmanager
def atomic_write(path: StrPath, inputs: Iterable[StrPath] = ()) -> Iterator[IO[bytes]]:
    """Give a seekable binary file whose content reaches `path` only if the block ends normally.

    A new file gets the permissions that the umask allows and a replaced one keeps its own. A
    symbolic link is written through. Standard output ("-"), pipes and devices cannot be replaced,
    so their content waits in a temporary file. `inputs` are protected as in `check_output`.

        with atomic_write("model.tonari", inputs=["train.csv"]) as file:
            file.write(content)
    """
    check_output(path, inputs)
    existing = _status(path, stream=1)
    if path == STANDARD_STREAM or (existing is not None and not stat.S_ISREG(existing.st_mode)):
        yield from _copy_when_done(path)
    else:
        yield from _replace_when_done(path, existing)


def _status(path: StrPath, stream: int) -> os.stat_result | None:
    try:
        return os.fstat(stream) if path == STANDARD_STREAM else os.stat(path)
    except OSError:
        return None


def _copy_when_done(path: StrPath) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as spool:
        yield spool
        spool.seek(0)
        sys.stdout.flush()
        with nullcontext(sys.stdout.buffer) if path == STANDARD_STREAM else open(path, "wb") as out:
            shutil.copyfileobj(spool, out)
            out.flush()


def _replace_when_done(path: StrPath, existing: os.stat_result | None) -> Iterator[IO[bytes]]:
    target = Path(os.path.realpath(path))
    # A rename is atomic only within one file system, so the draft lies beside its target.
    draft = target.with_name(f".tonari-{secrets.token_hex(8)}.tmp")
    mode = 0o666 if existing is None else stat.S_IMODE(existing.st_mode)

    def create(name: str, flags: int) -> int:
        try:
            return os.open(name, flags, mode)
        except OSError as error:
            raise type(error)(f"Cannot write {path}: {error.strerror}.") from error

    try:
        with open(draft, "xb", opener=create) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if existing is not None:
            draft.chmod(mode)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
