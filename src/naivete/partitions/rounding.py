"""Edges that people can read: 50,000, and not 49,871.3."""

import math
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.partitions.edges import even_cuts, quantile_edges, rates_jump

# An edge may move by this share of the rows in the smaller bin beside it. Under a half, two edges
# cannot meet.
_LEEWAY = 0.3
_LABEL_SLACK = 0.05  # Of the way to the next edge.
_ROUND_DIGITS = 2  # An edge of so few significant digits is round enough.
_STEPS = (Decimal(1), Decimal("0.5"), Decimal("0.2"))  # Within a power of ten, the roundest first.


def roundest(low: float, high: float) -> float:
    """The roundest number above `low` and up to `high`; of several, the nearest to the middle."""
    if not low < high:
        return float(high)
    if low < 0 <= high:
        return 0.0
    middle = Decimal(float(low) / 2 + float(high) / 2)
    top = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(top, top - 17, -1):  # A float64 has no more digits.
        for step in (step.scaleb(power) for step in _STEPS):
            nearest = (middle / step).to_integral_value()
            for value in (float(nearest * step), float((nearest + 1) * step)):
                if low < value <= high:
                    return value
    return float(high)


def round_quantiles(ordered: ndarray, n_bins: int, end_values_apart: bool = False) -> ndarray:
    """As `quantile_edges`, with each edge moved to the roundest number nearby."""
    bounds = np.r_[
        0, ordered.searchsorted(quantile_edges(ordered, n_bins, end_values_apart)), len(ordered)
    ]
    sizes = np.diff(bounds)
    leeways = (_LEEWAY * np.minimum(sizes[:-1], sizes[1:])).astype(np.int64)
    lows, highs = ordered[bounds[1:-1] - 1 - leeways], ordered[bounds[1:-1] + leeways]
    return np.unique(np.array(list(map(roundest, lows, highs)), np.float64))


def _significant_digits(value: float) -> int:
    return len(Decimal(repr(float(value))).normalize().as_tuple().digits)


class CoarseBins(NamedTuple):
    edges: ndarray
    membership: ndarray  # Coarse x fine bins: the share of a fine bin's rows in a coarse one.

    @property
    def are_exact(self) -> bool:
        """Whether no edge splits a fine bin."""
        return bool(np.isin(self.membership, (0, 1)).all())


def coarsened(extents: ndarray, counts: ndarray, n_bins: int) -> CoarseBins:
    """About so many bins with round edges, from fine ones. `counts` is fine bins x classes.

    A fine bin's rows are taken to lie evenly over its extent. One that holds a single value stays
    apart if that is frequent, as 0 often is, or has rates of its own, as a special code has.
    """
    (lows, highs), sizes = extents.T, counts.sum(axis=1)
    cuts = np.arange(len(sizes) - 1)  # A cut lies after the fine bin of that number.
    if np.count_nonzero(sizes) > n_bins:
        is_one_value = lows == highs
        jumps = rates_jump(counts.T) & (is_one_value[1:] | is_one_value[:-1])
        cuts = np.union1d(even_cuts(sizes, n_bins), np.flatnonzero(jumps)[:n_bins])
    stays_apart = (lows == highs) & (sizes >= sizes.sum() / n_bins)
    rows_below = np.r_[0, sizes.cumsum()]
    rows_at_cuts = rows_below[np.r_[0, cuts + 1, len(sizes)]]
    rows_at_extents = np.repeat(rows_below, 2)[1:-1]
    edges = []
    for cut, before, here, after in zip(cuts, rows_at_cuts, rows_at_cuts[1:], rows_at_cuts[2:]):
        leeway = _LEEWAY * min(here - before, after - here) * (not stays_apart[cut : cut + 2].any())
        low, high = np.interp([here - leeway, here + leeway], rows_at_extents, extents.ravel())
        # The end bins' rows lie anything but evenly.
        low, high = np.clip([min(low, highs[cut]), max(high, lows[cut + 1])], highs[0], lows[-1])
        edges.append(_round_edge(extents, low, high))
    ordered = np.unique(edges)
    bounds, widths = np.r_[-np.inf, ordered, np.inf][:, None], highs - lows
    share_below = np.where(
        widths > 0, ((bounds - lows) / np.where(widths > 0, widths, 1)).clip(0, 1), bounds > lows
    )
    return CoarseBins(ordered, np.diff(share_below, axis=0))


def _round_edge(extents: ndarray, low: float, high: float) -> float:
    """One that splits no fine bin, if any of those is round enough."""
    best, gaps = roundest(low, high), list(zip(extents[:-1, 1], extents[1:, 0]))
    if any(below < best <= above for below, above in gaps):
        return best
    exact = [roundest(below, above) for below, above in gaps if low <= below < above <= high]
    exact = [edge for edge in exact if _significant_digits(edge) <= _ROUND_DIGITS]
    return min(exact, key=lambda edge: abs(edge - best), default=best)


def readable_edges(edges: ndarray, extents: ndarray) -> ndarray:
    """For labels: each edge as a round number that sorts the sample's values almost as it does."""
    gaps, readable = list(zip(extents[:-1, 1], extents[1:, 0])), []
    for edge in edges.tolist():
        low, high = next((gap for gap in gaps if gap[0] < edge <= gap[1]), (edge, edge))
        slack = _LABEL_SLACK * abs(edge - edges[edges != edge]).min(initial=abs(edge))
        readable.append(roundest(min(low, edge - slack), max(high, edge + slack)))
    return np.array(readable)


def number_text(value: float) -> str:
    return f"{value + 0.0:,.12g}"


def bin_names(edges: ndarray) -> list[str]:
    texts = list(map(number_text, edges.tolist()))
    if not texts:
        return ["any value"]
    return [
        f"< {texts[0]}",
        *(f"{a} to < {b}" for a, b in pairwise(texts)),
        f">= {texts[-1]}",
    ]
