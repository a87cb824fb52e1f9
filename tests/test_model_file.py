import hashlib
import json
import pickle
import struct
from datetime import date
from pathlib import PurePosixPath

import pandas as pd
import pytest

from naivete import InputError, NaiveBayes, load


@pytest.fixture
def saved(tmp_path, examples):
    NaiveBayes().fit(examples / "iris.csv").save(tmp_path / "model.nb")
    return tmp_path / "model.nb"


def test_settings_labels_and_names_survive(tmp_path):
    labels = [1, "1", date(2024, 1, 2), 1]
    rows = [{("a", 1): value, 7: "é"} for value in (1.0, 2.0, 3.0, 1.5)]
    model = NaiveBayes(costs={(1, "1"): 3}, priors="uniform", alpha=0.5).fit(rows, labels)
    model.save(tmp_path / "model.nb")
    loaded = load(tmp_path / "model.nb")
    assert loaded.get_params() == model.get_params()
    assert loaded.predict(rows).tolist() == model.predict(rows).tolist() == labels


def test_every_cut_and_every_altered_byte_is_noticed(saved):
    content = saved.read_bytes()
    for at in range(0, len(content), 37):
        for damaged in (content[:at], content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]):
            saved.write_bytes(damaged)
            with pytest.raises(InputError, match="damaged|not a naivete model|newer"):
                load(saved)


def test_a_newer_file_says_so(saved):
    content = saved.read_bytes()
    saved.write_bytes(content[:8] + struct.pack("<I", 99) + content[12:])
    with pytest.raises(InputError, match="version 99.*Upgrade"):
        load(saved)


def test_a_pickle_is_never_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / "model.nb").write_bytes(pickle.dumps(Touch()))
    with pytest.raises(InputError, match="not a naivete model"):
        load(tmp_path / "model.nb")
    assert not (tmp_path / "ran").exists()


def test_arrays_of_the_wrong_shape_are_refused_despite_a_good_checksum(saved):
    content = saved.read_bytes()[:-32]
    (length,) = struct.unpack_from("<Q", content, 12)
    pieces = content[20 : 20 + length].decode().split('"array":')
    assert len(pieces) > 2
    for at in range(1, len(pieces)):
        (dtype, shape, offset), end = json.JSONDecoder().raw_decode(pieces[at])
        shorter = json.dumps([dtype, [*shape, 1], offset]) + pieces[at][end:]
        header = '"array":'.join([*pieces[:at], shorter, *pieces[at + 1 :]]).encode()
        altered = content[:12] + struct.pack("<Q", len(header)) + header + content[20 + length :]
        saved.write_bytes(altered + hashlib.sha256(altered).digest())
        with pytest.raises(InputError, match="do not fit"):
            load(saved)


def test_a_failed_save_leaves_the_old_file(saved):
    before = saved.read_bytes()
    with pytest.raises(InputError, match="cannot hold the PurePosixPath"):
        NaiveBayes().fit([[1], [2]], [PurePosixPath("a"), PurePosixPath("b")]).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_ranges_cut_by_pandas_survive(tmp_path):
    rows = pd.DataFrame({"age": pd.cut([5, 7, 40, 50], [0, 18, 99]), "y": list("aabb")})
    NaiveBayes().fit(rows, "y").save(tmp_path / "model.nb")
    assert load(tmp_path / "model.nb").predict(rows).tolist() == list("aabb")
