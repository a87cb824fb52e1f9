"""Choose a source's plan: its kinds from the first rows, and the rest from a sample."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from naivete.data.inference import (
    DECIDING_ROWS,
    UNDECIDED,
    Verdict,
    declared_by_position,
    infer_schema,
    schema_of,
    value_counts,
    verdicts_of,
)
from naivete.data.kinds import COUNTER, IDENTIFIER, TUNED_KINDS
from naivete.data.names import positions_of
from naivete.data.schema import Schema
from naivete.data.table import Table
from naivete.data.values import is_number
from naivete.entities.finding import check_groups
from naivete.errors import InputError, listed, warn
from naivete.families.base import Smoothing
from naivete.families.constraints import Constraint
from naivete.model.growth import NO_BINS
from naivete.model.plan import Plan
from naivete.model.settings import Settings
from naivete.model.tally import Tally
from naivete.training.constraints import Requests
from naivete.training.counting import SourceCounter
from naivete.training.source import Source
from naivete.tuning.sample import MOST_ROWS, Sample, sample_size
from naivete.tuning.tuner import tune

_RECURRING = 0.1  # An id whose rows are repeats more often than this has something to tell.
_SKIMMED_EXCESS = 1.5  # A skim gives only about the rows that it is asked for.
_LEAST_SKIMMED = 500  # Rows of each class. A rarer class needs all of its rows found.


def choose_plan(source: Source, settings: Settings, growing: bool, counter: SourceCounter) -> Plan:
    """A `growing` plan is for a plain model that starts from its first rows."""
    table = _first_rows(source, growing)
    declared = _declared(source, settings, table, growing)
    tuning = settings.tune and not growing
    schema = replace(_schema(source, table, declared, exact=not tuning), growing=growing)
    requests = Requests.of(settings, schema, declared, table)
    schema, declared = requests.applied_to(schema), declared | requests.kinds
    plan = Plan.plain(schema, smoothing_of(settings))
    if not tuning and plan.histogram is None:
        return plan
    count_all = partial(counter.count, schema)
    try:
        sample = _sample(source, schema, sample_size(schema, table), settings.seed)
        plan, constraints = _with_bins(plan, sample, requests)
        if not tuning:
            return plan
        return tune(plan, declared, constraints, sample, settings.pairs, count_all, counter.threads)
    except InputError:
        count_all(plan.families)  # Meets the same cell, and knows its row in the source.
        raise


def smoothing_of(settings: Settings) -> Smoothing:
    return Smoothing(float(settings.alpha), float(settings.ddof))


def online_schema(source: Source, settings: Settings) -> Schema:
    """For a model that tunes itself. Numbers whose kind was not declared get bins."""
    table = _first_rows(source, growing=True)
    declared = _declared(source, settings, table, growing=True)
    schema = _schema(source, table, declared, exact=False)
    kinds = tuple(
        kind if column in declared else TUNED_KINDS.get(kind, kind)
        for column, kind in enumerate(schema.kinds)
    )
    return replace(schema, kinds=kinds, growing=True)


def _first_rows(source: Source, growing: bool) -> Table:
    table = source.first()
    if not table.n_rows or not (len(table.names) or growing):
        raise InputError(
            f"Found {table.n_rows} sample(s) and {len(table.names)} feature(s) "
            f"(shape=({table.n_rows}, {len(table.names)})) while a minimum of 1 is required. Give "
            "at least one row, and one column besides the labels."
        )
    return table


def schema_for(source: Source, settings: Settings) -> Schema:
    """The schema that training would start from."""
    table = source.first()
    return _schema(source, table, _declared(source, settings, table, False), not settings.tune)


def _schema(source: Source, first_rows: Table, declared: Mapping[int, str], exact: bool) -> Schema:
    schema = infer_schema(first_rows, declared, exact)
    if schema.always_blank:
        schema = source.fold(lambda rows, _: infer_schema(rows, declared, exact), _first_decided)
    schema = replace(schema, columns=first_rows.names, blank_marks=source.blank_marks)
    check_groups(schema)
    if first_rows.n_rows >= DECIDING_ROWS:
        schema = _with_recurring_ids(source, schema)
    for reason, noun in ((IDENTIFIER, "identifiers"), (COUNTER, "row counters")):
        if names := [schema.columns[at] for at, why in schema.ignored.items() if why == reason]:
            warn(f"Ignored as {noun}: {listed(names)}. Declare a kind to use one anyway.")
    return schema


def _with_recurring_ids(source: Source, schema: Schema) -> Schema:
    """A long table that is sorted by month shows each store only once in its first rows.

    So a column that was ignored for never repeating is looked at again, all over the source.
    """
    suspects = {at: why for at, why in schema.ignored.items() if why in (IDENTIFIER, COUNTER)}
    if not suspects:
        return schema
    kinds = tuple("categorical" if at in suspects else "ignore" for at in range(len(schema.kinds)))
    sample = _sample(source, replace(schema, kinds=kinds, ignored={}), MOST_ROWS, seed=0)
    if not sample.seen:
        return schema
    table, verdicts = sample.rows()[0], verdicts_of(schema)
    for column, reason in suspects.items():
        counts = value_counts(table.column(column))
        share_repeated = 1 - len(counts) / max(sum(counts.values()), 1)
        # A sample meets only some of a value's other rows.
        if share_repeated > _RECURRING * table.n_rows / sample.seen.total():
            are_numbers = reason == COUNTER or all(map(is_number, counts))
            verdicts[column] = Verdict("gaussian" if are_numbers else "categorical")
    return replace(schema_of(schema.columns, verdicts), blank_marks=schema.blank_marks)


def _first_decided(earlier: Schema, later: Schema) -> Schema:
    both = zip(verdicts_of(earlier), verdicts_of(later))
    return schema_of(
        earlier.columns, [late if early == UNDECIDED else early for early, late in both]
    )


def _declared(source: Source, settings: Settings, table: Table, growing: bool) -> dict[int, str]:
    given = settings.columns
    if isinstance(given, Mapping):
        # The target's kind is the reader's business, and dict rows may bring other columns later.
        absent = [name for name, at in zip(given, positions_of(given, table.names)) if at is None]
        is_target = positions_of(absent, [source.origin.target, source.origin.weight])
        may_come_later = growing and table.from_dicts
        excused = [name for name, at in zip(absent, is_target) if at is not None or may_come_later]
        given = {name: kind for name, kind in given.items() if name not in excused}
    own = declared_by_position(source.declared, table.names)
    return own | declared_by_position(given, table.names)


def _sample(source: Source, schema: Schema, size: int, seed: int) -> Sample:
    """From a quick skim of the source if that is good enough, and else from every row."""
    draw, sample = partial(Sample.of, schema, size, seed), Sample(size, seed, Counter(), [])
    with suppress(InputError):  # The whole source will raise it again, and name the line.
        skimmed = sample
        for table, labels in source.skimmed(int(size * _SKIMMED_EXCESS)):
            skimmed = skimmed.add(draw(table, labels))
        sample = skimmed
    has_every_class = len(sample.seen) > 1 and min(sample.seen.values()) >= _LEAST_SKIMMED
    return sample if has_every_class and not sample.is_whole else source.fold(draw, Sample.add)


def _with_bins(
    plan: Plan, sample: Sample, requests: Requests
) -> tuple[Plan, dict[int, Constraint]]:
    if plan.histogram is None or not sample.seen:
        return plan, {}
    table, labels = sample.rows()
    Tally.of((plan.histogram,), table, labels)  # Refuses the cells that no edge could lie beside.
    labels = labels.occupied()
    constraints = requests.constraints(table, labels)
    histogram = plan.histogram.with_edges_from(table, constraints)
    if plan.schema.growing:
        if not all(map(len, histogram.edges)):
            raise InputError(NO_BINS)
        histogram = replace(histogram, extents=())  # The first rows say little of the range.
    plan = replace(plan, monotone_classes=labels.classes if requests.monotone else ())
    return plan.with_histogram(histogram), constraints
