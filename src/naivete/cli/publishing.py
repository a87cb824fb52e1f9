"""report and export: the commands that take a model elsewhere."""

import os
import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from naivete import export as exports
from naivete.cli.console import say
from naivete.cli.progress import progress
from naivete.cli.settings import check_reasons, deciding_model, file_options, say_what_was_read
from naivete.errors import InputError, needing, printable, shown
from naivete.files.for_model import reader_for
from naivete.files.sources import labelled_by, lacks_labels
from naivete.insight.evaluation import Evaluation, evaluate_fairly
from naivete.model.model import Model
from naivete.output import check_destination, replacing

if TYPE_CHECKING:
    from naivete.insight.drift import Drift


def report(arguments: Namespace) -> None:
    if os.path.splitext(arguments.output)[1].lower() not in ("", ".html", ".htm"):
        raise InputError("A report is a web page: end its name in .html. A browser can print it.")
    with needing("plot", "A report"):
        from naivete.insight.report import page
    model = deciding_model(arguments)
    check_destination(arguments.output, [arguments.model])
    evaluation, drift = _measured(arguments, model) if arguments.data else (None, None)
    html = page.report(model, exports.to_js(model), evaluation, drift)
    _write(html.encode(errors="replace"), arguments.output)


def _measured(arguments: Namespace, model: Model) -> tuple[Evaluation | None, "Drift | None"]:
    """Rows without labels can only show drift, and the training rows can show none."""
    from naivete.insight.drift import drift_of

    drift: Drift | None
    reader = reader_for(model, arguments.data, file_options(arguments))
    check_destination(arguments.output, [file.stored.path for file in reader.files])
    reader.on_progress = progress
    source = None
    if arguments.target is not None or not lacks_labels(model, reader):
        source = labelled_by(model, reader, arguments.target, arguments.weight)
    if source is None or not any(labels.classes for _, labels in source.batches()):
        drift = drift_of(model, (table for table, _ in reader.tables()))
        say(
            *reader.account(),
            "These rows have no labels, so the report only checks them for drift.",
        )
        return None, drift
    evaluation, are_training_rows = evaluate_fairly(model, source)
    drift = None if are_training_rows else drift_of(model, (table for table, _ in source.batches()))
    say_what_was_read(source)
    return evaluation, drift


def export(arguments: Namespace) -> None:
    check_reasons(arguments)
    if not arguments.sql and arguments.reasons:
        raise InputError("--reasons is for --sql. JavaScript always gives them, and ONNX cannot.")
    model = deciding_model(arguments)
    check_destination(arguments.output, [arguments.model])
    on_screen = arguments.output in (None, "-") and sys.stdout.isatty()
    if arguments.onnx and on_screen:
        raise InputError("ONNX is not text. Name a file for it with -o.")
    if arguments.onnx:
        _write(exports.to_onnx(model).SerializeToString(), arguments.output)
    elif arguments.js:
        _write(exports.to_js(model).encode(), arguments.output)
    else:
        query = exports.to_sql(
            model,
            arguments.table,
            arguments.sql,
            arguments.keep,
            arguments.reasons,
            arguments.toward,
        )
        query = "\n".join(map(printable, query.split("\n"))) if on_screen else query
        _write(f"{query}\n".encode(), arguments.output)


def _write(content: bytes, path: str | None) -> None:
    if path is None or path == "-":
        sys.stdout.buffer.write(content)
        return
    with replacing(path) as file:
        file.write(content)
    say(f"Saved {shown(path)}.")
