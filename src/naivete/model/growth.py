"""How a model takes in new columns, and when two plans agree."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

from naivete.data.inference import (
    UNDECIDED,
    Verdict,
    as_declared,
    infer_kind,
    schema_of,
    verdicts_of,
)
from naivete.data.kinds import TUNED_KINDS, Declared
from naivete.data.names import positions_of
from naivete.data.schema import Schema
from naivete.data.table import Name, Table
from naivete.errors import InputError, shown
from naivete.model.encoding import same_data
from naivete.model.plan import Plan

NO_BINS = (
    "A histogram column takes its bins from the model's first rows, which do not show enough of "
    "it. Start with fit on a larger batch, or use the kind gaussian."
)


def widened(plan: Plan, table: Table, declared: Declared, passed_over: Sequence[Name]) -> Plan:
    """A plain plan, under the `widened_schema`."""
    if plan.tuned:
        return plan
    return _rebuilt(plan, widened_schema(plan.schema, table, declared, passed_over))


def widened_schema(
    schema: Schema,
    table: Table,
    declared: Declared,
    passed_over: Sequence[Name],
    tunes: bool = False,
) -> Schema:
    """With kinds for the columns that this table is the first to fill or to name.

    The names in `passed_over`, such as the target's, never become columns.
    """

    def inferred(rows: Table, position: int) -> Verdict:
        kind, reason = infer_kind(rows, position)
        return Verdict(TUNED_KINDS.get(kind, kind) if tunes else kind, reason)

    changes = dict[Name, Verdict]()
    if schema.growing and table.from_dicts:
        known = positions_of(table.names, schema.columns)
        for position, name in enumerate(table.names):
            if known[position] is None and positions_of([name], passed_over) == [None]:
                kind = declared if isinstance(declared, str) else (declared or {}).get(name)
                changes[name] = as_declared(kind) if kind else inferred(table, position)
    if schema.always_blank:
        features = schema.bind(table)
        for column in schema.always_blank:
            if (verdict := inferred(features, column)) != UNDECIDED:
                changes[schema.columns[column]] = verdict
    return _with_verdicts(schema, _verdicts(schema) | changes) if changes else schema


def common_plan(mine: Plan, theirs: Plan) -> Plan:
    """The plan under which both tallies add: `mine` itself, where that will do."""
    if mine is theirs:
        return mine
    if mine.tuned or theirs.tuned:
        # How each one's files marked their blanks is of no matter to the counts.
        schema = replace(theirs.schema, blank_marks=mine.schema.blank_marks)
        if not same_data(mine.to_data(), replace(theirs, schema=schema).to_data()):
            refuse_merging("they were not tuned together")
        return mine
    if not same_data(_edges(mine), _edges(theirs)):
        refuse_merging("their histograms have different bins or directions")
    if mine.smoothing != theirs.smoothing:
        refuse_merging("their alpha or ddof differ")
    return _rebuilt(mine, common_schema(mine.schema, theirs.schema))


def common_schema(mine: Schema, theirs: Schema) -> Schema:
    ours, others = _verdicts(mine), _verdicts(theirs)
    for schema, own, other in ((mine, ours, others), (theirs, others, ours)):
        lacking = [name for name in other if name not in own and not other[name].reason]
        if lacking and not schema.growing:
            refuse_merging(f"only one has the column {shown(lacking[0])}")
    common = dict(ours)
    for name, there in others.items():
        here = ours.get(name)
        if here == UNDECIDED or (here is None and mine.growing):
            common[name] = there
        elif here is not None and there != UNDECIDED and here.kind != there.kind:
            refuse_merging(
                f"column {shown(name)} is {here.kind} in one and {there.kind} in the other"
            )
    return mine if common == ours else _with_verdicts(mine, common)


def _edges(plan: Plan) -> Any:
    family = plan.histogram
    if family is None:
        return None
    names = [plan.schema.columns[feature] for feature in family.features]
    return [names, family.edges, family.directions if any(family.directions) else ()]


def _verdicts(schema: Schema) -> dict[Name, Verdict]:
    return dict(zip(schema.columns, verdicts_of(schema)))


def _with_verdicts(old: Schema, verdicts: dict[Name, Verdict]) -> Schema:
    columns = old.columns if len(verdicts) == len(old.columns) else tuple(verdicts)
    schema = schema_of(columns, list(verdicts.values()))
    return replace(schema, blank_marks=old.blank_marks, growing=old.growing)


def _rebuilt(plan: Plan, schema: Schema) -> Plan:
    if schema is plan.schema:
        return plan
    if schema.kinds.count("histogram") != plan.schema.kinds.count("histogram"):
        raise InputError(NO_BINS)
    rebuilt = replace(Plan.plain(schema, plan.smoothing), monotone_classes=plan.monotone_classes)
    return rebuilt if plan.histogram is None else rebuilt.with_histogram(plan.histogram)


def refuse_merging(why: str) -> NoReturn:
    raise InputError(
        f"These models cannot merge, because their plans differ: {why}. Train every part from "
        "one plan, with model.blank() or `naivete train --like`."
    )
