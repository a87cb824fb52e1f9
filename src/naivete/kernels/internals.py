"""Every use of numba's and llvmlite's undocumented API. Read this file when upgrading either.

pyproject.toml caps both at the releases that the tests have passed on. docs/architecture.md lists
what each use buys.
"""

import pickle
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.np.arrayobj import populate_array

# Without numba's runtime there is no reference counting in hot loops. Kernels then cannot allocate.
# The other options skip entry points that nothing calls, which would only slow the first run.
KERNEL_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True}
HELPER_OPTIONS = KERNEL_OPTIONS | {"no_cpython_wrapper": True}

# Small conveniences for writing LLVM IR.
emit_loop = cgutils.for_range_slice
emit_stack_slot = cgutils.alloca_once
declare_function = cgutils.get_or_insert_function


def element_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, index: Any, count: Any = 1
) -> Any:
    """Emit the address of array.flat[index], from which `count` elements will be used.

    With NUMBA_BOUNDSCHECK=1, reaching outside the array raises IndexError, as plain indexing does.
    """
    fields = context.make_array(array_type)(context, builder, array)
    if numba.config.BOUNDSCHECK:
        end = builder.add(index, index.type(count) if isinstance(count, int) else count)
        outside = builder.or_(
            builder.icmp_signed("<", index, index.type(0)),
            builder.icmp_signed(">", end, fields.nitems),
        )
        with builder.if_then(outside):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
    return builder.gep(fields.data, [index])


def stack_array(context: Any, builder: Any, array_type: Any, length: int, alignment: int) -> Any:
    """Emit an uninitialised float64 array that lives on the stack."""
    integer = ir.IntType(64)
    data = emit_stack_slot(builder, ir.DoubleType(), size=length)
    data.align = alignment
    array = context.make_array(array_type)(context, builder)
    populate_array(array, data, [integer(length)], [integer(8)], integer(8), meminfo=None)
    return array._getvalue()


def keep_machine_code(
    dispatcher: Any, read: Callable[[str], bytes | None], write: Callable[[str, bytes], None]
) -> None:
    """Have a compiled function keep its machine code through `read` and `write`, under a key.

    numba's own cache notices a change to a function's file alone, and not to the constants and
    helpers that the function takes from other files.
    """
    function = dispatcher.py_func

    def key(signature: Any, code_generator: Any) -> str:
        processor = code_generator.magic_tuple()
        return f"{function.__module__}.{function.__qualname__} {signature} {processor}"

    class Cache(NullCache):
        def load_overload(self, signature: Any, context: Any) -> Any:
            # numba's own cache first loads all its implementations, which takes a quarter of a
            # second. Machine code that does without its runtime needs none of them.
            stored = read(key(signature, context.codegen()))
            return stored and CompileResult._rebuild(context, *pickle.loads(stored))

        def save_overload(self, signature: Any, result: Any) -> None:
            write(key(signature, result.codegen), serialize.dumps(result._reduce()))

    dispatcher._cache = Cache()
