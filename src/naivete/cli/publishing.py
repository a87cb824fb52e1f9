"""report and export: the commands that take a model elsewhere."""

import os
import sys
from argparse import Namespace

from naivete import export as exports
from naivete.cli.console import say
from naivete.cli.settings import labelled_files, say_what_was_read, with_decisions
from naivete.errors import InputError, needing, printable, shown
from naivete.insight.evaluation import evaluate_fairly
from naivete.model.file import load_model
from naivete.output import check_destination, replacing


def report(arguments: Namespace) -> None:
    if os.path.splitext(arguments.output)[1].lower() not in ("", ".html", ".htm"):
        raise InputError("A report is a web page: end its name in .html. A browser can print it.")
    with needing("plot", "A report"):
        from naivete.insight.report import page
    model, evaluation = load_model(arguments.model), None
    check_destination(arguments.output, [arguments.model])
    if arguments.data:
        source = labelled_files(arguments, model)
        check_destination(arguments.output, [file.path for file in source.reader.files])
        model.settings = with_decisions(arguments, model.settings, source)
        evaluation = evaluate_fairly(model, source)
        say_what_was_read(source)
    elif arguments.cost:
        raise InputError("--cost needs labelled data to measure the cost on.")
    _write(page.report(model, evaluation).encode(errors="replace"), arguments.output)


def export(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    check_destination(arguments.output, [arguments.model])
    on_screen = arguments.output in (None, "-") and sys.stdout.isatty()
    if arguments.onnx and on_screen:
        raise InputError("ONNX is not text. Name a file for it with -o.")
    if arguments.onnx:
        _write(exports.to_onnx(model).SerializeToString(), arguments.output)
        return
    query = exports.to_sql(model, arguments.table, arguments.sql, arguments.keep)
    query = "\n".join(map(printable, query.split("\n"))) if on_screen else query
    _write(f"{query}\n".encode(), arguments.output)


def _write(content: bytes, path: str | None) -> None:
    if path is None or path == "-":
        sys.stdout.buffer.write(content)
        return
    with replacing(path) as file:
        file.write(content)
    say(f"Saved {shown(path)}.")
