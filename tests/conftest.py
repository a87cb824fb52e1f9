import math
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from naivete.cli.main import main
from naivete.kernels import jit

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def lacking():
    """Call it when a program that a test needs is not installed. In CI that is a failure."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def shared():
    """Public data sets, which are not part of the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def naivete(capfd, tmp_path, monkeypatch):
    """Run a command in an empty folder. It must succeed, unless `code` says otherwise."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jit, "_PATIENCE", math.inf)  # Messages must not depend on the cache.

    def run(*words, code=0):
        capfd.readouterr()
        outcome = Outcome(main(list(map(str, words))), *capfd.readouterr())
        assert outcome.code == code, outcome.err
        return outcome

    return run
