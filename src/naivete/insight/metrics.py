"""Measures of a model's predictions, gathered a batch at a time in bounded memory."""

from typing import Any

import numpy as np
from numpy import ndarray

from naivete.model.decisions import cost_matrix

CALIBRATION_BINS = 10
_KEPT_SCORES = 5_000_000  # Rows x classes kept for ranking. Past that, every other row goes.
_FLOOR = 1e-15  # Of a probability, in the log-loss.


class Measures:
    def __init__(self, classes: tuple[Any, ...], costs: Any) -> None:
        self.classes, self.costs = classes, cost_matrix(costs, classes, closed=False)
        self.confusion = np.zeros((len(classes), len(classes)))  # True x predicted.
        self.log_loss = 0.0
        self.calibration = np.zeros((3, CALIBRATION_BINS))  # Weight, stated and observed.
        self._kept: list[tuple[ndarray, ndarray, ndarray]] = []
        self._share, self._random = 1.0, np.random.default_rng(0)

    def add(
        self, truth: ndarray, weights: ndarray, probabilities: ndarray, decided: ndarray
    ) -> None:
        np.add.at(self.confusion, (truth, decided), weights)
        rows = np.arange(len(truth))
        self.log_loss -= float(weights @ np.log(np.maximum(probabilities[rows, truth], _FLOOR)))
        likeliest = probabilities.argmax(axis=1)
        stated = probabilities[rows, likeliest]
        bins = np.minimum((stated * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
        for sums, values in zip(self.calibration, (1.0, stated, likeliest == truth)):
            sums += np.bincount(bins, weights * values, CALIBRATION_BINS)
        self._kept.append(self._thinned((truth, weights, probabilities), self._share))
        while sum(part[2].size for part in self._kept) > _KEPT_SCORES:
            self._kept, self._share = [self._thinned(self.scores(), 0.5)], self._share / 2

    def _thinned(
        self, part: tuple[ndarray, ndarray, ndarray], share: float
    ) -> tuple[ndarray, ndarray, ndarray]:
        rows = self._random.random(len(part[0])) < share
        return part[0][rows], part[1][rows], part[2][rows]

    def scores(self) -> tuple[ndarray, ndarray, ndarray]:
        """True classes, weights and probabilities: of every row, or of a fair sample of many."""
        truth, weights, probabilities = map(np.concatenate, zip(*self._kept))
        return truth, weights, probabilities

    def roc(self) -> dict[Any, tuple[ndarray, ndarray, ndarray]]:
        """By class, against the rest: false and true positive rates, and their cut-offs."""
        truth, weights, probabilities = self.scores()
        curves = {}
        for k, label in enumerate(self.classes):
            cutoffs, rank = np.unique(-probabilities[:, k], return_inverse=True)
            hits = np.cumsum(np.bincount(rank + 1, weights * (truth == k)))
            false_alarms = np.cumsum(np.bincount(rank + 1, weights * (truth != k)))
            if hits[-1] and false_alarms[-1]:
                curves[label] = (
                    false_alarms / false_alarms[-1],
                    hits / hits[-1],
                    np.r_[np.inf, -cutoffs],
                )
        return curves

    def cutoffs(self) -> tuple[int, ndarray, ndarray]:
        """With two classes: the rarer one, cut-offs on its probability, and the cost a row."""
        truth, weights, probabilities = self.scores()
        rare, cutoffs = int(self.confusion.sum(axis=1).argmin()), np.linspace(0, 1, 101)
        costs = 1 - np.eye(2) if self.costs is None else self.costs
        passed = cutoffs.searchsorted(probabilities[:, rare], "right")
        extra = weights * (costs[truth, rare] - costs[truth, 1 - rare])  # Of flagging each row.
        flagged = np.bincount(passed, extra, len(cutoffs) + 1)[::-1].cumsum()[::-1][1:]
        return rare, cutoffs, (weights @ costs[truth, 1 - rare] + flagged) / weights.sum()

    def coverage(self) -> tuple[ndarray, ndarray, ndarray]:
        """Least confidences; the share of rows that reach each; and the accuracy on those."""
        truth, weights, probabilities = self.scores()
        cutoffs = np.linspace(0, 0.99, 100)
        passed = cutoffs.searchsorted(probabilities.max(axis=1), "right")
        rows, right = (
            np.bincount(passed, counted, len(cutoffs) + 1)[::-1].cumsum()[::-1][1:]
            for counted in (weights, weights * (probabilities.argmax(axis=1) == truth))
        )
        return cutoffs, rows / weights.sum(), right / np.where(rows > 0, rows, np.nan)

    def facts(self) -> dict[str, Any]:
        rows, predicted = self.confusion.sum(axis=1), self.confusion.sum(axis=0)
        right, total = self.confusion.diagonal(), float(rows.sum())
        rates = rows[rows > 0] / total
        areas = [np.trapezoid(hits, alarms) for alarms, hits, _ in self.roc().values()]
        facts = {
            "rows": total,
            "accuracy": float(right.sum() / total),
            "log_loss": self.log_loss / total,
            "auc": float(np.mean(areas)) if areas else None,
            "calibration_error": float(
                abs(self.calibration[1] - self.calibration[2]).sum() / total
            ),
        }
        baseline = {
            "label": self.classes[int(rows.argmax())],
            "accuracy": float(rates.max()),
            "log_loss": float(-rates @ np.log(rates)) + 0.0,
            "auc": 0.5 if areas else None,
        }
        if self.costs is not None:
            facts["expected_cost"] = float((self.confusion * self.costs).sum() / total)
            baseline["expected_cost"] = float((rows @ self.costs).min() / total)
        by_class = [
            {
                "label": label,
                "rows": float(rows[k]),
                "precision": float(right[k] / predicted[k]) if predicted[k] else None,
                "recall": float(right[k] / rows[k]) if rows[k] else None,
            }
            for k, label in enumerate(self.classes)
        ]
        return facts | {
            "baseline": baseline,
            "classes": by_class,
            "confusion": self.confusion.tolist(),
        }
