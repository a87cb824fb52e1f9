"""predict and explain: the commands that answer for rows."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from naivete.cli.console import print_text, say
from naivete.cli.progress import progress
from naivete.cli.questions import headings, question, row_of
from naivete.cli.settings import file_options
from naivete.data.labels import probability_names
from naivete.data.names import position_of
from naivete.data.table import SkippedCells, Table
from naivete.errors import InputError, listed
from naivete.files.for_model import reader_for
from naivete.files.formats import NoFile
from naivete.files.reader import Reader
from naivete.files.writer import format_of, write_frames
from naivete.insight.explanation import explanation_of
from naivete.model.file import load_model
from naivete.model.model import Model
from naivete.model.scorer import Scorer
from naivete.output import check_destination

_SCORES_AT_ONCE = 2**22  # 32 MB.


def predict(arguments: Namespace) -> None:
    format_of(arguments.output)
    if not 0 <= (arguments.min_confidence or 0) <= 1:
        raise InputError("--min-confidence is a probability, from 0 to 1.")
    if not 0 <= arguments.reasons <= 100:
        raise InputError("--reasons is a count, from 0 to 100.")
    model = load_model(arguments.model)
    how = partial(_predictions, arguments, model)
    if (asked := question(arguments.data, model)) is None:
        write_frames(_from_files(arguments, model, how), arguments.output)
        return
    names = list(asked)
    kept = {name: [asked[names[position_of(name, names)]]] for name in arguments.keep}
    answer = model.answer_one(row_of(asked, model, file_options(arguments)), how)
    write_frames([_beside(pl.DataFrame(kept), answer)], arguments.output)


def explain(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    how = partial(explanation_of, model)
    if (asked := question(arguments.data, model)) is not None:
        print_text(model.answer_one(row_of(asked, model, file_options(arguments)), how))
        return
    reader, n_rows = _reader(arguments, model), 0
    for table, _ in reader.tables():
        if 0 <= (at := arguments.row - 1 - n_rows) < table.n_rows:
            say(*reader.account())
            print_text(model.answer(table.slice(at, at + 1), how))
            return
        n_rows += table.n_rows
    raise InputError(
        f"There is no row {arguments.row}. The rows are numbered from 1 to {n_rows:,}."
    )


def _reader(arguments: Namespace, model: Model) -> Reader:
    try:
        return reader_for(model, arguments.data, file_options(arguments), every_row=True)
    except NoFile as error:
        raise InputError(
            f"{error} To ask about one row, write COL=VALUE for any of {listed(headings(model))}."
        ) from None


def _from_files(arguments: Namespace, model: Model, how: Any) -> Iterator[pl.DataFrame]:
    reader = _reader(arguments, model)
    check_destination(arguments.output, [arguments.model, *(file.path for file in reader.files)])
    kept = list(
        dict.fromkeys(reader.names[position_of(name, reader.names)] for name in arguments.keep)
    )
    reader.keep(kept)
    if arguments.output or not sys.stdout.isatty():  # Rows on the screen are progress enough.
        reader.on_progress = progress
    skipped, n_rows = SkippedCells(), 0
    n_terms = sum(len(term.members) for term in model.scorer().terms) if arguments.reasons else 0
    step = max(1, _SCORES_AT_ONCE // len(model.scorer().classes) // (1 + n_terms))
    for table, written in reader.tables():
        for start in range(0, table.n_rows, step):
            predictions = model.answer(table.slice(start, start + step), how, skipped)
            yield _beside(written[kept].slice(start, step) if kept else pl.DataFrame(), predictions)
        n_rows += table.n_rows
    say(*reader.account())
    skipped.report(n_rows)


def _beside(kept: pl.DataFrame, predictions: pl.DataFrame) -> pl.DataFrame:
    taken = set(predictions.columns)
    columns = [c.alias(f"{c.name}_input") if c.name in taken else c for c in kept.get_columns()]
    return pl.DataFrame([*columns, *predictions.get_columns()])


def _predictions(arguments: Namespace, model: Model, scorer: Scorer, table: Table) -> pl.DataFrame:
    probabilities = scorer.probabilities(table)
    decided = scorer.decide(probabilities)
    labels = pl.Series("prediction", list(scorer.classes), strict=False).gather(decided)
    if arguments.min_confidence:
        confidence = probabilities[np.arange(len(decided)), decided]
        labels = labels.scatter(np.flatnonzero(confidence < arguments.min_confidence), None)
    columns = [labels, *map(pl.Series, probability_names(scorer.classes), probabilities.T)]
    if arguments.reasons:
        reasons = explanation_of(model, scorer, table.quietly(), table.n_rows).reasons(
            arguments.reasons
        )
        columns += [pl.Series(f"reason_{n}", own, pl.String) for n, own in enumerate(reasons, 1)]
    return pl.DataFrame(columns)
