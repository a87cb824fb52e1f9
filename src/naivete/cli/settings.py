"""From a command's options to the library's settings and sources."""

import dataclasses
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any

from naivete.cli.console import say
from naivete.cli.progress import progress
from naivete.data.labels import as_classes
from naivete.data.names import position_of, positions_of
from naivete.errors import InputError, shown
from naivete.files.options import Options
from naivete.files.sources import Files, files_for, training_files
from naivete.model.file import load_model
from naivete.model.model import Model
from naivete.model.settings import EVERY_COLUMN, TEXTBOOK, Settings

_MOST_REASONS = 100


def file_options(arguments: Namespace) -> Options:
    names = (field.name for field in dataclasses.fields(Options))
    return Options(**{name: getattr(arguments, name) for name in names if name in arguments})


def labelled_files(arguments: Namespace, model: Model, also: Sequence[str | None] = ()) -> Files:
    source = files_for(
        model, arguments.data, file_options(arguments), arguments.target, arguments.weight, also
    )
    source.reader.on_progress = progress
    return source


def training_job(
    arguments: Namespace, also: Sequence[str | None] = ()
) -> tuple[Files, Settings, Model | None]:
    """The data, the settings, and the model whose plan to reuse if there is one.

    The columns in `also` are read even if they are no evidence.
    """
    given = {"pairs": arguments.pairs, "alpha": arguments.alpha, "random_state": arguments.seed}
    given["half_life"] = _half_life(arguments.half_life)
    kinds = dict(_split("--kind", "COL=KIND", entry) for entry in arguments.kind)
    given["columns"] = {name: kind.lower() for name, kind in kinds.items()} or None
    given["monotone"] = (
        dict(_split("--monotone", "COL=LABEL", own) for own in arguments.monotone) or None
    )
    given["bins"] = dict(map(_bins, arguments.bins)) or None
    given = {name: value for name, value in given.items() if value is not None}
    like: Model | None
    if arguments.like:
        if given.keys() - {"random_state"}:
            raise InputError(
                "--like reuses a whole plan, so it takes no --kind, --pairs, --monotone, "
                "--bins, --half-life or --alpha."
            )
        like = load_model(arguments.like)
        source, settings = labelled_files(arguments, like, also), like.settings
    else:
        settings = Settings(
            **(TEXTBOOK if arguments.textbook else {"tune": not arguments.plain}) | given
        )
        options = file_options(arguments)
        read: dict[Any, str] = {
            name: kind
            for name, kind in given.get("columns", {}).items()
            if kind != "ignore" or positions_of([name], also) == [None]
        }
        source = training_files(arguments.data, options, read, arguments.target, arguments.weight)
        source.reader.on_progress, like = progress, None
    return source, with_decisions(arguments, settings, lambda: _classes_in(source)), like


def with_decisions(
    arguments: Namespace, settings: Settings, classes: Callable[[], Sequence[Any]]
) -> Settings:
    """The settings with --prior, --cost and --cutoff applied.

    `classes` gives the labels to match theirs to. It may have to read the data, so it is called
    only if one of those options is given.
    """
    if not (arguments.prior or arguments.cost or arguments.cutoff):
        return settings
    known = classes()
    cutoffs = _amounts("--cutoff", "LABEL=P", arguments.cutoff).items()
    cutoff = {_label(key, known): probability for key, probability in cutoffs}
    return dataclasses.replace(
        settings,
        priors=_priors(arguments.prior, known) or settings.priors,
        costs=_costs(arguments.cost, known) or settings.costs,
        # The model's own cut-off would override new costs, so giving costs drops it.
        cutoff=cutoff or (None if arguments.cost else settings.cutoff),
    )


def deciding_model(arguments: Namespace) -> Model:
    """The saved model, under the command's own priors, costs and cut-off."""
    model = load_model(arguments.model)
    settings = with_decisions(arguments, model.settings, lambda: model.tally.classes)
    if settings is not model.settings:
        model.change_settings(settings)
    return model


def check_reasons(arguments: Namespace) -> None:
    if not 0 <= arguments.reasons <= _MOST_REASONS:
        raise InputError(f"--reasons is a count, from 0 to {_MOST_REASONS}.")
    if arguments.toward is not None and not arguments.reasons:
        raise InputError("--toward says which class the reasons are for. Give --reasons N too.")


def _classes_in(source: Files) -> tuple[Any, ...]:
    return as_classes(list({c for _, labels in source.batches() for c in labels.classes}))


def say_what_was_read(source: Files) -> None:
    how = " (name another with --target)" if source.guessed else ""
    say(*source.reader.account(), f"Target: {shown(source.target)}{how}.")


def _split(option: str, form: str, entry: str) -> tuple[str, str]:
    key, sign, value = entry.rpartition("=")
    if not sign:
        raise InputError(f"{option} takes {form}, not {shown(entry)}.")
    return key, value.strip()


def _half_life(written: str | None) -> float | str | None:
    try:
        return None if written is None else float(written)
    except ValueError:
        return str(written).lower()  # The settings refuse any word but auto.


def _bins(entry: str) -> tuple[str, int | list[float]]:
    name, sign, numbers = entry.rpartition("=")
    try:
        if sign:
            return name, list(map(float, numbers.split(",")))
        return EVERY_COLUMN, int(numbers)
    except ValueError:
        raise InputError(f"--bins takes N or COL=EDGE,EDGE,..., not {shown(entry)}.") from None


def _amounts(option: str, form: str, entries: Sequence[str]) -> dict[str, float]:
    """Parse KEY=NUMBER entries. One entry may hold several, as in no=0.9,yes=0.1."""
    parts = []
    for entry in entries:
        is_list = entry.count("=") == entry.count(",") + 1  # Otherwise a comma is part of a key.
        parts += entry.split(",") if is_list else [entry]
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
        # Labels may hold colons, so take the cut that leaves the most known labels.
        true, predicted = max(cuts, key=lambda cut: len(names.intersection(cut)))
        costs[_label(true, classes), _label(predicted, classes)] = cost
    return costs
