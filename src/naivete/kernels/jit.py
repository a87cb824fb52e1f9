"""The compile policy, in one place.

Kernels are serial, release the GIL and allocate nothing: callers hand them their output, and
`threads` runs them side by side. numba's own `parallel=True` does not survive fork or threads.
They use no fastmath, which would delete NaN checks; `lanes` vectorises explicitly instead.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numba
from numba.core import event

from naivete.kernels import cache
from naivete.kernels.internals import HELPER_OPTIONS, KERNEL_OPTIONS, keep_machine_code

Function = TypeVar("Function", bound=Callable[..., Any])

_PATIENCE = 2.0  # Seconds of compiling after which a silent command seems to hang.
# With NumPy's error model, dividing by zero gives inf or NaN, and needs no check in each loop.
_OPTIONS = {"nogil": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, and keep the machine code on disk."""
    compiled = numba.njit(**_OPTIONS, **KERNEL_OPTIONS)(function)
    keep_machine_code(compiled, cache.read, cache.write)
    return compiled


def helper(function: Function) -> Function:
    """A piece of a kernel, inlined into its callers. Python cannot call it."""
    return numba.njit(**_OPTIONS, **HELPER_OPTIONS, forceinline=True)(function)


@contextmanager
def on_slow_compilation(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once, when compiling has kept the user waiting."""

    class Once(event.Listener):
        due: float | None = None

        def on_start(self, _: Any) -> None:
            self.due = self.due or time.monotonic() + _PATIENCE

        def on_end(self, _: Any) -> None:
            if self.due and time.monotonic() > self.due:
                self.due = math.inf
                notify()

    with event.install_listener("numba:compile", Once()):
        yield
