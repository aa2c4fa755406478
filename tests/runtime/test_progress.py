import pytest

import tonari
from tonari.runtime import progress
from tonari.runtime.threads import in_blocks


@pytest.fixture
def terminal(monkeypatch, capsys):
    """A terminal on which any step counts as long."""
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", -1)
    return capsys


def work(name, action=lambda *_: None):
    in_blocks(action, 4, 1e8, 2, name=name)


def test_a_bar_shows_only_on_request_and_only_on_standard_error(terminal):
    work("Before")
    with tonari.progress():
        work("Inside")
        with tonari.progress(False):
            work("Hushed")
    work("After")
    out, err = terminal.readouterr()
    assert out == ""
    assert [name for name in ("Before", "Inside", "Hushed", "After") if name in err] == ["Inside"]


def test_a_short_step_shows_nothing(terminal, monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 3600)
    with tonari.progress():
        work("Short")
    assert terminal.readouterr() == ("", "")


def test_only_the_outermost_step_has_a_bar(terminal):
    with tonari.progress(), progress.step("Outer", 1) as report:
        work("Inner")
        report(1)
    err = terminal.readouterr().err
    assert "Outer" in err
    assert "Inner" not in err


def test_an_error_gives_the_cursor_back(terminal):
    def fail():
        with tonari.progress(), progress.step("Failing", 2) as report:
            report(1)
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fail()
    err = terminal.readouterr().err
    assert err.rindex("\x1b[?25h") > err.rindex("\x1b[?25l")
