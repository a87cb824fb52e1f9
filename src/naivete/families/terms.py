"""The few shapes that evidence takes. Summaries, plots and exports know nothing else of a family.

Every array has the classes on its last axis. A blank cell adds nothing unless a term says so.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

# A count table's first two slots; values follow.
UNSEEN_SLOT, BLANK_SLOT, FIRST_SLOT = 0, 1, 2
TAIL = 8.0  # The degrees of freedom of a Cloud's bells.
_NORMAL_OCTILES = np.array([-1.534, -0.887, -0.489, -0.157, 0.157, 0.489, 0.887, 1.534])


@dataclass(frozen=True)
class Term(ABC):
    features: tuple[int, ...]
    weight: float  # Already part of the evidence. It is 1 in a plain model.

    @abstractmethod
    def typical(self, class_weights: ndarray) -> tuple[ndarray, ndarray]:
        """Cases like those in training: each one's weight, and its evidence."""

    def portions(self) -> ndarray:
        """Each feature's part in the term."""
        return np.full(len(self.features), 1 / len(self.features))


@dataclass(frozen=True)
class Lookup(Term):
    """A table with one axis per feature, indexed by slot.

    An axis is a list of categories, or an array of bin edges. Slot FIRST_SLOT + i is category i,
    or the bin of the values that are at least i edges and below the rest.
    """

    axes: tuple[Sequence[Any] | ndarray, ...]
    evidence: ndarray
    counts: ndarray
    impossible: ndarray | None = None  # 1 where an unsmoothed probability is 0.

    def typical(self, class_weights: ndarray) -> tuple[ndarray, ndarray]:
        evidence = (
            self.evidence if self.impossible is None else self.evidence - 50 * self.impossible
        )
        return self.counts.sum(axis=-1).ravel(), evidence.reshape(-1, len(class_weights))


class Factored(NamedTuple):
    """peak - (gap x narrower - apart) x (gap x both + apart), where gap is the value less mean."""

    low: float  # The value is first held within these.
    high: float
    mean: ndarray
    peak: ndarray
    narrower: ndarray
    apart: ndarray
    both: ndarray


@dataclass(frozen=True)
class Curve(Term):
    """weight x the log of a normal density. Values are first held within `limits`."""

    mean: ndarray
    deviation: ndarray
    limits: tuple[float, float] | None = None

    def at(self, values: ndarray) -> ndarray:
        if not self.deviation.any():  # A constant column.
            return np.zeros((len(values), len(self.mean)))
        held = values if self.limits is None else np.clip(values, *self.limits)
        z = (held[:, None] - self.mean) / self.deviation
        return -self.weight * (z * z / 2 + np.log(self.deviation * np.sqrt(2 * np.pi)))

    def factored(self) -> "Factored":
        """The same differences between classes, in a form that keeps them however far out."""
        scale, widest = np.sqrt(self.weight / 2) / self.deviation, int(self.deviation.argmax())
        narrower, apart = scale - scale[widest], (self.mean - self.mean[widest]) * scale[widest]
        middle, reach = float(self.mean[widest]), 1e100 * float(self.deviation[widest])
        return Factored(
            *(self.limits or (middle - reach, middle + reach)),
            self.mean,
            -self.weight * np.log(self.deviation * np.sqrt(2 * np.pi)),
            narrower * (narrower > 1e-13 * scale),
            apart * (abs(apart) > 1e-13),
            scale + scale[widest],
        )

    def typical(self, class_weights: ndarray) -> tuple[ndarray, ndarray]:
        common = np.argsort(-class_weights, kind="stable")[:50]
        values = self.mean[common, None] + self.deviation[common, None] * _NORMAL_OCTILES
        return np.repeat(class_weights[common], len(_NORMAL_OCTILES)), self.at(values.ravel())


@dataclass(frozen=True)
class Line(Term):
    """intercept + slope x value. With a threshold, the value is 1 above it and else 0."""

    slope: ndarray
    intercept: ndarray
    threshold: float | None
    mean: ndarray  # The value's mean in training.
    impossible: tuple[ndarray, ndarray] | None = None  # A line that counts factors of 0.

    def typical(self, class_weights: ndarray) -> tuple[ndarray, ndarray]:
        mean = self.mean @ class_weights / class_weights.sum()
        if mean <= 1:
            weights, values = np.array([1 - mean, mean]), np.array([0.0, 1.0])
        else:
            weights, values = class_weights[:50], self.mean[:50]
        return weights, self.intercept + self.slope * values[:, None]


@dataclass(frozen=True)
class Cloud(Term):
    """Heavy-tailed bells over several columns, in place of those columns' `curves`.

    With z = (value held within low and high - low) / (high - low), each bell adds
    height - power x log(1 + |slopes @ z + shifts| ** 2). Any blank makes the whole term 0.
    """

    low: ndarray
    high: ndarray
    slopes: ndarray  # Bells x classes x columns x columns, lower triangular.
    shifts: ndarray  # Bells x classes x columns.
    powers: ndarray  # By bell.
    height: ndarray  # Of all the bells together, by class.
    curves: Sequence[Curve]  # Other terms add these, and this one takes them away again.

    def at(self, values: ndarray) -> ndarray:
        z = (np.clip(values, self.low, self.high) - self.low) / (self.high - self.low)
        white = z @ self.slopes.swapaxes(2, 3) + self.shifts[:, :, None]
        bells = np.tensordot(self.powers, np.log1p((white * white).sum(axis=3)), 1).T
        return self.height - bells - sum(c.at(x) for c, x in zip(self.curves, values.T))

    def portions(self) -> ndarray:
        """By how much a feature's linear and quadratic coefficients differ between classes."""
        precision = self.slopes.swapaxes(2, 3) @ self.slopes
        covariance = np.linalg.inv(precision)
        linear = (self.slopes.swapaxes(2, 3) @ self.shifts[..., None])[..., 0]
        middle = -(covariance @ linear[..., None]).mean(axis=1, keepdims=True)
        variance = covariance.diagonal(axis1=2, axis2=3).mean(axis=1)
        moves = (linear + (precision @ middle)[..., 0]).var(axis=1) * variance
        moves += (precision.var(axis=1) * variance[:, None]).sum(axis=2) * variance / TAIL
        parts = self.powers @ moves + 1e-300
        return parts / parts.sum()

    def typical(self, class_weights: ndarray) -> tuple[ndarray, ndarray]:
        common = np.argsort(-class_weights, kind="stable")[:30]
        noise = np.random.default_rng(0).normal(size=(len(common), len(self.low), 16))
        white = noise / np.sqrt(TAIL) - self.shifts[-1, common, :, None]
        z = np.linalg.solve(self.slopes[-1, common], white).swapaxes(1, 2)
        values = self.low + z.reshape(-1, len(self.low)) * (self.high - self.low)
        return np.repeat(class_weights[common], 16), self.at(values)


@dataclass(frozen=True)
class Wording(Term):
    """A text column, as far as its commonest words show it. No formula or query can hold it."""

    words: Sequence[str]
    counts: ndarray  # Words x classes.
    evidence: ndarray  # Of a text that is that word alone.

    def typical(self, class_weights: ndarray) -> tuple[ndarray, ndarray]:
        random, cases = np.random.default_rng(0), []
        common = np.argsort(-class_weights, kind="stable")[:30]
        for k in common:
            length = int(np.clip(self.counts[:, k].sum() / (class_weights[k] or 1), 1, 100))
            picks = np.searchsorted(
                self.counts[:, k].cumsum(), random.random((16, length)) * self.counts[:, k].sum()
            )
            cases.append(np.r_[self.evidence, [0 * class_weights]][picks].sum(axis=1) / length**0.5)
        return np.repeat(class_weights[common], 16), np.concatenate(cases)
