"""Every example in the manual runs, and prints what the page shows."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|pycon|console|js)\n(.*?)^```", re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples(page, naivete, examples, monkeypatch, lacking):
    shutil.copytree(examples, "examples")
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    names = {"__name__": "example"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if "pyspark" in code and not shutil.which("java"):
            lacking("Spark needs Java")
        if language == "python":
            exec(code, names)
        elif language == "js":
            if not shutil.which("node"):
                lacking("Node is not installed")
            Path("example.mjs").write_text(code)
            subprocess.run(["node", "example.mjs"], check=True)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert doctest.DocTestRunner().run(test, clear_globs=False).failed == 0
            names = test.globs
        else:
            for command, *shown in map(str.splitlines, re.split(r"^\$ ", code, flags=re.M)[1:]):
                program, *words = shlex.split(command)
                assert program == "naivete"
                outcome = naivete(*words)
                assert set(shown) - {"..."} <= set((outcome.out + outcome.err).splitlines())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_docstring_examples():
    from naivete.estimators import naive_bayes

    failed, tried = doctest.testmod(naive_bayes)
    assert tried and not failed
