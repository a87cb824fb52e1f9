"""What each column does to the score, beside the training rows behind that."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.names import position_of
from naivete.errors import InputError
from naivete.insight.effects import Effects, effects_of
from naivete.insight.plots import pairs, style
from naivete.insight.text import count_text
from naivete.model.model import Model

_MOST_WORDS, _MOST_CATEGORIES, _MOST_CLASSES, _MOST_PANELS = 16, 24, 30, 9
_ANNOTATED_CLASSES = 8  # With more, a cell has no room for its rate.
_LEAST_SCALE = 0.1  # Log-odds. Effects that are smaller should look small.


def plot(model: Model, names: Sequence[Any], ax: Any) -> Any:
    """That column or pair; without names, the most important columns side by side."""
    if len(names) > 1:
        return pairs.draw(model, names, ax)
    if names:
        effects = leading_effects(model, names[0])
        return draw(model, effects, style.axes(ax, 5.6, height_of(model, effects)))
    panels = [leading_effects(model, name) for name in leading_columns(model)[:_MOST_PANELS]]
    if not panels:
        raise InputError("The model uses no column, so there is nothing to draw.")
    if ax is None:
        from matplotlib import pyplot

        across = 2 if len(panels) == 4 else min(3, len(panels))
        down, height = -(-len(panels) // across), max(height_of(model, own) for own in panels)
        figure = pyplot.figure(figsize=(5.2 * across, height * down), layout="constrained")
        ax = np.array([figure.add_subplot(down, across, at + 1) for at in range(len(panels))])
    for effects, panel in zip(panels, np.ravel(ax)):
        draw(model, effects, style.axes(panel))
    return ax


def leading_columns(model: Model) -> list[Any]:
    """The columns that are any evidence, the most important first."""
    with model.lock:
        shares, columns = model.importances(), model.plan.schema.columns
    return [columns[at] for at in np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]]


def leading_effects(model: Model, name: Any) -> Effects:
    """Of a date's parts, the one that says most."""

    def size(effects: Effects) -> float:
        leads = np.nan_to_num(effects.toward(model.tally.class_count), posinf=0, neginf=0)
        return float((effects.counts * abs(leads)).sum())

    is_text = model.plan.schema.kinds[position_of(name, model.plan.schema.columns)] == "text"
    most = _MOST_WORDS if is_text else _MOST_CATEGORIES
    return max(effects_of(model, name, most), key=size)


def height_of(model: Model, effects: Effects) -> float:
    """In inches."""
    classes = model.tally.classes
    longest = max(map(len, style.labels(classes, 18))) if len(classes) > 2 else 0
    class_names = 0.06 * longest if len(classes) * longest > 36 else 0
    return (
        1.15
        + 0.22 * len(effects.names)
        + class_names
        + 0.3 * (bool(effects.note) + (len(classes) > 2))
    )


def draw(model: Model, effects: Effects, ax: Any, title: str | None = None) -> Any:
    """Two classes get bars, for the class of interest. More get a heat map."""
    leads = effects.toward(model.tally.class_count)
    scale = max(abs(leads[np.isfinite(leads)]).max(initial=0), _LEAST_SCALE)
    rows = list(map(count_text, effects.counts.sum(axis=1)))
    if len(model.tally.classes) <= 2:
        k = model.class_of_interest()
        name = style.label(model.tally.classes[k], 18)
        _bars(ax, leads[:, k], scale)
        rates = [f"{rate:.0%}" if rate == rate else "" for rate in effects.rates[:, k]]
        _figures(ax, [[effects.unit, *rows], [style.label(model.tally.classes[k], 7), *rates]])
        caption = f"effect on the log-odds of {name}"
    else:
        caption = _heat_map(ax, model, effects, leads, scale)
        _figures(ax, [[effects.unit, *rows]])
    style.ticks(ax.yaxis, effects.names, 24)
    ax.set_ylim(len(effects.names) - 0.5, -0.5)
    ax.set_xlabel(
        "\n".join(line for part in (caption, effects.note) for line in textwrap.wrap(part, 46)),
        fontsize="small",
    )
    style.title(ax, style.label(title or effects.title, 34))
    return ax


def _bars(ax: Any, leads: ndarray, scale: float) -> None:
    colours = [style.FOR if lead > 0 else style.AGAINST for lead in leads]
    drawn = np.clip(leads, -1.2 * scale, 1.2 * scale)
    bars = ax.barh(range(len(leads)), drawn, 0.72, color=colours)
    ax.bar_label(
        bars,
        ["decides" if np.isinf(lead) else "" for lead in leads],
        label_type="center",
        fontsize="x-small",
    )
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    ax.spines["left"].set_visible(False)
    ax.tick_params("y", length=0)
    ax.tick_params("x", labelsize="small")
    ax.locator_params("x", nbins=5)
    reach = max(abs(drawn).max(initial=0), scale) * 1.05
    ax.set_xlim(-reach, reach)


def _heat_map(ax: Any, model: Model, effects: Effects, leads: ndarray, scale: float) -> str:
    """Draw the effects on several classes, and return the caption."""
    shown = style.commonest(model.tally.class_count, _MOST_CLASSES)
    if effects.unit == "uses" and len(shown) > _ANNOTATED_CLASSES:
        shown = np.unique(effects.counts.argmax(axis=1))  # The classes that these words tell of.
    # One extreme cell must not wash out the rest.
    finite = abs(leads[np.isfinite(leads)])
    scale = max(float(np.quantile(finite, 0.95)) if finite.size else scale, _LEAST_SCALE)
    cells = np.clip(leads[:, shown], -scale, scale)
    style.heat(ax, cells, cmap=style.DIVERGING, vmin=-scale, vmax=scale)
    style.ticks(ax.xaxis, [model.tally.classes[k] for k in shown], 18)
    caption = (
        f"Blue raises a class's log-odds and orange lowers them, by {scale:,.1f} at full colour."
    )
    if len(shown) < len(model.tally.classes):
        return f"{caption} {len(shown)} of {len(model.tally.classes)} classes are shown."
    if len(shown) > _ANNOTATED_CLASSES:
        return caption
    for (line, place), rate in np.ndenumerate(np.nan_to_num(effects.rates[:, shown])):
        ax.text(place, line, f"{rate:.0%}", ha="center", va="center", fontsize="x-small")
    return f"{caption} The figures are the classes' rates."


def _figures(ax: Any, columns: Sequence[Sequence[str]]) -> None:
    """Columns of text to the right of the axes, each with its heading first."""
    offset = 0.0
    for heading, *cells in columns:
        offset += 11 + 6 * max(map(len, [heading, *cells]))  # Points, for small type.
        place = {
            "xytext": (offset, 0),
            "textcoords": "offset points",
            "ha": "right",
            "fontsize": "small",
        }
        ax.annotate(
            heading, (1, 1), xycoords="axes fraction", va="bottom", fontstyle="italic", **place
        )
        for line, cell in enumerate(cells):
            ax.annotate(cell, (1, line), xycoords=("axes fraction", "data"), va="center", **place)
