"""How good the predictions are."""

from typing import Any

import numpy as np

from naivete.insight.metrics import Measures
from naivete.insight.plots import style
from naivete.insight.plots.style import COLOURS, GREY, PERCENT, label

_MOST_CLASSES = 30


def confusion(measures: Measures, ax: Any) -> Any:
    rows = measures.confusion.sum(axis=1)
    shown = style.commonest(rows - measures.confusion.diagonal(), _MOST_CLASSES)
    counts, side = measures.confusion[np.ix_(shown, shown)], 3.6 + 0.12 * len(shown)
    shares, ax = counts / np.maximum(rows[shown, None], 1e-300), style.axes(ax, side + 0.8, side)
    style.heat(ax, np.sqrt(shares), vmin=0, vmax=1)  # The root lets rare mistakes show.
    for true, predicted in np.argwhere(counts) if len(shown) <= 12 else ():
        colour = "white" if shares[true, predicted] > 0.35 else "black"
        text = f"{counts[true, predicted]:,.0f}"
        size = "medium" if len(shown) <= 6 else "x-small"
        ax.text(predicted, true, text, ha="center", va="center", color=colour, fontsize=size)
    for axis in (ax.xaxis, ax.yaxis):
        style.ticks(axis, [measures.classes[k] for k in shown], 18)
    some = f" (the {len(shown)} with the most mistakes)" if len(shown) < len(rows) else ""
    ax.set(xlabel="predicted", ylabel=f"true{some}")
    return ax


def _square(ax: Any, across: str, up: str) -> Any:
    ax = style.axes(ax, 4.4, 4)
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle="--")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=across, ylabel=up)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PERCENT)
    return ax


def roc(measures: Measures, ax: Any) -> Any:
    """Of two classes, the rarer. Of many, the hardest are coloured."""
    ax, curves = (
        _square(ax, "false alarms, of the other rows", "found, of the class"),
        measures.roc(),
    )
    if len(measures.classes) == 2 == len(curves):
        del curves[measures.classes[int(measures.confusion.sum(axis=1).argmax())]]
    areas = {name: np.trapezoid(hits, alarms) for name, (alarms, hits, _) in curves.items()}
    ranked, lines = sorted(areas, key=areas.__getitem__)[:100], []
    for rank, name in enumerate(ranked):
        alarms, hits = (np.r_[rates[:: 1 + len(rates) // 2000], 1] for rates in curves[name][:2])
        if rank < len(COLOURS):
            lines += ax.plot(alarms, hits, color=COLOURS[rank], linewidth=1.8)
        else:
            ax.plot(alarms, hits, color=GREY, linewidth=0.5, zorder=1)
    names = [f"{label(name, 18)} (AUC {areas[name]:.3f})" for name in ranked[: len(lines)]]
    ax.legend(lines, names, frameon=False, fontsize="small", loc="lower right")
    return ax


def calibration(measures: Measures, ax: Any) -> Any:
    ax = _square(ax, "confidence in the prediction", "predictions that were right")
    rows, stated, right = measures.calibration[:, measures.calibration[0] > 0]
    stated, right = stated / rows, right / rows
    error = 2 * np.sqrt(stated * (1 - stated) / np.maximum(rows, 1))
    ax.errorbar(stated, right, error, color=style.FOR, linestyle="none", linewidth=1, alpha=0.5)
    ax.scatter(stated, right, 15 + 250 * rows / rows.sum(), style.FOR, zorder=3, clip_on=False)
    low = max(0, min(stated.min(), right.min()) - 0.1)
    ax.set(xlim=(low, 1.02), ylim=(low, 1.02))
    return ax


def cutoffs(measures: Measures, ax: Any) -> Any:
    ax = style.axes(ax, 4.8, 3.8)
    ax.xaxis.set_major_formatter(PERCENT)
    if len(measures.classes) == 2:
        rare, points, costs = measures.cutoffs()
        ax.plot(points, costs, color=style.FOR, linewidth=2)
        ax.scatter(points[costs.argmin()], costs.min(), 50, style.AGAINST, zorder=3)
        ax.set_xlabel(f"answer {label(measures.classes[rare], 20)} from this probability up")
        ax.set(ylabel="mistakes a row" if measures.costs is None else "cost a row", ylim=(0, None))
        return ax
    points, answered, right = measures.coverage()
    lines = [
        ax.plot(points, y, color=c, linewidth=2)[0] for y, c in zip((right, answered), COLOURS)
    ]
    ax.yaxis.set_major_formatter(PERCENT)
    ax.set(xlabel="answer only from this confidence up", ylim=(0, 1.02))
    style.legend(ax, lines, ["right, of those answered", "answered"], loc="lower left")
    return ax
