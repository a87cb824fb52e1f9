"""What all plots share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter
from numpy import ndarray

from naivete.errors import printable

# Okabe and Ito's palette, which every common kind of colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
FOR, AGAINST, GREY = COLOURS[0], COLOURS[5], "#8A919A"
PERCENT = PercentFormatter(1, decimals=0)


def axes(ax: Any, width: float = 5.0, height: float = 3.6) -> Any:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def label(value: Any, most: int = 28) -> str:
    """Short, with both ends kept, and never taken for mathematics."""
    text = f"{value:.4g}" if isinstance(value, float) and abs(value) < 1e4 else printable(value)
    text = text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[1 - most // 3 :]}"
    return text.replace("$", r"\$")


def ticks(axis: Any, values: Iterable[Any], most: int = 28) -> None:
    labels = [label(value, most) for value in values]
    size = "small" if len(labels) <= 12 else "x-small"
    slanted = axis.axis_name == "x" and len(labels) * max(map(len, labels), default=0) > 36
    turn = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    if slanted and len(labels) > 15:  # So many would run into each other.
        turn = {"rotation": 90}
    axis.set_ticks(range(len(labels)), labels, fontsize=size, **turn)


def legend(
    ax: Any, handles: Sequence[Any], names: Iterable[Any], most: int = 32, **options: Any
) -> None:
    names = [label(name, most) for name in names]
    ax.legend(handles, names, frameon=False, fontsize="small", **options)


def heat(ax: Any, cells: ndarray, **options: Any) -> Any:
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return ax.imshow(cells, aspect="auto", interpolation="nearest", **{"cmap": "Blues"} | options)


def commonest(weights: ndarray, most: int) -> ndarray:
    """The places of the heaviest, in their own order."""
    return np.sort(np.argsort(-weights, kind="stable")[:most])
