"""Files as a source of labelled rows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from naivete.data.files.folder import TextFolder
from naivete.data.files.heading import TARGET_NAMES
from naivete.data.files.options import Expected, Options
from naivete.data.files.question import Question
from naivete.data.files.reader import Reader
from naivete.data.files.readings import LABEL, nameless
from naivete.data.kinds import Declared
from naivete.data.labels import MOST_CLASSES, as_classes
from naivete.data.names import hint, position_of, positions_of
from naivete.data.values import NO_NUMBER, filled, folded
from naivete.errors import InputError, counted, listed
from naivete.model.model import Model, Origin
from naivete.training.source import Batch, Batched, labelled


class Files(Batched):
    def __init__(self, reader: Reader, target: Any, weight: Any, known: Any = ()) -> None:
        """`known` are a model's labels, which the file's may spell another way."""
        self.reader, self.guessed = reader, target is None
        names = reader.names
        self.weight = None if weight is None else names[position_of(weight, names, "weight column")]
        if target is None:
            self.target = _guess_target(reader, self.weight)
        else:
            self.target = names[position_of(target, names, "target column")]
        reader.expected.values = {**reader.expected.values, self.target: known}
        reader.want(self.target, LABEL)
        if self.weight is not None:
            reader.want(self.weight, "gaussian")
        reader.settle()
        own = reader.files[0].kinds
        self.declared = {name: own[name] for name in own if name not in (self.target, self.weight)}
        self.origin = Origin(self.target, self.weight, tuple(names), reader.habits)

    def skimmed(self, n_rows: int) -> Iterator[Batch]:
        return (
            labelled(table, self.target, self.weight) for table, _ in self.reader.tables(n_rows)
        )

    def batches(self) -> Iterator[Batch]:
        classes = set[Any]()
        for table, _ in self.reader.tables():
            rows, labels = labelled(table, self.target, self.weight)
            classes.update(labels.classes)
            if len(classes) > MOST_CLASSES:
                as_classes(list(classes))  # Refuses, though each batch alone was within the limit.
            yield rows, labels
        self.origin = replace(self.origin, habits=self.reader.habits)  # Late cells may show more.


def training_files(
    paths: Any, options: Options, declared: Declared, target: Any, weight: Any
) -> Files:
    names = [name for name in (target, weight) if name is not None]
    kinds = declared if isinstance(declared, Mapping) else {}
    reader = Reader(paths, options, Expected(kinds=kinds, names=names))
    for name in reader.names if isinstance(declared, str) else ():
        reader.want(name, str(declared))
    for column in kinds:
        position_of(column, reader.names)
    return Files(reader, target, weight)


def reader_for(model: Model, paths: Any, options: Options, every_row: bool = False) -> Reader:
    """Read files as the model's training data was read."""
    plan, origin = model.plan, model.origin
    numbered = isinstance(plan.columns, range)
    columns = list(map(plan.heading, range(len(plan.columns))) if numbered else plan.columns)
    values = {
        columns[feature]: categories
        for block, stats in zip(plan.blocks, model.tally.stats)
        for feature, categories in block.categories(stats).items()
        if feature < len(columns)
    }
    used = [name for name, kind in zip(columns, plan.kinds) if kind != "ignore"]
    kinds, label = dict(zip(columns, plan.kinds)), origin.target or "label"
    headers: list[list[Any]] = [list(origin.header)]
    if [kinds[name] for name in used] == ["text"] and len(origin.header) != 2:
        # Training showed no order for a message and the one cell beside it.
        other = next((name for name in columns if every_row and name not in used), label)
        headers += [[other, *used], [*used, other]]
    headers = [columns, *headers] if every_row else [*headers, columns]
    headers += [[*columns, label], used]
    expected = Expected(
        kinds, values, origin.habits, headers, [origin.target or ""], True, every_row
    )
    reader = Reader(paths, options, expected)
    if isinstance(paths, Question):  # It may name only some columns.
        return reader
    by_place = numbered and set(columns).isdisjoint(reader.names)
    if every_row and (by_place or "no header" in reader.files[0].notes):
        _check_places(reader, model, by_place)
    if by_place and len(reader.names) >= len(columns):
        for name, kind in zip(reader.names, plan.kinds):
            reader.want(name, kind)
    elif lacking := [
        n for n, at in zip(used, positions_of(map(str, used), reader.names)) if at is None
    ]:
        spare = [name for name in reader.names if name not in reader.wanted]
        reader.files[0].refuse(
            f"it lacks {counted(len(lacking), 'column')} that the model needs: {listed(lacking)}. "
            f"{hint(lacking[0], spare or reader.names)} Rename or add it; it may be blank."
        )
    return reader


def _check_places(reader: Reader, model: Model, unnamed: bool) -> None:
    """Where columns match by place, an identifier in front would shift them all."""
    file, n_extra = reader.files[0], len(reader.names) - len(model.plan.columns)
    target = reader.names[-1] if unnamed and n_extra > 0 else model.origin.target or "label"
    if target not in reader.names or target in model.plan.columns:
        return
    cells = next(file.batches([target])).frame.to_series().head(1000).to_list()
    found = {folded(cell) for cell in cells if filled(cell) is not None} - NO_NUMBER
    classes = set(map(folded, model.tally.classes))
    # One word in every row is a placeholder, such as 'unknown'.
    foreign = len(found) > 1 or any(isinstance(value, float) for value in found)
    if (foreign and found.isdisjoint(classes)) or (unnamed and n_extra > 1):
        file.refuse(
            "its columns can only be matched by their places, and they are not the model's, with "
            "or without the labels. Remove the extra columns, or name the columns as in training."
        )


def files_for(model: Model, paths: Any, options: Options, target: Any, weight: Any) -> Files:
    """Labelled files for an existing model, which remembers its target and weight columns."""
    reader, origin = reader_for(model, paths, options), model.origin
    if (
        weight is None
        and origin.weight is not None
        and positions_of([origin.weight], reader.names) != [None]
    ):
        weight = origin.weight
    if target is None:
        target = "label" if isinstance(reader.files[0], TextFolder) else origin.target
    for position in model.plan.undecided:
        if (at := positions_of([model.plan.columns[position]], reader.names)[0]) is not None:
            del reader.kinds[reader.names[at]]
            reader.want(reader.names[at], None)
    return Files(reader, target, weight, model.tally.classes)


def _guess_target(reader: Reader, weight: str | None) -> str:
    names = [name for name in reader.names if name != weight and reader.kinds.get(name) != "ignore"]
    called = [name for name in names if name.strip().lower() in TARGET_NAMES]
    if len(called) == 1:
        return called[0]
    for name in sorted(set(names) - set(reader.wanted)):
        reader.want(name, None)
    frame, _ = next(reader.frames())
    candidates = [name for name in names if _looks_like_labels(nameless(frame[name]))]
    if names and names[-1] in candidates and _is_constant(reader, names[-1]):
        candidates.pop()
    if not called and len(names) > 1:
        if names[-1] in candidates:
            return names[-1]
        if (
            len(names) == 2 and candidates and _is_prose(nameless(frame[names[-1]]))
        ):  # Label, then message.
            return candidates[0]
    choices = called or candidates
    raise InputError(
        "Which column holds the labels? Name it with --target (in Python, as y). "
        + (
            f"The candidates are {listed(choices, 12)}."
            if choices
            else f"The columns are {listed(names, 12)}."
        )
    )


def _is_constant(reader: Reader, name: str) -> bool:
    """A file sorted by class may show its second class only late."""
    seen = set[Any]()
    for frame, _ in reader.frames():
        seen.update(filter(lambda cell: filled(cell) is not None, nameless(frame[name]).unique()))
        if len(seen) > 1:
            return False
    return True


def _looks_like_labels(cells: pl.Series) -> bool:
    cells = cells.drop_nulls()
    distinct = cells.n_unique()
    if not len(cells) or cells.dtype.is_temporal() or cells.dtype.is_nested():
        return False
    if cells.dtype.is_numeric():
        numbers = cells.cast(pl.Float64)
        years = bool(numbers.is_between(1800, 2200).all())
        few = distinct <= min(30, max(2, len(cells) / 3))
        return few and not years and bool((numbers == numbers.floor()).all())
    return distinct <= max(2, len(cells) / 2) or (len(cells) < 10 and distinct < len(cells))


def _is_prose(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return False
    return 2 * cells.str.contains(r"\S\s+\S|[^\x00-\x7f]").sum() > cells.count()
