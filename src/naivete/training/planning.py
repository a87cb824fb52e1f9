"""Choose a source's plan: its kinds from the first rows, and the rest from a sample."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import starmap

import numpy as np

from naivete.data.kinds import BLANK, IDENTIFIER, Kinds, declared_by_position, infer_kinds
from naivete.data.names import positions_of
from naivete.data.table import Table
from naivete.errors import InputError, listed, warn
from naivete.families.base import Block
from naivete.families.bins import quantile_edges
from naivete.families.histogram import MOST_BINS
from naivete.model.growth import NO_BINS
from naivete.model.plan import Plan, plain_plan
from naivete.model.settings import Settings
from naivete.model.tally import Tally
from naivete.training.counting import Counting
from naivete.training.source import Source
from naivete.tuning.sample import Sample, sample_size
from naivete.tuning.tuner import LEAST_ROWS, TOO_FEW, tune


def choose_plan(source: Source, settings: Settings, growing: bool, counter: Counting) -> Plan:
    table = source.first()
    if not table.n_rows or not (len(table.names) or growing):
        raise InputError(
            f"Found {table.n_rows} sample(s) and {len(table.names)} feature(s) "
            f"(shape=({table.n_rows}, {len(table.names)})) while a minimum of 1 is required. Give "
            "at least one row, and one column besides the labels."
        )
    declared = _declared(source, settings, table, growing)
    kinds = infer_kinds(table, declared)
    if BLANK in kinds.reasons.values():
        kinds = source.fold(lambda rows, _: infer_kinds(rows, declared), _first_decided)
    if identifiers := [table.names[p] for p, why in kinds.reasons.items() if why == IDENTIFIER]:
        warn(f"Ignored as identifiers: {listed(identifiers)}. Declare a kind to use one anyway.")
    plan = plain_plan(table.names, kinds, settings.alpha, settings.ddof, growing)
    tuning = settings.tune and not growing
    if tuning and (source.n_rows or LEAST_ROWS) < LEAST_ROWS:
        plan, tuning = replace(plan, why_plain=TOO_FEW), False
    if not tuning and plan.histogram is None:
        return plan

    def count_all(blocks: Sequence[Block]) -> Tally:
        return counter.count(replace(plan, blocks=tuple(blocks)))

    try:
        sample = _sample(source, plan, sample_size(plan, table), settings.seed)
        plan = _with_bins(plan, sample)
        return (
            tune(plan, declared, sample, settings.pairs, count_all, counter.threads)
            if tuning
            else plan
        )
    except InputError:
        count_all(plan.blocks)  # Meets the same cell, and knows its row in the source.
        raise


def _sample(source: Source, plan: Plan, size: int, seed: int) -> Sample:
    draw, sample = partial(Sample.of, plan, size, seed), Sample(size, seed, Counter(), [])
    with suppress(InputError):  # The whole source will raise it again, and name the line.
        sample = reduce(Sample.add, starmap(draw, source.skimmed(size * 3 // 2)), sample)
    # A rare class needs every row of it found.
    enough = not sample.is_whole and len(sample.seen) > 1 and min(sample.seen.values()) >= 500
    return sample if enough else source.fold(draw, Sample.add)


def _with_bins(plan: Plan, sample: Sample) -> Plan:
    """The plain plan's histograms, with fewer bins for fewer rows."""
    if plan.histogram is None or not sample.seen:
        return plan
    table, labels = sample.rows()
    Tally.of(plan.blocks, table, labels)
    n_bins = min(MOST_BINS, 2 * int(np.sqrt(table.n_rows)))
    edges = [quantile_edges(table.numbers_in(f), n_bins)[0] for f in plan.histogram.features]
    if plan.growing and not all(map(len, edges)):
        raise InputError(NO_BINS)
    binned = replace(plan.histogram, edges=edges)
    return replace(plan, blocks=tuple(binned if b is plan.histogram else b for b in plan.blocks))


def _declared(source: Source, settings: Settings, table: Table, growing: bool) -> dict[int, str]:
    given = settings.columns
    if isinstance(given, Mapping):
        # The target's kind is the reader's business, and dict rows may bring other columns later.
        absent = [name for name, at in zip(given, positions_of(given, table.names)) if at is None]
        is_target = positions_of(absent, [source.origin.target, source.origin.weight])
        excused = [
            name
            for name, at in zip(absent, is_target)
            if at is not None or (growing and table.from_dicts)
        ]
        given = {name: kind for name, kind in given.items() if name not in excused}
    own = declared_by_position(source.declared, table.names)
    return own | declared_by_position(given, table.names)


def _first_decided(earlier: Kinds, later: Kinds) -> Kinds:
    blank = {position for position, why in earlier.reasons.items() if why == BLANK}
    kinds = tuple((later if p in blank else earlier).kinds[p] for p in range(len(earlier.kinds)))
    reasons = {p: why for p, why in earlier.reasons.items() if p not in blank}
    return Kinds(kinds, reasons | {p: why for p, why in later.reasons.items() if p in blank})
