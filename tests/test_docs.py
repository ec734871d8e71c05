"""The examples, and the code in the README and the manual, run as they are written."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The README's first command takes long, and `.ci/run` runs it on a plain installation.
EXAMPLES = sorted(set(ROOT.glob("examples/*.py")) - {ROOT / "examples/compare_strategies.py"})
CODE = {page.name: "\n".join(BLOCK.findall(page.read_text("utf-8"))) for page in PAGES}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: None)
    yield
    plt.close("all")


def run_as_script(path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(path)])
    runpy.run_path(str(path), run_name="__main__")


@pytest.mark.parametrize("name", [name for name, code in CODE.items() if code])
def test_the_code_of_a_page_runs(name, tmp_path, monkeypatch):
    script = tmp_path / "page.py"
    script.write_text(CODE[name], "utf-8")
    run_as_script(script, monkeypatch)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda p: p.name)
def test_an_example_runs(path, monkeypatch):
    run_as_script(path, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text("utf-8")))
    assert [link for link in links if not (page.parent / link).exists()] == []
