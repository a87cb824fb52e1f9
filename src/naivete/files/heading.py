"""Where a table starts among a sheet's first rows, and what its columns are called."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from naivete.data.values import NO_NUMBER, folded
from naivete.errors import counted, listed
from naivete.files.header_odds import SURE, are_values, header_odds, is_value, names_known
from naivete.files.raw import RawFile
from naivete.files.records import SPACES, Record, usual_width
from naivete.files.table_top import TopFinder, expected_header

ROW_NAMES = "row_names"
_LONGEST_UNIT = 12  # Characters, as in 'kg/m3 (dry)'.


@dataclass
class Heading:
    names: list[str]
    start: int  # The place in the sample of the first row of data.
    header: list[str] | None  # As written.
    comments: bool = True  # False where cells start as comments do: #ff0000.


def find_heading(file: RawFile, sample: Sequence[Record], lines: Sequence[str]) -> Heading:
    """`sample` holds the first records, without blank lines; `lines` their text, if any."""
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
        ends_in_separator = width > 1 and all(row[-1] == "" for row in body)
        if ends_in_separator and not expected_header(file, width):
            width -= 1
        numbered = [f"column_{number}" for number in range(1, width + 1)]
        names = _either_way(file, expected_header(file, width) or numbered, body)
        return Heading(names, sample.index(filled[top]), None, comments)
    line = filled[top][0] + 1
    file.notes.append(f"header on {file.unit} {line}")
    if len(body) > 2 and body[0] is rows[first] and _are_units(body[0], body[1:]):
        file.notes.append("units skipped")
        first, body = first + 1, body[1:]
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


def _are_units(row: list[str], below: list[list[str]]) -> bool:
    """Short words above most columns of numbers, and nothing else in the row."""
    columns = list(zip(row[:200], *below[:50]))
    numeric = {at for at, (_, *cells) in enumerate(columns) if are_values(cells)}
    words = {at for at, (cell, *_) in enumerate(columns) if cell.casefold() not in NO_NUMBER}
    marked = len(words) + row.count("-")
    if len(row) < 2 or not words or not words <= numeric or 2 * marked < len(numeric):
        return False
    return all(
        len(row[at]) <= _LONGEST_UNIT and not is_value(row[at]) and columns[at].count(row[at]) == 1
        for at in words
    )


def _are_row_names(firsts: list[str], written: list[str], separator: str) -> bool:
    """Or else every row has a stray separator, as in Doe, Jane or 1,5."""
    if len(set(firsts)) < len(firsts):
        return False
    counting = any(firsts == [str(n + one) for n in range(len(firsts))] for one in (0, 1))
    if counting or written[-1].startswith('"'):
        return True
    return len(firsts) > 1 and (separator not in (",", SPACES) or written[0].startswith(" "))


def _names(file: RawFile, header: list[str], body: list[list[str]], line: int) -> list[str]:
    names = [unicodedata.normalize("NFC", " ".join(name.split())) for name in header]
    while len(names) > 1 and not names[-1] and not any(any(row[len(names) - 1 :]) for row in body):
        names.pop()
    firsts = [row[0] for row in body]
    numbering = all(map(str.isdecimal, firsts)) or len(set(firsts)) == len(firsts)
    if not names[0] and any(firsts) and numbering and ROW_NAMES not in names:
        file.notes.append("row names")
        names[0], file.kinds[ROW_NAMES] = ROW_NAMES, "ignore"
    names = [name or f"column_{at + 1}" for at, name in enumerate(names)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        file.refuse(
            f"the header has duplicate names: {listed(twice)}. Give each column its own name, "
            "or use --no-header if this line is data.",
            line,
        )
    return names
