"""A copy of the package that has never run, in awkward places."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import naivete as package
from naivete import NaiveBayes

RUN = """
import sys
from naivete.cli.main import main
from naivete.kernels import jit
jit._PATIENCE = 0
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def train(tmp_path, examples):
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(package.__file__).parent, tmp_path / "naivete", ignore=skipped)

    def start(output):
        words = ["train", examples / "play-tennis.csv", "-o", output]
        # Nothing can be made under a device, even by root.
        environment = {"HOME": os.devnull, "PATH": os.defpath}
        return subprocess.Popen(
            [sys.executable, "-c", RUN, *words],
            cwd=tmp_path,
            env=environment,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start


def finished(run):
    _, said = run.communicate()
    assert run.returncode == 0, said
    return said


def test_two_first_runs_at_once_and_then_no_more_compiling(train):
    assert "Compiling" in "".join(map(finished, [train("a.nb"), train("b.nb")]))
    assert "Compiling" not in finished(train("c.nb"))


def test_nowhere_to_write(train, tmp_path):
    (tmp_path / "naivete/kernels/__pycache__").write_text("A file, where the folder would go.")
    assert "Compiling" in finished(train("a.nb"))
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize(
    ("library", "module", "method", "extra"),
    [
        ("sqlglot", "export", "to_sql", "sql"),
        ("onnx", "export", "to_onnx", "onnx"),
        ("matplotlib", "insight.plots", "plot", "plot"),
    ],
)
def test_a_missing_extra_gives_its_command(monkeypatch, library, module, method, extra):
    for name in list(sys.modules):
        if name.startswith((f"naivete.{module}.", f"{library}.")):
            package, _, own = name.rpartition(".")
            if package.startswith("naivete") and package in sys.modules:
                monkeypatch.delattr(sys.modules[package], own, raising=False)
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{extra}\]"'):
        getattr(NaiveBayes().fit([[1], [2]], ["a", "b"]), method)()
