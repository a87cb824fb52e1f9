"""train, update and merge: the commands that write a model."""

import os
from argparse import Namespace
from collections import defaultdict
from functools import reduce

from filelock import FileLock

from naivete.cli.console import say
from naivete.cli.settings import file_options, labelled_files, say_what_was_read, training_job
from naivete.errors import counted, listed, shown
from naivete.files.for_model import reader_for
from naivete.files.sources import Files
from naivete.model.file import load_model, save_model
from naivete.model.model import Model
from naivete.output import check_destination
from naivete.training import fit
from naivete.training.unlabelled import check_settings, with_unlabelled


def train(arguments: Namespace) -> None:
    source, settings, like = training_job(arguments)
    check_destination(arguments.output, [file.stored.path for file in source.reader.files])
    if arguments.unlabelled:
        check_settings(settings, has_plan=like is not None)
    model = fit.train(source, settings, like, closed=like is None)
    if arguments.unlabelled:
        model = _with_unlabelled(arguments, model, source)
    save_model(model, arguments.output)
    say_what_was_read(source)
    by_kind = defaultdict(list)
    for name, kind in zip(model.plan.schema.columns, model.plan.schema.kinds):
        by_kind[kind].append(name)
    say(*(f"  {kind}: {listed(names)}" for kind, names in by_kind.items()))
    _say_saved(model, arguments.output)


def _with_unlabelled(arguments: Namespace, model: Model, source: Files) -> Model:
    reader = reader_for(model, arguments.unlabelled, file_options(arguments))
    check_destination(arguments.output, [file.stored.path for file in reader.files])
    learned = with_unlabelled(model, source, (table for table, _ in reader.tables()))
    say(*reader.account())
    if learned is model:
        say("The unlabelled rows did not help to predict the labelled ones, and were left out.")
    return learned


def update(arguments: Namespace) -> None:
    path = os.path.realpath(arguments.model)
    os.stat(arguments.model)  # Fail now if there is no model, so as to leave no lock file.
    # Another update must not read the model between our reading and our writing it.
    with FileLock(os.path.join(os.path.dirname(path), f".{os.path.basename(path)}.lock")):
        model = load_model(arguments.model)
        source = labelled_files(arguments, model)
        (fit.forget if arguments.forget else fit.update)(model, source)
        save_model(model, arguments.model)
    say_what_was_read(source)
    _say_saved(model, arguments.model)


def merge(arguments: Namespace) -> None:
    model = reduce(lambda sum_, model: sum_.merged(model), map(load_model, arguments.models))
    save_model(model, arguments.output)
    _say_saved(model, arguments.output)


def _say_saved(model: Model, path: str) -> None:
    rows = counted(round(model.class_count.sum(), 1), "row")
    classes = counted(len(model.classes), "class")
    say(f"Saved {shown(path)}: {rows}, {classes}. {model.description()}")
