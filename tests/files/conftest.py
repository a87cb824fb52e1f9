import pytest

from naivete import read_table
from naivete.files import decoding, delimited


@pytest.fixture
def save(tmp_path):
    """Write text or bytes as they are, in the folder where commands run."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(save):
    """A file's columns, as lists."""
    return lambda content, **options: read_table(save(content), **options).to_dict(as_series=False)


@pytest.fixture
def small_blocks(monkeypatch):
    """A few hundred rows then take the path of a large file, and kinds come from the first."""
    monkeypatch.setattr(decoding, "BLOCK", 1024)
    monkeypatch.setattr(delimited, "_ENDING", 64)
    monkeypatch.setattr("naivete.files.reader.DECIDING_CELLS", 100)
