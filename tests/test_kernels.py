"""What the kernels are built from: the hash table, the bounds checks and the cache on disk."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naivete
from naivete.data.coding import code_keys


@given(st.integers(1, 3000), st.sampled_from(["u1", "i4", "f8", "S3", "U5"]), st.integers(0, 99))
def test_equal_keys_and_only_those_share_a_code(n_distinct, dtype, seed):
    keys = np.random.default_rng(seed).integers(n_distinct, size=4000).astype(dtype)
    codes, first_rows = code_keys(keys)
    assert (keys[first_rows][codes] == keys).all()
    assert first_rows.tolist() == sorted(np.unique(keys, return_index=True)[1])


REACH = """
import numpy as np
from naivete.kernels.softmax import add_offset
add_offset(np.ones((4, 2)), np.ones(3))
"""
ADD_OFFSET = """
import numpy as np
from naivete.kernels.softmax import add_offset
scores = np.ones((1, 2))
add_offset(scores, np.ones(2))
print(scores.sum(), "cached" if add_offset.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run(tmp_path):
    """Run a program on a fresh copy of the package, which has nowhere else to write."""
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(naivete.__file__).parent, tmp_path / "naivete", ignore=skipped)

    def run_(program=ADD_OFFSET, **variables):
        environment = {"HOME": os.devnull, "PATH": os.defpath} | variables
        command = [sys.executable, "-c", program]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.stdout.strip() or done.stderr

    return run_


def test_the_bounds_check_covers_flat_indexing(run):
    assert "IndexError" in run(REACH, NUMBA_BOUNDSCHECK="1")


def test_any_edit_compiles_afresh(run, tmp_path):
    assert [run(), run()] == ["4.0 compiled", "4.0 cached"]
    with open(tmp_path / "naivete/errors.py", "a") as file:
        file.write("# An edit.\n")
    assert run() == "4.0 compiled"
    with open(tmp_path / "naivete/kernels/tolerances.py", "a") as file:
        file.write("NO_EVIDENCE = 5.0\n")
    assert run() == "2.0 compiled"
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


@pytest.mark.parametrize("kept", [0, 500])
def test_a_damaged_cache_is_mended(run, tmp_path, kept):
    run()
    (stored,) = tmp_path.rglob("*.nbc")
    stored.write_bytes(stored.read_bytes()[:kept])
    assert [run(), run()] == ["4.0 compiled", "4.0 cached"]


NO_ROOM = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))\n"


def test_a_full_disk_is_no_error_and_a_warm_cache_needs_no_writing(run, tmp_path):
    assert run(NO_ROOM + ADD_OFFSET) == "4.0 compiled"
    assert not list(tmp_path.rglob("*.nbc"))
    run()
    assert run(NO_ROOM + ADD_OFFSET, NUMBA_CACHE_DIR=str(tmp_path / "empty")) == "4.0 cached"
