"""Files of many blocks, read as a stream."""

from datetime import datetime

import polars as pl
import pytest

from naivete.errors import InputError
from naivete.files.delimited import DelimitedFile
from naivete.files.options import Expected, Options
from naivete.files.reader import Reader

pytestmark = pytest.mark.usefixtures("small_blocks")


@pytest.fixture
def streamed(save):
    """Column x, where line 602 holds the surprise."""

    def streamed(usual, surprise, separator=",", encoding="utf-8"):
        cells = ["x", *[usual] * 600, surprise, *[usual] * 200]
        content = "".join(f"{c}{separator}{'a' if n else 'y'}\r\n" for n, c in enumerate(cells))
        reader = Reader(save(content.encode(encoding)), Options(), Expected())
        frames = [frame for frame, _ in reader.frames()]
        assert len(frames) > 3
        return [cell or None for cell in pl.concat(frames, how="vertical_relaxed")["x"]]

    return streamed


@pytest.mark.parametrize(
    ("usual", "surprise", "separator", "values"),
    [
        ("1", "1.5", ",", (1, 1.5)),
        ("1", "?", ",", (1, None)),
        ("1", " ", ",", (1, None)),
        ("1", '"1,234"', ",", (1, 1234)),
        ("1", "1,5", ";", (1, 1.5)),
        ("1", "1,5", "\t", (1, 1.5)),
        ("1.234", "1,5", ";", (1234, 1.5)),
        ("None", "5", ",", (None, 5)),
        ("", "red", ",", (None, "red")),
        ("red", '"a,\r\n""b"""', ",", ("red", 'a,\n"b"')),
        ("red", '"a' + "\n" * 3000 + 'b"', ",", ("red", "a" + "\n" * 3000 + "b")),
        ("red", '"half', "\t", ("red", '"half')),
        ("01/02/2024", "01/13/2024", ",", (datetime(2024, 1, 2), datetime(2024, 1, 13))),
        ("01/01/2024", "01/13/2024", ",", (datetime(2024, 1, 1), datetime(2024, 1, 13))),
        ("2024-01-02", "01/13/2024", ",", (datetime(2024, 1, 2), datetime(2024, 1, 13))),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_late_surprise(streamed, usual, surprise, separator, values):
    assert (
        streamed(usual, surprise, separator) == [values[0]] * 600 + [values[1]] + [values[0]] * 200
    )


@pytest.mark.parametrize(
    ("usual", "surprise", "separator", "cause"),
    [
        ("1", "1,2", ",", "3 cells"),
        ("1", "many", ",", "'many'"),
        ("10001", "00501", ",", "looks like a code"),
        ("1.5", "+4930123456", ";", "looks like a code"),
        ("$5", "€5", ",", "one scale"),
        ("50%", "0.25", ",", "one scale"),
        ("red", '"half', ",", "quote"),
        ("1", "1,234", ";", "--decimal"),
        ("1", "1,234", "\t", "--decimal"),
        ("01/01/2024", "01/02/2024", ",", "--dates"),
        ("2024-01-01", "01/02/2024", ",", "--dates"),
    ],
)
def test_late_fault_names_its_line(streamed, usual, surprise, separator, cause):
    with pytest.raises(InputError, match=f"line 602: .*{cause}"):
        streamed(usual, surprise, separator)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_no_character_is_cut_in_two(streamed, encoding):
    assert set(streamed("é😀日本", "ü", encoding=encoding)) == {"é😀日本", "ü"}


def test_late_windows_1252(streamed):
    assert streamed("tea", "café", encoding="cp1252")[600] == "café"


def test_regular_blocks_go_through_polars(streamed, monkeypatch):
    careful, frame_of = [], DelimitedFile.frame_of

    def spy(self, rows, *rest, **named):
        careful.extend(rows)
        return frame_of(self, rows, *rest, **named)

    monkeypatch.setattr(DelimitedFile, "frame_of", spy)
    streamed("1", "2")
    assert len(careful) < 200


def test_a_key_that_json_lines_bring_late(read):
    table = read('{"a":1}\n' * 500 + '{"a":1.5,"b":"x"}\n')
    assert table == {"a": [1] * 500 + [1.5], "b": [None] * 500 + ["x"]}


def test_a_file_sorted_by_class_has_its_target_guessed(naivete, save):
    save("x,y\n" + "1,a\n" * 600 + "2,b\n" * 600)
    assert "1,200 rows, 2 classes" in naivete("train", "data.csv", "--plain", "-o", "m").err
