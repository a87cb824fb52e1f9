"""Read files as a model's training data was read."""

from typing import Any

from naivete.data.names import hint, positions_of
from naivete.data.values import NO_NUMBER, filled, folded
from naivete.errors import counted, listed
from naivete.files.options import Expected, Options
from naivete.files.question import Question
from naivete.files.reader import Reader
from naivete.model.model import Model

LABELS_CHECKED = 1000  # Rows: enough to meet a class, if the column holds any.


def reader_for(model: Model, paths: Any, options: Options, every_row: bool = False) -> Reader:
    """Open files to be read with the model's columns, kinds, categories and styles.

    With `every_row`, as for predicting, a row of empty cells counts and labels are optional.
    """
    schema, origin = model.plan.schema, model.origin
    is_unnamed = isinstance(schema.columns, range)
    columns = list(
        map(schema.heading, range(len(schema.columns))) if is_unnamed else schema.columns
    )
    used = [columns[column] for column in schema.used]
    # Only cross-validation, which has labels, needs a group.
    kinds = ["ignore" if kind == "group" and every_row else kind for kind in schema.kinds]
    expected = Expected(
        kinds=dict(zip(columns, kinds)),
        values={columns[f]: own for f, own in model.categories().items() if f < len(columns)},
        styles=origin.styles,
        blank_marks=schema.blank_marks,
        headers=_possible_headers(model, columns, every_row),
        names=[origin.target or ""],
        only=True,
        every_row=every_row,
    )
    reader = Reader(paths, options, expected)
    if isinstance(paths, Question):  # It may name only some columns.
        return reader
    by_place = is_unnamed and set(columns).isdisjoint(reader.names)
    if every_row and (by_place or "no header" in reader.files[0].notes):
        _check_places(reader, model, by_place)
    if by_place and len(reader.names) >= len(columns):
        for name, kind in zip(reader.names, kinds):
            reader.want(name, kind)
        return reader
    found = positions_of(map(str, used), reader.names)
    if lacking := [name for name, at in zip(used, found) if at is None]:
        spare = [name for name in reader.names if name not in reader.wanted]
        reader.files[0].refuse(
            f"it lacks {counted(len(lacking), 'column')} that the model needs: {listed(lacking)}. "
            f"{hint(lacking[0], spare or reader.names)} Rename or add it; it may be blank."
        )
    return reader


def _possible_headers(model: Model, columns: list[Any], every_row: bool) -> list[list[Any]]:
    """What a file without a header may hold. The first of the right width is taken."""
    schema, origin = model.plan.schema, model.origin
    used, label = [columns[column] for column in schema.used], origin.target or "label"
    as_trained: list[list[Any]] = [list(origin.header)]
    if [schema.kinds[column] for column in schema.used] == ["text"] and len(origin.header) != 2:
        # Training showed no order for a message and the one cell beside it.
        other = next((name for name in columns if every_row and name not in used), label)
        as_trained += [[other, *used], [*used, other]]
    likeliest = [columns, *as_trained] if every_row else [*as_trained, columns]
    return [*likeliest, [*columns, label], used]


def _check_places(reader: Reader, model: Model, is_unnamed: bool) -> None:
    """Refuse a file whose columns match by position but seem to be shifted.

    An identifier in front would shift them all. It shows when the column that should hold the
    labels holds none of the model's classes.
    """
    file, columns = reader.files[0], model.plan.schema.columns
    n_extra = len(reader.names) - len(columns)
    target = reader.names[-1] if is_unnamed and n_extra > 0 else model.origin.target or "label"
    if target not in reader.names or target in columns:
        return
    cells = next(file.batches([target])).frame.to_series().head(LABELS_CHECKED).to_list()
    found = {folded(cell) for cell in cells if filled(cell) is not None} - NO_NUMBER
    # One word in every row is a placeholder, such as 'unknown'.
    is_data = len(found) > 1 or any(isinstance(value, float) for value in found)
    has_no_class = found.isdisjoint(map(folded, model.tally.classes))
    if (is_data and has_no_class) or (is_unnamed and n_extra > 1):
        file.refuse(
            "its columns can only be matched by their places, and they are not the model's, with "
            "or without the labels. Remove the extra columns, or name the columns as in training."
        )
