"""Read numbers where they lie, whatever their dtype and layout.

numba compiles a kernel again for each dtype and layout, and cannot take a frame's separate
columns without a copy. So kernels take a *layout* instead: for each column its address, the bytes
between its rows, and its dtype. They read it a small tile at a time, as float64. One compilation
then serves C and Fortran arrays, pandas, polars and Arrow. `data.numbers` builds the layouts.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array
from numpy import ndarray

from naivete.kernels.jit import helper
from naivete.kernels.lanes import (
    DOUBLE,
    HALF,
    INT32,
    INT64,
    NARROW,
    WIDE,
    element_pointer,
    item,
    load,
    put,
    store,
    total,
    where,
    zeros,
)

_READABLE = [np.dtype(code) for code in ("f8", "f4", "i8", "i4", "i2", "i1", "u4", "u2", "u1")]
DTYPE_CODES = {dtype: code for code, dtype in enumerate(_READABLE)}
DTYPE_CODES[np.dtype(bool)] = DTYPE_CODES[np.dtype("u1")]

# A layout's fields. ACROSS is the bytes to the next column where rows are contiguous, else 0.
ADDRESS, STEP, DTYPE, ACROSS = range(4)
PANEL = 64  # Columns in a tile; with WIDE rows it takes half of a first-level cache.
TILE = PANEL * WIDE
LINE = 64  # Bytes in a cache line.
LARGEST = 1e150  # Squares of anything larger overflow.


def _emit_read(builder: Any, dtype: np.dtype, arguments: Any) -> None:
    source, step, _, count, out, out_step = arguments
    floats = {4: ir.FloatType(), 8: DOUBLE}
    cell = floats[dtype.itemsize] if dtype.kind == "f" else ir.IntType(8 * dtype.itemsize)
    widen = {"f": builder.fpext, "i": builder.sitofp, "u": builder.uitofp}[dtype.kind]

    def fetch(index: Any, kind: Any) -> Any:
        address = builder.add(source, builder.mul(index, step))
        return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)

    def put(index: Any, value: Any, kind: Any) -> None:
        target = builder.gep(out, [builder.mul(index, out_step)])
        value = value if cell == DOUBLE else widen(value, kind)
        builder.store(value, builder.bitcast(target, kind.as_pointer()), align=8)

    cells, doubles = ir.VectorType(cell, NARROW), ir.VectorType(DOUBLE, NARROW)
    packed = builder.icmp_signed("==", out_step, INT64(1))
    bulk = builder.select(packed, builder.and_(count, INT64(-NARROW)), INT64(0))
    with builder.if_else(builder.icmp_signed("==", step, INT64(dtype.itemsize))) as (run, strided):
        with run, cgutils.for_range_slice(builder, INT64(0), bulk, INT64(NARROW)) as (index, _):
            put(index, fetch(index, cells), doubles)
        with strided, cgutils.for_range_slice(builder, INT64(0), bulk, INT64(NARROW)) as (index, _):
            gathered = cells(None)
            for lane in range(NARROW):
                value = fetch(builder.add(index, INT64(lane)), cell)
                gathered = builder.insert_element(gathered, value, INT32(lane))
            put(index, gathered, doubles)
    with cgutils.for_range_slice(builder, bulk, count, INT64(1)) as (index, _):
        put(index, fetch(index, cell), DOUBLE)


def _reader(module: Any) -> Any:
    """The module's one function that copies a strip of any dtype."""
    shape = ir.FunctionType(ir.VoidType(), [INT64] * 4 + [DOUBLE.as_pointer(), INT64])
    function = cgutils.get_or_insert_function(module, shape, "naivete_read_strip")
    if function.is_declaration:
        function.linkage = "linkonce_odr"
        for attribute in ("noinline", "optsize"):  # Unrolled, it would be slow to compile.
            function.attributes.add(attribute)
        builder = ir.IRBuilder(function.append_basic_block())
        cases = [function.append_basic_block() for _ in _READABLE]
        switch = builder.switch(function.args[2], cases[0])
        for code, (case, dtype) in enumerate(zip(cases, _READABLE)):
            switch.add_case(INT64(code), case)
            builder.position_at_end(case)
            _emit_read(builder, dtype, function.args)
            builder.ret_void()
    return function


@intrinsic
def read_strip(
    _: Any, address: Any, step: Any, dtype: Any, count: Any, out: Any, at: Any, out_step: Any
) -> Any:
    """Copy `count` numbers, `step` bytes apart, to out[at], out[at + out_step] and so on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target = element_pointer(context, builder, out, *values[4:6])
        builder.call(_reader(builder.module), [*values[:4], target, values[6]])

    return types.void(*[types.int64] * 4, out, types.int64, types.int64), emit


@intrinsic(prefer_literal=True)
def scratch(_: Any, size: Any) -> Any:
    """Uninitialised room on the stack, which lasts until the kernel returns."""
    kind, count = types.float64[::1], size.literal_value

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = cgutils.alloca_once(builder, DOUBLE, size=count)
        data.align = LINE
        array = context.make_array(kind)(context, builder)
        populate_array(array, data, [INT64(count)], [INT64(8)], INT64(8), meminfo=None)
        return array._getvalue()

    return kind(size), emit


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Ask for a cache line ahead of its use. Any address is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        pointer = builder.inttoptr(values[0], cgutils.voidptr_t)
        builder.call(function, [pointer, INT32(0), INT32(3), INT32(1)])

    return types.void(types.int64), emit


@helper
def read_columns(layout: ndarray, top: int, rows: int, left: int, width: int, tile: Any) -> None:
    """Fill tile[column * WIDE + row]. Spare rows repeat the first, so that they raise no alarm."""
    for j in range(width):
        step = layout[left + j, STEP]
        address = layout[left + j, ADDRESS] + top * step
        if rows < WIDE:
            read_strip(address, step, layout[left + j, DTYPE], 1, tile, j * WIDE, 1)
            store(tile, j * WIDE, zeros(WIDE) + item(tile, j * WIDE))
        if rows > 1:
            read_strip(address, step, layout[left + j, DTYPE], rows, tile, j * WIDE, 1)


@helper
def read_rows(layout: ndarray, top: int, rows: int, left: int, width: int, tile: Any) -> None:
    """Fill tile[row * PANEL + column]. Spare columns keep what they held."""
    across = layout[left, ACROSS]
    if across and width >= 2 * NARROW:
        step = layout[left, STEP]
        for i in range(rows):
            address = layout[left, ADDRESS] + (top + i) * step
            read_strip(address, across, layout[left, DTYPE], width, tile, i * PANEL, 1)
    else:
        for j in range(width):
            step = layout[left + j, STEP]
            address = layout[left + j, ADDRESS] + top * step
            read_strip(address, step, layout[left + j, DTYPE], rows, tile, j, PANEL)


@helper
def fetch_ahead(layout: ndarray, top: int, left: int, width: int, part: int, parts: int) -> None:
    """Prefetch one part of the tile after this one.

    Kernels spread the parts over their arithmetic, so that memory and processor work at once.
    """
    across, step = layout[left, ACROSS], layout[left, STEP]
    if left + width < len(layout):
        left += width
        width = min(PANEL, len(layout) - left)
    else:
        top, left, width = top + WIDE, 0, min(PANEL, len(layout))
    strips = WIDE if across else width
    for strip in range(part, strips, parts):
        if across:
            address, size = layout[left, ADDRESS] + (top + strip) * step, width * across
        else:
            step = layout[left + strip, STEP]
            address, size = layout[left + strip, ADDRESS] + top * step, WIDE * min(step, 8)
        for offset in range(0, size, LINE):
            prefetch(address + offset)


@helper
def fetch_entries(layout: ndarray, start: int, stop: int) -> None:
    """Prefetch a sparse row, or the start of a long one."""
    for part in range(2):
        step = layout[part, STEP]
        for offset in range(start * step, min(stop, start + 128) * step, LINE):
            prefetch(layout[part, ADDRESS] + offset)


@helper
def read_entries(
    layout: ndarray, start: int, stop: int, columns: ndarray, values: ndarray, places: ndarray
) -> int:
    """Copy one sparse row's entries, and count them; -1 if one lies outside the matrix.

    `layout` describes the matrix's indices and data, and `places` has one slot per column.
    A column that the row lists twice gets the sum, as in a dense copy. Zeros follow the values.
    """
    count = stop - start
    for part in range(2):
        step, out = layout[part, STEP], values if part else columns
        read_strip(
            layout[part, ADDRESS] + start * step, step, layout[part, DTYPE], count, out, 0, 1
        )
    store(columns, count, zeros(HALF) + len(places))
    rising = zeros(NARROW)
    for entry in range(0, count, NARROW):
        rising += load(columns, entry, NARROW) < load(columns, entry + 1, NARROW)
    if total(rising) != count or (
        count and not 0 <= columns[0] <= columns[count - 1] < len(places)
    ):
        listed, count = count, 0
        for entry in range(listed):
            column, value = item(columns, entry), item(values, entry)
            if not 0 <= column < len(places):
                return -1
            place = item(places, int(column))
            if place < count and item(columns, place) == column:
                values[place] += value
            else:
                put(places, int(column), count)
                put(columns, count, column)
                put(values, count, value)
                count += 1
    store(values, count, zeros(NARROW))
    return count


@helper
def read_column_entries(
    layout: ndarray, start: int, stop: int, rows: ndarray, values: ndarray, places: ndarray,
    top: int, n_rows: int,
) -> int:  # fmt: skip
    """As `read_entries`, for a sparse column; -1 too if one lies outside that run of rows."""
    count = read_entries(layout, start, stop, rows, values, places)
    return -1 if count > 0 and not top <= rows[0] <= rows[count - 1] < top + n_rows else count


@helper
def tidy_entries(values: ndarray, count: int, lowest: float, threshold: float) -> bool:
    """Apply the threshold, unless it is NaN. False if some value is blank or out of range."""
    odd = zeros(NARROW)
    for entry in range(0, count, NARROW):
        x = load(values, entry, NARROW)
        odd += 1.0 - (x >= lowest) * (x <= LARGEST)
        if threshold == threshold:
            store(values, entry, where((x >= lowest) * (x <= LARGEST), x > threshold, x) + 0.0)
    return total(odd) == 0
