"""Where a table starts among a sheet's first rows, and what its columns are called."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from naivete.data.kinds import UNNAMED
from naivete.data.values import folded
from naivete.errors import counted, listed
from naivete.files.annotations import count_annotations
from naivete.files.header_odds import SURE, header_odds, names_known
from naivete.files.raw import RawFile
from naivete.files.records import SPACES, Record, usual_width
from naivete.files.table_top import TopFinder, expected_header

ROW_NAMES = "row_names"
_STRAY_SHARE = 0.05  # An unnamed last column that is filled in no more of the rows is spare.


@dataclass
class Heading:
    names: list[str]
    start: int  # The place in the sample of the first row of data.
    header: list[str] | None  # As written.
    comments: bool = True  # False where cells start as comments do: #ff0000.


def find_heading(file: RawFile, sample: Sequence[Record], lines: Sequence[str]) -> Heading:
    """Find the header and the first row of data, and note on the file what was decided.

    `sample` holds the first records, without blank lines. `lines` is the text that they came from,
    and is empty for a format that has no lines.
    """
    filled = [record for record in sample if any(map(str.strip, record[1]))]
    if not filled:
        remedy = "Give a smaller --skip" if file.options.skip else "Check that the export finished"
        file.refuse(f"it is empty. {remedy}.")
    width = usual_width(filled)
    file.check_width(width)
    rows = [[cell.strip() for cell in cells] for _, cells in filled]
    top, has_header = TopFinder(file, filled, rows, width).find()
    if not has_header and top and _is_commented_header(file, rows, top, width):
        top, has_header = top - 1, True
        del rows[top][0]
    if top:
        file.notes.append(f"{counted(top, 'title line')} skipped")
    first = top + has_header
    body = [row for row in rows[first:] if len(row) >= width]
    comments = not any(re.match(r"#\w", row[0]) for row in body)
    if not has_header:
        file.notes.append("no header")
        given = expected_header(file, width)
        names = _either_way(file, given, body) if given else _filled_in([""] * width, body)
        if (n_named := len(names) - len(spare_columns(names))) < width and (
            given := expected_header(file, n_named)
        ):
            names[:n_named] = _either_way(file, given, body)
        return Heading(names, sample.index(filled[top]), None, comments)
    line = filled[top][0] + 1
    file.notes.append(f"header on {file.unit} {line}")
    if n_annotations := count_annotations(rows[first:], width):
        annotations, first = rows[first : first + n_annotations], first + n_annotations
        body = [row for row in rows[first:] if len(row) >= width]
        file.notes.append(f"{counted(n_annotations, 'row')} under the header skipped")
        _follow_roles(file, rows[top], annotations)
    header = rows[top]
    if body and len(body[0]) == len(header) + 1 and any(row[-1] for row in body):
        written = [lines[index] for index, _ in filled[top : first + 1]] if lines else [" "]
        if not _are_row_names([row[0] for row in body], written, file.separator):
            file.refuse(
                f"the header has {counted(len(header), 'name')}, but the rows have "
                f"{len(header) + 1} cells. Name every column, and quote cells that hold the "
                "separator.",
                line,
            )
        header = ["", *header]
    names = _names(file, header, body, line)
    return Heading(names, sample.index(filled[first - 1]) + 1, rows[top], comments)


def _either_way(file: RawFile, names: list[str], body: list[list[str]]) -> list[str]:
    """Where a label and a message may come in either order, the message has more words."""
    kinds = [file.expected.kinds.get(name) for name in names]
    if len(names) != 2 or "text" not in kinds or names[::-1] not in file.expected.headers:
        return names
    words = [sum(len(row[at].split()) for row in body) for at in (0, 1)]
    return names if words[kinds.index("text")] == max(words) else names[::-1]


def _is_commented_header(file: RawFile, rows: list[list[str]], top: int, width: int) -> bool:
    """NumPy and gnuplot write the names in a comment: # x y z."""
    mark, *names = rows[top - 1]
    if mark != "#" or len(set(names)) != len(names) or len(names) != width:
        return False
    if file.expected.only:
        return names_known(names, [], {folded(str(name)) for name in file.expected.kinds})
    return file.options.header is None and header_odds(names, rows[top:], width) > SURE


def _are_row_names(firsts: list[str], written: list[str], separator: str) -> bool:
    """Whether the first cells are row names, in rows that are one cell wider than the header.

    The other explanation is that every row has a stray separator, as in Doe, Jane or 1,5.
    """
    if len(set(firsts)) < len(firsts):
        return False
    count_rows = any(firsts == [str(start + n) for n in range(len(firsts))] for start in (0, 1))
    if count_rows or written[-1].startswith('"'):
        return True
    return len(firsts) > 1 and (separator not in (",", SPACES) or written[0].startswith(" "))


def _follow_roles(file: RawFile, header: list[str], annotations: list[list[str]]) -> None:
    """Orange marks the class, and the columns that are no evidence."""
    for row in annotations:
        for name, role in zip(header, map(str.lower, row)):
            if role == "class":
                file.target = name
            elif role in ("meta", "ignore"):
                file.kinds[name] = "ignore"


def _filled_in(names: list[str], body: list[list[str]]) -> list[str]:
    """Name the columns that have no name: column_3, or unnamed_3 for a spare one.

    Spare columns come last and have few filled cells. They hold stray notes, or nothing at all.
    """
    n_named = len(names)
    while n_named > 1 and not names[n_named - 1]:
        if sum(any(row[n_named - 1 : n_named]) for row in body) > _STRAY_SHARE * len(body):
            break
        n_named -= 1
    return [
        name or f"{'column' if at < n_named else UNNAMED}_{at + 1}" for at, name in enumerate(names)
    ]


def spare_columns(names: Sequence[str]) -> list[str]:
    """The columns that `_filled_in` named as spare."""
    return [name for at, name in enumerate(names) if name == f"{UNNAMED}_{at + 1}"]


def _names(file: RawFile, header: list[str], body: list[list[str]], line: int) -> list[str]:
    names = [unicodedata.normalize("NFC", " ".join(name.split())) for name in header]
    firsts = [row[0] for row in body]
    numbering = all(map(str.isdecimal, firsts)) or len(set(firsts)) == len(firsts)
    if not names[0] and any(firsts) and numbering and ROW_NAMES not in names:
        file.notes.append("row names")
        names[0], file.kinds[ROW_NAMES] = ROW_NAMES, "ignore"
    names = _filled_in(names, body)
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        file.refuse(
            f"the header has duplicate names: {listed(twice)}. Give each column its own name, "
            "or use --no-header if this line is data.",
            line,
        )
    return names
