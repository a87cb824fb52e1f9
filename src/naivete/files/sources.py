"""Files as a source of labelled rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from naivete.data.kinds import Declared
from naivete.data.labels import MOST_CLASSES, as_classes
from naivete.data.names import position_of, positions_of
from naivete.files.column_formats import LABEL
from naivete.files.folder import TextFolder
from naivete.files.for_model import reader_for
from naivete.files.options import Expected, Options
from naivete.files.reader import Reader
from naivete.files.target import guess_target
from naivete.model.model import Model
from naivete.model.origin import Origin
from naivete.training.source import Batch, Batched, labelled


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
        self.origin = Origin(self.target, self.weight, tuple(names), reader.styles)
        self.blank_marks = tuple(reader.options.missing)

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
        self.origin = replace(self.origin, styles=self.reader.styles)  # Late cells may show more.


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
    if isinstance(reader.files[0], TextFolder) or model.origin.target is None:
        return len(reader.names) <= len(model.plan.schema.used)
    return positions_of([model.origin.target], reader.names) == [None]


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
        target = "label" if isinstance(reader.files[0], TextFolder) else origin.target
    undecided = [model.plan.schema.columns[position] for position in model.plan.undecided]
    for at in positions_of(
        [*undecided, *(name for name in also if name is not None)], reader.names
    ):
        if at is not None and reader.kinds.get(reader.names[at], "ignore") == "ignore":
            reader.kinds.pop(reader.names[at], None)
            reader.want(reader.names[at], None)
    return Files(reader, target, weight, model.tally.classes)
