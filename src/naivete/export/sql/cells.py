"""SQL that reads a table's cells as Python does."""

from naivete.data.kinds import Cells
from naivete.data.values import FLAGS
from naivete.export.sql.dialects import Dialect
from naivete.export.sql.steps import case
from naivete.model.formula import Formula


class CellReader:
    """Its expressions are over the source table, which is called src."""

    def __init__(self, formula: Formula, dialect: Dialect) -> None:
        self.formula, self.dialect, self.number = formula, dialect, dialect.number
        self.categories = formula.categories

    def written(self, column: int) -> str:
        name = self.dialect.identifier(self.formula.schema.heading(column))
        return self._without_marks(f"src.{name}")

    def feature(self, feature: int) -> str:
        schema = self.formula.schema
        column, transform = schema.source(feature)
        cell = self.written(column)
        if feature in self.categories:
            return self.dialect.date_part(transform, cell) if transform else cell
        if schema.cells_of(feature) is Cells.FLAGS:
            text = f"CAST({cell} AS TEXT)"
            flags = ((f"'{word}'", self.number(value)) for word, value in FLAGS.items())
            number = self.dialect.as_number(cell if self.dialect.name == "sqlite" else text)
            return case(f"LOWER({text})", flags, number)
        number = self.dialect.as_number(cell)
        return f"CASE WHEN {number} > 0 THEN LN({number}) END" if transform else number

    def _without_marks(self, cell: str) -> str:
        """NULL where the cell is one of the user's marks of a blank."""
        marks, dialect = self.formula.schema.marks, self.dialect
        if not marks:
            return cell
        text = f"TRIM(CAST({cell} AS TEXT))"
        tests = [f"{text} IN ({', '.join(map(dialect.literal, marks.texts))})"]
        if marks.numbers:
            numbers = ", ".join(map(self.number, marks.numbers))
            tests.append(f"{dialect.number_or_null(text)} IN ({numbers})")
        return f"CASE WHEN {' OR '.join(tests)} THEN NULL ELSE {cell} END"
