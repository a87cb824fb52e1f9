from datetime import date

import pytest
import xlsxwriter

from naivete import read_table
from naivete.errors import InputError


def test_a_folder_for_each_class(save, tmp_path, small_blocks):
    long = "word " * 400
    save('Say "hi",\r\nplease\r\n', "mail/ham/1.txt")
    save(long, "mail/ham/2.txt")
    save("café".encode("cp1252"), "mail/spam/old/3")
    save("", "mail/spam/void.txt")
    for litter in ("README", "ham/.DS_Store", "spam/Thumbs.db"):
        save("not a message", f"mail/{litter}")
    assert read_table(tmp_path / "mail").rows() == [
        ("ham/1.txt", 'Say "hi",\nplease', "ham"),
        ("ham/2.txt", long, "ham"),
        ("spam/old/3", "café", "spam"),
        ("spam/void.txt", "", "spam"),
    ]


@pytest.mark.parametrize(
    ("names", "remedy"),
    [
        (
            ["train/pos/1", "train/neg/1", "test/pos/1", "test/neg/1"],
            "one subfolder for each class",
        ),
        (["2024/part.parquet"], "glob"),
    ],
)
def test_folders_that_are_not_classes(save, tmp_path, names, remedy):
    for name in names:
        save("text", f"top/{name}")
    with pytest.raises(InputError, match=remedy):
        read_table(tmp_path / "top")


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_the_largest_visible_sheet_is_read(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        cover, data, hidden, _ = map(book.add_worksheet, ("Cover", "Data", "Lists", "Empty"))
        cover.write_column("A1", ["n", 7])
        data.write("B2", "Sales report")
        for row, cells in enumerate([["size", "zip", "day"], [1.234, "00501"], [2, "10001"]], 3):
            data.write_row(row, 1, cells)
        data.write_datetime("D5", date(2024, 1, 2), book.add_format({"num_format": "dd/mm/yy"}))
        hidden.write_column("A1", range(99))
        hidden.hide()
    rows = [(1.234, "00501", date(2024, 1, 2)), (2, "10001", None)]
    assert read_table(path).rows() == read_table(path, decimal=",").rows() == rows
    assert read_table(path, sheet="cover").rows() == [(7,)]
    with pytest.raises(InputError, match="empty"):
        read_table(path, sheet="Empty")
