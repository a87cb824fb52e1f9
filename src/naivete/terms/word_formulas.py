"""The formulas that one table of words is scored by. `kernels.text` defines them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.labels import UNWEIGHTED, Labels
from naivete.kernels.lanes import padded
from naivete.kernels.text import ALPHA, FIRST_LOG, score_texts
from naivete.statistics.vocabulary import Units
from naivete.statistics.word_table import WordTable

_TABLED_LOGS = 1024  # Nearly all counts of a word in a class are whole numbers below this.
_TOKENS_PER_CACHED_WORD = 256  # A batch must be this much longer for a cached row to pay.
CACHE_SIZE = 2**17  # Numbers: 1 MB, which stays in a second-level cache.
NOTHING_LEFT_OUT = Labels((), np.empty(0, np.int32), UNWEIGHTED)


class Formula(NamedTuple):
    form: int
    alpha: float
    weight: float = 1.0


class Formulas:
    """A text's evidence is divided by its length to the `length_power`.

    The length is the number of its known words, or with `counts_unknown` of all its words.
    """

    def __init__(
        self, each: Sequence[Formula], length_power: float = 0.0, counts_unknown: bool = False
    ) -> None:
        self.each, self.length_power, self.counts_unknown = each, length_power, counts_unknown

    @cached_property
    def _array(self) -> ndarray:
        fields = np.array(self.each, np.float64)
        counts = np.arange(_TABLED_LOGS) + fields[:, [ALPHA]]
        return np.hstack([fields, np.log(np.where(counts > 0, counts, 1.0))])

    def _in_stored_units(self, table: WordTable) -> ndarray:
        """Faded counts are stored in other units, and so must the smoothing be."""
        if table.fade == 1:
            return self._array
        array = self._array[:, : FIRST_LOG + 1].copy()
        array[:, ALPHA] /= table.fade
        array[:, FIRST_LOG] -= np.log(table.fade) * (array[:, ALPHA] > 0)
        return array

    def add_scores(
        self, table: WordTable, units: Units, scores: ndarray, left_out: Labels = NOTHING_LEFT_OUT
    ) -> None:
        """`scores` is outputs x texts x classes: one for each formula, or one for their sum.

        `left_out` gives the labels that these texts were counted with. Each text is then scored
        as if it had not been counted.
        """
        n_outputs, width, n_cached = len(scores), padded(scores.shape[2] + 2), 0
        if n_outputs == 1 and left_out is NOTHING_LEFT_OUT:
            n_cached = min(units.found.shape[1] // _TOKENS_PER_CACHED_WORD, CACHE_SIZE // width)
        score_texts(
            table.postings,
            units.found,
            units.texts,
            self._in_stored_units(table),
            self.length_power,
            self.counts_unknown,
            left_out.codes,
            left_out.sample_weight,
            np.zeros((len(self.each) + n_outputs + n_cached, width)),
            scores,
        )
