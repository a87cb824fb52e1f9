"""What one column does to the score, beside the training rows that it learned that from."""

import calendar
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.columns import ArrayColumn, Column, ListColumn
from naivete.data.names import position_of, positions_of
from naivete.data.table import ColumnTable, Name
from naivete.data.values import in_order
from naivete.errors import InputError, shown
from naivete.families.smoothing import ratios
from naivete.kernels.slots import BLANK_SLOT, FIRST_SLOT
from naivete.kernels.tolerances import DRIFT, TINY
from naivete.model.model import Model
from naivete.model.settings import EVERY_COLUMN
from naivete.partitions.bins import ByBin
from naivete.partitions.rounding import bin_names, coarsened, number_text
from naivete.terms.bag_of_words import BagOfWords, CommonWords
from naivete.terms.linear import Linear
from naivete.terms.lookup import Lookup
from naivete.terms.normal import Normal

BLANK = "(blank)"
_BINS = 10
_SLICES = 64  # Of a normal density, which stand in for a histogram's bins.
_DATE_NAMES = {"weekday": ["", *calendar.day_abbr], "month": list(calendar.month_abbr)}
_SPLIT_BINS = "Counts are estimates where a round edge splits one of the model's finer bins."
_FITTED = "Counts are estimates, from the normal density that the model keeps for each class."


@dataclass(frozen=True)
class Effects:
    """One line for each bin, category or word. The arrays are lines x classes."""

    title: str
    names: list[str]
    counts: ndarray
    scores: ndarray  # The column's mean part in such rows. A word's is its evidence when alone.
    unit: str = "rows"  # What the counts are of.
    note: str = ""

    @property
    def is_estimated(self) -> bool:
        return self.note in (_SPLIT_BINS, _FITTED)

    @property
    def rates(self) -> ndarray:
        return ratios(self.counts, self.counts.sum(axis=1, keepdims=True))

    def toward(self, class_count: ndarray) -> ndarray:
        """Each class's score less the other classes' mean. With two, that is the log-odds."""
        is_out = np.isneginf(self.scores)
        scores = np.where(is_out, 0.0, self.scores)
        rest = np.maximum(class_count.sum() - class_count, TINY)
        mean_of_others = ((scores @ class_count)[:, None] - scores * class_count) / rest
        has_one_left = (~is_out).sum(axis=1, keepdims=True) == 1
        is_decided = has_one_left & is_out.any(axis=1, keepdims=True)
        return np.where(is_out, -np.inf, np.where(is_decided, np.inf, scores - mean_of_others))


def effects_of(model: Model, column: Name, most: int) -> list[Effects]:
    """Return a column's table of effects, or a date's three tables.

    Past `most` lines, the rarest categories are pooled.
    """
    schema = model.plan.schema
    position = position_of(column, schema.columns)
    if position not in schema.used:
        raise InputError(
            f"Column {shown(column)} is ignored ({schema.ignored[position]}), so it has no table."
        )
    with model.lock:
        return [_Feature(model, f).effects(most) for f in schema.features_of([position])]


class _Feature:
    def __init__(self, model: Model, feature: int) -> None:
        self.schema, self.class_count = model.plan.schema, model.tally.class_count
        self.feature, self.transform = feature, self.schema.source(feature).transform
        self.own, bins = model.own_term(feature), model.settings.bins
        named = list(bins) if isinstance(bins, Mapping) else [] if bins is None else [EVERY_COLUMN]
        name = self.schema.identity(feature)[0]
        self.has_fixed_bins = EVERY_COLUMN in named or positions_of([name], named) != [None]
        self.terms = [term for term in model.scorer().terms if feature in term.features]
        self.title = self.schema.title(feature).removesuffix(" (log)")

    def effects(self, most: int) -> Effects:
        own = self.own
        if isinstance(own, BagOfWords):
            return _of_words(self.title, own.common_words(), self.class_count, most)
        if isinstance(own, Normal):
            return self._of_normal(own)
        if isinstance(own, Linear):
            return self._of_linear(own)
        assert isinstance(own, Lookup)
        counts = own.counts_by_slot
        if isinstance(own.partition, ByBin):
            extents = extents_in(own.partition)
            scores = self._scores(ArrayColumn(extents.mean(axis=1)), counts[FIRST_SLOT:])
            (edges,) = own.partition.edges
            if self.has_fixed_bins:
                found = Effects(self.title, bin_names(edges), counts[FIRST_SLOT:], scores)
            else:
                found = self._in_bins(extents, counts[FIRST_SLOT:], scores)
        else:
            found = self._of_categories(list(own.axes[0]), counts[FIRST_SLOT:], most)
        return self._with_blanks(found, counts[BLANK_SLOT])

    def _scores(self, values: Column, counts: ndarray) -> ndarray:
        """The feature's mean part in all its terms together, at each of those values."""
        table = ColumnTable([values] * self.schema.n_features, len(counts), None)
        counts = np.where(counts.any(axis=1, keepdims=True), counts, self.class_count)
        scores = np.zeros(counts.shape)
        for term in self.terms:
            scores += term.share_given(self.feature, table, counts)
            scores -= term.typical_shares(self.class_count)[term.features.index(self.feature)]
        if self.own.zeros is not None:
            scores[self.own.zeros.scores(table, len(self.class_count)) > 0] = -np.inf
        return scores

    def _with_blanks(self, found: Effects, blanks: ndarray) -> Effects:
        if blanks.sum() <= DRIFT * self.class_count.sum():
            return found
        scores = self._scores(ArrayColumn(np.array([np.nan])), blanks[None])
        return replace(
            found,
            names=[*found.names, BLANK],
            counts=np.r_[found.counts, blanks[None]],
            scores=np.r_[found.scores, scores],
        )

    def _in_bins(self, extents: ndarray, counts: ndarray, scores: ndarray) -> Effects:
        bins = coarsened(extents, counts, _BINS)
        names, rows = bin_names(bins.edges), bins.membership * counts.sum(axis=1)
        for at, fine in enumerate(rows > 0):
            if fine.any() and np.ptp(extents[fine]) == 0:
                names[at] = number_text(extents[fine][0, 0])
        kept = np.flatnonzero(rows.any(axis=1))
        return Effects(
            self.title,
            [names[at] for at in kept],
            bins.membership[kept] @ counts,
            rows[kept] @ scores / rows[kept].sum(axis=1, keepdims=True),
            note="" if bins.are_exact else _SPLIT_BINS,
        )

    def _of_categories(self, values: list[Any], counts: ndarray, most: int) -> Effects:
        scores, sizes = self._scores(ListColumn(values), counts), counts.sum(axis=1)
        by_size = np.argsort(-sizes, kind="stable")
        kept, rest = np.split(by_size, [len(values) if len(values) <= most else most - 1])
        places = {values[at]: at for at in kept}
        order = [places[value] for value in in_order(places)]
        names = [category_name(values[at], self.transform) for at in order]
        if not len(rest):
            return Effects(self.title, names, counts[order], scores[order])
        # A class that one of them rules out is not ruled out by them all.
        pooled = sizes[rest] @ np.nan_to_num(scores[rest], neginf=0) / sizes[rest].sum()
        return Effects(
            self.title,
            [*names, f"({len(rest):,} rarer values)"],
            np.r_[counts[order], counts[rest].sum(axis=0, keepdims=True)],
            np.r_[scores[order], pooled[None]],
        )

    def _of_normal(self, term: Normal) -> Effects:
        from scipy.special import ndtr

        assert term.training is not None
        filled, deviation = term.training.count[:, 0], np.maximum(term.deviation, TINY)
        points = np.unique(term.mean + deviation * np.linspace(-4, 4, 33)[:, None])
        if len(points) == 1 or not filled.any():
            extents, counts = np.full((1, 2), points[0]), filled[None]
        else:
            rows_below = ndtr((points[:, None] - term.mean) / deviation) @ filled
            shares = np.linspace(0, 1, _SLICES + 1).clip(0.25 / _SLICES, 1 - 0.25 / _SLICES)
            bounds = np.unique(np.interp(shares * filled.sum(), rows_below, points))
            below = ndtr((np.r_[-np.inf, bounds[1:-1], np.inf][:, None] - term.mean) / deviation)
            extents, counts = np.c_[bounds[:-1], bounds[1:]], np.diff(below, axis=0) * filled
        scores = self._scores(ArrayColumn(extents.mean(axis=1)), counts)
        found = self._in_bins(np.exp(extents) if self.transform else extents, counts, scores)
        return self._with_blanks(replace(found, note=_FITTED), self.class_count - filled)

    def _of_linear(self, term: Linear) -> Effects:
        assert term.training is not None
        sums = term.training.sums[:, 0]
        if not term.domain.is_binary:
            return Effects(self.title, ["each 1 more"], sums[None], term.slope[None], unit="total")
        filled = term.training.filled[:, 0]
        counts = np.array([filled - sums, sums])
        scores = self._scores(ArrayColumn(np.array([0.0, 1.0])), counts)
        found = Effects(self.title, ["no", "yes"], counts, scores)
        return self._with_blanks(found, self.class_count - filled)


def extents_in(bins: ByBin) -> ndarray:
    """Return the least and greatest training value in each bin of a single column.

    A model of format 1 did not keep them, so its bins are taken to be full.
    """
    if bins.extents:
        return bins.extents[0]
    edges = bins.edges[0] if len(bins.edges[0]) else np.zeros(1)
    lows, highs = np.r_[np.nextafter(edges[0], -np.inf), edges], np.r_[edges, edges[-1]]
    highs[0] = lows[0]
    return np.c_[lows, highs][: len(bins.edges[0]) + 1]


def category_name(value: Any, transform: str | None) -> str:
    if transform in _DATE_NAMES:
        return _DATE_NAMES[transform][int(value)]
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def telling_words(common: CommonWords, most: int) -> list[ndarray]:
    """For each class, the places of the words that are both common in it and rare outside it.

    They are ranked by their log-odds ratio, over about its standard error.
    """
    counts = common.counts
    outside = counts.sum(axis=1, keepdims=True) - counts
    shares = [(own + 1) / (own.sum(axis=0) + len(counts)) for own in (counts, outside)]
    strength = np.log(shares[0] / shares[1]) * np.sqrt(counts)
    ranked = np.argsort(-strength, axis=0, kind="stable")[:most].T
    return [own[strength[own, k] > 0] for k, own in enumerate(ranked)]


def _of_words(title: str, common: CommonWords, class_count: ndarray, most: int) -> Effects:
    by_class = telling_words(common, max(1, most // len(class_count)))
    commonest = np.sort(np.argsort(-class_count, kind="stable")[:most])
    places = list(dict.fromkeys(at for k in commonest for at in by_class[k].tolist()))
    names = [common.words[at] for at in places]
    note = "These are the most telling words, each as a text by itself."
    return Effects(title, names, common.counts[places], common.evidence[places], "uses", note)
