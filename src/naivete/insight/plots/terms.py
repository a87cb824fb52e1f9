"""What the model counted: each column by class, and each pair."""

import calendar
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.names import position_of
from naivete.data.values import in_order
from naivete.errors import InputError, listed
from naivete.insight.importance import influence
from naivete.insight.plots import style
from naivete.insight.plots.style import COLOURS, commonest, label, ticks
from naivete.kernels.slots import BLANK_SLOT, FIRST_SLOT
from naivete.model.model import Model
from naivete.terms.bag_of_words import BagOfWords, CommonWords
from naivete.terms.base import Term
from naivete.terms.linear import Linear
from naivete.terms.lookup import Lookup
from naivete.terms.normal import Normal
from naivete.terms.student_t import Dependence

_MOST_CLASSES, _MOST_VALUES, _MOST_PANELS = 30, 12, 9
_DATE_NAMES = {"weekday": ["", *calendar.day_abbr], "month": list(calendar.month_abbr)}


def leading_terms(model: Model) -> dict[tuple[int, ...], Term]:
    """For each column or pair, the term that shows it best; the most important come first."""
    with model.lock:
        terms, weights = model.terms(), model.tally.class_count
    found, sums = dict[tuple[int, ...], Term](), dict[tuple[int, ...], float]()
    for strength, term in sorted(((influence(t, weights), t) for t in terms), key=lambda p: -p[0]):
        columns = tuple(sorted(model.plan.schema.columns_of(term.features)))
        sums[columns] = sums.get(columns, 0.0) + strength
        # A histogram's normal density only stands in for the covariance, in rows with many blanks.
        is_stand_in = (
            isinstance(term, Normal) and model.plan.schema.kinds[columns[0]] == "histogram"
        )
        if not isinstance(term, Dependence) and not is_stand_in:
            found.setdefault(columns, term)
    return {columns: found[columns] for columns in sorted(found, key=lambda c: -sums[c])}


def plot(model: Model, names: Sequence[Any], ax: Any) -> Any:
    """That column or pair; without names, the most important columns side by side."""
    terms = leading_terms(model)
    if names:
        columns = tuple(sorted(position_of(name, model.plan.schema.columns) for name in names))
        if columns not in terms or len(terms[columns].features) > 2:
            raise InputError(f"The model has no term to draw for {listed(names)}. See its summary.")
        return draw(model, terms[columns], ax)
    singles = [term for columns, term in terms.items() if len(columns) == 1][:_MOST_PANELS]
    if not singles:
        raise InputError("The model uses no column, so there is nothing to draw.")
    if ax is None:
        from matplotlib import pyplot

        across = 2 if len(singles) == 4 else min(3, len(singles))
        down = -(-len(singles) // across)
        figure = pyplot.figure(
            figsize=(4.4 * across, height_for(model) * down), layout="constrained"
        )
        ax = np.array([figure.add_subplot(down, across, at + 1) for at in range(len(singles))])
    for term, panel in zip(singles, np.ravel(ax)):
        draw(model, term, panel)
    return ax


def height_for(model: Model) -> float:
    return max(3.1, 1.1 + 0.135 * min(len(model.tally.classes), _MOST_CLASSES))


def draw(model: Model, term: Any, ax: Any) -> Any:
    shown = commonest(model.tally.class_count, _MOST_CLASSES)
    panel = _Panel(
        style.axes(ax, 5, height_for(model) + 0.4), [model.tally.classes[k] for k in shown], shown
    )
    titles = [model.plan.schema.title(feature) for feature in term.features]
    parts = [model.plan.schema.source(feature)[1] for feature in term.features]
    if isinstance(term, BagOfWords):
        panel.words(term.common_words())
    elif isinstance(term, Normal):
        panel.normals(term)
    elif isinstance(term, Linear):
        panel.means(term, model.tally.class_count)
    elif len(titles) > 1:
        panel.pair(term, titles, parts, model.tally.class_count)
    elif isinstance(term.axes[0], ndarray):
        panel.histogram(term.axes[0], term.counts_by_slot)
    else:
        panel.bars(list(term.axes[0]), term.counts_by_slot, parts[0])
    panel.ax.set_title(
        label(" × ".join(titles), 40), loc="left", fontweight="bold", fontsize="medium"
    )
    return panel.ax


class _Panel:
    """More classes than colours get a row each, in a heat map."""

    def __init__(self, ax: Any, classes: Sequence[Any], shown: ndarray) -> None:
        self.ax, self.classes, self.shown = ax, classes, shown
        self.few = len(classes) <= len(COLOURS)

    def _densities(self, edges: ndarray, heights: ndarray, smooth: bool) -> None:
        ax, heights = self.ax, heights[:, self.shown].T
        ax.locator_params("x", nbins=5)
        if not self.few:
            heights = heights / np.maximum(heights.max(axis=1, keepdims=True), 1e-300)
            ax.pcolormesh(
                edges, np.arange(len(heights) + 1) - 0.5, heights, cmap="Blues", rasterized=True
            )
            ticks(ax.yaxis, self.classes, 18)
            ax.invert_yaxis()
            return
        x = (edges[1:] + edges[:-1]) / 2 if smooth else np.repeat(edges, 2)[1:-1]
        lines = []
        for own, colour in zip(heights if smooth else np.repeat(heights, 2, axis=1), COLOURS):
            ax.fill_between(x, own, color=colour, alpha=0.18, linewidth=0)
            lines += ax.plot(x, own, color=colour, linewidth=1.6)
        ax.set(yticks=[], ylabel="density within the class", ylim=(0, None))
        style.legend(ax, lines, self.classes)

    def normals(self, term: Normal) -> None:
        deviation = np.where(term.deviation > 0, term.deviation, 1.0)
        reach = [(term.mean + sign * 3.2 * deviation)[self.shown] for sign in (-1, 1)]
        edges = np.linspace(reach[0].min(), reach[1].max(), 400)
        z = ((edges[1:] + edges[:-1])[:, None] / 2 - term.mean) / deviation
        self._densities(edges, np.exp(-z * z / 2) / deviation, smooth=True)

    def histogram(self, edges: ndarray, counts: ndarray) -> None:
        """Quantile bins are spread over even ones, so that heights compare."""
        gaps = np.diff(edges) if len(edges) > 1 else np.ones(1)
        if len(edges) < 12 or gaps.max() < 1.01 * gaps.min():
            bounds = (
                np.r_[edges[:1] - gaps[0], edges, edges[-1:] + gaps[-1]]
                if len(edges)
                else np.arange(2.0)
            )
            even = bounds
        else:
            bounds = np.r_[edges[0] - gaps[0], edges, edges[-1] + gaps[-1]]
            even = np.linspace(bounds[0], bounds[-1], min(25, len(edges) // 2 + 2))
        below = np.pad(counts[FIRST_SLOT:].cumsum(axis=0), ((1, 0), (0, 0)))
        shares = np.transpose([np.interp(even, bounds, own / (own[-1] or 1)) for own in below.T])
        self._densities(even, np.diff(shares, axis=0) / np.diff(even)[:, None], smooth=False)

    def bars(self, values: Sequence[Any], counts: ndarray, part: str | None) -> None:
        slots = {
            values[at]: at + FIRST_SLOT
            for at in commonest(counts[FIRST_SLOT:].sum(axis=1), _MOST_VALUES)
        }
        slots = {_named(value, part): slots[value] for value in in_order(slots)}
        slots |= {"(blank)": BLANK_SLOT} if counts[BLANK_SLOT].any() else {}
        shares = (counts[list(slots.values())] / np.maximum(counts.sum(axis=0), 1e-300))[
            :, self.shown
        ]
        ax = self.ax
        if not self.few:
            style.heat(ax, shares.T, vmin=0)
            ticks(ax.xaxis, slots, 14)
            ticks(ax.yaxis, self.classes, 18)
            return
        step, places = 0.8 / len(self.classes), np.arange(len(slots)) - 0.4
        bars = [
            ax.barh(places + step * (k + 0.5), own, step, color=colour)
            for k, (own, colour) in enumerate(zip(shares.T, COLOURS))
        ]
        ticks(ax.yaxis, slots, 20)
        ax.set(
            xlabel="share of the class",
            ylim=(len(slots) - 0.5, -0.5),
            xlim=(0, 1.3 * shares.max(initial=0.01)),
        )
        ax.xaxis.set_major_formatter(style.PERCENT)
        ax.locator_params("x", nbins=6)
        ax.set_xticks([tick for tick in ax.get_xticks() if tick <= min(1, ax.get_xlim()[1])])
        style.legend(ax, bars, self.classes)

    def means(self, term: Linear, class_count: ndarray) -> None:
        self.ax.barh(
            range(len(self.shown)),
            term.training_means(class_count)[self.shown],
            color=COLOURS if self.few else COLOURS[0],
        )
        ticks(self.ax.yaxis, self.classes, 20)
        self.ax.set_xlabel("share that is yes" if term.domain.is_binary else "mean")
        self.ax.invert_yaxis()

    def words(self, term: CommonWords) -> None:
        """Words that are both common in a class and rare outside it."""
        counts, shown = (
            term.counts,
            self.shown[commonest(term.counts.sum(axis=0)[self.shown], len(COLOURS))],
        )
        inside = (counts + 1) / (counts.sum(axis=0) + len(counts))
        rest = counts.sum(axis=1, keepdims=True) - counts
        lead = np.log(inside * (rest.sum(axis=0) + len(counts)) / (rest + 1))
        names, bars = list[str](), []
        for k, colour in zip(shown, COLOURS):
            best = np.argsort(-lead[:, k] * np.sqrt(counts[:, k]))[: 14 // len(shown)]
            bars.append(
                self.ax.barh(len(names) + np.arange(len(best)), lead[best, k], color=colour)
            )
            names += [term.words[at] for at in best]
        ticks(self.ax.yaxis, names, 20)
        self.ax.set(xlabel="log of how much commoner in the class", ylim=(len(names) - 0.4, -0.6))
        classes = [self.classes[at] for at in np.searchsorted(self.shown, shown)]
        style.legend(self.ax, bars, classes, 18, loc="upper left", bbox_to_anchor=(1, 1))

    def pair(
        self,
        term: Lookup,
        titles: Sequence[str],
        parts: Sequence[str | None],
        class_count: ndarray,
    ) -> None:
        """For the class that the pair says most about."""
        rows = term.counts_by_slot.sum(axis=2)
        lead = term.evidence_by_slot - term.evidence_by_slot.mean(axis=2, keepdims=True)
        lead *= len(class_count) / (len(class_count) - 1)
        at = int((np.tensordot(rows, lead**2, 2) / class_count**1e-3)[self.shown].argmax())
        used = [np.flatnonzero(rows.sum(axis=other)) for other in (1, 0)]
        cells = np.where(rows > 0, lead[..., self.shown[at]], np.nan)[np.ix_(*used)]
        most = np.nanmax(abs(cells), initial=1e-9)
        image = style.heat(self.ax, cells, cmap="PuOr", vmin=-most, vmax=most, origin="lower")
        for axis, values, slots, title, part in zip(
            (self.ax.yaxis, self.ax.xaxis), term.axes, used, titles, parts
        ):
            ticks(axis, [_slot_name(values, slot, part) for slot in slots], 18)
            axis.set_label_text(label(title))
        self.ax.figure.colorbar(image, label=f"extra evidence for {label(self.classes[at], 18)}")


def _named(value: Any, part: str | None) -> Any:
    return _DATE_NAMES[part][int(value)] if part in _DATE_NAMES else value


def _slot_name(axis: Any, slot: Any, part: str | None) -> Any:
    if slot < FIRST_SLOT:
        return "(blank)"
    if not isinstance(axis, ndarray):
        return _named(list(axis)[slot - FIRST_SLOT], part)
    sign, at = ("<", 0) if slot == FIRST_SLOT else ("≥", slot - FIRST_SLOT - 1)
    return f"{sign} {axis[at]:.4g}" if len(axis) else "filled"
