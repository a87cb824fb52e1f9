"""SQL that reads a table's cells as Python does, whatever type the table gives them.

A query cannot know its columns' types, so every cell is first turned into text.
"""

from naivete.data.columns import DURATION
from naivete.data.kinds import Cells
from naivete.data.times import offset_of
from naivete.data.values import FLAGS
from naivete.errors import InputError, shown
from naivete.export.sql.steps import Steps, case
from naivete.files.number_styles import SIGNS
from naivete.files.options import DAY_FIRST, MONTH_FIRST
from naivete.files.spelling import BLANKS
from naivete.model.formula import Formula
from naivete.model.origin import OPAQUE, SEVERAL_ZONES

_ORDERS = {DAY_FIRST: "%d/%m/%Y", MONTH_FIRST: "%m/%d/%Y"}


class CellReader:
    """Adds the steps that turn a table's cells into features.

    The values are named by a letter, and the number of their column or feature:

    c   the cell as text
    y   the name of the cell's type
    w   the text trimmed, or NULL for a blank
    n   the number or the date that the text holds
    x   the feature: a number, or for a category the trimmed text
    """

    def __init__(self, formula: Formula, steps: Steps, table: str) -> None:
        self.formula = formula
        self.schema = formula.schema
        self.steps = steps
        self.dialect = steps.dialect
        self.columns = sorted(self.schema.columns_of(formula.features))
        self.is_file = self.dialect.is_file(table)
        self.is_text_file = self.dialect.is_text_file(table)
        self.dialect.check_distinct(
            [self.schema.heading(column) for column in self.columns], "columns"
        )
        for column in self.columns:
            self._check(column)

    def _storage(self, column: int) -> str:
        return self.formula.origin.storage.get(self.schema.columns[column], "")

    def _style(self, column: int) -> str | None:
        return self.formula.origin.styles.get(self.schema.heading(column))

    def _check(self, column: int) -> None:
        storage, is_sqlite, why = self._storage(column), self.dialect.name == "sqlite", ""
        if storage == DURATION and (is_sqlite or self.is_file):
            why = "held durations, whose unit is lost there. Train on it as a number of seconds"
        elif storage == SEVERAL_ZONES and not (is_sqlite or self.is_text_file):
            why = (
                "had times with several offsets from UTC, which a typed column forgets. Train "
                "on it in one time zone"
            )
        elif storage == OPAQUE and self.is_text_file:
            why = (
                "was written in a way that SQL cannot read. Save read_table's frame as "
                "Parquet, and score that"
            )
        if why:
            raise InputError(
                f"{self.dialect.name} cannot score column {shown(self.schema.columns[column])}: "
                f"it {why}."
            )

    def add_steps(self, kept: dict[str, str]) -> None:
        """`kept` are further values to take from the source."""
        dialect = self.dialect
        cells = {
            column: f"src.{dialect.identifier(self.schema.heading(column))}"
            for column in self.columns
        }
        self.steps.add(
            **kept,
            **{f"c{column}": dialect.as_text(cell) for column, cell in cells.items()},
            **{
                f"y{c}": dialect.type_of(cell)
                for c, cell in cells.items()
                if c not in self.formula.categories
            },
        )
        self.steps.add(**{f"w{column}": self._filled(column) for column in self.columns})
        read = [column for column in self.columns if column not in self.formula.categories]
        self.steps.add(**{f"n{column}": self._in_plain_form(column) for column in read})
        self.steps.add(
            **{f"x{feature}": self._feature(feature) for feature in self.formula.features}
        )

    def _filled(self, column: int) -> str:
        dialect, marks = self.dialect, self.schema.marks
        text, blanks = dialect.trimmed(f"c{column}"), {"", *marks.texts}
        if self.is_text_file or self.formula.origin.is_from_text:
            blanks |= BLANKS.difference(self.formula.categories.get(column, ()))
        tests = [f"{text} IN ({', '.join(map(dialect.literal, sorted(blanks)))})"]
        if marks.numbers:
            tests.append(
                f"{dialect.as_number(text)} IN ({', '.join(map(dialect.number, marks.numbers))})"
            )
        return case("", [(" OR ".join(tests), "NULL")], text)

    def _in_plain_form(self, column: int) -> str:
        """A date as ISO 8601 text in local time, or a number."""
        dialect, text = self.dialect, f"w{column}"
        if self.schema.kinds[column] == "date":
            return self._local_time(column)
        if self._storage(column) == DURATION:
            return f"CAST(EXTRACT(EPOCH FROM CAST({text} AS INTERVAL)) AS {dialect.double})"
        if (mark := self._style(column)) is not None:
            bare = dialect.translated(
                text, dict.fromkeys(SIGNS + ",.".replace(mark, ""), "") | {mark: "."}
            )
            text = case("", [(dialect.is_text_type(f"y{column}"), bare)], text)
        words = (
            FLAGS if self.schema.cells_of(column) is Cells.FLAGS else {"true": 1.0, "false": 0.0}
        )
        flags = case(
            f"LOWER(w{column})",
            ((f"'{word}'", dialect.number(value)) for word, value in words.items()),
        )
        return f"COALESCE({dialect.as_stored_number(text, f'y{column}')}, {flags})"

    def _local_time(self, column: int) -> str:
        dialect, text, zone = self.dialect, f"w{column}", self._storage(column)
        if self.is_text_file and (order := _ORDERS.get(self._style(column) or DAY_FIRST)):
            forms = ", ".join(f"'{order}{time}'" for time in ("", " %H:%M", " %H:%M:%S"))
            parsed = f"TRY_STRPTIME(TRANSLATE({text}, '-.', '//'), [{forms}])"
            return f"COALESCE(CAST({parsed} AS TEXT), {text})"
        if dialect.name == "sqlite" or zone in ("", OPAQUE, SEVERAL_ZONES):
            return text
        # The text of a time with a zone is in the session's zone, and not in training's.
        offset, moment = offset_of(zone), f"CAST({text} AS TIMESTAMPTZ) AT TIME ZONE"
        local = f"{moment} {dialect.literal(zone)}"
        if offset is not None:
            local = f"({moment} 'UTC') + INTERVAL '{offset.total_seconds():.0f} seconds'"
        return case(f"y{column}", [("'timestamp with time zone'", f"CAST({local} AS TEXT)")], text)

    def _feature(self, feature: int) -> str:
        column, transform = self.schema.source(feature)
        if transform == "log":
            return f"CASE WHEN n{column} > 0 THEN LN(n{column}) END"
        if transform is not None:
            return self.dialect.date_part(transform, f"n{column}")
        return f"w{column}" if feature in self.formula.categories else f"n{column}"
