"""matplotlib plots. Each takes axes or makes its own, and returns them."""

from importlib import import_module
from typing import Any

from naivete.errors import needing


def plots(topic: str) -> Any:
    """One of this folder's modules, loaded only now: matplotlib is optional, and slow to load."""
    with needing("plot", "Plotting"):
        return import_module(f"{__name__}.{topic}")
