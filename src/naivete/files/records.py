"""Split lines into cells, and find the separator that does it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from naivete.files.options import LONGEST_ROW

# Three ways to split a line that no one character gives. They stand wherever a separator does.
SPACES = " "  # At any run of white space.
ALIGNED = "  "  # At two spaces or more, so that a cell may hold single ones.
WHOLE_LINE = "\n"  # Not at all.
SEPARATOR_NAMES = {
    "\t": "tab-separated",
    ";": "semicolon-separated",
    "|": "pipe-separated",
    ",": "comma-separated",
    SPACES: "space-separated",
    ALIGNED: "aligned with spaces",
    WHOLE_LINE: "one column",
}
_GAP = re.compile(r"\s{2,}|\t")
_COMMA_NUMBER = re.compile(r'"?[-+]?\D?[\d.]+(,\d+)+(\.\d+)?\s?\D?"?')
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
# MySQL and some scripts write \" for a quote. Before a separator, it is more likely a path's end.
_BACKSLASHED = re.compile(r'\\"(?!")[^,;|\s]')
_RULE = re.compile(r"(?=.*(?:---|===|\|:?-+:?\|))[-=+|:,;\s]+")
_SNIFFED_LINES = 2000  # Room for 200 records of several lines each.
_STEADY = 0.5  # A separator must give the usual width in this share of the records.
_TITLE_WEIGHT = 0.1  # A line above the table counts this much against a separator.

Record = tuple[int, list[str]]  # The index of its first line, and its cells.

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))


class OpenQuote(Exception):
    """The record that starts at line `index` has a quoted cell that does not close."""

    def __init__(self, index: int, may_close_later: bool) -> None:
        self.index, self.may_close_later = index, may_close_later


def split(line: str, separator: str) -> list[str]:
    """Cells, with no meaning given to quotes."""
    if separator == ALIGNED:
        return _GAP.split(line.strip())
    return line.split(None if separator == SPACES else separator)


def records(lines: Sequence[str], separator: str, width: int | None) -> Iterator[Record]:
    """Split lines, given without their line ends, into records. Blank lines are skipped."""
    index = 0
    while index < len(lines):
        line, used = lines[index], 1
        if line.strip(" ") and (separator == "\t" or not line.isspace()):
            cells = split(line, separator)
            if '"' in line and any(cell.lstrip().startswith('"') for cell in cells):
                cells, used = _with_quotes(lines, index, separator, width, cells)
            yield index, cells
        index += used


def _with_quotes(
    lines: Sequence[str], index: int, separator: str, width: int | None, bare: list[str]
) -> tuple[list[str], int]:
    """Read quotes as the CSV standard does, unless they are clearly just part of the text.

    `bare` is the line split with no regard for quotes. Returns the cells, and the lines they take.
    """
    following = (lines[at] for at in range(index, len(lines)))
    if separator == SPACES:
        following = (line.strip().replace("\t", " ") for line in following)
    elif separator != "\t":  # The standard has no room for spaces after a closing quote.
        gap = re.compile(rf'(?<=[^"]") +(?={re.escape(separator)}|$)')
        following = (
            gap.sub("", line) if line.rstrip(" ") != line or f" {separator}" in line else line
            for line in following
        )
    if separator != "\t" and _BACKSLASHED.search(lines[index]):
        following = (line.replace('\\"', '""') for line in following)
    delimiter = "\x1f" if separator in (ALIGNED, WHOLE_LINE) else separator
    reader = csv.reader(
        (line + "\n" for line in following), delimiter=delimiter, strict=True, skipinitialspace=True
    )
    quotes_as_text = [m[1].replace('""', '"') if (m := _QUOTED.fullmatch(c)) else c for c in bare]
    bare_has_width = width is None or len(bare) == width
    try:
        cells = next(reader)
    except csv.Error as error:
        ran_out = "end of data" in str(error)
        unclosed = ran_out or (reader.line_num > 1 and separator not in (ALIGNED, WHOLE_LINE))
        if unclosed and not (separator == "\t" and bare_has_width):
            raise OpenQuote(index, may_close_later=ran_out) from None
        return quotes_as_text, 1
    # In label-tab-message files, quotes in two messages can look like one cell of many lines.
    swallowed = lines[index + 1 : index + reader.line_num]
    if (
        separator == "\t"
        and swallowed
        and bare_has_width
        and all(len(split(s, "\t")) == len(bare) for s in swallowed if s)
    ):
        return quotes_as_text, 1
    if separator == ALIGNED or (width is not None and bare_has_width and len(cells) != width):
        return quotes_as_text, 1
    return cells, reader.line_num


def first_records(lines: Sequence[str], separator: str, most: int = 200) -> list[Record]:
    found: list[Record] = []
    try:
        found.extend(islice(records(lines, separator, None), most))
    except OpenQuote:
        return found
    return found


def usual_width(sample: Sequence[Record]) -> int:
    """The commonest number of cells, leaving comments aside; on a tie, the earliest above 1."""
    rows = [cells for _, cells in sample if not is_comment(cells)] or [c for _, c in sample]
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width > 1), default=0)


def is_comment(cells: Sequence[str]) -> bool:
    return cells[0].lstrip().startswith(("#", "%", "//", "```"))


def is_rule(line: str) -> bool:
    """A line of dashes, such as Markdown and SQL shells draw under a header."""
    return bool(_RULE.fullmatch(line))


def find_separator(lines: Sequence[str]) -> str:
    lines = lines[:_SNIFFED_LINES]
    separator = _steadiest(lines)
    return WHOLE_LINE if _is_one_column(lines, separator) else separator


def _is_one_column(lines: Sequence[str], separator: str) -> bool:
    """Whether the separator only splits the cells of a single column.

    A lone name straight above 1,5 or New York is a header, not a title above two columns.
    """
    sample = first_records(lines, separator)
    if separator not in (",", SPACES) or len(sample) < 2:
        return False
    (top, first), (second, _) = sample[:2]
    if len(first) > 1 or second > top + 1 or is_comment(first):
        return False
    body = [lines[index].strip() for index, cells in sample[1:] if len(cells) > 1]
    if separator == "," and all(map(_COMMA_NUMBER.fullmatch, body)):
        return all(line.count(",") == 1 or re.search(r",\d{3}", line) for line in body)
    columns = zip(*(cells for _, cells in sample[2:] if len(cells) > 1))
    if any(all(re.search(r"\d", cell) for cell in column) for column in columns):
        return False
    if separator == SPACES:
        return usual_width(sample) == 2 or len({len(cells) for _, cells in sample[1:]}) > 1
    return all(line.count(",") == line.count(", ") for line in body)


def _steadiest(lines: Sequence[str]) -> str:
    """The separator that most steadily gives the same number of cells."""
    samples = {s: first_records(lines, s) for s in SEPARATOR_NAMES if s != WHOLE_LINE}
    steadiness = {separator: _steadiness(sample) for separator, sample in samples.items()}
    steady = [separator for separator, share in steadiness.items() if share >= _STEADY]
    if "," in steady and any(_commas_are_in_numbers(samples[s]) for s in steady if s != ","):
        steady.remove(",")
    if "\t" in steady and steadiness["\t"] < 1 == steadiness[ALIGNED]:
        return ALIGNED  # With as many tabs as it takes to line the cells up.
    if marks := [separator for separator in steady if separator not in (SPACES, ALIGNED)]:
        # On a tie, the one that the first line has too; then tabs, which text seldom holds.
        return max(
            marks,
            key=lambda s: (
                round(steadiness[s], 1),
                len(samples[s][0][1]) > 1,
                s == "\t",
                usual_width(samples[s]),
            ),
        )
    if steady:
        return max(steady, key=lambda s: (steadiness[s], s == SPACES))
    # Very ragged rows are better reported than read as one column.
    ragged = (s for s in "\t;|," if samples[s] and all(len(cells) > 1 for _, cells in samples[s]))
    return next(ragged, WHOLE_LINE)


def _steadiness(sample: Sequence[Record]) -> float:
    """The share of records with the usual width, from the first such on; titles count little."""
    width = usual_width(sample)
    if width < 2:
        return 0.0
    widths = [len(cells) for _, cells in sample if len(cells) == width or not is_comment(cells)]
    start = widths.index(width)
    return widths.count(width) / (len(widths) - start + start * _TITLE_WEIGHT)


def _commas_are_in_numbers(sample: Sequence[Record]) -> bool:
    rows = [cells for _, cells in sample if len(cells) == usual_width(sample)]
    body = rows[1:] or rows
    return all(_COMMA_NUMBER.fullmatch(c.strip()) for cells in body for c in cells if "," in c)
