"""Find a table's first row among a sheet's titles and comments, and whether it is a header."""

from collections.abc import Sequence
from statistics import median

from naivete.data.values import folded
from naivete.files.header_odds import SURE, header_odds, is_value, names_known
from naivete.files.raw import RawFile
from naivete.files.records import Record, is_comment

TARGET_NAMES = ("class", "label", "target")
# How far to look past titles that are as wide as the table. A report's preamble is seldom longer.
_MOST_TITLE_ROWS = 12


def expected_header(file: RawFile, width: int) -> list[str] | None:
    """The names that a model gives to a file of that width which has no header."""
    fits = (header for header in file.expected.headers if len(header) == width)
    return next(([str(name) for name in header] for header in fits), None)


class TopFinder:
    """Judges the first records that have any text. `rows` are their cells, stripped."""

    def __init__(
        self, file: RawFile, records: Sequence[Record], rows: list[list[str]], width: int
    ) -> None:
        self.file, self.records, self.rows, self.width = file, records, rows, width
        self.body = [row for row in rows if len(row) == width]
        expected = file.expected
        self.known_names = {folded(str(name)) for name in (*expected.kinds, *expected.names)}
        self.categories = {folded(value) for values in expected.values.values() for value in values}

    def find(self) -> tuple[int, bool]:
        """The table's first row, and whether that is a header."""
        if self.file.options.skip is not None:
            return 0, self._is_header(0)
        top = 0
        while top < len(self.rows) - 1 and self._is_title(top):
            top += 1
        top = self._past_wide_titles(top)
        if self._is_header(top):
            return top, True
        # With no header to vouch for the titles, only comments and lone phrases are skipped.
        first = next((at for at in range(top) if not self._is_surely_no_data(at, top)), top)
        return first, first != top and self._is_header(first)

    def _is_header(self, at: int) -> bool:
        if self.file.options.header is not None:
            return self.file.options.header
        row, width = self.rows[at], self.width
        below = [other for other in self.rows[at + 1 :] if len(other) >= width - 1 and other != row]
        known = {*self.known_names, *TARGET_NAMES} if below else self.known_names
        if names_known(row, below, known):
            return True
        # A row that comes again needs more proof. So does a bare line or a lone message that fits
        # the model.
        is_bare = width == 1 or (not below and "text" in self.file.expected.kinds.values())
        is_doubtful = row in self.rows[at + 1 :] or (is_bare and expected_header(self.file, width))
        return header_odds(row, below, width, self.categories) > (SURE if is_doubtful else 0)

    def _is_title(self, at: int) -> bool:
        row, following, width = self.rows[at], self.rows[at + 1], self.width

        def odds_of_following(first_body_row: int = 1) -> float:
            """The body's first rows may be the following row and this one, and are no evidence."""
            return header_odds(following, self.body[first_body_row:], width)

        if is_comment(row) and (len(row) != width or odds_of_following(first_body_row=2) > 0):
            return True
        if len(row) == 1 and width > 1:
            heads_column_beside_row_names = width == 2 and " " not in row[0]
            return not heads_column_beside_row_names or odds_of_following() > 0
        if abs(len(row) - width) > 1:
            return len(following) != width or odds_of_following() > 0
        if len(row) != width:  # R leaves out the first name, and some lines end in a separator.
            return odds_of_following() > SURE
        return self._is_padded_title(row, following)

    def _is_padded_title(self, row: list[str], following: list[str]) -> bool:
        """Spreadsheets pad a title with empty cells. Group names above a header look the same."""
        n_filled, width = sum(map(bool, row)), self.width
        # Half of the cells, or a caption and its value; but two cells must stay empty.
        most_filled = min(max(2, width // 2), width - 2)
        is_mostly_empty = n_filled <= max(1, most_filled)
        usual = max(sum(map(bool, following)), median(sum(map(bool, own)) for own in self.body))
        is_corner_and_name = width == 2 and not row[0]
        return is_mostly_empty and n_filled < usual and not is_corner_and_name

    def _past_wide_titles(self, top: int) -> int:
        """A title may happen to have as many cells as the table. A gap and a header then follow."""
        rows = self.rows
        for at in range(top + 1, min(top + _MOST_TITLE_ROWS, len(rows) - 1)):
            could_head = self._follows_gap(at) and len(rows[at]) >= self.width - 1
            if (
                could_head
                and rows[at] != rows[top]
                and header_odds(rows[at], rows[at + 1 :], self.width) > SURE
            ):
                top = at
        return top

    def _follows_gap(self, at: int) -> bool:
        (line, _), (line_above, _) = self.records[at], self.records[at - 1]
        return line > line_above + 1 + "".join(self.rows[at - 1]).count("\n")

    def _is_surely_no_data(self, at: int, top: int) -> bool:
        """Whether a row is a comment, or a lone phrase that cannot be a row of the table.

        A phrase cannot if it stands apart from the table, or if the table is wide and no other row
        starts with it.
        """
        row = self.rows[at]
        stands_apart = len(row) == 1 or any(map(self._follows_gap, range(at + 1, top + 1)))
        is_unique = sum(other[0] == row[0] for other in self.rows) == 1
        is_odd = self.width > 3 and is_unique and not self.file.expected.every_row
        is_phrase = not any(row[1:]) and not is_value(row[0])
        return is_comment(row) or (is_phrase and (stands_apart or is_odd))
