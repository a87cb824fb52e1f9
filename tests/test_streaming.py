"""Sources that are read a batch at a time."""

import os
import pty
import resource
import signal
import subprocess
import sys
import termios
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from family_tables import table
from pytest import approx
from sklearn.metrics import log_loss

from naivete import NaiveBayes
from naivete.files import decoding
from naivete.tuning import sample

ROWS = table(12_000).select("x", "y", "z", "a", "b", "text", "label").sort("label")
PROBE = table(2000, seed=1)


@pytest.fixture(params=["csv", "parquet", "glob", "lazy"])
def source(request, tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK", 60_000)
    monkeypatch.setattr("naivete.training.source.BATCH_CELLS", 8000)
    if request.param == "glob":
        for number, part in enumerate(ROWS.iter_slices(5000)):
            part.write_csv(tmp_path / f"{number}.csv")
        return str(tmp_path / "*.csv")
    ROWS.write_csv(tmp_path / "csv")
    ROWS.write_parquet(tmp_path / "parquet")
    return pl.scan_csv(tmp_path / "csv") if request.param == "lazy" else tmp_path / request.param


@pytest.mark.parametrize("tune", [False, True])
def test_the_model_equals_the_one_from_memory(source, tune):
    streamed, whole = (NaiveBayes(tune=tune).fit(X, "label") for X in (source, ROWS))
    assert abs(streamed.predict_proba(source) - whole.predict_proba(ROWS)).max() < 1e-9
    assert streamed.score(source, "label") == approx(whole.score(ROWS, "label"))
    streamed.partial_fit(source, "label").forget(source, "label")
    assert streamed.predict_proba(PROBE) == approx(whole.predict_proba(PROBE))


def test_a_sampled_source_that_is_sorted_by_class_tunes_as_well(source, monkeypatch):
    best = log_loss(PROBE["label"], NaiveBayes().fit(ROWS, "label").predict_proba(PROBE))
    monkeypatch.setattr(sample, "MOST_ROWS", 1500)
    model = NaiveBayes().fit(source, "label")
    assert 1400 < model._model.plan.tuning.n_rows < 1700
    assert log_loss(PROBE["label"], model.predict_proba(PROBE)) < best + 0.06


def test_a_rare_class_in_a_large_file_is_sampled_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 2000)
    rare = np.arange(100_000) % 1000 == 7
    noise = np.random.default_rng(0).normal(size=100_000)
    pl.DataFrame({"x": (noise + 3 * rare) ** 3, "label": rare * 1}).write_csv(tmp_path / "a.csv")
    assert NaiveBayes().fit(tmp_path / "a.csv")._model.plan.tuning.n_rows > 2050


def command(*words):
    return [sys.executable, "-m", "naivete", *words]


@pytest.fixture
def large(naivete):
    ROWS.drop("text").write_csv("small.csv")
    header, body = Path("small.csv").read_text().split("\n", 1)
    Path("large.csv").write_text(f"{header}\n{body * 60}")
    naivete("train", "small.csv", "--plain", "-o", "m.nb")
    Path("out.csv").write_text("earlier")
    return sorted(os.listdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_leaves_the_old_output_whole(large, stop):
    script = f"""
import os, sys
from naivete.cli import main, progress
progress.Progress.__call__ = lambda _, done: done > 0.5 and os.kill(os.getpid(), {int(stop)})
sys.exit(main.main(["predict", "m.nb", "large.csv", "-o", "out.csv"]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode in (130, -signal.SIGKILL)
    assert "Traceback" not in done.stderr
    assert (Path("out.csv").read_text(), sorted(os.listdir())) == ("earlier", large)


def test_a_full_disk_leaves_the_old_output_whole(large):
    done = subprocess.run(
        command("predict", "m.nb", "large.csv", "-o", "out.csv"),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, 5_000_000)),
    )
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        2,
        "naivete: error: 'out.csv': File too large.",
    )
    assert (Path("out.csv").read_text(), sorted(os.listdir())) == ("earlier", large)


def test_progress_shows_on_a_terminal_and_not_in_a_pipe(large):
    script = """
from naivete.cli import main, progress
progress._PATIENCE = 0
main.main(["train", "large.csv", "--plain", "-o", "m.nb"])
"""
    piped = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert b"%|" not in piped.stderr
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run([sys.executable, "-c", script], stderr=terminal, check=True)
    assert b"%|" in os.read(screen, 10**5)


def test_memory_does_not_grow_with_the_file(large):
    script = """
import resource, sys
from naivete.cli.main import main
main(["train", *sys.argv[1:], "-o", "m.nb"])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    _, few, many = (
        int(subprocess.check_output([sys.executable, "-c", script, *["large.csv"] * copies]))
        for copies in (1, 2, 6)
    )
    assert many < 1.3 * few
