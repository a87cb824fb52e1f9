"""predict and explain: the commands that answer for rows."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy import ndarray

from naivete.cli.console import print_text, say
from naivete.cli.progress import progress
from naivete.cli.questions import headings, question, row_of
from naivete.cli.settings import check_reasons, deciding_model, file_options
from naivete.data.labels import probability_names
from naivete.data.names import kept_names, position_of
from naivete.data.skipped import SkippedCells
from naivete.data.table import Table
from naivete.errors import InputError, listed
from naivete.files.for_model import reader_for
from naivete.files.locating import NoFile
from naivete.files.reader import Reader
from naivete.files.writer import format_of, is_delimited, to_significant_digits, write_frames
from naivete.insight.explanation import Explanation
from naivete.insight.reasons import Contest, strongest_reasons, text_terms
from naivete.model.model import Model
from naivete.model.scorer import Scorer
from naivete.output import check_destination

_SCORES_AT_ONCE = 2**22  # 32 MB.
# Significant digits, in text that people read. Rounded probabilities still sum to 1 within 1e-6.
_PROBABILITY_DIGITS, _SIZE_DIGITS = 7, 4


def predict(arguments: Namespace) -> None:
    format_of(arguments.output)
    if not 0 <= (arguments.min_confidence or 0) <= 1:
        raise InputError("--min-confidence is a probability, from 0 to 1.")
    if arguments.top is not None and arguments.top < 1:
        raise InputError("--top is a count of classes, from 1 up.")
    check_reasons(arguments)
    model = deciding_model(arguments)
    how = partial(_predictions, arguments, model)
    if (asked := question(arguments.data, model)) is None:
        write_frames(_from_files(arguments, model, how), arguments.output)
        return
    names = list(asked)
    kept = {name: [asked[names[position_of(name, names)]]] for name in arguments.keep}
    answer = model.answer_one(row_of(asked, model, file_options(arguments)), how)
    write_frames([_beside(pl.DataFrame(kept), answer)], arguments.output)


def explain(arguments: Namespace) -> None:
    model = deciding_model(arguments)
    print_text(_explanation(arguments, model).text(arguments.toward, arguments.terms))


def _explanation(arguments: Namespace, model: Model) -> Explanation:
    how = partial(Explanation, model)
    if (asked := question(arguments.data, model)) is not None:
        return model.answer_one(row_of(asked, model, file_options(arguments)), how)
    reader, n_rows = _reader(arguments, model), 0
    for table, _ in reader.tables():
        if 0 <= (at := arguments.row - 1 - n_rows) < table.n_rows:
            say(*reader.account())
            return model.answer(table.slice(at, at + 1), how)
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
    check_destination(
        arguments.output, [arguments.model, *(file.stored.path for file in reader.files)]
    )
    kept = list(
        dict.fromkeys(reader.names[position_of(name, reader.names)] for name in arguments.keep)
    )
    reader.keep(kept)
    if arguments.output or not sys.stdout.isatty():  # Rows on the screen are progress enough.
        reader.on_progress = progress
    skipped, n_rows = SkippedCells(), 0
    n_parts = len(model.plan.schema.columns) if arguments.reasons else 0
    step = max(1, _SCORES_AT_ONCE // len(model.scorer().classes) // (1 + n_parts))
    for table, written in reader.tables():
        for start in range(0, table.n_rows, step):
            predictions = model.answer(table.slice(start, start + step), how, skipped)
            yield _beside(written[kept].slice(start, step) if kept else pl.DataFrame(), predictions)
        n_rows += table.n_rows
    say(*reader.account())
    skipped.report(n_rows, model.relies_on)


def _beside(kept: pl.DataFrame, predictions: pl.DataFrame) -> pl.DataFrame:
    """Put the kept input columns before the predictions, renaming any whose name is taken."""
    columns = map(pl.Series.alias, kept, kept_names(kept.columns, predictions.columns))
    return pl.DataFrame([*columns, *predictions.get_columns()])


def _predictions(arguments: Namespace, model: Model, scorer: Scorer, table: Table) -> pl.DataFrame:
    probabilities = scorer.probabilities(table)
    decided = scorer.rule.decide(probabilities)
    classes = pl.Series("prediction", list(scorer.classes), strict=False)
    labels = classes.gather(decided)
    if arguments.min_confidence:
        confidence = scorer.rule.confidence(probabilities, decided)
        labels = labels.scatter(np.flatnonzero(confidence < arguments.min_confidence), None)
    if arguments.top:
        columns = _likeliest(classes, probabilities, arguments.top)
    else:
        columns = list(map(pl.Series, probability_names(scorer.classes), probabilities.T))
    columns = _rounded(columns, _PROBABILITY_DIGITS, arguments.output)
    if arguments.reasons:
        if arguments.toward is not None:
            decided[:] = position_of(arguments.toward, scorer.classes, "class")
        reasons = _reasons(model, scorer, table.quietly(), decided, arguments.reasons)
        columns += _rounded(reasons, _SIZE_DIGITS, arguments.output)
    return pl.DataFrame([labels, *columns])


def _likeliest(classes: pl.Series, probabilities: ndarray, most: int) -> list[pl.Series]:
    columns, rows, left = [], np.arange(len(probabilities)), probabilities.copy()
    for rank in range(1, min(most, len(classes)) + 1):
        best = left.argmax(axis=1)
        columns += [
            classes.gather(best).alias(f"class_{rank}"),
            pl.Series(f"probability_{rank}", left[rows, best]),
        ]
        left[rows, best] = -1
    return columns


def _reasons(
    model: Model, scorer: Scorer, table: Table, chosen: ndarray, most: int
) -> list[pl.Series]:
    base, by_column = model.attribution(scorer).of(table)
    contest = Contest.of(base + by_column.sum(axis=1), chosen)
    texts, sizes = strongest_reasons(table, by_column, contest, text_terms(scorer), most)
    return [
        *(pl.Series(f"reason_{n}", own.tolist(), pl.String) for n, own in enumerate(texts, 1)),
        *(pl.Series(f"size_{n}", own, nan_to_null=True) for n, own in enumerate(sizes, 1)),
    ]


def _rounded(columns: list[pl.Series], digits: int, output: str | None) -> list[pl.Series]:
    """Round the numbers for CSV and the like. Parquet and JSON keep every digit."""
    if not is_delimited(output):
        return columns
    return [
        to_significant_digits(own, digits)
        if own.dtype.is_float() and not own.name.startswith("class_")
        else own
        for own in columns
    ]
