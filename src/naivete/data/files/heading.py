"""Where a table starts among a sheet's first rows, and what its columns are called."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from naivete.data.files.header_odds import are_values, header_odds, is_value, names_known
from naivete.data.files.raw import RawFile
from naivete.data.files.records import SPACES, Record, is_comment, usual_width
from naivete.data.values import NO_NUMBER, folded
from naivete.errors import counted, listed

ROW_NAMES = "row_names"
TARGET_NAMES = ("class", "label", "target")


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
    top, has_header = _find_top(file, filled, rows, width)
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
        width -= width > 1 and all(row[-1] == "" for row in body) and not _fitting(file, width)
        numbered = [f"column_{number}" for number in range(1, width + 1)]
        names = _either_way(file, _fitting(file, width) or numbered, body)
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


def _fitting(file: RawFile, width: int) -> list[str] | None:
    fits = (header for header in file.expected.headers if len(header) == width)
    return next(([str(name) for name in header] for header in fits), None)


def _either_way(file: RawFile, names: list[str], body: list[list[str]]) -> list[str]:
    """Where a label and a message may come in either order, the message has more words."""
    kinds = [file.expected.kinds.get(name) for name in names]
    if len(names) != 2 or "text" not in kinds or names[::-1] not in file.expected.headers:
        return names
    words = [sum(len(row[at].split()) for row in body) for at in (0, 1)]
    return names if words[kinds.index("text")] == max(words) else names[::-1]


def _find_top(
    file: RawFile, filled: Sequence[Record], rows: list[list[str]], width: int
) -> tuple[int, bool]:
    """The table's first row, and whether that is a header."""
    given, expected = file.options.header, file.expected
    known = {folded(str(name)) for name in (*expected.kinds, *expected.names)}
    categories = {folded(value) for values in expected.values.values() for value in values}
    body = [row for row in rows if len(row) == width]

    def is_header(at: int) -> bool:
        if given is not None:
            return given
        below = [row for row in rows[at + 1 :] if len(row) >= width - 1 and row != rows[at]]
        if names_known(rows[at], below, {*known, *TARGET_NAMES} if below else known):
            return True
        # A row that comes again needs more proof. So does a bare line or a lone message that
        # fits the model.
        bare = width == 1 or (not below and "text" in expected.kinds.values())
        least = 6 if rows[at] in rows[at + 1 :] or (bare and _fitting(file, width)) else 0
        return header_odds(rows[at], below, width, categories) > least

    def after_gap(at: int) -> bool:
        return filled[at][0] > filled[at - 1][0] + 1 + "".join(rows[at - 1]).count("\n")

    def is_lone_phrase(at: int) -> bool:
        row = rows[at]
        apart = len(row) == 1 or any(map(after_gap, range(at + 1, top + 1)))
        odd = width > 3 and not expected.every_row and sum(r[0] == row[0] for r in rows) == 1
        return (apart or odd) and not any(row[1:]) and not is_value(row[0])

    if file.options.skip is not None:
        return 0, is_header(0)
    top = 0
    while top < len(rows) - 1 and _is_title(rows[top], width, rows[top + 1], body):
        top += 1
    # A title may happen to have as many cells as the table. A gap and a header then follow it.
    for at in range(top + 1, min(top + 12, len(rows) - 1)):
        if (
            after_gap(at)
            and len(rows[at]) >= width - 1
            and rows[at] != rows[top]
            and header_odds(rows[at], rows[at + 1 :], width) > 6
        ):
            top = at
    if is_header(top):
        return top, True
    # With no header to vouch for the titles, only comments and lone phrases are skipped.
    first = next((at for at in range(top) if not (is_comment(rows[at]) or is_lone_phrase(at))), top)
    return first, first != top and is_header(first)


def _is_title(row: list[str], width: int, following: list[str], body: list[list[str]]) -> bool:
    if is_comment(row) and (len(row) != width or header_odds(following, body[2:], width) > 0):
        return True
    if len(row) > width + 1 or len(row) < width - 1 or (len(row) == 1 and width > 1):
        if len(row) == 1 and width == 2 and header_odds(following, body[1:], width) <= 0:
            return " " in row[0]  # Else it heads one column beside row names.
        return (
            len(row) == 1 or header_odds(following, body[1:], width) > 0 or len(following) != width
        )
    # R leaves out the first name, and some programs end a line with a separator.
    if len(row) != width:
        return header_odds(following, body[1:], width) > 6
    # Spreadsheets pad a title with empty cells; group names above a header look the same.
    n_filled = sum(map(bool, row))
    return (
        n_filled <= max(1, min(width - 2, max(2, width // 2)))
        and n_filled < max(sum(map(bool, following)), median(sum(map(bool, r)) for r in body))
        and not (width == 2 and not row[0])
    )


def _is_commented_header(file: RawFile, rows: list[list[str]], top: int, width: int) -> bool:
    """NumPy and gnuplot write the names in a comment: # x y z."""
    mark, *names = rows[top - 1]
    if mark != "#" or len(set(names)) != len(names) or len(names) != width:
        return False
    if file.expected.only:
        return names_known(names, [], {folded(str(name)) for name in file.expected.kinds})
    return file.options.header is None and header_odds(names, rows[top:], width) > 6


def _are_units(row: list[str], below: list[list[str]]) -> bool:
    """Short words above most columns of numbers, and nothing else in the row."""
    columns = list(zip(row[:200], *below[:50]))
    numeric = {at for at, (_, *cells) in enumerate(columns) if are_values(cells)}
    words = {at for at, (cell, *_) in enumerate(columns) if cell.casefold() not in NO_NUMBER}
    marked = len(words) + row.count("-")
    if len(row) < 2 or not words or not words <= numeric or 2 * marked < len(numeric):
        return False
    return all(
        len(row[at]) <= 12 and not is_value(row[at]) and columns[at].count(row[at]) == 1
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
