"""Add what unlabelled rows can teach to a tuned model. `tuning.unlabelled` has the method."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray

from naivete.data.labels import Labels
from naivete.data.table import Table
from naivete.errors import InputError
from naivete.families.base import Family
from naivete.families.text import Text
from naivete.model.model import Model
from naivete.model.plan import Plan
from naivete.model.settings import Settings
from naivete.model.tally import Tally
from naivete.statistics.words import WordCounts
from naivete.training.counting import SourceCounter
from naivete.training.source import Source
from naivete.tuning.rows import tuning_rows
from naivete.tuning.sample import Sample, sample_size
from naivete.tuning.unlabelled import Guesser, Pooled, Trust

MOST_UNLABELLED = 20_000  # They are read 25 times, and more add little.
_LEAST_TRUST = 0.02  # With less, the pooled families are not worth their time and memory.


def check_settings(settings: Settings, has_plan: bool) -> None:
    if has_plan or settings.half_life is not None or not settings.may_tune_itself:
        raise InputError(
            "Unlabelled rows are weighed by tuning a new model, so they do not go with a plain "
            "model, half_life, monotone, bins or a reused plan. Leave those out, or the "
            "unlabelled rows."
        )


def with_unlabelled(model: Model, source: Source, tables: Iterable[Table]) -> Model:
    """Return a model that has also learned from `tables`, or `model` itself if they do not help.

    `source` is what the model was trained on.
    """
    plan, seed = model.plan, model.settings.seed
    size = sample_size(plan.schema, source.first())
    others = Sample(min(size, MOST_UNLABELLED), seed, Counter(), [])
    for table in tables:
        others = others.add(Sample.of(plan.schema, others.size, seed, table, _unknown(table)))
    if plan.tuning is None or not others.seen:
        return model
    sample = source.fold(partial(Sample.of, plan.schema, size, seed), Sample.add)
    guesser = Guesser(plan, tuning_rows(plan.schema, sample), others.rows()[0])
    Tally.of(plan.families, guesser.unlabelled, _unknown(guesser.unlabelled))  # Refuses bad cells.
    if not guesser.families or (trust := guesser.trust()).pooled < _LEAST_TRUST:
        return model
    pooled = guesser.run(guesser.rows.labels, model.tally)
    tally = SourceCounter(source, model.threads).count(plan.schema, guesser.families)
    plan, statistics = _blended(plan, model.tally, tally.add(pooled.guesses), pooled, trust)
    assert plan.tuning is not None
    plan = replace(
        plan,
        tuning=replace(
            plan.tuning,
            unlabelled_rows=guesser.unlabelled.n_rows,
            guessed_count=float(pooled.guesses.class_count.sum()),
        ),
    )
    tally = Tally(plan.families, model.classes, model.class_count, statistics)
    return Model(plan, tally, model.settings, model.origin)


def _unknown(table: Table) -> Labels:
    return Labels((0,), np.zeros(table.n_rows, np.int32))


def _blended(
    plan: Plan, tuned: Tally, together: Tally, pooled: Pooled, trust: Trust
) -> tuple[Plan, list[Any]]:
    """Return a plan with both the tuned and the pooled families, and their statistics.

    The pooled families follow the others, except that a text's becomes a further table of that
    text's own family.
    """
    assert plan.tuning is not None
    factor, tuning = trust.pooled / pooled.deviation, plan.tuning
    families = [_reweighted(family, trust.tuned) for family in plan.families]
    statistics = list(tuned.statistics)
    is_new = [np.zeros(len(family.estimates), bool) for family in families]  # By estimate.
    texts = {family.features: at for at, family in enumerate(families) if isinstance(family, Text)}
    for family, own in zip(together.families, together.statistics):
        more, new = _reweighted(family, factor), np.ones(len(family.estimates), bool)
        if (at := texts.get(family.features)) is None:
            families, statistics, is_new = [*families, more], [*statistics, own], [*is_new, new]
            continue
        old = families[at]
        joined = replace(
            old, units=old.units + more.units, weights=np.r_[old.weights, more.weights]
        )
        families[at], is_new[at] = joined, np.r_[is_new[at], new]
        statistics[at] = WordCounts([*statistics[at].tables, *own.tables], joined.reading)
    old_places = np.flatnonzero(~np.concatenate(is_new))
    solo_weights = np.zeros(sum(map(len, is_new)))
    solo_weights[old_places] = tuning.solo_weights
    offsets: ndarray = trust.tuned * tuning.offset(tuned.classes) - factor * pooled.centre
    tuning = replace(
        tuning,
        offsets=dict(zip(tuned.classes, (offsets - offsets.mean()).tolist())),
        solo_weights=solo_weights,
        best_estimates=old_places[tuning.best_estimates],
    )
    return replace(plan, families=tuple(families), tuning=tuning), statistics


def _reweighted(family: Family[Any], factor: float) -> Any:
    assert family.weights is not None
    return replace(family, weights=factor * family.weights)
