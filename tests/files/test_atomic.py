import os
import shutil
import stat
import subprocess
import sys
import threading

import pytest

from tonari.files.atomic import atomic_write, check_output

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs modes, links or pipes")


def write(path, content=b"new", inputs=(), fail=None):
    with atomic_write(path, inputs) as file:
        file.write(content)
        if fail:
            raise fail


@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path, failure):
    write(tmp_path / "out", b"old")
    for name in ("out", "other"):
        with pytest.raises(failure):
            write(tmp_path / name, fail=failure)
    assert [(p.name, p.read_bytes()) for p in tmp_path.iterdir()] == [("out", b"old")]


@posix_only
def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode(tmp_path):
    path = tmp_path / "out"
    before = os.umask(0o027)
    try:
        write(path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
        path.chmod(0o664)
        write(path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o664
    finally:
        os.umask(before)


@posix_only
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_protected_under_any_name(tmp_path, link):
    source, other = tmp_path / "in", tmp_path / "other"
    source.write_bytes(b"data")
    link(source, other)
    for output, given in [(source, source), (other, source), (source, other)]:
        with pytest.raises(shutil.SameFileError, match="is the input"):
            write(output, inputs=[given])
    assert source.read_bytes() == b"data"


@posix_only
def test_a_file_on_standard_input_is_protected(tmp_path):
    path = tmp_path / "in"
    path.write_bytes(b"data")
    code = "import sys, tonari.files.atomic as a; a.check_output(sys.argv[1], ['-'])"
    with path.open() as stdin:
        run = subprocess.run([sys.executable, "-c", code, path], stdin=stdin, capture_output=True)
    assert b"is the input" in run.stderr


@posix_only
def test_links_and_pipes_are_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes() == b"new"

    os.mkfifo(pipe := tmp_path / "pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    write(pipe)
    reader.join()
    assert received == [b"new"]


def test_standard_output_is_whole_or_nothing(capsysbinary):
    with pytest.raises(RuntimeError):
        write("-", b"half", fail=RuntimeError)
    write("-", b"whole")
    assert capsysbinary.readouterr().out == b"whole"


def test_impossible_outputs_are_refused_in_advance(tmp_path):
    with pytest.raises(IsADirectoryError):
        check_output(tmp_path)
    with pytest.raises(FileNotFoundError, match="no folder"):
        check_output(tmp_path / "nowhere" / "out")
