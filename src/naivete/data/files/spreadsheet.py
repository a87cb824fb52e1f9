"""Excel workbooks."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from naivete.data.files.grid import GridFile
from naivete.data.files.heading import find_heading
from naivete.data.files.raw import RawBatch
from naivete.data.names import position_of
from naivete.errors import needing, shown


class Spreadsheet(GridFile):
    unit = "row"

    def open(self) -> None:
        with needing("excel", "Reading Excel files"):
            from python_calamine import CalamineError, CalamineWorkbook
        try:
            with open(self.path, "rb") as file:
                book = CalamineWorkbook.from_filelike(file)
            sheets = book.sheet_names
            if self.options.sheet is not None:
                sheets = [sheets[position_of(self.options.sheet, sheets, "sheet")]]
            # A cover sheet is smaller than the data that it covers.
            sheet = max(map(book.get_sheet_by_name, sheets), key=lambda s: s.height * s.width)
            rows = sheet.to_python()
        except CalamineError as error:
            self.refuse(f"it is not a workbook that can be read ({error}).")
        self.notes.append(f"sheet {shown(sheet.name)}")
        top = sheet.start[0] if sheet.start else 0
        self.rows = [
            (index, [_as_text(cell) for cell in row])
            for index, row in enumerate(rows, start=top)
            if index >= (self.options.skip or 0)
        ]
        self.heading = find_heading(self, self.rows[:200])
        self.names = self.heading.names

    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        self.left_out = {}
        yield self.frame_of(self.rows[self.heading.start :], wanted, last=True)


def _as_text(cell: Any) -> str:
    """A sheet's columns have no types, so its cells are typed as any text file's are."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
