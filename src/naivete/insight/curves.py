"""How well a class's probability ranks its rows above the others."""

from typing import NamedTuple, Self

import numpy as np
from numpy import ndarray


class Curve(NamedTuple):
    """The weight of the rows at or above each distinct probability, from none up to all."""

    hits: ndarray  # Rows of the class.
    false_alarms: ndarray

    @classmethod
    def of(cls, probabilities: ndarray, is_inside: ndarray, weights: ndarray) -> Self:
        _, rank = np.unique(-probabilities, return_inverse=True)
        inside, outside = weights * is_inside, weights * ~is_inside
        return cls(np.bincount(rank + 1, inside).cumsum(), np.bincount(rank + 1, outside).cumsum())

    @property
    def recall(self) -> ndarray:
        return self.hits / self.hits[-1]

    @property
    def false_alarm_rate(self) -> ndarray:
        return self.false_alarms / self.false_alarms[-1]

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.recall, self.false_alarm_rate))

    def auc_error(self, row_weight: float) -> float:
        """Its standard error (DeLong, DeLong and Clarke-Pearson, 1988)."""
        recall, alarms, auc = self.recall, self.false_alarm_rate, self.auc
        of_hits = np.diff(recall) @ (1 - (alarms[1:] + alarms[:-1]) / 2 - auc) ** 2
        of_alarms = np.diff(alarms) @ ((recall[1:] + recall[:-1]) / 2 - auc) ** 2
        return float(
            np.sqrt(row_weight * (of_hits / self.hits[-1] + of_alarms / self.false_alarms[-1]))
        )

    @property
    def average_precision(self) -> float:
        """Without interpolation, as scikit-learn's."""
        precision = self.hits[1:] / (self.hits + self.false_alarms)[1:]
        return float(np.diff(self.recall) @ precision)

    @property
    def ks(self) -> float:
        """Kolmogorov and Smirnov's statistic: the widest gap between the two distributions."""
        return float(abs(self.recall - self.false_alarm_rate).max())

    def deciles(self) -> list[dict[str, float]]:
        """From the likeliest tenth down. Rows that tie are spread evenly."""
        rows = self.hits + self.false_alarms
        found = np.interp(np.linspace(0, 1, 11), rows / rows[-1], self.recall)
        overall_rate = self.hits[-1] / rows[-1]
        return [
            {
                "decile": n,
                "rate": float(lift * overall_rate),
                "lift": float(lift),
                "found": float(so_far),
            }
            for n, lift, so_far in zip(range(1, 11), 10 * np.diff(found), found[1:])
        ]
