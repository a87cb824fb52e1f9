"""What tuning adds to a plan besides its blocks' weights."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.families.base import Block, checked


@dataclass(frozen=True, eq=False)
class Tuning:
    """Arrays 'by estimate' run through the blocks' weights in order."""

    rows: int  # In the sample.
    offsets: Mapping[Any, float]  # By label; a class that came later has none.
    shares: ndarray  # By feature: its part of all the evidence.
    solo: ndarray  # By estimate: its weight if its column were the only one.
    leads: ndarray  # The strongest columns' solo estimates.
    overlap: ndarray  # Leads x leads: how far their evidence moves together within a class.

    def offset(self, classes: Sequence[Any]) -> ndarray:
        return np.array([self.offsets.get(label, 0.0) for label in classes], np.float64)

    def asking(self, blocks: Sequence[Block], named: Collection[int]) -> tuple[list[Block], float]:
        """The blocks for a question that names only those features, and its trust in tuning.

        Tuned weights suit each other, so they count as far as the question covers their columns.
        The rest goes to each column's own evidence, divided among the columns that repeat it.
        """
        trust = min(1.0, float(self.shares[list(named)].sum())) ** 4 if len(named) > 1 else 0.0
        owners = [(block, features) for block in blocks for features in block.owners]
        asked = np.array([all(f in named for f in features) for _, features in owners], bool)
        asked |= np.array([not block.reads_blanks for block, _ in owners], bool)
        is_lead = np.array([owners[lead][1][0] in named for lead in self.leads], bool)
        solo = self.solo.copy()
        solo[self.leads] /= np.maximum(self.overlap @ is_lead, 1)
        weights = trust * weights_of(blocks) + (1 - trust) * solo
        return with_weights(blocks, weights * asked), trust

    def check(self, blocks: Sequence[Block], n_features: int) -> None:
        checked(self.shares, (n_features,))
        checked(self.solo, weights_of(blocks).shape)
        checked(self.overlap, checked(self.leads, (len(self.leads),), np.int64).shape * 2)
        checked(self.offset(list(self.offsets)), (len(self.offsets),))
        if not set(self.leads.tolist()) <= set(range(len(self.solo))):
            raise ValueError("an estimate is not there")


def weights_of(blocks: Sequence[Block]) -> ndarray:
    return np.concatenate([np.zeros(0), *(b.weights for b in blocks if b.weights is not None)])


def with_weights(blocks: Sequence[Block], weights: ndarray) -> list[Block]:
    cuts = np.cumsum([len(block.owners) for block in blocks])
    return [replace(b, weights=own.copy()) for b, own in zip(blocks, np.split(weights, cuts))]
