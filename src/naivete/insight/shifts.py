"""Compare new rows with what one term counted in training. docs/methods.md gives the tests."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray
from scipy.special import chdtrc, ndtr, ndtri, xlogy

from naivete.data.skipped import FEWEST_WATCHED_ROWS
from naivete.data.table import Table
from naivete.kernels.slots import BLANK_SLOT, FIRST_SLOT, UNSEEN_SLOT
from naivete.kernels.tolerances import ROUNDING, TINY
from naivete.partitions.bins import ByBin
from naivete.partitions.edges import even_cuts
from naivete.statistics.sums import Totals
from naivete.statistics.word_table import WordTable
from naivete.statistics.words import WordCounts
from naivete.terms.bag_of_words import BagOfWords
from naivete.terms.base import Term
from naivete.terms.linear import Linear
from naivete.terms.lookup import Lookup
from naivete.terms.normal import Normal

_NUMBER_BINS, _CATEGORY_BINS, _WORD_BINS = 10, 30, 200  # Tenths are the custom for a PSI.
_COMMON_ROWS = 30  # Among many values, one needs this many training rows to get a bin of its own.
_RARE_BINS = 13  # The rarer values are dealt out in turn among this many bins.
_WORDS_A_TEXT = 2.5  # A text's words go together, so it is worth only so many independent ones.
_FARTHEST = 1e30  # Standard scores are clipped to this, so that their fourth powers stay finite.
# A column of moments has its blanks, mean and variance tested. The least of the p-values is
# multiplied by the number of tests, which is Bonferroni's correction.
_TESTS = 3
_CLEAR_Z = 3.0  # Below this z score, a variance is too uncertain to go into the PSI.


class Shift(NamedTuple):
    feature: int
    psi: float
    blank: float  # A share of the new rows.
    unseen: float  # A share of the new rows, or for a text, of their words.
    p_value: float


class Monitor(ABC):
    """Gathers new rows a batch at a time, and compares them with one term's training rows.

    `unit` is the weight of one training row. Throughout this module, `then` holds counts from
    training, and `now` holds those of the new rows.
    """

    def __init__(self, class_count: ndarray, unit: float) -> None:
        self.n_trained, self.unit, self.n_rows = class_count.sum() / unit, unit, 0

    def add(self, table: Table) -> None:
        self.n_rows += table.n_rows
        self._add(table)

    @abstractmethod
    def _add(self, table: Table) -> None: ...

    @abstractmethod
    def shifts(self) -> Iterator[Shift]: ...


def monitor_of(term: Term, class_count: ndarray, unit: float) -> Monitor:
    if isinstance(term, Lookup):
        return _Counts(term, class_count, unit)
    if isinstance(term, BagOfWords):
        return _Words(term, class_count, unit)
    assert isinstance(term, Normal | Linear)
    return _Moments(term, class_count, unit)


def stability_index(then: ndarray, now: ndarray) -> float:
    """The sum of (p - q) log(p / q) over the bins. An empty bin counts as half a row."""
    if not (then.any() and now.any()):
        return 0.0
    both = np.array([then, now])[:, (then + now) > 0]
    shares = both / both.sum(axis=1, keepdims=True)
    half_a_row = 0.5 / both.sum(axis=1, keepdims=True)
    p, q = np.where(shares > TINY, shares, np.minimum(half_a_row, shares[::-1]))
    return float((p - q) @ np.log(p / q))


def _g_test(then: ndarray, now: ndarray) -> float:
    """The p-value of the likelihood-ratio test that both come from one distribution."""
    both = np.array([then, now], float)[:, (then + now) > 0]
    if both.shape[1] < 2 or not both.any(axis=1).all():
        return 1.0
    expected = np.outer(both.sum(axis=1), both.sum(axis=0)) / both.sum()
    return float(chdtrc(both.shape[1] - 1, max(2 * xlogy(both, both / expected).sum(), 0)))


def _pooled(then: ndarray, now: ndarray, n_bins: int) -> ndarray:
    """Stack both counts, with neighbours joined into about `n_bins` that were even in training."""
    if np.count_nonzero(then) <= n_bins:
        return np.array([then, now], float)
    return np.add.reduceat(
        np.array([then, now], float), np.r_[0, even_cuts(then, n_bins) + 1], axis=1
    )


def _compare_values(
    then: ndarray, now: ndarray, n_unseen: float, n_bins: int, blanks: ndarray, deflation: Any = 1.0
) -> tuple[float, float]:
    """The PSI and the p-value, for counts by category or word.

    Common values have bins of their own. The rest are dealt out in turn, since a choice that
    depended on their small counts would look like a shift. Unseen values are expected as often as
    values that were seen once (Good, 1953), with Esty's variance (1983). `deflation` is what one
    count is worth in independent rows, then and now.
    """
    has_few_values = np.count_nonzero(then) <= n_bins
    is_common = (then >= max(then.sum() / n_bins / 2, _COMMON_ROWS)) | has_few_values
    bin_of = np.where(is_common, _RARE_BINS + is_common.cumsum(), np.arange(len(then)) % _RARE_BINS)
    is_once = (then > 0) & (then <= 1)
    n_once, n_twice = then[is_once].sum(), ((then > 1) & (then <= 2)).sum()
    seen = np.array([np.bincount(bin_of, counts, 1) for counts in (then * ~is_once, now)])
    # The rows are then and now. In the last bin, training's single values stand for unseen ones.
    bins = np.c_[seen, blanks, [n_once, n_unseen]]
    deflation = np.reshape(deflation, (-1, 1))
    unseen_or_not = np.c_[bins[:, :-1].sum(axis=1), bins[:, -1]] * deflation
    unseen_or_not[0] *= (n_once + 1) / (n_once + 1 + 2 * n_twice)
    p_value = min(_g_test(*bins[:, :-1] * deflation), _g_test(*unseen_or_not))
    return stability_index(*bins), min(2 * p_value, 1.0)


class _Counts(Monitor):
    def __init__(self, term: Lookup, class_count: ndarray, unit: float) -> None:
        super().__init__(class_count, unit)
        self.partition, self.then = term.partition, term.counts.sum(axis=0) / unit
        self.now, self.outside = np.zeros(len(self.then)), np.zeros(len(term.features))

    def _add(self, table: Table) -> None:
        partition = self.partition
        cells = partition.cells(table) + partition.starts[:-1, None]
        self.now += np.bincount(cells.ravel(), minlength=len(self.now))
        if isinstance(partition, ByBin) and partition.extents:
            low, high = partition.ranges
            values = table.quietly().dense(partition.features).matrix()
            self.outside += ((values < low) | (values > high)).sum(axis=0)

    def shifts(self) -> Iterator[Shift]:
        for index, feature in enumerate(self.partition.features):
            then, now = self.then[self.partition.span(index)], self.now[self.partition.span(index)]
            filled = then[FIRST_SLOT:], now[FIRST_SLOT:]
            blanks = np.array([then[BLANK_SLOT], now[BLANK_SLOT]])
            if isinstance(self.partition, ByBin):
                bins = np.c_[_pooled(*filled, _NUMBER_BINS), blanks]
                psi, p_value = stability_index(*bins), _g_test(*bins)
            else:
                psi, p_value = _compare_values(*filled, now[UNSEEN_SLOT], _CATEGORY_BINS, blanks)
            n_unseen = now[UNSEEN_SLOT] + self.outside[index]
            yield Shift(feature, psi, blanks[1] / self.n_rows, n_unseen / self.n_rows, p_value)


class _Words(Monitor):
    def __init__(self, term: BagOfWords, class_count: ndarray, unit: float) -> None:
        super().__init__(class_count, unit)
        self.feature = term.features[0]
        # This is a copy, since the model may go on learning while the rows are read.
        self.counts = term.counts.select_classes(np.arange(len(class_count)))
        self.then = self.counts.tables[0].word_totals / unit
        self.now, self.n_unseen, self.n_blank = np.zeros(len(self.then)), 0, 0

    def _add(self, table: Table) -> None:
        for _, tokens in self.counts.reading.tokens_in_parts(table.texts(self.feature)):
            self.n_blank += int((np.diff(tokens.text_starts) == 0).sum())
            numbers = next(self.counts.units_in(tokens)).numbers
            self.now += np.bincount(numbers, minlength=len(self.now))
            # Unseen words are counted as known ones are, which may be once in each text.
            fresh = WordCounts([WordTable(0)], self.counts.reading)
            self.n_unseen += len(next(fresh.units_in(tokens, insert=True)).numbers) - len(numbers)

    def shifts(self) -> Iterator[Shift]:
        n_words = np.array([self.then.sum(), self.now.sum() + self.n_unseen])
        n_texts = np.array([self.n_trained, self.n_rows])
        deflation = np.minimum(_WORDS_A_TEXT * n_texts / np.maximum(n_words, 1), 1)
        psi, p_value = _compare_values(
            self.then, self.now, self.n_unseen, _WORD_BINS, np.zeros(2), deflation
        )
        if n_words[0] and not n_words[1] and self.n_rows >= FEWEST_WATCHED_ROWS:
            p_value = 0.0  # Training does not count its blank texts, but they were not all blank.
        yield Shift(
            self.feature,
            psi,
            self.n_blank / self.n_rows,
            self.n_unseen / max(n_words[1], 1),
            p_value,
        )


class _Moments(Monitor):
    """For columns of which training kept only a mean, and perhaps a variance."""

    def __init__(self, term: Normal | Linear, class_count: ndarray, unit: float) -> None:
        super().__init__(class_count, unit)
        self.term, width = term, len(term.features)
        self.is_binary = isinstance(term, Linear) and term.domain.is_binary
        self.has_blanks = not isinstance(term.training, Totals)
        self.variance: ndarray | None = None
        assert term.training is not None
        if isinstance(term, Normal):
            filled, self.mean, self.variance = term.training.overall()
        else:
            if self.has_blanks:
                filled = term.training.filled.sum(axis=0)
            else:
                filled = np.full(width, class_count.sum())
            self.mean = term.training.sums.sum(axis=0) / np.maximum(filled, TINY)
        self.filled = filled / unit
        if self.variance is None:
            self.scale = np.ones(width)
        else:
            self.scale = np.sqrt(np.where(self.variance > 0, self.variance, 1))
        self.powers, self.outside = np.zeros((5, width)), np.zeros(width)  # Sums of z**0 to z**4.

    def _add(self, table: Table) -> None:
        values = table.numbers(self.term.features, self.is_binary).matrix()
        if isinstance(self.term, Normal):
            low, high = self.term.ranges
            self.outside += ((values < low) | (values > high)).sum(axis=0)
        elif self.is_binary:
            values = np.where(np.isnan(values), np.nan, values > self.term.domain.threshold)
        is_filled = ~np.isnan(values)
        z = np.where(is_filled, (values - self.mean) / self.scale, 0).clip(-_FARTHEST, _FARTHEST)
        power = is_filled * 1.0
        for sums in self.powers:
            sums += power.sum(axis=0)
            power *= z

    def shifts(self) -> Iterator[Shift]:
        for index, feature in enumerate(self.term.features):
            n_then, n_now = self.filled[index], self.powers[0, index]
            blanks = np.maximum([self.n_trained - n_then, self.n_rows - n_now], 0).round(6)
            shares, p_value = np.ones((2, 1)), 1.0
            if n_then and n_now:
                shares, p_value = self._compare(index, n_then, n_now)
            bins = shares * [[n_then], [n_now]]
            if self.has_blanks:
                bins = np.c_[bins, blanks]
                p_value = min(
                    p_value, _g_test(np.array([n_then, blanks[0]]), np.array([n_now, blanks[1]]))
                )
            yield Shift(
                feature,
                stability_index(*bins),
                blanks[1] / self.n_rows,
                self.outside[index] / self.n_rows,
                min(_TESTS * p_value, 1.0),
            )

    def _compare(self, index: int, n_then: float, n_now: float) -> tuple[ndarray, float]:
        """Return the filled cells' shares in some bins, then and now, and the least p-value.

        The moments are those of the new values less the training mean, in units of `scale`.
        """
        _, mean, second, third, fourth = self.powers[:, index] / n_now
        if self.is_binary:
            yes = (self.mean[index] + np.array([0, mean])).round(12).clip(0, 1)
            shares = np.c_[1 - yes, yes]
            return shares, _g_test(shares[0] * n_then, shares[1] * n_now)
        variance = max(second - mean**2, 0.0)
        if self.variance is None:
            # A count's variance is not kept. It is about the new rows', and at least Poisson's.
            variance_then = variance_now = max(variance, self.mean[index])
        else:  # On this scale, the training variance is 1 unless the column was constant.
            variance_then, variance_now = float(self.variance[index] > 0), variance
        error = np.sqrt(max(variance_then, variance_now) / n_now + variance_then / n_then)
        z_of_mean = 0.0 if abs(mean) < ROUNDING else abs(mean) / max(error, TINY)

        # With heavy tails, a smaller variance may only mean that no outlier came this time.
        z_of_spread = 0.0
        if 0 < variance_then < variance_now:
            central_fourth = fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4
            kurtosis = central_fourth / variance_now**2
            error = np.sqrt((max(kurtosis, 3) - 1) * (1 / n_now + 1 / n_then))
            z_of_spread = np.log(variance_now / variance_then) / error
        z = max(z_of_mean, z_of_spread)
        variance_now = variance_now if z > _CLEAR_Z else variance_then

        # The PSI is that of two normal distributions, over the first one's tenths.
        edges = ndtri(np.linspace(0, 1, _NUMBER_BINS + 1)) * np.sqrt(max(variance_then, ROUNDING))
        then = np.full(_NUMBER_BINS, 1 / _NUMBER_BINS)
        now = np.diff(ndtr((edges - mean) / np.sqrt(max(variance_now, ROUNDING))))
        is_empty = now * n_now < 0.05  # The bin expects under a twentieth of a row.
        return np.array([then, np.where(is_empty, 0, now)]), float(2 * ndtr(-z))
