"""Files as a source of labelled rows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from naivete.data.kinds import Declared
from naivete.data.labels import MOST_CLASSES, SEVERAL_LABELS, as_classes
from naivete.data.names import position_of, positions_of
from naivete.data.table import Table
from naivete.data.values import filled, folded
from naivete.errors import InputError, listed, shown
from naivete.files.column_formats import LABEL
from naivete.files.documents import Documents
from naivete.files.for_model import LABELS_CHECKED, reader_for
from naivete.files.options import Expected, Options
from naivete.files.reader import Reader
from naivete.files.target import guess_target
from naivete.model.model import Model
from naivete.model.origin import Origin
from naivete.training.source import Batch, Batched, labelled

_LIST = re.compile(r"""\[(".*"|'.*'|\d+(, \d+){2,})\]$""")  # As JSON and pandas write one.


class Files(Batched):
    def __init__(self, reader: Reader, target: Any, weight: Any, known: Any = ()) -> None:
        """`known` are a model's labels, which the file's may spell another way."""
        self.reader, self.guessed = reader, target is None
        names = reader.names
        self.weight = None if weight is None else names[position_of(weight, names, "weight column")]
        if target is None:
            self.target = guess_target(reader, self.weight)
        else:
            self.target = names[position_of(target, names, "target column")]
        reader.expected.values = {**reader.expected.values, self.target: known}
        reader.want(self.target, LABEL)
        if self.weight is not None:
            reader.want(self.weight, "gaussian")
        reader.settle()
        own = reader.files[0].kinds
        self.declared = {name: own[name] for name in own if name not in (self.target, self.weight)}
        self.origin = Origin(
            self.target, self.weight, tuple(names), reader.styles, is_from_text=not reader.typed
        )
        self._first: Table | None = None
        self.blank_marks = tuple(reader.options.missing)

    def first(self) -> Table:
        if self._first is None:
            self._first = super().first()
        return self._first

    def places_of(self, rows: Sequence[int]) -> list[dict[str, Any]]:
        return self.reader.places_of(rows)

    def skimmed(self, n_rows: int) -> Iterator[Batch]:
        return (
            labelled(table, self.target, self.weight) for table, _ in self.reader.tables(n_rows)
        )

    def batches(self) -> Iterator[Batch]:
        classes = set[Any]()
        for table, _ in self.reader.tables():
            rows, labels = labelled(table, self.target, self.weight)
            texts = (label for label in labels.classes if isinstance(label, str))
            if lists := list(filter(_LIST.match, texts)):
                raise InputError(
                    f"Column {shown(self.target)} has several labels, such as {shown(lists[0])}. "
                    f"{SEVERAL_LABELS}"
                )
            classes.update(labels.classes)
            if len(classes) > MOST_CLASSES:
                as_classes(list(classes))  # Refuses, though each batch alone was within the limit.
            yield rows, labels
        # Later batches may have settled a style or shown a time zone, so record those again.
        storage: dict[Any, str] = {
            name: own.storage for name, own in self.reader.formats.items() if own.storage
        }
        self.origin = replace(self.origin, styles=self.reader.styles, storage=storage)


def training_files(
    paths: Any, options: Options, declared: Declared, target: Any, weight: Any
) -> Files:
    names = [name for name in (target, weight) if name is not None]
    kinds = declared if isinstance(declared, Mapping) else {}
    reader = Reader(paths, options, Expected(kinds=kinds, names=names))
    if isinstance(declared, str):
        for name in reader.names:
            reader.want(name, declared)
    for column in kinds:
        position_of(column, reader.names)
    return Files(reader, target, weight)


def files_for(
    model: Model, paths: Any, options: Options, target: Any, weight: Any, also: Sequence[Any] = ()
) -> Files:
    """Labelled files for an existing model, which remembers its target and weight columns.

    The columns in `also` are read even if the model has no use for them. None stands for no column.
    """
    return labelled_by(model, reader_for(model, paths, options), target, weight, also)


def lacks_labels(model: Model, reader: Reader) -> bool:
    return reader.files[0].target is None and _column_of_labels(model, reader) is None


def _column_of_labels(model: Model, reader: Reader) -> str | None:
    """The model's target; or if it has none, a column besides its own that holds its classes."""
    if model.origin.target is not None:
        (place,) = positions_of([model.origin.target], reader.names)
        return None if place is None else reader.names[place]
    file, classes = reader.files[0], {folded(str(label)) for label in model.tally.classes}
    spare = [name for name in file.names if name not in reader.kinds]
    for cells in reversed(next(file.batches(spare)).frame.get_columns()) if spare else ():
        known = [
            folded(str(cell)) in classes
            for cell in cells.head(LABELS_CHECKED)
            if filled(cell) is not None
        ]
        if 2 * sum(known) > len(known):
            return cells.name
    return None


def _check_named_classes(model: Model, reader: Reader) -> None:
    """A mailbox called inbox or march must not become a class by accident."""
    classes = model.tally.classes
    for file in reader.files:
        if isinstance(file, Documents) and file.target is None:
            file.refuse(
                f"nothing says which class it is. Give --label, with one of {listed(classes)} or "
                "a new one."
            )
        if file.own_name and classes and positions_of([file.own_name], classes) == [None]:
            file.refuse(
                f"its name is no class of the model, which has {listed(classes)}. Give --label "
                f"with one of those, or --label {shown(file.own_name)} for a new class."
            )


def labelled_by(
    model: Model, reader: Reader, target: Any, weight: Any, also: Sequence[Any] = ()
) -> Files:
    """As `files_for`, with the model's reader open already."""
    origin = model.origin
    if (
        weight is None
        and origin.weight is not None
        and positions_of([origin.weight], reader.names) != [None]
    ):
        weight = origin.weight
    if target is None:
        target = reader.files[0].target or origin.target
        target = _column_of_labels(model, reader) if target is None else target
        _check_named_classes(model, reader)
    may_widen = model.schema.growing or not model.plan.tuned
    undecided = [model.schema.columns[at] for at in model.schema.always_blank if may_widen]
    extra = [*undecided, *(name for name in also if name is not None)]
    for at in positions_of(extra, reader.names):
        if at is not None and reader.kinds.get(reader.names[at], "ignore") == "ignore":
            reader.kinds.pop(reader.names[at], None)
            reader.want(reader.names[at], None)
    return Files(reader, target, weight, model.tally.classes)
