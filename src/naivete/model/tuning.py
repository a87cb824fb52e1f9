"""What tuning adds to a plan, besides its families' weights."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.families.base import Family, check_amounts
from naivete.statistics.base import checked


@dataclass(frozen=True, eq=False)
class Tuning:
    """The offsets, and what a question needs. Estimates are numbered through the families."""

    n_rows: int  # In the sample.
    offsets: Mapping[Any, float]  # By label; a class that came later has none.
    feature_shares: ndarray  # Each feature's part of all the evidence.
    solo_weights: ndarray  # By estimate: its weight if its column were the only one.
    best_estimates: ndarray  # Of each of the strongest columns, when it stands alone.
    correlation: ndarray  # Of the best estimates' evidence, within classes.
    # Trust in the tuned weights falls fast as columns go missing: to about 2/3 without a tenth of
    # the evidence. The power was chosen on questions about the benchmark tables.
    trust_power: float = 4.0
    total_count: float | None = None  # The weight of all the rows at the fit that tuned it.
    optional: tuple[int, ...] = ()  # A row that leaves out only these columns has blanks there.
    # The rows without a label that some families have counted too, and their guesses' weight.
    unlabelled_rows: int = 0
    guessed_count: float = 0.0

    def offset(self, classes: Sequence[Any]) -> ndarray:
        return np.array([self.offsets.get(label, 0.0) for label in classes], np.float64)

    def trust(self, asked: Collection[int]) -> float:
        """How far the tuned weights hold for a question that names only those features."""
        if len(asked) <= 1:
            return 0.0
        return min(1.0, float(self.feature_shares[list(asked)].sum())) ** self.trust_power

    def for_question(
        self, families: Sequence[Family[Any]], asked: Collection[int]
    ) -> list[Family[Any]]:
        """The families with weights of trust x tuned + (1 - trust) x solo.

        Each best estimate's solo weight is divided by its summed correlation with the asked ones,
        so that two columns which say the same thing count once.
        """
        estimates = [(family, features) for family in families for features in family.estimates]
        is_asked = np.array([estimates[best][1][0] in asked for best in self.best_estimates], bool)
        solo = self.solo_weights.copy()
        solo[self.best_estimates] /= np.maximum(self.correlation @ is_asked, 1)
        trust = self.trust(asked)
        weights = trust * weights_of(families) + (1 - trust) * solo
        # A column that is not asked arrives as a blank, which must not be read as one.
        applies = [
            not family.reads_blanks or all(feature in asked for feature in features)
            for family, features in estimates
        ]
        return with_weights(families, weights * np.array(applies, bool))

    def check(self, families: Sequence[Family[Any]], n_features: int) -> None:
        n_best = len(self.best_estimates)
        check_amounts(self.trust_power, self.total_count or 0, self.guessed_count)
        checked(self.feature_shares, (n_features,))
        checked(self.solo_weights, weights_of(families).shape)
        checked(self.best_estimates, (n_best,), np.int64)
        checked(self.correlation, (n_best, n_best))
        checked(self.offset(list(self.offsets)), (len(self.offsets),))
        if not set(self.best_estimates.tolist()) <= set(range(len(self.solo_weights))):
            raise ValueError("an estimate is not there")


def weights_of(families: Sequence[Family[Any]]) -> ndarray:
    return np.concatenate([np.zeros(0), *(f.weights for f in families if f.weights is not None)])


def with_weights(families: Sequence[Family[Any]], weights: ndarray) -> list[Family[Any]]:
    parts = np.split(weights, np.cumsum([len(family.estimates) for family in families]))
    return [replace(family, weights=own.copy()) for family, own in zip(families, parts)]
