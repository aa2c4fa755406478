"""The kernel cache, and what becomes of it in the wild."""

import functools
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tonari
from tests.search import paths
from tests.search.checks import corpus_of
from tests.search.samples import DISTANCES, draw, seeded
from tonari.metrics.whitening import transform_rows
from tonari.runtime import cache, compiler
from tonari.runtime.compiler import Kernel, kernel
from tonari.search.neighbors import Request

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")

# Prints an answer that needs compiled kernels, and whether any had to be compiled.
JOB = """
    import sys
    import numpy as np
    from numba.core import event
    from tonari.model import Settings, fitting

    X = np.arange(100.0)[:, None] * np.ones(30)
    model = fitting.fit(Settings(n_neighbors=1), X, np.arange(100))
    if "together" in sys.argv:
        print("ready", flush=True)
        input()
    with event.install_recorder("numba:compile") as compiles:
        print(model.predict(X[[7]] + 0.1)[0][0], bool(compiles.buffer))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TONARI_CACHE_DIR", str(tmp_path / "cache"))
    return cache.folder()


def compiles():
    """Whether a kernel that this process has not seen must be compiled. It must work either way."""
    fresh, out = kernel(transform_rows.source), np.zeros((1, 1))
    fresh(np.array([[2.0, 3.0]]), np.array([[5.0], [7.0]]), out)
    assert out[0, 0] == 31
    return bool(fresh.compiled.stats.cache_misses)


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: b"",
        lambda stored: stored[:20],
        lambda stored: stored[:-1],
        lambda stored: stored[:2000] + bytes(512) + stored[2512:],
    ],
    ids=["empty", "cut early", "cut late", "a lost sector"],
)
def test_a_damaged_file_is_compiled_again_and_mended(folder, damage):
    assert compiles()
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_a_cache_that_cannot_be_a_folder_is_done_without(folder):
    folder.parent.write_text("in the way")
    assert [compiles(), compiles()] == [True, True]
    assert folder.parent.read_text() == "in the way"


@posix_only
def test_a_folder_that_others_can_write_is_not_trusted(folder):
    assert [compiles(), compiles()] == [True, False]
    folder.chmod(0o777)
    assert compiles()


def test_code_for_another_cpu_is_not_loaded(folder, monkeypatch):
    assert compiles()
    triple, name, features = cache.cpu.target()
    monkeypatch.setattr(cache.cpu, "target", lambda: (triple, name, features + ",+more"))
    assert compiles()


def copy_of_package(destination):
    source = Path(tonari.__file__).parent
    return shutil.copytree(source, destination / "tonari", ignore=lambda *_: ["__pycache__"])


def test_a_change_to_a_helper_in_another_file_is_noticed(tmp_path, folder, run_python):
    package = copy_of_package(tmp_path / "site")
    helper = "from tonari.runtime.compiler import inlined\n@inlined\ndef helper(): return {}"
    (package / "search/probe.py").write_text(
        "from tonari.runtime.compiler import kernel\nfrom tonari.metrics.probe import helper\n"
        "@kernel\ndef probe(): return helper()"
    )
    for answer in ("1", "22"):
        (package / "metrics/probe.py").write_text(helper.format(answer))
        script = "from tonari.search.probe import probe; print(probe())"
        assert run_python(script, PYTHONPATH=package.parent) == answer
    assert len(list(folder.iterdir())) == 2


def test_two_processes_compile_at_once_and_a_third_compiles_nothing(
    folder, start_python, run_python
):
    pair = [start_python(JOB, "together") for _ in range(2)]
    assert [process.stdout.readline() for process in pair] == ["ready\n"] * 2
    for process in pair:
        print(file=process.stdin, flush=True)
    assert [process.communicate(timeout=600) for process in pair] == [("7 True\n", "")] * 2
    assert run_python(JOB) == "7 False"
    assert all(path.is_file() for path in folder.iterdir())


def test_a_second_process_compiles_nothing_for_the_tree_or_the_scan(run_python):
    script = """
        import numpy as np
        from numba.core import event
        from tonari import KNeighborsClassifier

        with event.install_recorder("numba:compile") as compiles:
            for width in (3, 100):
                X = np.random.default_rng(0).normal(size=(9000, width))
                X[::2] += 20
                KNeighborsClassifier().fit(X, np.arange(9000) % 2).predict(X)
        print(len(compiles.buffer))
    """
    assert run_python(script) == "0" or run_python(script) == "0"


def test_a_first_evaluation_of_iris_compiles_nothing(tmp_path, run_python):
    script = """
        import sys
        from numba.core import event
        from typer.testing import CliRunner
        from tonari.cli.app import build_app
        from tonari.runtime import compiler

        compiler._INTERPRETED_SECONDS = float("inf")  # However slow this machine is.
        with event.install_recorder("numba:compile") as compiles:
            result = CliRunner().invoke(build_app(), ["evaluate", sys.argv[1], "--target", "last"])
        print(result.exit_code, len(compiles.buffer))
    """
    iris = Path(__file__).parents[2] / "examples" / "iris.csv"
    assert run_python(script, iris, TONARI_CACHE_DIR=tmp_path) == "0 0"


@posix_only
def test_a_read_only_install_and_home(tmp_path, run_python):
    # Root may write anywhere, unless it gives up the capability that lets it.
    launcher = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    if os.geteuid() == 0 and not shutil.which(launcher[0]):
        pytest.skip("root cannot be held to permissions without setpriv")
    home = copy_of_package(tmp_path / "home").parent
    before = [home, *home.rglob("*")]
    for path in before:
        path.chmod(0o555)
    try:
        printed = run_python(
            JOB + "    import tonari; print(tonari.__path__[0])",
            launcher=launcher if os.geteuid() == 0 else (),
            HOME=home,
            PYTHONPATH=home,
            XDG_CACHE_HOME="",
            TONARI_CACHE_DIR="",
        )
    finally:
        for path in before:
            path.chmod(0o755)
    assert printed.splitlines() == ["7 True", str(home / "tonari")]
    assert {home, *home.rglob("*")} == set(before)


def test_small_jobs_compile_once_earlier_runs_have_spent_long_enough_without(folder, monkeypatch):
    def compiles_in_a_new_run():
        monkeypatch.setattr(compiler, "_ledger", functools.cache(cache.Ledger))
        fresh, out = kernel(transform_rows.source), np.zeros((1, 1))
        fresh.sized(1)(np.array([[2.0]]), np.array([[5.0]]), out)
        assert out[0, 0] == 10
        return bool(fresh.compiled.overloads)

    for _ in range(2):
        assert not compiles_in_a_new_run()
        cache.Ledger().add(1.6)
    assert compiles_in_a_new_run()


def _kernels_by_source(monkeypatch):
    """Run small jobs uncompiled, as a first run does. Gives the names of those that were."""
    names = []

    def sized(self, steps):
        if steps > 100_000:
            return self
        names.append(self.__name__)
        return np.errstate(all="ignore")(self.source)

    monkeypatch.setattr(Kernel, "sized", sized)
    return names


@pytest.mark.parametrize("name", [name for name, each in DISTANCES.items() if "tree" in each.paths])
def test_sparing_the_compile_changes_no_bit(name, monkeypatch):
    def answers():
        for kind in ("normal", "decimal ties", "huge", "rows of all sizes"):
            X, Q = draw(seeded(name, kind), kind, name, 40, 4, 5)
            with paths.forced("exhaustive"):
                yield corpus_of(X, **DISTANCES[name].parameters).neighbors(Q, Request(9))

    monkeypatch.setattr(Kernel, "sized", lambda self, steps: self)
    compiled, interpreted = list(answers()), _kernels_by_source(monkeypatch)
    for expected, found in zip(compiled, answers(), strict=True):
        assert_array_equal(found.rows, expected.rows)
        assert_array_equal(found.distances, expected.distances)
    assert len(set(interpreted)) >= 2
