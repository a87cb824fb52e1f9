"""What is written comes back."""

import csv
import io
import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from naivete import read_table
from naivete.files.writer import write_frames

pytestmark = pytest.mark.usefixtures("small_blocks")

# The outer letters keep a cell from being a blank, a number or padded.
words = st.text("ab é日😀,;|\t\n\"'\\#1", max_size=8).map("w{}w".format)
rows = st.lists(
    st.tuples(
        st.integers(-(2**62), 2**62),
        st.none() | st.floats(allow_nan=False, allow_infinity=False),
        st.none() | words,
        st.none() | st.dates(),
    ),
    min_size=1,
    max_size=12,
)
NAMES = ["n", "size", "word", "day"]


@given(
    rows=rows,
    copies=st.sampled_from([1, 20]),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_delimited_text(save, rows, copies, separator, quoting, end, encoding):
    rows = [(0, 0.5, "ww", None), *rows] * copies
    writer = csv.writer(
        text := io.StringIO(), delimiter=separator, quoting=quoting, lineterminator=end
    )
    writer.writerows([NAMES, *rows])
    table = read_table(save(text.getvalue().encode(encoding)))
    assert (table.columns, table.rows()) == (NAMES, rows)


@given(rows=rows, indent=st.sampled_from([None, 1]))
def test_json(save, rows, indent):
    document = json.dumps([dict(zip(NAMES, row)) for row in rows], default=str, indent=indent)
    assert read_table(save(document)).rows() == rows


@given(rows=rows, extension=st.sampled_from(["csv", "tsv", "jsonl", "parquet"]))
def test_our_own_output(tmp_path, rows, extension):
    frame = pl.DataFrame(
        rows, dict(zip(NAMES, (pl.Int64, pl.Float64, pl.String, pl.Date))), orient="row"
    )
    write_frames([frame, frame], path := str(tmp_path / f"out.{extension}"))
    assert read_table(path).rows() == rows * 2


@given(
    cents=st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=8),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    form=st.sampled_from(["{}", "${}", "{} €", "{}%"]),
)
def test_written_numbers(read, cents, marks, form):
    cells = [form.format(f"{n / 100:,.2f}".translate(str.maketrans(",.", marks))) for n in cents]
    assert read("x;y\n" + "".join(f"{cell};a\n" for cell in cells))["x"] == [n / 100 for n in cents]


@given(
    texts=st.lists(st.text('ab ,"', max_size=9).map("{} w w w w".format), min_size=2, max_size=9),
    ending=st.sampled_from(["", '"']),
    copies=st.sampled_from([1, 30]),
)
def test_label_tab_message(save, texts, ending, copies):
    rows = [("ham", t.strip() + ending * ('"' not in t)) for t in texts] * copies
    path = save("".join(f"{label}\t{text}\n" for label, text in rows))
    assert read_table(path, columns={"column_2": "text"}).rows() == rows
