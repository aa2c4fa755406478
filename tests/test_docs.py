"""Every Python example in the manual and in the docstrings runs."""

import doctest
import re
import sys
from importlib import import_module
from pathlib import Path

import pytest

import tonari

ROOT = Path(__file__).parents[1]
PACKAGE = Path(tonari.__file__).parent
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """An empty working folder, but for the example tables, and no windows."""
    for table in ROOT.glob("examples/*.csv"):
        (tmp_path / "examples").mkdir(exist_ok=True)
        (tmp_path / "examples" / table.name).write_bytes(table.read_bytes())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```python" in page.read_text("utf-8")],
    ids=lambda page: page.name,
)
def test_a_page_runs_from_top_to_bottom(page):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    blocks = list(BLOCK.finditer(text))
    assert len(blocks) == text.count("```python"), "an indented or unclosed block would go unrun"
    for block in blocks:
        # Blank lines, so that tracebacks point at the right line of the page.
        lines_before = "\n" * text.count("\n", 0, block.start(1))
        exec(compile(lines_before + block[1], page, "exec"), namespace)


@pytest.mark.parametrize(
    "module",
    [
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        for path in sorted(PACKAGE.rglob("*.py"))
        if ">>> " in path.read_text("utf-8")
    ],
)
def test_docstring_examples_print_what_they_show(module):
    results = doctest.testmod(import_module(module), optionflags=doctest.NORMALIZE_WHITESPACE)
    assert results.attempted > 0
    assert results.failed == 0
