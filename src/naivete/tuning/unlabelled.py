"""Learn from rows that have no label, by expectation-maximisation (Nigam et al., 2000).

The tuned model guesses their labels. Simple *pooled* families count the labelled rows and the
guessed ones together, and guess again, for a few rounds. Each row goes to its likeliest class, with
a weight for how clear that is, as in classification EM (Celeux and Govaert, 1992).

EM may find clusters that are not the classes. So its evidence stands beside the tuned model's, and
the labelled rows decide how far each is trusted, by cross-validating the whole of it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table, compact
from naivete.families.base import Family, Smoothing
from naivete.families.candidate import TuningRows, at_weight_one, cross_validate
from naivete.families.categorical import CategoryLift
from naivete.families.histogram import Histogram
from naivete.families.lift import LEAST_ALPHA, ROWS_PER_ALPHA
from naivete.families.multinomial import Multinomial
from naivete.families.text import Text
from naivete.families.trees import Trees
from naivete.kernels.softmax import softmax
from naivete.kernels.tolerances import NO_EVIDENCE
from naivete.model.decisions import logged
from naivete.model.plan import Plan
from naivete.model.tally import Tally
from naivete.statistics.words import LabelledTexts
from naivete.tuning.solver import Solver
from naivete.tuning.validation import ValidationSet

# These were chosen on the benchmark texts, with ten labels a class. More rounds drift from the
# labels.
_ROUNDS = 5
_SHARPNESS = 1.5  # The deviation that scores are given before they become probabilities.
# This share of each class's mean score is taken out, so that no class swallows the others. All of
# it would force the classes to be equally common.
_CENTRING = 0.5
_BANDWIDTH = 3.0  # Of the pooled histograms, in bins.
# The two weights have a normal prior around these, with a deviation of 1. Words cluster by topic. A
# table's clusters are seldom its classes, so there the pooled weight must also pass a hurdle, in
# standard errors.
_PRIOR_FOR_WORDS, _PRIOR_FOR_TABLES, _L2, _HURDLE = (0.7, 0.5), (1.0, 0.0), 1.0, 0.75
_MOST_VALIDATION_ROWS = 2000  # Enough for two weights.


class Pooled(NamedTuple):
    """What EM came to. Its evidence is that of the families, less `centre`, over `deviation`."""

    guesses: Tally  # Of the unlabelled rows alone.
    centre: ndarray  # By class.
    deviation: float


class Trust(NamedTuple):
    tuned: float
    pooled: float


def pooled_families(plan: Plan, unlabelled: Table, unit: float) -> tuple[Family[Any], ...]:
    """One estimate for each column, at weight 1. `unit` is the weight of a row.

    Where there are words, only they are pooled: one column of noise would cluster more easily.
    """
    alpha = max(plan.smoothing.alpha, LEAST_ALPHA) * unit
    by_family, found = plan.schema.features_by_family(), list[Family[Any]]()
    if counts := by_family.get("multinomial"):
        found.append(at_weight_one(Multinomial.plain(counts, Smoothing(alpha))[0]))
    found += [family.words_alone() for family in plan.families if isinstance(family, Text)]
    if found:
        return tuple(found)
    names = ("gaussian", "histogram", "poisson")
    if numbers := sorted(feature for name in names for feature in by_family.get(name, ())):
        (histogram,) = Histogram.plain(compact(numbers), Smoothing(alpha))
        histogram = replace(histogram.with_edges_from(unlabelled, {}), bandwidths=(_BANDWIDTH,))
        found.append(replace(histogram, extents=(), weights=np.ones(len(numbers))))
    if categories := by_family.get("categorical"):
        found.append(at_weight_one(CategoryLift(categories, ROWS_PER_ALPHA * alpha)))
    return tuple(found)


class Guesser:
    """EM on one set of unlabelled rows, from any of the labelled ones."""

    def __init__(self, plan: Plan, rows: TuningRows, unlabelled: Table) -> None:
        self.plan, self.rows, self.unlabelled = plan, rows, unlabelled
        self.families = pooled_families(plan, unlabelled, rows.unit)
        self._tokens = {
            family: family.reading.tokens(unlabelled.texts(family.features[0]))
            for family in self.families
            if isinstance(family, Text)
        }

    def run(self, labels: Labels, tuned: Tally) -> Pooled:
        """`tuned` has counted the rows of those labels under the plan."""
        labelled = Tally.of(self.families, self.rows.table, labels)
        scores = self._tuned_evidence(tuned, self.unlabelled) + logged(
            tuned.class_count + self.rows.unit
        )
        for _ in range(_ROUNDS):
            guessed = self._guessed(scores, labelled.class_count)
            guesses = self._count(guessed)
            scores = self._left_out(labelled.copy().add(guesses), guessed)
        scores -= scores.mean(axis=1, keepdims=True)
        return Pooled(guesses, _CENTRING * scores.mean(axis=0), max(scores.std(), NO_EVIDENCE))

    def _guessed(self, scores: ndarray, class_count: ndarray) -> Labels:
        scores = scores - scores.mean(axis=1, keepdims=True)
        scores -= _CENTRING * scores.mean(axis=0)
        scores *= _SHARPNESS / max(scores.std(), NO_EVIDENCE)
        softmax(scores, np.where(class_count > 0, 0.0, -np.inf), False)
        chance = 1 / max(int(np.count_nonzero(class_count)), 2)
        clearness = np.maximum(scores.max(axis=1) - chance, NO_EVIDENCE) / (1 - chance)
        classes = scores.argmax(axis=1).astype(np.int32)
        return Labels(self.rows.labels.classes, classes, self.rows.unit * clearness)

    def _count(self, guessed: Labels) -> Tally:
        statistics = [
            LabelledTexts(self._tokens[family], guessed).add_to(family.empty(len(guessed.classes)))
            if isinstance(family, Text)
            else family.count(self.unlabelled, guessed)
            for family in self.families
        ]
        return Tally(self.families, guessed.classes, guessed.class_count(), statistics)

    def _left_out(self, tally: Tally, guessed: Labels) -> ndarray:
        """The unlabelled rows' evidence. A text's rare words must not vote for its last guess."""
        scores = np.zeros((self.unlabelled.n_rows, len(tally.classes)))
        for family, statistics in zip(self.families, tally.statistics):
            if isinstance(family, Text):
                term = family.term(statistics, tally.class_count)
                scores += term.scores_by_formula(self._tokens[family], guessed)[0]
            else:
                scores += _evidence([family], [statistics], tally.class_count, self.unlabelled)
        return scores

    def _tuned_evidence(self, tuned: Tally, table: Table) -> ndarray:
        """Without the trees, which remember the labelled rows even where they are held out."""
        assert self.plan.tuning is not None
        kept = [at for at, own in enumerate(self.plan.families) if not isinstance(own, Trees)]
        families, statistics = [self.plan.families[at] for at in kept], tuned.statistics
        evidence = _evidence(families, [statistics[at] for at in kept], tuned.class_count, table)
        return evidence + self.plan.tuning.offset(tuned.classes)

    def trust(self) -> Trust:
        table, labels = self.rows.table, self.rows.labels

        def score(training: Labels, held: ndarray) -> Iterator[ndarray]:
            tuned, rows = Tally.of(self.plan.families, table, training), table.take(held)
            guesses, centre, deviation = self.run(training, tuned)
            tally = guesses.add(Tally.of(self.families, table, training))
            pooled = _evidence(self.families, tally.statistics, tally.class_count, rows)
            # A class's only row says nothing of how well either does.
            can_be_right = training.class_count()[labels.codes[held], None] > 0
            yield self._tuned_evidence(tuned, rows) * can_be_right
            yield (pooled - centre) / deviation * can_be_right

        n_rows, class_count = min(table.n_rows, _MOST_VALIDATION_ROWS), labels.class_count()
        log_prior = np.log(class_count / class_count.sum())
        validation = ValidationSet(
            labels.codes[:n_rows],
            labels.row_weights()[:n_rows],
            log_prior,
            2,
            1,
            self.rows.design_effect,
        )
        estimates = validation.add(cross_validate(score, 2, self.rows, n_rows))
        has_words = any(isinstance(family, Text | Multinomial) for family in self.families)
        prior = np.array(_PRIOR_FOR_WORDS if has_words else _PRIOR_FOR_TABLES)
        solver = Solver(validation, validation.prior_scores + validation.scores(estimates, prior))
        standard_error = np.sqrt(validation.derivatives(estimates[1:], solver.loss).curvature)
        solver.include(estimates[:1], l2=_L2, lower=-prior[0])
        solver.include(
            estimates[1:],
            l2=_L2,
            l1=0.0 if has_words else _HURDLE * standard_error,
            lower=-prior[1],
        )
        return Trust(*np.maximum(prior + solver.solve().weights[estimates], 0).tolist())


def _evidence(
    families: Sequence[Family[Any]], statistics: Sequence[Any], class_count: ndarray, table: Table
) -> ndarray:
    scores = np.zeros((table.n_rows, len(class_count)))
    for family, own in zip(families, statistics):
        scores += family.term(own, class_count).scores(table, len(class_count))
    return scores
