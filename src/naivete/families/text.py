"""Prose: counts of words, and in a tuned model of word pairs, straight from the text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Positions, Table
from naivete.data.tokens import tokenise, tokenise_in_parts
from naivete.families.base import Description, Family, Smoothing, Workload, check_amounts
from naivete.families.candidate import Candidate, HeldOut, TuningRows
from naivete.families.smoothing import ratios
from naivete.kernels.text import COMPLEMENT, MULTINOMIAL, Formula
from naivete.statistics.word_table import WordTable
from naivete.statistics.words import WORDS_IN, LabelledTexts, WordCounts
from naivete.terms.bag_of_words import SHOWN_WORDS, BagOfWords, word_formula

_FORMS = {"multinomial": MULTINOMIAL, "complement": COMPLEMENT}
# Vocabularies are slow to add up, so chunks should be few. A text costs about 200 numbers' time.
_WORKLOAD = Workload(fixed_size=2**19, extra_cells=200)


@dataclass(frozen=True, eq=False)
class Text(Family[WordCounts]):
    """One column. The defaults are the plain model's: multinomial Naive Bayes on single words."""

    name = "text"
    alpha: float = 1.0
    units: tuple[str, ...] = ("words",)  # What is counted, each in a table of its own.
    binary: bool = False  # Whether a word counts only once in each text.
    # Each table's estimates: a form of `kernels.text`, and its smoothing as a multiple of alpha.
    forms: tuple[tuple[str, float], ...] = (("multinomial", 1.0),)
    length_power: float = 0.0  # Evidence is divided by the number of known words to this power.

    @classmethod
    def plain(cls, features: Positions, smoothing: Smoothing) -> list[Self]:
        return [cls((feature,), smoothing.alpha) for feature in features]

    @property
    def workload(self) -> Workload:
        return _WORKLOAD

    @property
    def estimates(self) -> Sequence[tuple[int, ...]]:
        return [tuple(self.features)] * (len(self.units) * len(self.forms))

    def empty(self, n_classes: int) -> WordCounts:
        return WordCounts([WordTable(n_classes) for _ in self.units], self.units, self.binary)

    def count(self, table: Table, labels: Labels) -> WordCounts:
        counts = self.empty(len(labels.classes))
        for rows, tokens in tokenise_in_parts(table.texts(self.features[0])):
            LabelledTexts(tokens, labels.take(rows)).add_to(counts)
        return counts

    def count_row(self, table: Table, labels: Labels) -> LabelledTexts:
        return LabelledTexts(tokenise(table.texts(self.features[0])), labels)

    @cached_property
    def _formulas(self) -> list[list[Formula]]:
        """For each table, those that have any weight."""
        weights = np.ones(len(self.estimates)) if self.weights is None else self.weights
        return [
            [
                word_formula(_FORMS[form], multiple * self.alpha, weight, float(self.length_power))
                for (form, multiple), weight in zip(self.forms, own_weights)
                if weight
            ]
            for own_weights in weights.reshape(len(self.units), -1).tolist()
        ]

    def term(self, statistics: WordCounts, class_count: ndarray) -> BagOfWords:
        return BagOfWords(self.features, statistics, self._formulas, is_smoothed=self.alpha > 0)

    def describe(self, statistics: WordCounts, index: int) -> Description:
        single_words = statistics.tables[0]
        numbers, counts = single_words.commonest(SHOWN_WORDS)
        rows, classes = np.nonzero(counts)
        words, totals = single_words.vocabulary.words(numbers), single_words.class_totals[classes]
        return {
            "class": classes,
            "word": [words[row] for row in rows],
            "count": counts[rows, classes],
            "total": totals,
            "probability": ratios(counts[rows, classes], totals),
        }

    def candidate(self, rows: TuningRows) -> Candidate:
        return _TextCandidate(self.tuned(), rows)

    def weight_priors(self) -> list[tuple[float, float]]:
        """The mean and variance that each weight of the tuned form starts with, in a stream."""
        return [(0.2, 0.5)] * len(self.estimates)

    def tuned(self) -> Self:
        """Binary counts and word pairs follow Wang and Manning (2012).

        Light smoothing suits rare, telling words, and heavier smoothing suits common ones. The
        evidence of correlated words grows more like the root of their number than like the number.
        The multiples of alpha were chosen on the benchmark texts.
        """
        forms = (("multinomial", 0.03), ("multinomial", 0.5), ("complement", 1.0))
        family = replace(self, units=("words", "pairs"), binary=True, forms=forms, length_power=0.5)
        return replace(family, weights=np.ones(len(family.estimates)))

    def grown(self, factor: float) -> Self:
        return replace(self, alpha=self.alpha * factor)

    def check(self) -> None:
        super().check()
        check_amounts(self.alpha, self.length_power, *(multiple for _, multiple in self.forms))
        has_known_forms = {form for form, _ in self.forms} <= set(_FORMS)
        has_known_units = self.units[:1] == ("words",) and set(self.units) <= set(WORDS_IN)
        if len(self.features) != 1 or not has_known_units or not has_known_forms:
            raise ValueError("a text column is out of range")


class _TextCandidate(Candidate):
    family: Text
    is_calibrated = False
    needs_every_row = True

    def scores_by_estimate(
        self, statistics: WordCounts, class_count: ndarray, table: Table
    ) -> Iterator[ndarray]:
        for only_one in np.eye(len(self.family.estimates)):
            term = replace(self.family, weights=only_one).term(statistics, class_count)
            yield term.scores(table, len(class_count))

    def held_out(self, statistics: WordCounts, n_rows: int) -> Iterator[HeldOut]:
        table, labels = self.rows.table.slice(0, n_rows), self.rows.labels
        term = self.family.term(statistics, labels.class_count())
        return map(HeldOut.by_row, term.leave_one_out(table, labels))
