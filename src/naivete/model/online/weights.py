"""The weights of an online model's estimates, with what is known of their uncertainty."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.kernels.kalman import (
    LEAST,
    MEAN,
    PRIOR_VARIANCE,
    RUN_CLASS,
    RUN_LOG_CHANCE,
    learn_weights,
)
from naivete.kernels.tolerances import LARGEST
from naivete.model.online.clock import Clock
from naivete.model.online.part import Estimate
from naivete.statistics.base import checked

# A row takes time in proportion to the covariance, which is kept to about 1 MB. That is all of it
# for up to 362 estimates.
_COVARIANCE_SIZE = 2**17
# A weight regains this share of its prior variance with each row, so that it can follow a change.
# All of it is back in about 30,000 rows.
_PROCESS_NOISE = 3e-5
# Rows that come class by class would teach the weights to favour the latest class. So where rows
# do not fade, a run of one class stops teaching them once it is this unlikely in a random order.
_LEAST_LOG_CHANCE = math.log(1e-3)


class Weights:
    """The mean and covariance of the weights' normal posterior.

    `kernels.kalman` describes `array` and `covariance`. Both are padded with zeros to whole blocks.
    """

    def __init__(self, estimates: Sequence[Estimate]) -> None:
        self.identities, n = [own.identity for own in estimates], len(estimates)
        n_blocks = max(1, min(n, -(-n * n // _COVARIANCE_SIZE)))
        size = -(-n // n_blocks)
        self.array = np.zeros((3, n_blocks * size))
        for row, name in ((MEAN, "mean"), (PRIOR_VARIANCE, "variance"), (LEAST, "least")):
            self.array[row, :n] = [getattr(own, name) for own in estimates]
        self.covariance = np.eye(size) * self.array[PRIOR_VARIANCE].reshape(n_blocks, size, 1)
        self.run, self._work = np.zeros(2), np.zeros((3, 0))

    @property
    def mean(self) -> ndarray:
        return self.array[MEAN, : len(self.identities)]

    def learn(self, estimates: ndarray, labels: Labels, clock: Clock) -> None:
        """Update the weights, from estimates that were made before those rows were counted."""
        if self._work.shape[1] < (width := max(self.array.shape[1], len(labels.classes))):
            self._work = np.zeros((3, width))
        learn_weights(
            estimates,
            len(clock.recent),
            clock.log_prior,
            labels.codes,
            labels.sample_weight,
            clock.mean_weight,
            _PROCESS_NOISE,
            -math.inf if clock.fades else _LEAST_LOG_CHANCE,
            self.run,
            self.array,
            self.covariance,
            self._work,
        )

    def meet_class(self, k: int) -> None:
        """Start a run at a class's first row, which nothing could have predicted."""
        self.run[RUN_CLASS], self.run[RUN_LOG_CHANCE] = k, -LARGEST

    def take_over(self, earlier: "Weights") -> None:
        """Keep what `earlier` had learned about the estimates that both have."""
        index = {identity: at for at, identity in enumerate(earlier.identities)}
        places = np.full(self.array.shape[1], -1)
        places[: len(self.identities)] = [index.get(own, -1) for own in self.identities]
        is_old, self.run = places >= 0, earlier.run
        self.array[:, is_old] = earlier.array[:, places[is_old]]
        # A covariance carries over only if both estimates were in one block before, too.
        earlier_size = max(earlier.covariance.shape[1], 1)
        places_by_block = places.reshape(*self.covariance.shape[:2], 1)
        blocks, offsets = np.divmod(places_by_block, earlier_size)
        were_related = (blocks >= 0) & (blocks == blocks.swapaxes(1, 2))
        if were_related.any():
            old = earlier.covariance[blocks, offsets, offsets.swapaxes(1, 2)]
            np.copyto(self.covariance, old, where=were_related)

    def move_toward(self, other: "Weights", share: float) -> None:
        """Average with the other's weights, where `share` is its share of the merged rows."""
        self.array += share * (other.array - self.array)
        self.covariance += share * (other.covariance - self.covariance)

    def to_data(self) -> dict[str, Any]:
        return {"weights": self.array, "covariance": self.covariance, "run": self.run}

    def restore(self, data: dict[str, Any]) -> None:
        self.run = checked(data["run"], self.run.shape)
        self.array = checked(data["weights"], self.array.shape)
        self.covariance = checked(data["covariance"], self.covariance.shape)
