"""A quick look for columns that are mostly blank, or mostly outside their training range."""

from numpy import ndarray

from naivete.kernels.jit import kernel
from naivete.kernels.lanes import WIDE, load, total
from naivete.kernels.tiles import read_columns, scratch


@kernel
def find_suspects(layout: ndarray, n_rows: int, low: ndarray, high: ndarray, found: ndarray) -> int:
    """List in `found` the columns that look so in a few rows from the middle. Returns how many."""
    cells, rows, count = scratch(WIDE), min(WIDE, n_rows), 0
    for j in range(len(layout)):
        read_columns(layout, (n_rows - rows) // 2, rows, j, 1, cells)
        x = load(cells, 0, WIDE)
        if total(x == x) <= WIDE / 2 or total((x < low[j]) + (x > high[j])) >= WIDE / 4:
            found[count] = j
            count += 1
    return count
