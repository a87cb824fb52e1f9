"""From a command's options to the library's settings and sources."""

import dataclasses
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from naivete.cli.console import say
from naivete.cli.progress import progress
from naivete.data.labels import as_classes
from naivete.data.names import position_of
from naivete.errors import InputError, shown
from naivete.files.options import Options
from naivete.files.sources import Files, files_for, training_files
from naivete.model.file import load_model
from naivete.model.model import Model
from naivete.model.plan import Plan
from naivete.model.settings import TEXTBOOK, Settings


def file_options(arguments: Namespace) -> Options:
    return Options(
        **{field.name: getattr(arguments, field.name) for field in dataclasses.fields(Options)}
    )


def labelled_files(arguments: Namespace, model: Model) -> Files:
    source = files_for(
        model, arguments.data, file_options(arguments), arguments.target, arguments.weight
    )
    source.reader.on_progress = progress
    return source


def training_job(
    arguments: Namespace, time: str | None = None
) -> tuple[Files, Settings, Plan | None]:
    """The data, the settings, and the plan to reuse if there is one."""
    given = {"pairs": arguments.pairs, "alpha": arguments.alpha, "random_state": arguments.seed}
    given["columns"] = dict(_split("--kind", "COL=KIND", entry) for entry in arguments.kind) or None
    given = {name: value for name, value in given.items() if value is not None}
    if arguments.like:
        if given.keys() - {"random_state"}:
            raise InputError(
                "--like reuses a whole plan, so it takes no --kind, --pairs or --alpha."
            )
        like = load_model(arguments.like)
        source, settings, plan = labelled_files(arguments, like), like.settings, like.plan
    else:
        settings = Settings(
            **(TEXTBOOK if arguments.textbook else {"tune": not arguments.plain}) | given
        )
        options = file_options(arguments)
        kinds = given.get("columns")
        if kinds and time is not None and kinds.get(time) == "ignore":  # It must still be read.
            kinds = {name: kind for name, kind in kinds.items() if name != time}
        source = training_files(arguments.data, options, kinds, arguments.target, arguments.weight)
        source.reader.on_progress, plan = progress, None
    return source, with_decisions(arguments, settings, source), plan


def with_decisions(arguments: Namespace, settings: Settings, source: Files) -> Settings:
    """With --prior and --cost, whose labels are matched to the data's."""
    if not (arguments.prior or arguments.cost):
        return settings
    classes = as_classes(list({c for _, labels in source.batches() for c in labels.classes}))
    priors, costs = _priors(arguments.prior, classes), _costs(arguments.cost, classes)
    return dataclasses.replace(
        settings, priors=priors or settings.priors, costs=costs or settings.costs
    )


def say_what_was_read(source: Files) -> None:
    how = " (name another with --target)" if source.guessed else ""
    say(*source.reader.account(), f"Target: {shown(source.target)}{how}.")


def _split(option: str, form: str, entry: str) -> tuple[str, str]:
    key, sign, value = entry.rpartition("=")
    if not sign:
        raise InputError(f"{option} takes {form}, not {shown(entry)}.")
    return key, value.strip().lower()


def _amounts(option: str, form: str, entries: Sequence[str]) -> dict[str, float]:
    """One entry may hold several, as in no=0.9,yes=0.1."""
    parts = [
        p for e in entries for p in (e.split(",") if e.count("=") == e.count(",") + 1 else [e])
    ]
    try:
        return {key: float(value) for key, value in (_split(option, form, part) for part in parts)}
    except ValueError:
        raise InputError(f"{option} takes {form}, not {shown(' '.join(entries))}.") from None


def _label(written: str, classes: Sequence[Any]) -> Any:
    return classes[position_of(written, classes, "class")]


def _priors(entries: Sequence[str], classes: Sequence[Any]) -> Any:
    if list(entries) == ["uniform"]:
        return "uniform"
    return {_label(key, classes): p for key, p in _amounts("--prior", "LABEL=P", entries).items()}


def _costs(entries: Sequence[str], classes: Sequence[Any]) -> dict[tuple[Any, Any], float]:
    costs, names = {}, set(map(str, classes))
    for key, cost in _amounts("--cost", "TRUE:PREDICTED=COST", entries).items():
        cuts = [(key[:at], key[at + 1 :]) for at, sign in enumerate(key) if sign in ":,"]
        if not cuts:
            raise InputError(f"--cost takes TRUE:PREDICTED=COST, not {shown(key)}.")
        true, predicted = max(
            cuts, key=lambda cut: len(names.intersection(cut))
        )  # Labels may hold colons.
        costs[_label(true, classes), _label(predicted, classes)] = cost
    return costs
