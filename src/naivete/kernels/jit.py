"""The compile policy, in one place.

Kernels are serial, release the GIL and allocate nothing: callers hand them their output, and
`threads` runs them side by side. numba's own `parallel=True` does not survive fork or threads.
They use no fastmath, which would delete NaN checks; `lanes` vectorises explicitly instead.
"""

import math
import os
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_PATIENCE = 2.0  # Seconds.
# Without the runtime (_nrt) there is no reference counting in hot loops, and less to compile.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, and keep the machine code on disk where there is room for it."""
    compiled = numba.njit(**_OPTIONS)(function)
    folder = _cache_folder()
    if folder is not None:
        users_choice, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = users_choice
    return compiled


def helper(function: Function) -> Function:
    """A piece of a kernel, inlined into its callers. Python cannot call it."""
    return numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function)


@contextmanager
def announcing(notice: Callable[[], None]) -> Iterator[None]:
    """Call `notice` once, when compiling has kept the user waiting."""

    class Once(event.Listener):
        due: float | None = None

        def on_start(self, _: Any) -> None:
            self.due = self.due or time.monotonic() + _PATIENCE

        def on_end(self, _: Any) -> None:
            if self.due and time.monotonic() > self.due:
                self.due = math.inf
                notice()

    with event.install_listener("numba:compile", Once()):
        yield


@cache
def _cache_folder() -> str | None:
    """A writable folder named after this folder's source.

    numba notices a change to a kernel's own file, but not to the helpers that it inlines from
    here. Helpers that several files share therefore live in this folder.
    """
    here = Path(__file__).parent
    stamp = zlib.crc32(b"".join(path.read_bytes() for path in sorted(here.glob("*.py"))))
    users_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for root in (numba.config.CACHE_DIR, str(here / "__pycache__"), users_cache):
        folder = os.path.join(root, "naivete", f"{stamp:08x}")
        with suppress(OSError):
            if os.path.isabs(folder) or root == numba.config.CACHE_DIR != "":
                os.makedirs(folder, exist_ok=True)
                if os.access(folder, os.W_OK):
                    return folder
    return None
