"""A plain model's prior times likelihoods for one row, as a teacher would set them out."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from naivete.data.table import Table
from naivete.data.tokens import tokenise
from naivete.families.bernoulli import Bernoulli
from naivete.families.categorical import Categorical
from naivete.families.gaussian import Gaussian
from naivete.families.histogram import Histogram
from naivete.families.multinomial import Multinomial
from naivete.families.text import Text
from naivete.insight.case import value_text
from naivete.insight.text import Document, Grid
from naivete.kernels.slots import FIRST_SLOT
from naivete.kernels.tokens import NO_WORD
from naivete.model.decisions import logged
from naivete.model.model import Model

_MOST_FACTORS, _MOST_CLASSES = 40, 10  # A larger product does not fit a screen.


class Factor(NamedTuple):
    lines: list[list[str]]  # Each has a name, and then a cell for each class.
    logs: ndarray


def worked_product(model: Model, row: Table, posterior: ndarray) -> Document:
    """Set out one row's product as a table.

    There is none for a tuned model, whose terms are not likelihoods, or for a large model.
    """
    tally, n_columns = model.tally, len(model.plan.schema.used)
    if model.plan.tuned or n_columns > _MOST_FACTORS or len(tally.classes) > _MOST_CLASSES:
        return []
    factors = [factor for _, factor in sorted(_factors(model, row), key=lambda pair: pair[0])]
    if len(factors) > _MOST_FACTORS:
        return []
    log_prior = logged(model.prior())
    prior = [f"{count:.10g}/{tally.class_count.sum():.10g}" for count in tally.class_count]
    lines = [
        ["prior", *(prior if model.settings.priors is None else map(_power, log_prior))],
        *(line for factor in factors for line in factor.lines),
        ["= joint", *map(_power, log_prior + sum(factor.logs for factor in factors))],
        ["posterior", *(f"{p:.6g}" for p in posterior)],
    ]
    return [Grid(["worked out", *map(str, tally.classes)], lines)]


def _factors(model: Model, row: Table) -> Iterator[tuple[int, Factor]]:
    """Yield each factor with its column. Blanks and unseen values have no factor."""
    schema = model.plan.schema
    for family, statistics in zip(model.plan.families, model.tally.statistics):
        for index, feature in enumerate(family.features):
            column, transform = schema.source(feature)
            named = column if transform == "log" else feature
            name = f"{schema.title(named)} = {value_text(row.coded(named).cells()[0])}"
            for factor in _factors_of(model, family, statistics, index, name, row):
                yield column, factor


def _factors_of(
    model: Model, family: Any, statistics: Any, index: int, name: str, row: Table
) -> Iterator[Factor]:
    feature = family.features[index]
    term: Any = model.own_term(feature)
    if isinstance(family, Text):
        yield from _word_factors(statistics.tables[0], family.alpha, row.texts(feature)[0])
    elif isinstance(family, Categorical):
        if (slot := term.partition.cells(row)[0, 0]) >= FIRST_SLOT:
            counts = term.counts_by_slot
            totals, n_values = counts[FIRST_SLOT:].sum(axis=0), len(counts) - FIRST_SLOT
            yield _fraction(name, counts[slot], totals, family.alpha, n_values)
    elif np.isnan(x := row.numbers_in(feature, isinstance(family, Bernoulli))[0]):
        return
    elif isinstance(family, Bernoulli):
        counts = (statistics.sums if x > 0 else statistics.noes)[:, index]
        yield _fraction(name, counts, statistics.filled[:, index], family.alpha, 2)
    elif isinstance(family, Multinomial):
        if x:
            sums, title = statistics.sums, model.plan.schema.title(feature)
            yield _fraction(title, sums[:, index], sums.sum(axis=1), family.alpha, sums.shape[1], x)
    elif isinstance(family, Gaussian):
        if not term.is_silent:
            is_log = model.plan.schema.source(feature).transform == "log"
            yield _density(name, x, term.mean, term.deviation, is_log)
    else:
        logs, shared = np.zeros((1, len(model.tally.classes))), np.zeros(1)
        term.add_scores(row, logs, shared)
        logs = logs[0] + shared
        if term.zeros is not None:
            logs[term.zeros.scores(row, len(logs))[0] > 0] = -np.inf
        what = f"lift of {name}" if isinstance(family, Histogram) else f"P({name} | class)"
        yield Factor([[f"× {what}", *map(_power, logs)]], logs)


def _word_factors(table: Any, alpha: float, text: str) -> Iterator[Factor]:
    n_words = len(table.present())
    for word, times in Counter(table.vocabulary.numbers(tokenise([text])).tolist()).items():
        if word != NO_WORD and table.word_totals[word] > 0:
            entries, counts = table.entries(np.array([word])), np.zeros(len(table.class_totals))
            counts[entries.classes] = entries.counts
            (spelled,) = table.vocabulary.words(np.array([word]))
            yield _fraction(spelled, counts, table.class_totals, alpha, n_words, times)


def _fraction(
    name: str, counts: ndarray, totals: ndarray, alpha: float, n_values: int, power: float = 1
) -> Factor:
    """(count + alpha) / (total + alpha V). Where that is 0 / 0, the values are equally likely."""
    if alpha:
        added = alpha * n_values
        cells = [
            f"({n:.10g}+{alpha:g})/({total:.10g}+{added:.10g})" for n, total in zip(counts, totals)
        ]
        probabilities = (counts + alpha) / (totals + added)
    else:
        counts, totals = np.where(totals > 0, counts, 1), np.where(totals > 0, totals, n_values)
        cells = [f"{n:.10g}/{total:.10g}" for n, total in zip(counts, totals)]
        probabilities = counts / totals
    raised = "" if power == 1 else f"^{power:g}"
    return Factor([[f"× P({name} | class){raised}", *cells]], power * logged(probabilities))


def _density(name: str, x: float, mean: ndarray, deviation: ndarray, is_log: bool) -> Factor:
    with np.errstate(over="ignore"):
        logs = -(((x - mean) / deviation) ** 2) / 2 - np.log(deviation * math.sqrt(2 * math.pi))
    logs -= x if is_log else 0.0  # The density of a value is that of its log, over the value.
    of_log = "the log's " * is_log
    lines = [
        [f"× density({name} | class)", *map(_power, logs)],
        [f"    with {of_log}mean", *(f"{own:.6g}" for own in mean)],
        [f"    and {of_log}deviation", *(f"{own:.6g}" for own in deviation)],
    ]
    return Factor(lines, logs)


def _power(log: float) -> str:
    """Write exp(log) as text, even where a float would underflow or overflow."""
    if -700 < log < 700 or not math.isfinite(log):
        return f"{math.exp(log):.6g}"
    exponent, fraction = divmod(log / math.log(10), 1)
    return f"{10**fraction:.6g}e{exponent:.0f}"
