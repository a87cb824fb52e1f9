"""SQL as a chain of steps, each of which names some values that later steps may use."""

import re
from collections.abc import Iterable, Sequence

from numpy import ndarray

from naivete.errors import InputError
from naivete.export.sql.dialects import Dialect
from naivete.terms.imputation import CONVERGED

MOST_VALUES = 1600  # In one step. PostgreSQL allows 1,664.
_ADDENDS = 30  # In one sum, since engines limit how deep an expression may be.
_NAME = re.compile(r"\b[a-z]+\d*\b")


class Steps:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self._steps, self._n_unnamed = dialect, list[dict[str, str]](), 0

    def add(self, /, **values: str) -> None:
        """The first step reads the source, and so is kept even if it is empty."""
        if values or not self._steps:
            self._steps.append(values)

    def add_each(self, values: Iterable[str]) -> list[str]:
        """Add one step that holds the values, and return the names that they get."""
        named = {f"t{number}": sql for number, sql in enumerate(values, start=self._n_unnamed)}
        self._n_unnamed += len(named)
        self.add(**named)
        return list(named)

    def query(self, source: str) -> str:
        """The steps as one query on `source`, whose columns are the last step's values."""
        steps, selects = self._with_carried_values(), []
        if max(map(len, steps)) > MOST_VALUES:
            raise InputError(
                f"The model has too many columns or classes for SQL: a step needs over "
                f"{MOST_VALUES:,} values. Export it as ONNX, or ignore some columns."
            )
        for number, step in enumerate(steps, start=1):
            carried = ", ".join(name for name, sql in step.items() if sql == name)
            values = [carried, *(f"{sql} AS {name}" for name, sql in step.items() if sql != name)]
            listed = ",\n  ".join(filter(None, values)) or "1 AS nothing_used"
            selects.append(f"SELECT\n  {listed}\nFROM {source}")
            source = f"naivete_step{number}"
        earlier = (
            f"naivete_step{number} AS (\n{select}{self.dialect.fence}\n)"
            for number, select in enumerate(selects[:-1], start=1)
        )
        return "WITH " + ", ".join(earlier) + "\n" + selects[-1]

    def _with_carried_values(self) -> list[dict[str, str]]:
        """Each step also passes on the earlier values that a later one uses."""
        made_in = {name: at for at, step in enumerate(self._steps[:-1]) for name in step}
        steps, needed = [], set[str]()
        for at, step in reversed(list(enumerate(self._steps))):
            steps.append(
                {name: name for name in made_in if name in needed and made_in[name] < at} | step
            )
            needed.update(*map(_NAME.findall, step.values()))
        return steps[::-1]


class StepsAlgebra:
    """`terms.imputation.Algebra`, where a vector is a list of names."""

    def __init__(self, steps: Steps, cells: Sequence[str]) -> None:
        self.steps, self.cells = steps, cells

    def at_blanks(self, matrix: ndarray, vector: list[str]) -> list[str]:
        return self.steps.add_each(
            f"CASE WHEN {cell} IS NULL THEN {dot(self.steps.dialect, row, vector)} ELSE 0 END"
            for cell, row in zip(self.cells, matrix)
        )

    def dot(self, first: list[str], second: list[str]) -> str:
        return self.steps.add_each([summed([f"{a} * {b}" for a, b in zip(first, second)])])[0]

    def ratio(self, above: str, below: str) -> str:
        least = self.steps.dialect.number(CONVERGED)
        return f"CASE WHEN {below} > {least} THEN {above} / {below} ELSE 0 END"

    def add_scaled(
        self, vector: list[str], factor: str, other: list[str], sign: int = 1
    ) -> list[str]:
        operator = "+" if sign > 0 else "-"
        return self.steps.add_each(f"{a} {operator} {factor} * {b}" for a, b in zip(vector, other))


def dot(dialect: Dialect, factors: ndarray, names: Sequence[str]) -> str:
    return summed([f"{dialect.number(f)} * {name}" for f, name in zip(factors, names) if f])


def summed(parts: Sequence[str]) -> str:
    """The sum of the parts, bracketed in groups if there are many."""
    if len(parts) > _ADDENDS:
        return summed([summed(parts[at : at + _ADDENDS]) for at in range(0, len(parts), _ADDENDS)])
    return "(" + ("\n    + " if sum(map(len, parts)) > 200 else " + ").join(parts or ["0"]) + ")"


def case(subject: str, cases: Iterable[tuple[str, str]], otherwise: str = "NULL") -> str:
    """A CASE expression. With an empty `subject`, each test is a condition of its own."""
    whens = "".join(f" WHEN {test} THEN {value}" for test, value in cases)
    ending = "" if otherwise == "NULL" else f" ELSE {otherwise}"
    return f"{f'CASE {subject}'.rstrip()}{whens}{ending} END" if whens else otherwise
