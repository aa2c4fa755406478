"""A wheel and a git URL each install into a clean environment, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
JOB = """
import sys, numpy as np, tonari
assert tonari.__file__.startswith(sys.prefix), tonari.__file__
X = np.random.default_rng(0).normal(size=(9000, 100))
y = np.arange(9000) % 7
assert (tonari.KNeighborsClassifier(1).fit(X, y).predict(X + 0.01) == y).all()
"""


def test_a_wheel_and_then_a_git_url(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    venv.create(tmp_path / "clean", with_pip=True)
    scripts = tmp_path / "clean" / ("Scripts" if sys.platform == "win32" else "bin")
    shutil.copy(ROOT / "examples/iris.csv", tmp_path)

    def run(program, *arguments):
        command = [scripts / program, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    def install_and_classify(source):
        run("pip", "install", "--no-compile", source)
        run("python", "-c", JOB)
        options = "--target", "species", "--json", "--report", "report.html"
        report = json.loads(run("tonari", "evaluate", "iris.csv", *options))
        assert report["rows"] == 150
        assert report["accuracy"] > 0.9
        assert "setosa" in (tmp_path / "report.html").read_text("utf-8")
        run("pip", "uninstall", "--yes", "tonari")
        (tmp_path / "report.html").unlink()

    run("pip", "wheel", "--no-deps", ROOT)
    install_and_classify(*tmp_path.glob("tonari-*.whl"))
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        pytest.skip("the wheel works, but this is no git checkout")
    install_and_classify(f"git+{ROOT.as_uri()}")
    shutil.rmtree(tmp_path / "clean")
