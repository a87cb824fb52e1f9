"""From COL=VALUE words to the row that they ask about."""

import os
from collections.abc import Sequence
from typing import Any

from naivete.cli.console import say
from naivete.data.names import position_of, positions_of
from naivete.errors import InputError, shown
from naivete.files.for_model import reader_for
from naivete.files.options import Options
from naivete.files.question import Question
from naivete.model.model import Model


def headings(model: Model) -> list[str]:
    return list(map(model.plan.schema.heading, range(len(model.plan.schema.columns))))


def question(words: Sequence[str], model: Model) -> Question | None:
    """The cells that COL=VALUE words give, or None if the words are files."""
    has_file = any("=" not in word or os.path.exists(word) for word in words)
    # A glob over partitions, such as data/year=*/*.parquet, has an equals sign too.
    if has_file or any("/" in word.partition("=")[0] and "*" in word for word in words):
        return None
    names, asked = headings(model), Question()
    if model.origin.target is not None:  # It is passed over, as in a file.
        names.append(str(model.origin.target))
    for word in words:
        # A name may itself hold an equals sign, so cut at the first one that leaves a known name.
        cuts = [(word[:at], word[at + 1 :]) for at, sign in enumerate(word) if sign == "="]
        name, value = next((cut for cut in cuts if positions_of(cut[:1], names) != [None]), cuts[0])
        name = names[position_of(name, names)]
        if name in asked:
            raise InputError(
                f"The question names {shown(name)} twice. Ask one row at a time, or give a file."
            )
        asked[name] = value
    return asked


def row_of(asked: Question, model: Model, options: Options) -> dict[Any, Any]:
    """The values, read as the training file's were."""
    reader, row = reader_for(model, asked, options), {}
    table, _ = next(reader.tables())
    columns = dict(zip(headings(model), model.plan.schema.columns))
    for at, name in enumerate(map(str, table.names)):
        (value,) = table.column(at).cells()
        spelling = reader.formats[name].spelling
        if spelling and value is not None and positions_of([value], [*spelling.known]) == [None]:
            say(f"{shown(name)} was never {shown(value)} in training, so that is no evidence.")
        row[columns[name]] = value
    return row
