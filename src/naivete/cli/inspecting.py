"""show and evaluate: the commands that describe a model."""

from argparse import Namespace

from naivete.cli.console import print_json
from naivete.cli.settings import labelled_files, say_what_was_read, training_job, with_decisions
from naivete.errors import InputError
from naivete.insight.evaluation import cross_validate, evaluate_model
from naivete.insight.summary import column_table, limited, summarise
from naivete.insight.text import as_text
from naivete.model.file import load_model

_MODEL_OPTIONS = ("plain", "textbook", "like", "kind", "prior", "pairs", "alpha", "time")


def show(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    summary = summarise(model)
    # A small plain model is its tables, so they come unasked.
    small = len(summary.facts["columns"]) <= 12 and not model.plan.tuned
    names = arguments.column or [
        c["name"] for c in summary.facts["columns"] if small and c["kind"] != "text"
    ]
    tables = {name: column_table(model, name) for name in names}
    if arguments.json:
        print_json(summary.facts | {"tables": {str(name): table for name, table in tables.items()}})
        return
    document = [] if arguments.column else list(summary.document)
    for name, table in tables.items():
        document += [f"{name}:", *limited(list(table), list(zip(*table.values())))]
    print(as_text(document))


def evaluate(arguments: Namespace) -> None:
    if arguments.model:
        if given := [name for name in _MODEL_OPTIONS if getattr(arguments, name)]:
            raise InputError(
                f"--model measures the model as it was trained, so it takes no --{given[0]}."
            )
        model = load_model(arguments.model)
        source = labelled_files(arguments, model)
        model.settings = with_decisions(arguments, model.settings, source)
        evaluation = evaluate_model(model, source)
    else:
        source, settings, like = training_job(arguments, arguments.time)
        evaluation = cross_validate(source, settings, arguments.folds, like, arguments.time)
    say_what_was_read(source)
    if arguments.json:
        print_json(evaluation.facts)
    else:
        print(evaluation.text())
