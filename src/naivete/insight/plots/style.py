"""What all plots share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter
from numpy import ndarray

from naivete.errors import printable
from naivete.insight.text import shortened

# Okabe and Ito's palette, which every common kind of colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")
FOR, AGAINST, GREY = COLOURS[0], COLOURS[5], "#8A919A"
# From orange through white to blue, and light enough at both ends to write on.
DIVERGING = LinearSegmentedColormap.from_list("effects", ["#EE8432", "#FFFFFF", "#3D9BD6"])
PERCENT = PercentFormatter(1, decimals=0)


def axes(ax: Any, width: float = 5.0, height: float = 3.6) -> Any:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def labels(values: Iterable[Any], most: int = 28) -> list[str]:
    """Short, different from each other, and never taken for mathematics."""
    return [text.replace("$", r"\$") for text in shortened(list(map(printable, values)), most)]


def label(value: Any, most: int = 28) -> str:
    return labels([value], most)[0]


def ticks(axis: Any, values: Iterable[Any], most: int = 28) -> None:
    texts = labels(values, most)
    size = "small" if len(texts) <= 14 else "x-small"
    slanted = axis.axis_name == "x" and len(texts) * max(map(len, texts), default=0) > 36
    turn = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    if slanted and len(texts) > 15:  # So many would run into each other.
        turn = {"rotation": 90}
    axis.set_ticks(range(len(texts)), texts, fontsize=size, **turn)


def legend(ax: Any, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Above the axes, where it covers nothing. The names must have been through `labels`."""
    n_columns = 2 if max(map(len, names), default=0) <= 22 else 1
    place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0, "ncols": n_columns}
    ax.legend(handles, names, frameon=False, fontsize="small", columnspacing=1, **place)


def title(ax: Any, text: str) -> None:
    ax.set_title(text, loc="left", fontweight="bold", fontsize="medium")


def heat(ax: Any, cells: ndarray, **options: Any) -> Any:
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return ax.imshow(cells, aspect="auto", interpolation="nearest", **{"cmap": "Blues"} | options)


def commonest(weights: ndarray, most: int) -> ndarray:
    """The places of the heaviest, in their own order."""
    return np.sort(np.argsort(-weights, kind="stable")[:most])
