"""From a sample to the rows that tuning works on, and the schema that they call for."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from naivete.data.kinds import TUNED_KINDS, Cells
from naivete.data.labels import Labels
from naivete.data.schema import Schema
from naivete.data.table import SparseTable, Table
from naivete.entities.copies import without_copies
from naivete.entities.finding import Entities, deal_folds, design_effect, find_entities
from naivete.errors import warn
from naivete.families.candidate import TuningRows
from naivete.model.plan import Plan
from naivete.model.tally import Tally
from naivete.tuning.codes import behaves_as_categories
from naivete.tuning.sample import Sample

_ENTITY_FOLDS = 5
# Rows that only share a group, such as a hospital's patients, still differ in most columns. Kish's
# figure would understate what they show of those.
_MOST_DESIGN_EFFECT_OF_GROUPS = 10.0


class Prepared(NamedTuple):
    schema: Schema  # With the tuned model's kinds.
    rows: TuningRows
    id_column: int | None  # One whose values recur, but may be new at predict time.


def prepare(plain: Plan, declared: Collection[int], sample: Sample) -> Prepared:
    table, labels = sample.rows()
    _refuse_bad_cells(plain, table, labels)
    table, labels = without_copies(table, labels.occupied())
    schema, rate = plain.schema, min(1.0, sample.size / sample.seen.total())
    entities = find_entities(schema, table, labels, rate)
    codes = _integer_codes(schema, declared, table, labels, entities, rate)
    if codes and entities.of_row is None:  # One of them may be an id.
        entities = find_entities(_with_categories(schema, codes), table, labels, rate)
    if entities.id_column is not None and entities.id_column not in declared:
        codes.append(entities.id_column)
    if entities.are_alike:
        warn(entities.notice(schema))
    schema = _with_categories(schema, codes)
    kinds = [k if at in declared else TUNED_KINDS.get(k, k) for at, k in enumerate(schema.kinds)]
    schema = replace(schema, kinds=tuple(kinds))
    id_column = entities.id_column
    if id_column is not None and schema.kinds[id_column] != "categorical":
        id_column = None
    return Prepared(schema, _tuning_rows(table, labels, entities), id_column)


def tuning_rows(schema: Schema, sample: Sample) -> TuningRows:
    """For a schema that tuning has settled already."""
    table, labels = sample.rows()
    table, labels = without_copies(table, labels.occupied())
    rate = min(1.0, sample.size / sample.seen.total())
    return _tuning_rows(table, labels, find_entities(schema, table, labels, rate))


def _refuse_bad_cells(plain: Plan, table: Table, labels: Labels) -> None:
    """Counting checks every cell, so that nothing later meets a bad one. Any cell can be text."""
    checked = (f for f in plain.families if plain.schema.cells_of(f.features[0]) is not Cells.TEXT)
    Tally.of(tuple(checked), table, labels)


def _integer_codes(
    schema: Schema,
    declared: Collection[int],
    table: Table,
    labels: Labels,
    entities: Entities,
    sampling_rate: float,
) -> list[int]:
    """Judged on one row of each entity: else any column that an entity keeps would seem a code."""
    if isinstance(table, SparseTable):
        return []
    rows: slice | np.ndarray = slice(None)
    if entities.of_row is not None and entities.are_alike:
        rows = np.unique(entities.of_row, return_index=True)[1]
    return [
        column
        for column, kind in enumerate(schema.kinds)
        if kind == "gaussian"
        and column not in declared
        and behaves_as_categories(table.numbers_in(column)[rows], labels.codes[rows], sampling_rate)
    ]


def _with_categories(schema: Schema, columns: Collection[int]) -> Schema:
    kinds = ["categorical" if at in columns else kind for at, kind in enumerate(schema.kinds)]
    return replace(schema, kinds=tuple(kinds))


def _tuning_rows(table: Table, labels: Labels, entities: Entities) -> TuningRows:
    mean_weight, of_row = float(labels.sample_weight.mean()), entities.of_row
    # A single group cannot be held out, and groups of one row need not be.
    if of_row is None or not 0 < of_row.max() < table.n_rows - 1:
        return TuningRows(table, labels, unit=mean_weight)
    effect = design_effect(of_row, labels.codes)
    if not entities.are_alike:
        effect = min(effect, _MOST_DESIGN_EFFECT_OF_GROUPS)
    folds = deal_folds(of_row, labels.codes, _ENTITY_FOLDS)
    return TuningRows(table, labels, mean_weight * effect, folds, effect)
