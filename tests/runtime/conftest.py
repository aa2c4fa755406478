import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def start_python(tmp_path):
    """Start a script, with more environment variables. Whatever is left running is killed."""
    started = []

    def start(source, *arguments, launcher=(), **variables):
        script = tmp_path / f"script{len(started)}.py"
        script.write_text(textwrap.dedent(source))
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        command = [*launcher, sys.executable, script, *arguments]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen(command, cwd=tmp_path, env=environment, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def run_python(start_python):
    """Run a script that must succeed and write no error, and give its output."""

    def run(*args, **kwargs):
        process = start_python(*args, **kwargs)
        out, err = process.communicate(timeout=600)
        assert (process.returncode, err) == (0, ""), out + err
        return out.strip()

    return run
