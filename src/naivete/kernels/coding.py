"""Number the distinct cells of a column, and the classes of its rows.

Throughout the kernels, `classes` holds each row's class as int32, where -1 leaves the row out, and
`sample_weight` holds each row's weight, or is empty when every row counts once.
"""

from numpy import ndarray

from naivete.kernels.hashing import FULL, HashTable, key_number
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import item, put
from naivete.kernels.tiles import scratch

_SMALL = 256  # Cells below this, as most labels are, are hashed only when first met.


@kernel
def code_cells(
    cells: ndarray, first_row: int, table: HashTable, codes: ndarray, first_rows: ndarray
) -> int:
    """Give equal rows of `cells` equal codes, and note the first row that has each code.

    Returns the number of rows that are done, which is short of all if the table is full.
    """
    width, small_codes = cells.shape[1], scratch(_SMALL)
    for cell in range(_SMALL):
        put(small_codes, cell, -1.0)
    n_codes = table.size[0]
    for i in range(first_row, len(cells)):
        is_small = width == 1 and item(cells, i) < _SMALL
        if is_small and item(small_codes, item(cells, i)) >= 0:
            put(codes, i, item(small_codes, item(cells, i)))
            continue
        code = key_number(table, cells, i * width, width, True)
        if code == FULL:
            return i
        if code == n_codes:
            first_rows[code] = i
            n_codes += 1
        put(codes, i, code)
        if is_small:
            put(small_codes, item(cells, i), code)
    return len(cells)


@helper
def weight_of(sample_weight: ndarray, row: int) -> float:
    return item(sample_weight, row) if len(sample_weight) else 1.0


@kernel
def assign_classes(
    codes: ndarray, class_of_code: ndarray, sample_weight: ndarray, classes: ndarray
) -> int:
    """Leave out the rows of weight 0, and return how many of the others have no label."""
    unlabelled = 0
    for i in range(len(codes)):
        k = class_of_code[codes[i]]
        is_weightless = weight_of(sample_weight, i) == 0
        unlabelled += k < 0 and not is_weightless
        classes[i] = -1 if is_weightless else k
    return unlabelled


@kernel
def count_classes(classes: ndarray, sample_weight: ndarray, class_count: ndarray) -> None:
    for i in range(len(classes)):
        if classes[i] >= 0:
            class_count[classes[i]] += weight_of(sample_weight, i)
