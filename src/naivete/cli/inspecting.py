"""show, evaluate and drift: the commands that describe a model."""

from argparse import Namespace

from naivete.cli.console import print_json, say
from naivete.cli.progress import progress
from naivete.cli.settings import (
    deciding_model,
    file_options,
    labelled_files,
    say_what_was_read,
    training_job,
)
from naivete.data.names import position_of
from naivete.data.table import Name
from naivete.errors import InputError
from naivete.files.for_model import reader_for
from naivete.insight.effect_tables import effect_columns, effect_document
from naivete.insight.evaluation import cross_validate, evaluate_model
from naivete.insight.scorecard import scorecard_document, scorecard_of
from naivete.insight.summary import column_table, summarise
from naivete.insight.text import Document, as_text, limited
from naivete.model.file import load_model
from naivete.model.model import Model

# The options of `evaluate` that describe a model to be trained, and so conflict with --model.
_MODEL_OPTIONS = (
    "plain",
    "textbook",
    "like",
    "kind",
    "pairs",
    "monotone",
    "bins",
    "half_life",
    "alpha",
    "time",
)
_SCALE = {"points": 600.0, "odds": 50.0, "pdo": 20.0}
_FEW_COLUMNS = 12


def show(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    given = {
        name: getattr(arguments, name) for name in _SCALE if getattr(arguments, name) is not None
    }
    if given and arguments.scorecard is None:
        raise InputError(f"--{next(iter(given))} is for a scorecard. Give --scorecard LABEL too.")
    if arguments.scorecard is not None:
        scale = arguments.scorecard, *(_SCALE | given).values()
        card = scorecard_of(model, *scale)
        if arguments.json:
            print_json([dict(zip(card, line)) for line in zip(*card.values())])
        else:
            print(as_text(scorecard_document(card, *scale)))
        return
    summary, names = summarise(model, arguments.terms), arguments.column
    # The tables are all there is to a small plain model, so they are shown without being asked for.
    if not (names or model.plan.tuned) and len(summary.facts["columns"]) <= _FEW_COLUMNS:
        names = [column["name"] for column in summary.facts["columns"] if column["kind"] != "text"]
    if arguments.json:
        tables = {str(name): column_table(model, name) for name in names}
        effects = {str(name): effect_columns(model, name) for name in arguments.column}
        print_json(summary.facts | {"tables": tables, "effects": effects})
        return
    document = [] if arguments.column else list(summary.document)
    for name in names:
        document += effect_document(model, name) if arguments.column else []
        document += _statistics(model, name, is_alone=not arguments.column)
    print(as_text(document))


def _statistics(model: Model, name: Name, is_alone: bool) -> Document:
    """The table of a plain model's counts and likelihoods for one column.

    The long tables of bins, words and dates are shown only if `is_alone`, which means that no table
    of effects comes before them.
    """
    schema = model.plan.schema
    is_long = schema.kinds[position_of(name, schema.columns)] in ("histogram", "text", "date")
    if model.plan.tuned or (is_long and not is_alone):
        return []
    table = column_table(model, name)
    return [f"{name}:", *limited(list(table), list(zip(*table.values())))]


def _is_given(option: object) -> bool:
    """A number counts even if it is 0."""
    return bool(option) or type(option) in (int, float)


def evaluate(arguments: Namespace) -> None:
    time, by = arguments.time, arguments.by
    if arguments.model:
        if given := [name for name in _MODEL_OPTIONS if _is_given(getattr(arguments, name))]:
            option = given[0].replace("_", "-")
            raise InputError(
                f"--model measures the model as it was trained, so it takes no --{option}."
            )
        model = deciding_model(arguments)
        source = labelled_files(arguments, model, also=[by])
        evaluation = evaluate_model(model, source, by, arguments.suspects)
    else:
        source, settings, like = training_job(arguments, also=[time, by])
        evaluation = cross_validate(
            source, settings, arguments.folds, like, time, by, arguments.suspects
        )
    say_what_was_read(source)
    if arguments.json:
        print_json(evaluation.facts)
    else:
        print(evaluation.text())


def drift(arguments: Namespace) -> None:
    # This loads SciPy, which the other commands do not need.
    from naivete.insight.drift import drift_of

    model = load_model(arguments.model)
    reader = reader_for(model, arguments.data, file_options(arguments))
    reader.on_progress = progress
    found = drift_of(model, (table for table, _ in reader.tables()))
    say(*reader.account())
    if arguments.json:
        print_json({"rows": found.n_rows, "columns": found.columns})
    else:
        print(as_text(found.document()))
