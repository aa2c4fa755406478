"""What only a real process shows: imports, signals, pipes and terminals."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tonari
from tonari.cli.app import COMMANDS
from tonari.columns.statistics import SCALES
from tonari.reduction.recipes import METHODS
from tonari.voting.weightings import WEIGHTINGS

TONARI = [sys.executable, "-m", "tonari"]


def imports_of(line):
    command = [sys.executable, "-X", "importtime", *TONARI[1:], *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {entry.rpartition("|")[2].strip() for entry in log.splitlines()}


def test_nothing_heavy_is_imported_without_need(shell):
    light = imports_of("evaluate --help")
    assert "typer" in light
    assert not light & {"numpy", "polars", "rich"}
    for line in ("fit iris.csv -t last -o m", "predict m iris.csv", "evaluate iris.csv -t last"):
        assert not imports_of(line) & {"sklearn", "pandas", "matplotlib", "dask", "torch"}


def test_help_and_info(shell):
    for command in COMMANDS:
        assert f"  tonari {command} " in shell(f"{command} --help").stdout.partition("Example")[2]
    assert all(name in shell("fit --help").stdout for name in (*WEIGHTINGS, *METHODS, *SCALES))
    assert shell("--version").stdout == f"tonari {tonari.__version__}\n"
    assert shell.json("info")["instruction_set"] in shell("info").stdout


def test_a_narrow_encoding_and_a_closed_pipe(shell):
    Path("a.csv").write_text(Path("iris.csv").read_text().replace("setosa", "山"), "utf-8")
    shell("fit a.csv -t last -o m")
    narrow = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert b"\\u5c71" in subprocess.check_output([*TONARI, "info", "m"], env=narrow)
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([*TONARI, "predict", "m", "a.csv"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (1, b"")


@pytest.fixture
def long_job(shell):
    """A prediction that takes many seconds, since every query is measured against every row."""
    rows = np.random.default_rng(0).random((40_000, 4))
    np.savetxt("big.csv", np.c_[rows, rows[:, 0] > 0.5], "%.5g", ",")
    shell("fit big.csv -t last -o m -k 5 --weights uniform --scale none --metric canberra")
    return [*TONARI, "predict", "m", "big.csv", "-o", "out.csv"]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals and terminals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_bar_shows_on_a_terminal_and_a_signal_leaves_nothing(number, long_job):
    before, (screen, terminal) = set(os.listdir()), os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(long_job, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        while b"Predicting" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(number)
    os.close(screen)
    assert process.returncode == 128 + number
    assert set(os.listdir()) == before
