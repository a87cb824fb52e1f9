"""Prose: counts of words, and in a tuned model of other units too, straight from the text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Positions, Table
from naivete.families.base import Description, Family, Smoothing, Workload, check_amounts
from naivete.families.candidate import Candidate, HeldOut, TuningRows
from naivete.families.smoothing import ratios
from naivete.kernels.text import COMPLEMENT, MULTINOMIAL, TELLING
from naivete.statistics.word_table import WordTable
from naivete.statistics.words import UNITS, LabelledTexts, Reading, WordCounts
from naivete.terms.bag_of_words import SHOWN_WORDS, BagOfWords
from naivete.terms.word_formulas import Formula, Formulas

_FORMS = {"multinomial": MULTINOMIAL, "complement": COMPLEMENT, "telling": TELLING}
# Light smoothing suits rare words, and heavier smoothing suits common ones. The multiples of alpha
# were chosen on the benchmark texts, as were the weights that a stream starts from.
_TUNED_FORMS = (("multinomial", 0.03), ("telling", 0.15), ("multinomial", 0.5), ("complement", 1.0))
_STARTING_WEIGHTS, _STARTING_VARIANCE = (0.05, 0.25, 0.05, 0.05), 0.1
# Vocabularies are slow to add up, so chunks should be few. A text costs about 200 numbers' time.
_WORKLOAD = Workload(fixed_size=2**19, extra_cells=200)


@dataclass(frozen=True, eq=False)
class Text(Family[WordCounts]):
    """One column. The defaults are the plain model's: multinomial Naive Bayes on single words."""

    name = "text"
    allows_negative_weights = True
    alpha: float = 1.0
    units: tuple[str, ...] = ("words",)  # What is counted, each in a table of its own.
    binary: bool = False  # Whether a word counts only once in each text.
    punctuation: bool = False  # Whether each such sign is a word.
    # Each table's estimates: a form of `kernels.text`, and its smoothing as a multiple of alpha.
    forms: tuple[tuple[str, float], ...] = (("multinomial", 1.0),)
    length_power: float = 0.0  # Evidence is divided by the number of known words to this power.
    counts_unknown: bool = False  # Whether by that of all words, so that unknown ones weaken it.

    @classmethod
    def plain(cls, features: Positions, smoothing: Smoothing) -> list[Self]:
        return [cls((feature,), smoothing.alpha) for feature in features]

    @property
    def workload(self) -> Workload:
        return _WORKLOAD

    @property
    def estimates(self) -> Sequence[tuple[int, ...]]:
        return [tuple(self.features)] * (len(self.units) * len(self.forms))

    @cached_property
    def reading(self) -> Reading:
        return Reading(self.units, self.binary, self.punctuation)

    def empty(self, n_classes: int) -> WordCounts:
        return WordCounts([WordTable(n_classes) for _ in self.units], self.reading)

    def count(self, table: Table, labels: Labels) -> WordCounts:
        counts = self.empty(len(labels.classes))
        for rows, tokens in self.reading.tokens_in_parts(table.texts(self.features[0])):
            LabelledTexts(tokens, labels.take(rows)).add_to(counts)
        return counts

    def count_row(self, table: Table, labels: Labels) -> LabelledTexts:
        return LabelledTexts(self.reading.tokens(table.texts(self.features[0])), labels)

    @cached_property
    def _formulas(self) -> list[Formulas]:
        """For each table, those that have any weight."""
        weights = np.ones(len(self.estimates)) if self.weights is None else self.weights
        each = (
            [
                Formula(_FORMS[form], multiple * self.alpha, weight)
                for (form, multiple), weight in zip(self.forms, own_weights)
                if weight
            ]
            for own_weights in weights.reshape(len(self.units), -1).tolist()
        )
        return [Formulas(own, float(self.length_power), bool(self.counts_unknown)) for own in each]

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
        return [(mean, _STARTING_VARIANCE) for _ in self.units for mean in _STARTING_WEIGHTS]

    def tuned(self) -> Self:
        """Binary counts and word pairs follow Wang and Manning (2012).

        The evidence of correlated words grows more like the root of their number than like the
        number.
        """
        return replace(
            self,
            units=tuple(UNITS),
            binary=True,
            punctuation=True,
            forms=_TUNED_FORMS,
            length_power=0.5,
            counts_unknown=True,
            weights=np.ones(len(UNITS) * len(_TUNED_FORMS)),
        )

    def words_alone(self) -> Self:
        """One table, with one estimate at weight 1: the telling one, if there is such."""
        names = [form for form, _ in self.forms]
        chosen = names.index("telling") if "telling" in names else 0
        return replace(self, units=("words",), weights=np.eye(len(names))[chosen])

    def reusing(self, statistics: WordCounts) -> WordCounts:
        if statistics.reading == self.reading:
            return statistics
        by_unit = dict(zip(statistics.reading.units, statistics.tables))
        return WordCounts([by_unit[unit] for unit in self.units], self.reading)

    def grown(self, factor: float) -> Self:
        return replace(self, alpha=self.alpha * factor)

    def check(self) -> None:
        super().check()
        check_amounts(self.alpha, self.length_power, *(multiple for _, multiple in self.forms))
        has_known_forms = {form for form, _ in self.forms} <= set(_FORMS)
        has_known_units = self.units[:1] == ("words",) and set(self.units) <= set(UNITS)
        if len(self.features) != 1 or not has_known_units or not has_known_forms:
            raise ValueError("a text column is out of range")


class _TextCandidate(Candidate):
    family: Text
    is_calibrated = False
    needs_every_row = True

    @property
    def optional_parts(self) -> Sequence[ndarray]:
        """Every table but that of the words."""
        return np.split(np.arange(len(self.family.estimates)), len(self.family.units))[1:]

    def keep_only(self, estimates: ndarray) -> None:
        family, tables = self.family, np.unique(estimates // len(self.family.forms))
        units = tuple(family.units[table] for table in tables)
        self.family = replace(family, units=units, weights=np.ones(len(estimates)))

    def scores_by_estimate(
        self, statistics: WordCounts, class_count: ndarray, table: Table
    ) -> Iterator[ndarray]:
        tokens = self.family.reading.tokens(table.texts(self.family.features[0]))
        return iter(self.family.term(statistics, class_count).scores_by_formula(tokens))

    def held_out(self, statistics: WordCounts, n_rows: int) -> Iterator[HeldOut]:
        family, labels = self.family, self.rows.labels.take(slice(0, n_rows))
        tokens = family.reading.tokens(self.rows.table.slice(0, n_rows).texts(family.features[0]))
        scores = family.term(statistics, labels.class_count()).scores_by_formula(tokens, labels)
        return map(HeldOut.by_row, scores)
