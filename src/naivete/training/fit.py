"""Train, update and forget, by the same steps for every source."""

from dataclasses import replace
from typing import Any

from naivete.errors import InputError, counted, warn
from naivete.kernels.threads import thread_count
from naivete.model.model import Model
from naivete.model.origin import Origin
from naivete.model.plan import Plan
from naivete.model.settings import Settings
from naivete.model.tally import Tally
from naivete.statistics.base import remainder
from naivete.training.counting import SourceCounter
from naivete.training.planning import choose_plan
from naivete.training.source import Batched, Source
from naivete.training.storage import storage_of


def train(
    source: Source, settings: Settings, like: Plan | None = None, closed: bool = True
) -> Model:
    """`closed` says that priors and costs may name no class but the source's."""
    counter = SourceCounter(source, thread_count(settings.n_jobs))
    if like is None:
        plan = choose_plan(source, settings, growing=False, counter=counter)
    else:
        marks = source.blank_marks or like.schema.blank_marks
        plan = replace(like, schema=replace(like.schema, blank_marks=marks))
    tally = counter.count(plan.schema, plan.families)
    warn_of_unlabelled(counter.unlabelled)
    if not tally.classes:
        raise InputError(
            "No row has both a label and a weight above zero, so there is nothing to learn."
        )
    if like is None and plan.tuning is not None:
        plan = replace(
            plan, tuning=replace(plan.tuning, total_count=float(tally.class_count.sum()))
        )
    model = Model(plan, tally, settings, _origin(source, plan))
    model.check_decisions(tally.classes, tally.class_count, closed)
    model.name_priors()
    return model


def start(source: Source, settings: Settings, classes: tuple[Any, ...] = ()) -> Model:
    """A model that begins with its first rows, and so is plain."""
    counter = SourceCounter(source, thread_count(settings.n_jobs))
    plan = choose_plan(source, settings, growing=True, counter=counter)
    model = Model(plan, Tally.empty(plan.families), settings, _origin(source, plan))
    update(model, source, classes)
    model.name_priors()
    return model


def _origin(source: Source, plan: Plan) -> Origin:
    storage = storage_of(plan.schema, source.first()) | source.origin.storage
    return replace(source.origin, storage=storage)


def update(model: Model, source: Source, classes: tuple[Any, ...] = ()) -> None:
    if isinstance(source, Batched):
        warn_of_unlabelled(model.learn(source.batches(), classes))
    else:
        tally = _count(model, source)
        model.add(tally.among(tally.classes_with(classes)))


def forget(model: Model, source: Source) -> None:
    model.subtract(_count(model, source))


def is_training_data(model: Model, source: Source) -> bool:
    """Whether counting the source gives the model's own tally, with nothing left over."""
    part, whole = (
        SourceCounter(source, model.threads).count(model.plan.schema, model.plan.families),
        model.tally,
    )
    if whole.classes_with(part.classes) != whole.classes:
        return False
    part = part.among(whole.classes)
    if remainder(whole.class_count, part.class_count).any():
        return False
    try:
        whole.check_removal(part, model.plan.schema)
    except InputError:
        return False
    return True


def _count(model: Model, source: Source) -> Tally:
    counter = SourceCounter(source, model.threads)
    tally = counter.count(model.plan.schema, model.plan.families)
    warn_of_unlabelled(counter.unlabelled)
    return tally


def warn_of_unlabelled(rows: int) -> None:
    if rows:
        warn(f"Left out {counted(rows, 'row')} with no label.")
