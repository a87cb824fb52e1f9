"""Which columns matter: in one row, and over all."""

from typing import Any

import numpy as np

from naivete.insight.case import Case
from naivete.insight.plots import style
from naivete.insight.text import percent
from naivete.model.model import Model

_MOST_STEPS, _MOST_BARS = 12, 20


def waterfall(case: Case, ax: Any) -> Any:
    steps = case.strongest(_MOST_STEPS)
    margins = np.array([step.margin for step in steps])
    # A column that rules a class out has an infinite margin, which is drawn at this length.
    bound = 1.5 * abs(margins[np.isfinite(margins)]).sum() + 1
    drawn = np.clip(margins, -bound, bound)
    ends, places = drawn.cumsum(), np.arange(len(steps))
    ax = style.axes(ax, 7.5, 1.4 + 0.3 * len(steps))
    colours = [style.GREY, *(style.FOR if margin > 0 else style.AGAINST for margin in margins[1:])]
    ax.barh(places, drawn, 0.62, left=ends - drawn, color=colours)
    ax.vlines(ends[:-1], places[:-1] - 0.31, places[1:] + 0.31, color=style.GREY, linewidth=0.7)
    for place, margin, right in zip(places, margins, np.maximum(ends, ends - drawn)):
        ax.annotate(f" {margin:+.2f}", (right, place), va="center", fontsize="small")
    ax.axvline(0, color="black", linewidth=0.8)
    style.ticks(ax.yaxis, [step.text for step in steps], 40)
    chosen, rival = style.labels([case.classes[case.chosen], case.classes[case.rival]], 24)
    low, high = min(0, ends.min()), max(0, ends.max())
    ax.set(xlabel=f"log-odds of {chosen} against {rival}", ylim=(len(steps) - 0.5, -0.5))
    ax.set_xlim(low - 0.03 * (high - low) - 1e-3, high + 0.14 * (high - low) + 1e-3)
    ax.set_title(
        f"{chosen}, at {percent(case.probabilities[case.chosen])}", loc="left", fontweight="bold"
    )
    return ax


def importance(model: Model, ax: Any) -> Any:
    with model.lock:
        shares, names = model.importances(), model.plan.schema.columns
    leaders = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), _MOST_BARS)]
    ax = style.axes(ax, 6.5, 1.2 + 0.24 * len(leaders))
    ax.barh(range(len(leaders)), shares[leaders], color=style.FOR)
    style.ticks(ax.yaxis, [names[column] for column in leaders], 36)
    ax.xaxis.set_major_formatter(style.PERCENT)
    ax.set(xlabel="share of the model's evidence", ylim=(len(leaders) - 0.4, -0.6))
    return ax
