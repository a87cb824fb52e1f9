"""What two columns say together, beyond what they say apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.names import position_of
from naivete.data.values import in_order
from naivete.errors import InputError, listed
from naivete.insight.effects import BLANK, category_name, extents_in
from naivete.insight.plots import style
from naivete.insight.text import count_text
from naivete.kernels.slots import BLANK_SLOT, FIRST_SLOT
from naivete.model.model import Model
from naivete.partitions.bins import ByBin
from naivete.partitions.rounding import bin_names, readable_edges
from naivete.partitions.trees import ByTree
from naivete.terms.group_lookup import GroupLookup

_MOST_ANNOTATED = 100  # Cells.


def draw(model: Model, names: Sequence[Any], ax: Any) -> Any:
    """For the class of interest, or among many for the one that the pair says most about."""
    schema, classes = model.plan.schema, model.tally.classes
    columns = sorted(position_of(name, schema.columns) for name in names)
    with model.lock:
        groups = (t for t in model.terms() if isinstance(t, GroupLookup))
        pairs = [t for t in groups if len(t.features) == 2 and not isinstance(t.partition, ByTree)]
        term = next((t for t in pairs if sorted(schema.columns_of(t.features)) == columns), None)
        if term is None:
            raise InputError(
                f"The model has no pair of {listed(names)}. summary(terms=True) lists its pairs."
            )
        rows, evidence = term.counts_by_slot.sum(axis=2), term.evidence_by_slot
        # A class's lead is its evidence less the mean of the other classes'.
        centred = evidence - evidence.mean(axis=2, keepdims=True)
        leads = centred * len(classes) / max(len(classes) - 1, 1)
        if len(classes) == 2:
            k = model.class_of_interest()
        else:
            k = int(np.tensordot(rows, leads**2, 2).argmax())
        lines = [
            _lines(model, feature, axis, rows.sum(axis=1 - place))
            for place, (feature, axis) in enumerate(zip(term.features, term.axes))
        ]
    at = np.ix_(*map(list, lines))
    cells, ax = np.where(rows > 0, leads[..., k], np.nan)[at], style.axes(ax, 6, 4.2)
    most = np.nanmax(abs(cells), initial=1e-9)
    image = style.heat(ax, cells, cmap=style.DIVERGING, vmin=-most, vmax=most, origin="lower")
    is_annotated = cells.size <= _MOST_ANNOTATED
    if is_annotated:
        for (up, across), count in np.ndenumerate(rows[at]):
            ax.text(across, up, count_text(count), ha="center", va="center", fontsize="x-small")
    for axis, own, feature in zip((ax.yaxis, ax.xaxis), lines, term.features):
        style.ticks(axis, own.values(), 22)
        axis.set_label_text(style.label(schema.title(feature)))
    ax.figure.colorbar(image, label=f"extra log-odds of {style.label(classes[k], 18)}")
    style.title(ax, "Together, with the training rows" if is_annotated else "Together")
    return ax


def _lines(model: Model, feature: int, axis: Any, rows: ndarray) -> dict[int, str]:
    """The slots that have rows, in order, with their names."""
    if isinstance(axis, ndarray):
        bins = getattr(model.own_term(feature), "partition", None)
        assert isinstance(bins, ByBin)
        names = dict(enumerate(bin_names(readable_edges(axis, extents_in(bins))), FIRST_SLOT))
    else:
        transform = model.plan.schema.source(feature).transform
        names = {axis.slots[value]: category_name(value, transform) for value in in_order(axis)}
    return {slot: name for slot, name in (names | {BLANK_SLOT: BLANK}).items() if rows[slot]}
