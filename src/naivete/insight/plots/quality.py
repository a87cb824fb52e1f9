"""How good the predictions are."""

from typing import Any

import numpy as np

from naivete.insight.metrics import Measures
from naivete.insight.plots import style
from naivete.insight.plots.style import COLOURS, GREY, PERCENT, label

_MOST_CLASSES = 30
_MOST_CURVES, _HARDEST, _CURVE_POINTS = 100, 3, 2000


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
    """Of the class of interest. Of many classes, the hardest are coloured."""
    ax = _square(ax, "false alarms, of the other rows", "found, of the class")
    curves = {k: c for k, c in measures.curves.items() if measures.class_of_interest in (None, k)}
    ranked, lines = sorted(curves, key=lambda k: curves[k].auc)[:_MOST_CURVES], []
    n_coloured = len(COLOURS) if len(ranked) <= len(COLOURS) else _HARDEST
    for rank, k in enumerate(ranked):
        rates = curves[k].false_alarm_rate, curves[k].recall
        alarms, hits = (np.r_[own[:: 1 + len(own) // _CURVE_POINTS], 1] for own in rates)
        if rank < n_coloured:
            lines += ax.plot(alarms, hits, color=COLOURS[rank], linewidth=1.8)
        else:
            ax.plot(alarms, hits, color=GREY, linewidth=0.5, zorder=1)
    names = style.labels([measures.classes[k] for k in ranked[:n_coloured]], 30)
    style.legend(ax, lines, [f"{name}: {curves[k].auc:.3f}" for name, k in zip(names, ranked)])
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
    """The dot marks the cut-off that is in use."""
    ax, points = style.axes(ax, 4.8, 3.8), np.linspace(0, 0.99, 100)
    ax.xaxis.set_major_formatter(PERCENT)
    if (k := measures.class_of_interest) is not None:
        in_use = np.array([measures.rule.boundary(k)])
        ax.plot(points, measures.at_cutoffs(k, points).cost, color=style.FOR, linewidth=2)
        dot = ax.scatter(in_use, measures.at_cutoffs(k, in_use).cost, 50, style.AGAINST, zorder=3)
        style.legend(ax, [dot], [f"the cut-off in use, {100 * in_use[0]:.3g}%"])
        ax.set_xlabel(f"answer {label(measures.classes[k], 20)} from this probability up")
        unit = "mistakes" if measures.rule.costs is None else "cost"
        ax.set(ylabel=f"{unit} a row", ylim=(0, None))
        return ax
    found = measures.at_confidences(points)
    curves = zip((found.right, found.share), COLOURS)
    lines = [ax.plot(points, y, color=colour, linewidth=2)[0] for y, colour in curves]
    ax.yaxis.set_major_formatter(PERCENT)
    ax.set(xlabel="answer only from this confidence up", ylim=(0, 1.02))
    style.legend(ax, lines, ["right, if answered", "answered"])
    return ax
