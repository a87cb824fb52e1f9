"""Where a table starts among a sheet's first rows, and what its columns are called."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from naivete.data.files.raw import RawFile
from naivete.data.files.records import Record, is_comment, usual_width
from naivete.data.values import NO_NUMBER, folded
from naivete.errors import counted, listed

ROW_NAMES = "row_names"
_VALUE = re.compile(  # A number or a date, however it is written.
    r"[-+(−]?[$€£¥]?\s?[-−]?[.,]?\d[\d\s.,'’:/T-]*(e[-+]?\d+|Z|\+\d\d:?\d\d)?\s?[%$€£¥)]?|[-+]?inf",
    re.I,
)


@dataclass
class Heading:
    names: list[str]
    start: int  # The place in the sample of the first row of data.
    header: list[str] | None  # As written.


def find_heading(file: RawFile, sample: Sequence[Record]) -> Heading:
    """`sample` holds the first records, without blank lines; line numbers are 1 more."""
    filled = [record for record in sample if any(map(str.strip, record[1]))]
    if not filled:
        file.refuse("it is empty. Check that the export finished.")
    width = usual_width(filled)
    file.check_width(width)
    rows = [[cell.strip() for cell in cells] for _, cells in filled]
    top, has_header = _find_top(file, filled, rows, width)
    if titles := sum(index < filled[top][0] for index, _ in filled):
        file.notes.append(f"{counted(titles, 'title line')} skipped")
    start = sample.index(filled[top]) + has_header
    body = [row for row in rows[top + has_header :] if len(row) >= width]
    if not has_header:
        file.notes.append("no header")
        width -= width > 1 and all(row[-1] == "" for row in body) and not _fitting(file, width)
        numbered = [f"column_{number}" for number in range(1, width + 1)]
        return Heading(_fitting(file, width) or numbered, start, None)
    file.notes.append(f"header on {file.unit} {filled[top][0] + 1}")
    return Heading(_names(file, rows[top], body, filled[top][0] + 1), start, rows[top])


def _fitting(file: RawFile, width: int) -> list[str] | None:
    fits = (header for header in file.expected.headers if len(header) == width)
    return next(([str(name) for name in header] for header in fits), None)


def _find_top(
    file: RawFile, filled: Sequence[Record], rows: list[list[str]], width: int
) -> tuple[int, bool]:
    """The table's first row, and whether that is a header."""
    given = file.options.header
    known = {folded(str(name)) for name in (*file.expected.kinds, *file.expected.names)}
    body = [row for row in rows if len(row) == width]

    def is_header(at: int) -> bool:
        below = [row for row in rows[at + 1 :] if len(row) >= width - 1 and row != rows[at]]
        return _names_known(rows[at], below, known) or _header_odds(rows[at], below, width) > 0

    if file.options.skip is not None:
        return 0, is_header(0) if given is None else given
    top = 0
    while top < len(rows) - 1 and _is_title(rows[top], width, rows[top + 1], body):
        top += 1
    # A title may happen to have as many cells as the table. A gap and a header then follow it.
    for at in range(top + 1, min(top + 12, len(rows) - 1)):
        after_gap = filled[at][0] > filled[at - 1][0] + 1 + "".join(rows[at - 1]).count("\n")
        if (
            after_gap
            and len(rows[at]) >= width - 1
            and _header_odds(rows[at], rows[at + 1 :], width) > 6
        ):
            top = at
    if given or (given is None and is_header(top)):
        return top, True
    # With no header to vouch for the titles, only comments and lone phrases are skipped.
    kept = (at for at in range(top) if len(rows[at]) > 1 and not is_comment(rows[at]))
    return next(kept, top), False


def _is_title(row: list[str], width: int, following: list[str], body: list[list[str]]) -> bool:
    used = max((at + 1 for at, cell in enumerate(row) if cell), default=0)
    if is_comment(row) and (len(row) != width or _header_odds(following, body[2:], width) > 0):
        return True
    if len(row) > width + 1 or len(row) < width - 1 or (len(row) == 1 and width > 1):
        return (
            len(row) == 1 or _header_odds(following, body[1:], width) > 0 or len(following) != width
        )
    if (
        len(row) != width
    ):  # R leaves out the first name, and some programs end a line with a separator.
        return _header_odds(following, body[1:], width) > 6
    # Spreadsheets pad a title with empty cells; group names above a header look the same.
    return sum(map(bool, row)) <= max(1, min(width - 2, max(2, width // 2))) and width > 1 and (
        used == 1 or sum(map(bool, following)) > sum(map(bool, row)) or width > 2
    ) and not (width == 2 and not row[0])  # fmt: skip


def _names_known(row: list[str], below: list[list[str]], known: set[object]) -> bool:
    return any(
        folded(cell) in known and not any(other[at : at + 1] == [cell] for other in below)
        for at, cell in enumerate(row)
        if cell and not _VALUE.fullmatch(cell)
    )


def _header_odds(row: list[str], below: list[list[str]], width: int) -> float:
    """The log odds that a row is a header: naive Bayes, with each column as a witness."""
    shift = 1 if len(row) == width - 1 and not all(other[-1] == "" for other in below) else 0
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 5]
    # Columns may be named 0, 1, 2 or 2021, 2022, 2023.
    counting = len(numbers) >= max(2, len(row) - 2) and (
        numbers[0] == 0 or 1900 < numbers[0] < 2100
    )
    counting &= numbers == list(range(numbers[0], numbers[0] + len(numbers))) if numbers else False
    odds, values = 0.5, 0
    for at, cell in enumerate(row[:200]):
        others = [r[at + shift] for r in below if len(r) > at + shift]
        others = [other for other in others if other.casefold() not in NO_NUMBER]
        if not cell or cell.casefold() in NO_NUMBER:
            odds -= 1.5 if 0 < at < len(row) - 1 or cell else 0
        elif _VALUE.fullmatch(cell):
            values += 1
        elif others and sum(bool(_VALUE.fullmatch(other)) for other in others) > 0.8 * len(others):
            odds += 8 if cell not in others else 0
        elif folded(cell) in (counts := Counter(map(folded, others))):
            odds -= 4
        elif others:
            lone = sum(count == 1 for count in counts.values())
            odds += math.log((len(others) + 1) / (lone + 1)) - 3 * (len(cell.split()) > 6)
    if counting:
        return odds + (3 if len(numbers) >= 3 and row not in below else -3)
    return odds - (3 + 2 * values if values else 0)


def _names(file: RawFile, header: list[str], body: list[list[str]], line: int) -> list[str]:
    names = [unicodedata.normalize("NFC", " ".join(name.split())) for name in header]
    if body and len(body[0]) == len(names) + 1 and any(row[-1] for row in body):
        firsts = [row[0] for row in body]
        if len(set(firsts)) < len(firsts) or len(body) < 2:
            file.refuse(
                f"the header has {len(names)} names, but the rows have {len(names) + 1} cells. "
                "Name every column, and quote cells that hold the separator.",
                line,
            )
        names.insert(0, "")
    while len(names) > 1 and not names[-1] and not any(any(row[len(names) - 1 :]) for row in body):
        names.pop()
    if not names[0]:
        file.notes.append("row names")
    names = [name or (f"column_{at + 1}" if at else ROW_NAMES) for at, name in enumerate(names)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        file.refuse(
            f"the header has duplicate names: {listed(twice)}. Give each column its own name, "
            "or use --no-header if this line is data.",
            line,
        )
    return names
