import html
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest

from tonari.model import Settings
from tonari.plot.report import render_report, write_report
from tonari.selection.assessing import assess
from tonari.selection.tuning import Plan

HOSTILE = '</script><img src=x onerror="document.title=1">'
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
# The report stays as written, in a frame, and this page works its slider.
DRIVER = """<!DOCTYPE html><meta charset="utf-8"><pre id="out"></pre>
<script>function drive(page) {
  const slider = page.getElementById("k"), all = [...page.querySelectorAll("#boundaries img")];
  const state = () => [page.getElementById("k-shown").textContent,
                       all.flatMap((image, at) => image.offsetWidth ? [at] : [])];
  const states = [state()];
  for (let at = 0; at <= slider.max; at++) {
    slider.value = at;
    slider.dispatchEvent(new Event("input"));
    states.push(state());
  }
  document.getElementById("out").textContent = JSON.stringify({
    states, title: page.title, text: page.body.innerText,
    broken: [...page.images].filter(image => !image.naturalWidth).length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth});
}</script>
<iframe width="1100" srcdoc="REPORT" onload="drive(this.contentDocument)"></iframe>"""


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


@pytest.fixture(scope="module")
def assessment(iris):
    X, y = iris
    X, y = X.rename(columns={"petal_width": HOSTILE}), y.replace("virginica", HOSTILE)
    return assess(X, y, Settings(), with_margin=True)


@pytest.fixture(scope="module")
def page(assessment):
    details = {"decisions": [f"Left out {HOSTILE}."], "row_numbers": np.arange(150) + 1000}
    return render_report(assessment, title=HOSTILE, **details)


def test_the_page_is_whole_offline_and_escaped(page):
    tags = Tags(page).found
    assert [a["id"] for tag, a in tags if tag == "section"] == [
        *("headline", "data", "k-curve", "confusion", "per-class"),
        *("boundaries", "coverage", "mistakes"),
    ]
    links = [a[key] for _, a in tags for key in ("src", "href") if key in a]
    assert all(link.startswith("data:image/png;base64,") for link in links)
    assert len(set(links)) == len(links) >= 10
    assert [tag for tag, _ in tags].count("script") == 1
    assert HOSTILE not in page


def test_the_page_holds_the_figures_and_the_mistakes(page, assessment):
    assert f"<b>{assessment.report.accuracy:.1%}</b>" in page
    mistakes = assessment.mistakes()
    assert mistakes
    assert re.findall(r"<h3>Row (\d+)", page) == [str(one.row + 1000) for one in mistakes]
    assert f"<td>{mistakes[0].explanation.voters[0].row + 1000}</td>" in page


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
def test_the_slider_works_in_chromium(page, assessment, tmp_path):
    driver = tmp_path / "driver.html"
    driver.write_text(DRIVER.replace("REPORT", html.escape(page)), "utf-8")
    flags = [*FLAGS, f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, *flags, "--dump-dom", driver.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    seen = json.loads(html.unescape(re.search(r'<pre id="out">(.*?)</pre>', dom, re.S)[1]))

    own = assessment.model.settings.n_neighbors
    ks = sorted({1, 3, 5, 9, 15, 31, 75, own})
    states = [[f"k = {k}" + " (this model)" * (k == own), [at]] for at, k in enumerate(ks)]
    assert seen["states"] == [states[ks.index(own)], *states]
    assert (seen["title"], seen["broken"], seen["overflow"]) == (HOSTILE, 0, 0)
    assert f"Left out {HOSTILE}." in seen["text"]


@pytest.mark.parametrize(
    ("width", "settings", "pictures"),
    [
        (1, Settings(3), 0),
        (2, Settings(radius=0.8), 1),
        (2, Settings(2), 5),
        (4, Settings(radius=0.1, metric="cosine"), 0),
    ],
)
def test_other_models_get_the_boundaries_that_they_can_have(iris, width, settings, pictures):
    X, y = iris[0].to_numpy()[::12, :width], iris[1][::12]
    page = render_report(assess(X, y, settings, Plan(auto=())))
    assert sum("data-words" in attributes for _, attributes in Tags(page).found) == pictures
    assert ('type="range"' in page) == (pictures > 1)


def test_an_input_is_never_overwritten(assessment, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("kept")
    with pytest.raises(shutil.SameFileError):
        write_report(table, assessment, inputs=[table])
    assert table.read_text() == "kept"
