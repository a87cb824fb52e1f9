"""Excel workbooks."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from naivete.data.names import position_of
from naivete.errors import needing, shown
from naivete.files.grid import GridFile
from naivete.files.heading import find_heading
from naivete.files.raw import RawBatch


class Spreadsheet(GridFile):
    unit = "row"

    def open(self) -> None:
        with needing("excel", "Reading Excel files"):
            from python_calamine import CalamineError, CalamineWorkbook
            from python_calamine import SheetVisibleEnum as Shown
        try:
            with open(self.stored.as_file(), "rb") as file:
                book = CalamineWorkbook.from_filelike(file)
            sheets = book.sheet_names
            if self.options.sheet is not None:
                sheets = [sheets[position_of(self.options.sheet, sheets, "sheet")]]
            else:
                visible = [s.name for s in book.sheets_metadata if s.visible == Shown.Visible]
                sheets = visible or sheets
            loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in sheets)
            # A cover sheet is smaller than the data that it covers.
            sheet = max(loaded, key=lambda s: s.height * s.width)
            rows = sheet.to_python() if sheet.height else []
        except CalamineError as error:
            self.refuse(
                f"it is not a workbook that can be read ({error}). Save it again, with no password."
            )
        self.notes.append(f"sheet {shown(sheet.name)}")
        top = sheet.start[0] if sheet.start else 0
        self.rows = [
            (index, [self._as_text(cell) for cell in row])
            for index, row in enumerate(rows, start=top)
            if index >= (self.options.skip or 0)
        ]
        self.heading = find_heading(self, self.rows[:200], ())
        self.names = self.heading.names
        self.drop_unfilled_columns()
        self.fractional = {
            name
            for name, cells in zip(self.names, zip(*rows))
            if any(isinstance(cell, float) and cell % 1 for cell in cells)
        }

    def batches(self, wanted: Sequence[str], floats: Collection[str] = ()) -> Iterator[RawBatch]:
        self.left_out = {}
        yield self.frame_of(self.rows[self.heading.start :], wanted, last=True)

    def _as_text(self, cell: Any) -> str:
        """A sheet's columns have no types, so its cells are typed as any text file's are."""
        if isinstance(cell, float):
            whole = cell.is_integer() and abs(cell) < 2**53
            return self.number_as_text(int(cell) if whole else cell)
        return str(cell).lower() if isinstance(cell, bool) else str(cell)
