import json
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tonari.cli.app import build_app


class Shell:
    """Runs `tonari` in this process. A command must succeed unless it is given to `fails`."""

    def _run(self, line, stdin):
        return CliRunner().invoke(build_app(), shlex.split(line), stdin, catch_exceptions=False)

    def __call__(self, line, stdin=None):
        result = self._run(line, stdin)
        assert result.exit_code == 0, result.output
        return result

    def json(self, line, stdin=None):
        return json.loads(self(f"{line} --json", stdin).stdout)

    def fails(self, line, stdin=None):
        """The error message."""
        result = self._run(line, stdin)
        assert (result.exit_code in (1, 2), result.stdout) == (True, "")
        return result.stderr


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """In an empty folder, but for iris.csv."""
    shutil.copy(Path(__file__).parents[2] / "examples" / "iris.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    return Shell()
