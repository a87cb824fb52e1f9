"""Measures of a model's predictions, gathered a batch at a time in bounded memory."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.insight.curves import Curve
from naivete.model.decisions import Rule, rarest

CALIBRATION_BINS = 10
_KEPT_SCORES = 5_000_000  # Rows x classes kept for ranking. Past that, every other row goes.
_FLOOR = 1e-15  # The log-loss takes no probability to be less than this.
_Z = 1.96  # For intervals of 95%.


class Scored(NamedTuple):
    truth: ndarray  # Class numbers.
    weights: ndarray
    probabilities: ndarray
    decided: ndarray

    def take(self, rows: ndarray) -> "Scored":
        return Scored(*(own[rows] for own in self))


class AtThresholds(NamedTuple):
    """Measures of the rows that reach a threshold. Each array has one entry for each threshold."""

    share: ndarray  # Of all rows.
    right: ndarray  # The share of them that are right: of the class, or as decided.
    found: ndarray  # The share of all right rows that are among them.
    cost: ndarray  # The mean cost of a row.


class Measures:
    """The measures of some predictions. Add every row before reading any of them.

    A slice is given the measures of the `whole`, and takes its class of interest from them.
    """

    def __init__(
        self,
        classes: tuple[Any, ...],
        rule: Rule,
        most_kept: int | None = None,
        whole: "Measures | None" = None,
    ) -> None:
        self.classes, self.rule, self._whole = classes, rule, whole
        self._most_kept = most_kept or _KEPT_SCORES
        # The rarer of two classes in training. If it is not set, these rows say which is rarer.
        self.rarer_class: int | None = None
        self.confusion = np.zeros((len(classes), len(classes)))  # True x predicted.
        self.calibration = np.zeros((3, CALIBRATION_BINS))  # Weight, stated and observed.
        self._loss = self._squared_loss = self._squared_weight = 0.0
        self._kept: list[Scored] = []
        self._share, self._random = 1.0, np.random.default_rng(0)

    def add(self, scored: Scored) -> None:
        truth, weights, probabilities, decided = scored
        np.add.at(self.confusion, (truth, decided), weights)
        rows = np.arange(len(truth))
        losses = -np.log(np.maximum(probabilities[rows, truth], _FLOOR))
        self._loss += float(weights @ losses)
        self._squared_loss += float(weights @ losses**2)
        self._squared_weight += float(weights @ weights)
        likeliest = probabilities.argmax(axis=1)
        stated = probabilities[rows, likeliest]
        bins = np.minimum((stated * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
        for sums, values in zip(self.calibration, (1.0, stated, likeliest == truth)):
            sums += np.bincount(bins, weights * values, CALIBRATION_BINS)
        self._kept.append(self._thinned(scored, self._share))
        while sum(part.probabilities.size for part in self._kept) > self._most_kept:
            self._kept, self._share = [self._thinned(self.scored(), 0.5)], self._share / 2

    def _thinned(self, part: Scored, share: float) -> Scored:
        return part.take(self._random.random(len(part.truth)) < share)

    def scored(self) -> Scored:
        """Every row, or a fair sample of many."""
        return Scored(*map(np.concatenate, zip(*self._kept)))

    @property
    def costs(self) -> ndarray:
        return 1 - np.eye(len(self.classes)) if self.rule.costs is None else self.rule.costs

    @property
    def class_of_interest(self) -> int | None:
        """The one that a cut-off names, or else the rarer of two."""
        if self._whole is not None:
            return self._whole.class_of_interest
        if self.rule.cutoff is not None:
            return self.rule.cutoff.k
        if self.rarer_class is None and len(self.classes) == 2:
            return rarest(self.confusion.sum(axis=1))
        return self.rarer_class

    @cached_property
    def curves(self) -> dict[int, Curve]:
        """Each class against the rest, where there are rows of both."""
        truth, weights, probabilities, _ = self.scored()
        curves = (Curve.of(own, truth == k, weights) for k, own in enumerate(probabilities.T))
        return {k: c for k, c in enumerate(curves) if c.hits[-1] and c.false_alarms[-1]}

    def at_cutoffs(self, k: int, cutoffs: ndarray) -> AtThresholds:
        """Measure what would happen if class k were the answer from each cut-off up.

        The cost is the mean over all rows, including those below the cut-off.
        """
        truth, weights, probabilities, _ = self.scored()
        risks = probabilities @ self.costs
        risks[:, k] = np.inf
        otherwise = self.costs[truth, risks.argmin(axis=1)]
        rows, hits, extra = (
            _sums_from(cutoffs, probabilities[:, k], weights * own)
            for own in (1.0, truth == k, self.costs[truth, k] - otherwise)
        )
        return AtThresholds(
            share=rows / weights.sum(),
            right=hits / np.where(rows > 0, rows, np.nan),
            found=hits / (weights @ (truth == k) or np.nan),
            cost=(weights @ otherwise + extra) / weights.sum(),
        )

    def at_confidences(self, least: ndarray) -> AtThresholds:
        """Measure what would happen if rows were answered only from each confidence up."""
        truth, weights, probabilities, decided = self.scored()
        confidence = self.rule.confidence(probabilities, decided)
        rows, right, cost = (
            _sums_from(least, confidence, weights * own)
            for own in (1.0, decided == truth, self.costs[truth, decided])
        )
        answered = np.where(rows > 0, rows, np.nan)
        all_right = weights @ (decided == truth) or np.nan
        return AtThresholds(
            rows / weights.sum(), right / answered, right / all_right, cost / answered
        )

    def commonest_confusions(self, most: int) -> list[tuple[Any, Any, float]]:
        """Each is a true class, a predicted class and their rows."""
        mistakes = self.confusion * (1 - np.eye(len(self.classes)))
        worst = np.argsort(-mistakes, axis=None, kind="stable")[:most]
        pairs = zip(*np.unravel_index(worst, mistakes.shape))
        return [
            (self.classes[t], self.classes[p], float(mistakes[t, p]))
            for t, p in pairs
            if mistakes[t, p]
        ]

    def facts(self) -> dict[str, Any]:
        rows, predicted = self.confusion.sum(axis=1), self.confusion.sum(axis=0)
        right, total, focus = self.confusion.diagonal(), float(rows.sum()), self.class_of_interest
        ranked = [curve for k, curve in self.curves.items() if focus in (None, k)]
        facts = {
            "rows": total,
            "accuracy": float(right.sum() / total),
            "log_loss": self._loss / total,
            "auc": _mean([curve.auc for curve in self.curves.values()]),
            "average_precision": _mean([curve.average_precision for curve in ranked]),
            "ks": _mean([curve.ks for curve in ranked]),
            "calibration_error": float(
                abs(self.calibration[1] - self.calibration[2]).sum() / total
            ),
        }
        if self.rule.costs is not None:
            facts["expected_cost"] = float((self.confusion * self.costs).sum() / total)
        by_class = [
            {
                "label": label,
                "rows": float(rows[k]),
                "predicted": float(predicted[k]),
                "precision": float(right[k] / predicted[k]) if predicted[k] else None,
                "recall": float(right[k] / rows[k]) if rows[k] else None,
                "average_precision": self.curves[k].average_precision if k in self.curves else None,
            }
            for k, label in enumerate(self.classes)
        ]
        return facts | {
            "intervals": self._intervals(facts, ranked),
            "baseline": self._baseline(ranked),
            "class_of_interest": None if focus is None else self.classes[focus],
            "lift": ranked[0].deciles() if focus is not None and ranked else None,
            "classes": by_class,
            "confusion": self.confusion.tolist(),
        }

    def _baseline(self, ranked: list[Curve]) -> dict[str, Any]:
        """Measure a model that knows only the class rates, and always gives the cheapest answer."""
        rates = self.confusion.sum(axis=1) / self.confusion.sum()
        risks, present = rates @ self.costs, rates[rates > 0]
        answer = int(rates.argmax() if self.rule.costs is None else risks.argmin())
        baseline = {
            "label": self.classes[answer],
            "accuracy": float(rates[answer]),
            "log_loss": float(-present @ np.log(present)) + 0.0,
            "auc": 0.5 if self.curves else None,
            "average_precision": _mean(
                [c.hits[-1] / (c.hits[-1] + c.false_alarms[-1]) for c in ranked]
            ),
            "ks": 0.0 if ranked else None,
        }
        if self.rule.costs is not None:
            baseline["expected_cost"] = float(risks[answer])
        return baseline

    def _intervals(self, facts: dict[str, Any], ranked: list[Curve]) -> dict[str, list[float]]:
        """Return each measure's 95% interval, taking the rows to be independent."""
        total = facts["rows"]
        row_weight = self._squared_weight / total  # Of an effective row, by Kish's formula.
        n_rows = total / row_weight

        def around(name: str, mean_square: float) -> list[float]:
            reach = _Z * math.sqrt(max(mean_square - facts[name] ** 2, 0) / n_rows)
            return [max(facts[name] - reach, 0.0), facts[name] + reach]

        intervals = {
            "accuracy": _wilson(facts["accuracy"], n_rows),
            "log_loss": around("log_loss", self._squared_loss / total),
        }
        if self.curves:
            errors = np.array([curve.auc_error(row_weight) for curve in self.curves.values()])
            reach = _Z * _error_of_mean(errors)
            intervals["auc"] = [max(facts["auc"] - reach, 0.0), min(facts["auc"] + reach, 1.0)]
        if ranked:  # As a share of the class's rows (Boyd, Eng and Page, 2013).
            own = np.array([curve.average_precision for curve in ranked])
            bounds = np.array([_wilson(p, c.hits[-1] / row_weight) for p, c in zip(own, ranked)])
            below, above = map(_error_of_mean, bounds.T - own)
            middle = facts["average_precision"]
            intervals["average_precision"] = [max(middle - below, 0.0), min(middle + above, 1.0)]
        if "expected_cost" in facts:
            squares = float((self.confusion * self.costs**2).sum())
            intervals["expected_cost"] = around("expected_cost", squares / total)
        return intervals


def _mean(values: list[Any]) -> float | None:
    return float(np.mean(values)) if values else None


def _error_of_mean(errors: ndarray) -> float:
    """Return the error of a mean over classes, from each class's own error.

    Each mistake involves two classes, so only half of the classes count as independent.
    """
    return math.sqrt(np.mean(errors**2) / max(len(errors) / 2, 1))


def _sums_from(thresholds: ndarray, values: ndarray, amounts: ndarray) -> ndarray:
    """For each rising threshold, the amounts whose value reaches it."""
    n_passed = thresholds.searchsorted(values, "right")
    return np.bincount(n_passed, amounts, len(thresholds) + 1)[::-1].cumsum()[::-1][1:]


def _wilson(share: float, n_rows: float) -> list[float]:
    """Wilson's score interval."""
    added = _Z**2 / n_rows
    reach = math.sqrt(max(added * share * (1 - share), 0) + added**2 / 4)
    return [
        min(max((share + added / 2 + sign * reach) / (1 + added), 0.0), 1.0) for sign in (-1, 1)
    ]
