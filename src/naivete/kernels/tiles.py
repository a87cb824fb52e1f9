"""Read dense numbers where they lie, whatever their dtype and order in memory.

numba compiles a kernel again for each dtype and order, and cannot take a frame's separate columns
without a copy. So kernels take a *layout* instead: an int64 array with one row for each column,
which gives its address, strides and dtype. They copy a *tile* of WIDE rows by TILE_COLUMNS columns
at a time into float64 on the stack, and work on that. One compilation then serves C and Fortran
arrays, pandas, polars and Arrow. `data.numbers` builds the layouts.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import ndarray

from naivete.kernels.internals import declare_function, element_pointer, emit_loop, stack_array
from naivete.kernels.jit import helper, kernel
from naivete.kernels.lanes import DOUBLE, INT32, INT64, NARROW, WIDE, item, store, zeros

_READABLE = [np.dtype(code) for code in ("f8", "f4", "i8", "i4", "i2", "i1", "u4", "u2", "u1")]
DTYPE_CODES = {dtype: code for code, dtype in enumerate(_READABLE)}
DTYPE_CODES[np.dtype(bool)] = DTYPE_CODES[np.dtype("u1")]

# A layout's fields. ROW_STRIDE is the bytes to the column's next row. COLUMN_STRIDE is the bytes to
# the next column where each row's cells lie together, and else 0.
ADDRESS, ROW_STRIDE, DTYPE, COLUMN_STRIDE = range(4)
LAYOUT_FIELDS = 4
TILE_COLUMNS = 64  # With WIDE rows that is 16 KB, half of a first-level cache.
TILE_SIZE = TILE_COLUMNS * WIDE
CACHE_LINE = 64  # Bytes.


@kernel
def describe_matrix(matrix: ndarray, dtype: int, layout: ndarray) -> None:
    """Fill in a matrix's layout. Asking NumPy for an address costs more than scoring a row."""
    address = np.int64(matrix.ctypes.data)
    row_stride, column_stride = matrix.strides
    for j in range(len(layout)):
        layout[j, ADDRESS] = address + j * column_stride
        layout[j, ROW_STRIDE] = row_stride
        layout[j, DTYPE] = dtype
        layout[j, COLUMN_STRIDE] = column_stride if 0 < column_stride < row_stride else 0


def _emit_read(builder: Any, dtype: np.dtype, arguments: Any) -> None:
    """The body of `read_strip` for one dtype: by whole vectors where it can, then one by one."""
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
        with run, emit_loop(builder, INT64(0), bulk, INT64(NARROW)) as (index, _):
            put(index, fetch(index, cells), doubles)
        with strided, emit_loop(builder, INT64(0), bulk, INT64(NARROW)) as (index, _):
            gathered = cells(None)
            for lane in range(NARROW):
                value = fetch(builder.add(index, INT64(lane)), cell)
                gathered = builder.insert_element(gathered, value, INT32(lane))
            put(index, gathered, doubles)
    with emit_loop(builder, bulk, count, INT64(1)) as (index, _):
        put(index, fetch(index, cell), DOUBLE)


def _reader(module: Any) -> Any:
    """The module's one function that copies a strip of any dtype."""
    shape = ir.FunctionType(ir.VoidType(), [INT64] * 4 + [DOUBLE.as_pointer(), INT64])
    function = declare_function(module, shape, "naivete_read_strip")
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
        source, stride, code, length, destination, first, out_stride = values
        reach = builder.add(builder.mul(builder.sub(length, INT64(1)), out_stride), INT64(1))
        target = element_pointer(context, builder, out, destination, first, reach)
        builder.call(_reader(builder.module), [source, stride, code, length, target, out_stride])

    return types.void(*[types.int64] * 4, out, types.int64, types.int64), emit


@intrinsic(prefer_literal=True)
def scratch(_: Any, size: Any) -> Any:
    """Uninitialised room on the stack, which lasts until the kernel returns."""
    kind, count = types.float64[::1], size.literal_value

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return stack_array(context, builder, kind, count, CACHE_LINE)

    return kind(size), emit


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Ask for a cache line ahead of its use. Any address is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        byte_pointer = ir.IntType(8).as_pointer()
        shape = ir.FunctionType(ir.VoidType(), [byte_pointer, INT32, INT32, INT32])
        function = declare_function(builder.module, shape, "llvm.prefetch.p0")
        pointer = builder.inttoptr(values[0], byte_pointer)
        for_reading, keep_in_every_cache, is_data = INT32(0), INT32(3), INT32(1)
        builder.call(function, [pointer, for_reading, keep_in_every_cache, is_data])

    return types.void(types.int64), emit


@helper
def read_columns(layout: ndarray, top: int, rows: int, left: int, width: int, tile: Any) -> None:
    """Fill tile[column * WIDE + row]. Spare rows repeat the first, so they fail no check."""
    for j in range(width):
        step = layout[left + j, ROW_STRIDE]
        address = layout[left + j, ADDRESS] + top * step
        if rows < WIDE:
            read_strip(address, step, layout[left + j, DTYPE], 1, tile, j * WIDE, 1)
            store(tile, j * WIDE, zeros(WIDE) + item(tile, j * WIDE))
        if rows > 1:
            read_strip(address, step, layout[left + j, DTYPE], rows, tile, j * WIDE, 1)


@helper
def read_rows(layout: ndarray, top: int, rows: int, left: int, width: int, tile: Any) -> None:
    """Fill tile[row * TILE_COLUMNS + column]. Spare columns keep what they held."""
    column_stride = layout[left, COLUMN_STRIDE]
    if column_stride and width >= 2 * NARROW:
        step = layout[left, ROW_STRIDE]
        for i in range(rows):
            address = layout[left, ADDRESS] + (top + i) * step
            read_strip(
                address, column_stride, layout[left, DTYPE], width, tile, i * TILE_COLUMNS, 1
            )
    else:
        for j in range(width):
            step = layout[left + j, ROW_STRIDE]
            address = layout[left + j, ADDRESS] + top * step
            read_strip(address, step, layout[left + j, DTYPE], rows, tile, j, TILE_COLUMNS)


@helper
def prefetch_next_tile(
    layout: ndarray, top: int, left: int, width: int, part: int, parts: int
) -> None:
    """Prefetch one part of the tile after this one.

    Kernels spread the parts over their arithmetic, so that memory and processor work at once.
    """
    column_stride, step = layout[left, COLUMN_STRIDE], layout[left, ROW_STRIDE]
    if left + width < len(layout):
        left += width
        width = min(TILE_COLUMNS, len(layout) - left)
    else:
        top, left, width = top + WIDE, 0, min(TILE_COLUMNS, len(layout))
    strips = WIDE if column_stride else width
    for strip in range(part, strips, parts):
        if column_stride:
            address, size = layout[left, ADDRESS] + (top + strip) * step, width * column_stride
        else:
            step = layout[left + strip, ROW_STRIDE]
            address, size = layout[left + strip, ADDRESS] + top * step, WIDE * min(step, 8)
        for offset in range(0, size, CACHE_LINE):
            prefetch(address + offset)
