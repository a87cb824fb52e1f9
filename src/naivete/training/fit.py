"""Train, update and forget, by the same steps for every source."""

from dataclasses import replace
from functools import partial
from typing import Any

from naivete.data.labels import Labels
from naivete.data.schema import Schema
from naivete.data.table import Table
from naivete.errors import InputError, counted, warn
from naivete.kernels.threads import thread_count
from naivete.model.fading import half_lives_of, refuse_if_fading
from naivete.model.model import Model
from naivete.model.online.learner import Learner
from naivete.model.online.model import OnlineModel
from naivete.model.origin import Origin
from naivete.model.plan import Plan
from naivete.model.settings import Settings
from naivete.model.tally import Tally
from naivete.statistics.base import remainder
from naivete.training.counting import SourceCounter
from naivete.training.planning import choose_plan, online_schema, smoothing_of
from naivete.training.source import Batched, Source
from naivete.training.storage import storage_of


def train(
    source: Source, settings: Settings, like: Model | None = None, closed: bool = True
) -> Model:
    """Train a model on the whole source.

    If `like` is given, its plan is reused. With `closed`, priors and costs may name only the
    source's classes.
    """
    has_order = settings.half_life is not None
    if isinstance(like, OnlineModel):
        model: Model = OnlineModel(like.blank().learner, settings, _origin(source, like.schema))
    elif has_order and settings.may_tune_itself and like is None:
        model = _online_model(source, settings)
    else:
        counter = SourceCounter(source, thread_count(settings.n_jobs))
        plan = _plan_like(like, source) if like else choose_plan(source, settings, False, counter)
        tally = Tally.empty(plan.families)
        if not has_order:
            tally = counter.count(plan.schema, plan.families)
            warn_of_unlabelled(counter.unlabelled)
        if like is None and plan.tuning is not None and not has_order:
            total_count = float(tally.class_count.sum())
            plan = replace(plan, tuning=replace(plan.tuning, total_count=total_count))
        model = Model(plan, tally, settings, _origin(source, plan.schema))
    if has_order or isinstance(model, OnlineModel):
        update(model, source)
    if not model.classes:
        raise InputError(
            "No row has both a label and a weight above zero, so there is nothing to learn."
        )
    model.check_decisions(model.classes, model.class_count, closed)
    model.name_priors()
    return model


def _plan_like(like: Model, source: Source) -> Plan:
    marks = source.blank_marks or like.schema.blank_marks
    return replace(like.plan, schema=replace(like.schema, blank_marks=marks))


def start(source: Source, settings: Settings, classes: tuple[Any, ...] = ()) -> Model:
    """A model that begins with its first rows."""
    if settings.may_tune_itself:
        model: Model = _online_model(source, settings)
    else:
        counter = SourceCounter(source, thread_count(settings.n_jobs))
        plan = choose_plan(source, settings, growing=True, counter=counter)
        model = Model(plan, Tally.empty(plan.families), settings, _origin(source, plan.schema))
    update(model, source, classes)
    model.name_priors()
    return model


def _online_model(source: Source, settings: Settings) -> OnlineModel:
    schema, smoothing = online_schema(source, settings), smoothing_of(settings)
    learner = Learner.empty(schema, smoothing, half_lives_of(settings))
    return OnlineModel(learner, settings, _origin(source, schema))


def _origin(source: Source, schema: Schema) -> Origin:
    storage = storage_of(schema, source.first()) | source.origin.storage
    return replace(source.origin, storage=storage)


def update(model: Model, source: Source, classes: tuple[Any, ...] = ()) -> None:
    if isinstance(source, Batched):
        warn_of_unlabelled(model.learn(source.batches(), classes))
        return
    refuse_if_fading(model.settings, "learn from a cluster")
    if isinstance(model, OnlineModel):
        model.add_model(_learned_in_parts(model, source, classes))
    else:
        tally = _count(model, source)
        model.add(tally.among(tally.classes_with(classes)))


def forget(model: Model, source: Source) -> None:
    refuse_if_fading(model.settings, "forget")
    if isinstance(model, OnlineModel):
        model.forget(_counted_online(model, source))
    else:
        model.subtract(_count(model, source))


def is_training_data(model: Model, source: Source) -> bool:
    """Whether counting the source gives the model's own tally, with nothing left over."""
    if isinstance(model, OnlineModel):
        if model.settings.half_life is not None:
            return False
        try:
            return not model.without(_counted_online(model, source)).clock.n_rows
        except InputError:
            return False
    whole = model.tally
    part = SourceCounter(source, model.threads).count(model.schema, model.plan.families)
    if whole.classes_with(part.classes) != whole.classes:
        return False
    part = part.among(whole.classes)
    if remainder(whole.class_count, part.class_count).any():
        return False
    try:
        model.check_removal(part)
    except InputError:
        return False
    return True


def _count(model: Model, source: Source) -> Tally:
    counter = SourceCounter(source, model.threads)
    tally = counter.count(model.schema, model.plan.families)
    warn_of_unlabelled(counter.unlabelled)
    return tally


def _learned_in_parts(model: OnlineModel, source: Source, classes: tuple[Any, ...]) -> OnlineModel:
    """Each partition teaches a blank model, and these merge."""
    work = partial(_learned_by_blank, model.blank(), classes, True)
    return source.fold(work, OnlineModel.merged)


def _counted_online(model: OnlineModel, source: Source) -> Learner:
    """Count the source into a blank learner, without tuning its weights."""
    work = partial(_learned_by_blank, model.blank(), (), False)
    return source.fold(work, OnlineModel.merged).learner


def _learned_by_blank(
    blank: OnlineModel, classes: tuple[Any, ...], tunes: bool, table: Table, labels: Labels
) -> OnlineModel:
    learner = blank.taught(blank.learner.blank(), (table, labels), classes, tunes)
    return OnlineModel(learner, blank.settings, blank.origin)


def warn_of_unlabelled(rows: int) -> None:
    if rows:
        warn(f"Left out {counted(rows, 'row')} with no label.")
