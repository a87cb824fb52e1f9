"""The little that SQLite, DuckDB and PostgreSQL spell differently."""

import math
from collections.abc import Sequence
from typing import Any

from numpy import ndarray
from sqlglot import exp

from naivete.errors import InputError, listed, shown

_NAMES = {"sqlite": "sqlite", "duckdb": "duckdb", "postgres": "postgres", "postgresql": "postgres"}
_FILES = (".csv", ".tsv", ".parquet", ".jsonl")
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

    def table(self, name: str) -> str:
        """A point separates a schema from its table, except in a file that DuckDB can read."""
        if self.name == "duckdb" and name.lower().removesuffix(".gz").endswith(_FILES):
            # The offset keeps casts out of its CSV reader, which would fail on a blank.
            return f"(FROM {self.literal(name)} OFFSET 0)"
        return ".".join(map(self.identifier, name.split(".")))

    def literal(self, value: Any) -> str:
        if isinstance(value, str) and "\0" in value:
            raise InputError(f"SQL cannot hold the NUL character in {shown(value)}. Remove it.")
        return exp.convert(value if isinstance(value, int | float) else str(value)).sql(self.name)

    def number(self, value: float) -> str:
        """With an exponent, so that no engine takes it for a short decimal."""
        text = repr(float(value))
        text += "" if "e" in text else "e0"
        return f"({text})" if text[0] == "-" else text

    def edge(self, value: float) -> str:
        """Exact, although SQLite may misread the last bit of a decimal."""
        if self.name != "sqlite":
            return self.number(value)
        fraction, power = math.frexp(value)
        return f"{int(fraction * 2**53)} * POWER(2.0, {power - 53})"

    def as_number(self, cell: str) -> str:
        if self.name == "sqlite":  # It would read an empty string, or any word, as 0.
            return f"CASE WHEN CAST({cell} AS REAL) = {cell} THEN CAST({cell} AS REAL) END"
        # One blank cell makes a loader take a column of numbers for text.
        number = f"TRY_CAST({cell} AS {self.double})"
        if self.name == "postgres":
            filled = f"TRIM(CAST({cell} AS TEXT)) <> ''"
            number = f"CASE WHEN {filled} THEN CAST({cell} AS {self.double}) END"
        return f"NULLIF({number}, CAST('NaN' AS {self.double}))"

    def number_or_null(self, text: str) -> str:
        """As `as_number`, for text that may well be no number, and must then raise no error."""
        if self.name != "postgres":
            return self.as_number(text)
        is_number = f"{text} ~ '^[-+]?[0-9]*[.]?[0-9]+([eE][-+]?[0-9][0-9]?)?$'"
        return f"CASE WHEN {is_number} THEN CAST({text} AS {self.double}) END"

    def six_digits(self, number: str) -> str:
        """As text, in the form of C's %.6g."""
        if self.name != "postgres":
            return f"REPLACE(PRINTF('%.6g', {number} + 0.0), '.0e', 'e')"
        return f"CAST(CAST(TO_CHAR({number} + 0, '9.99999EEEE') AS {self.double}) AS TEXT)"

    def date_part(self, part: str, cell: str) -> str:
        if self.name != "sqlite":
            field = {"weekday": "ISODOW", "month": "MONTH", "hour": "HOUR"}[part]
            return f"EXTRACT({field} FROM CAST({cell} AS TIMESTAMP))"
        code = {"weekday": "w", "month": "m", "hour": "H"}[part]
        number = f"CAST(STRFTIME('%{code}', SUBSTR({cell}, 1, 19)) AS INTEGER)"
        return f"({number} + 6) % 7 + 1" if part == "weekday" else number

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
        if len(values) > 100:  # SQLite limits a call's arguments.
            values = [
                self.extreme(which, values[at : at + 100]) for at in range(0, len(values), 100)
            ]
        name = {"GREATEST": "MAX", "LEAST": "MIN"}[which] if self.name == "sqlite" else which
        return values[0] if len(values) == 1 else f"{name}({', '.join(values)})"
