"""The little that SQLite, DuckDB and PostgreSQL spell differently."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from numpy import ndarray
from sqlglot import exp

from naivete.errors import InputError, listed, shown

_NAMES = {"sqlite": "sqlite", "duckdb": "duckdb", "postgres": "postgres", "postgresql": "postgres"}
_FILES = (".csv", ".tsv", ".parquet", ".jsonl")
_LONGEST_NAME = 63  # Bytes, in PostgreSQL.
_MOST_ARGUMENTS = 100  # Of one call to MAX or MIN, since SQLite limits a call's arguments.
_SPACES = " \t\n\r\xa0\u3000"
_FIELD = 22  # Characters of one number, where a string stands in for an array.


class Dialect:
    def __init__(self, name: str) -> None:
        if str(name).lower() not in _NAMES:
            choices = listed(dict.fromkeys(_NAMES.values()))
            raise InputError(f"There is no dialect {shown(name)}. Choose from {choices}.")
        self.name = _NAMES[name.lower()]
        self.double = exp.DataType.build("double").sql(self.name)
        # These stop a subquery's expressions from being pasted into each place that uses them.
        self.fence = " LIMIT -1 OFFSET 0" if self.name == "sqlite" else " OFFSET 0"

    def identifier(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def is_file(self, table: str) -> bool:
        return self.name == "duckdb" and table.lower().removesuffix(".gz").endswith(_FILES)

    def is_text_file(self, table: str) -> bool:
        return self.is_file(table) and not table.lower().endswith(".parquet")

    def table(self, name: str) -> str:
        """A point separates a schema from its table, except in a file that DuckDB can read."""
        if self.is_text_file(name) and ".jsonl" not in name.lower():
            # Its own guesses at types would rewrite the cells: 09:00 as 09:00:00, 1.10 as 1.1.
            return f"read_csv({self.literal(name)}, all_varchar = true)"
        if self.is_file(name):
            return f"(FROM {self.literal(name)})"
        return ".".join(map(self.identifier, name.split(".")))

    def check_distinct(self, names: Sequence[str], what: str) -> None:
        """Refuse names that the engine would take for one.

        PostgreSQL cuts names short, and the others ignore their case.
        """
        seen: dict[bytes, str] = {}
        for name in names:
            key = (
                name.encode()[:_LONGEST_NAME] if self.name == "postgres" else name.encode().lower()
            )
            if seen.setdefault(key, name) != name:
                how = (
                    f"their first {_LONGEST_NAME} bytes"
                    if self.name == "postgres"
                    else "letters in any case"
                )
                raise InputError(
                    f"{self.name} cannot tell the {what} {shown(seen[key])} and {shown(name)} "
                    f"apart, since it compares only {how}. Rename one, and train again."
                )

    def literal(self, value: Any) -> str:
        if isinstance(value, str) and "\0" in value:
            raise InputError(f"SQL cannot hold the NUL character in {shown(value)}. Remove it.")
        return exp.convert(value if isinstance(value, int | float) else str(value)).sql(self.name)

    def number(self, value: float) -> str:
        """A number, always with an exponent, so that no engine takes it for a short decimal."""
        text = repr(float(value))
        text += "" if "e" in text else "e0"
        return f"({text})" if text[0] == "-" else text

    def edge(self, value: float) -> str:
        """A bin's exact edge. SQLite may misread a decimal's last bit, so it gets binary."""
        if self.name != "sqlite":
            return self.number(value)
        fraction, power = math.frexp(value)
        return f"{int(fraction * 2**53)} * POWER(2.0, {power - 53})"

    def as_text(self, cell: str) -> str:
        if self.name == "sqlite":  # Its own text of a number has only 15 digits.
            exact = f"CAST(CAST({cell} AS TEXT) AS REAL) = {cell}"
            digits = f"PRINTF('%!.20e', {cell})"
            is_rounded = f"TYPEOF({cell}) = 'real' AND NOT {exact}"
            return f"CASE WHEN {is_rounded} THEN {digits} ELSE CAST({cell} AS TEXT) END"
        return f"CAST({cell} AS TEXT)"

    def type_of(self, cell: str) -> str:
        return (
            f"CAST(PG_TYPEOF({cell}) AS TEXT)"
            if self.name == "postgres"
            else f"LOWER(TYPEOF({cell}))"
        )

    def is_text_type(self, type_name: str) -> str:
        return f"{type_name} IN ('text', 'varchar', 'character varying', 'character')"

    def trimmed(self, text: str) -> str:
        character = "CHAR" if self.name == "sqlite" else "CHR"
        spaces = " || ".join(f"{character}({ord(space)})" for space in _SPACES)
        return f"{'BTRIM' if self.name == 'postgres' else 'TRIM'}({text}, {spaces})"

    def as_number(self, text: str) -> str:
        """NULL for text that is no number."""
        if self.name == "sqlite":  # It would read any word as 0.
            return f"CASE WHEN CAST({text} AS REAL) = {text} THEN CAST({text} AS REAL) END"
        if self.name == "duckdb":
            return f"NULLIF(TRY_CAST({text} AS DOUBLE), CAST('NaN' AS DOUBLE))"
        is_number = f"{text} ~ '^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[012]?[0-9]?[0-9])?$'"
        return f"CASE WHEN {is_number} THEN CAST({text} AS {self.double}) END"

    def as_stored_number(self, text: str, type_name: str) -> str:
        """The number as the table stores it.

        The text of a single-precision number is rounded, so it is cast through that type again.
        """
        number = self.as_number(text)
        if self.name == "sqlite":
            return number
        single = f"CAST(CAST({number} AS REAL) AS {self.double})"
        return f"CASE WHEN {type_name} IN ('real', 'float') THEN {single} ELSE {number} END"

    def translated(self, text: str, replacements: Mapping[str, str]) -> str:
        """With each replacement made in turn."""
        for old, new in replacements.items():
            if old != new:
                text = f"REPLACE({text}, {self.literal(old)}, {self.literal(new)})"
        return text

    def lowered(self, text: str, folds: Mapping[str, str], compositions: Mapping[str, str]) -> str:
        """In lower case, with those characters folded, and with accents joined to their letters."""
        if self.name == "sqlite":
            # SQLite has no TRANSLATE, and allows only a few calls within calls. So the old and the
            # new texts are packed into two strings of fixed-width fields, padded with ~, and a
            # recursive query makes one replacement at each step.
            in_capitals = {parts.upper(): letter for parts, letter in compositions.items()}
            pairs = {**in_capitals, **compositions, **folds}
            width = max(map(len, [*pairs, *pairs.values()]), default=1)
            old, new = (
                self.literal("".join(own.ljust(width, "~") for own in side))
                for side in (pairs, pairs.values())
            )
            piece = f"RTRIM(SUBSTR({{}}, n * {width} + 1, {width}), '~')"
            step = f"REPLACE(t, {piece.format(old)}, {piece.format(new)})"
            loop = (
                f"f(n, t) AS (SELECT 0, {text} UNION ALL SELECT n + 1, {step} "
                f"FROM f WHERE n < {len(pairs)})"
            )
            replaced = f"(WITH RECURSIVE {loop} SELECT t FROM f WHERE n = {len(pairs)})"
            return f"LOWER(CASE WHEN {text} GLOB '*[^ -~]*' THEN {replaced} ELSE {text} END)"
        text = f"NFC_NORMALIZE({text})" if self.name == "duckdb" else f"NORMALIZE({text}, NFC)"
        singles = {old: new for old, new in folds.items() if len(new) == 1}
        text = self.translated(text, {old: new for old, new in folds.items() if len(new) > 1})
        old, new = self.literal("".join(singles)), self.literal("".join(singles.values()))
        return f"LOWER(TRANSLATE({text}, {old}, {new}))"

    def six_digits(self, number: str) -> str:
        """As text, in the form of C's %.6g."""
        if self.name != "postgres":
            return f"REPLACE(PRINTF('%.6g', {number} + 0.0), '.0e', 'e')"
        return f"CAST(CAST(TO_CHAR({number} + 0, '9.99999EEEE') AS {self.double}) AS TEXT)"

    def date_part(self, part: str, text: str) -> str:
        """Of ISO 8601 text, as it is written. Anything else gives NULL."""
        day, hour = f"SUBSTR({text}, 1, 10)", f"COALESCE(NULLIF(SUBSTR({text}, 12, 2), ''), '0')"
        if part == "weekday":
            value = f"EXTRACT(ISODOW FROM CAST({day} AS DATE))"
            value = f"(STRFTIME('%w', {day}) + 6) % 7 + 1" if self.name == "sqlite" else value
        else:
            value = f"CAST({f'SUBSTR({text}, 6, 2)' if part == 'month' else hour} AS INTEGER)"
        is_date = f"{text} ~ '^[0-9]{{4}}-[0-9][0-9]-[0-9][0-9](.[0-9][0-9].*)?$'"
        if self.name == "sqlite":
            is_date = f"{text} GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*'"
        return f"CASE WHEN {is_date} THEN {value} END"

    def element(self, values: ndarray, index: str) -> str:
        """values[index], counted from 0, in a time that does not grow with the array."""
        numbers = [f"{value:.14g}" for value in values.tolist()]
        if self.name == "sqlite":
            blob = f"CAST('{''.join(number.ljust(_FIELD) for number in numbers)}' AS BLOB)"
            return f"CAST(SUBSTR({blob}, {index} * {_FIELD} + 1, {_FIELD}) AS REAL)"
        array = ("{%s}" if self.name == "postgres" else "[%s]") % ",".join(numbers)
        return f"(CAST('{array}' AS {self.double}[]))[{index} + 1]"

    def extreme(self, which: str, values: Sequence[str]) -> str:
        """GREATEST or LEAST of values that are never NULL."""
        if len(values) > _MOST_ARGUMENTS:
            starts = range(0, len(values), _MOST_ARGUMENTS)
            values = [self.extreme(which, values[at : at + _MOST_ARGUMENTS]) for at in starts]
        name = {"GREATEST": "MAX", "LEAST": "MIN"}[which] if self.name == "sqlite" else which
        return values[0] if len(values) == 1 else f"{name}({', '.join(values)})"
