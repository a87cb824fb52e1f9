"""The commands and their options. Nothing heavy is imported here, so that --help is instant."""

import argparse
from typing import Any, NoReturn

from naivete import __version__
from naivete.data.kinds import KINDS
from naivete.errors import InputError

_DATA = (
    "files, globs or - for standard input: CSV and other delimited text, Parquet, Arrow, JSON, "
    "xlsx, ARFF, fastText, LIBSVM or mail"
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[:1].upper()}{message[1:]}. See `{self.prog} --help`.")


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="naivete",
        description="Naive Bayes for real tables and text.",
        epilog="Data goes to standard output; decisions and errors go to standard error. "
        "See `naivete COMMAND --help`.",
    )
    top.add_argument("--version", action="version", version=f"naivete {__version__}")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def command(name: str, job: str, *examples: str) -> Any:
        return commands.add_parser(
            name,
            help=job,
            description=f"{job[0].upper()}{job[1:]}.",
            epilog="examples:" + "".join(f"\n  naivete {name} {example}" for example in examples),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )

    train = command(
        "train",
        "learn a model from labelled data",
        "churn.csv --target Churn -o churn.nb",
        "'logs/*.parquet' --kind zip=categorical --cost yes:no=5 -o model.nb",
    )
    train.add_argument(
        "data",
        nargs="+",
        metavar="DATA",
        help=f"{_DATA}; or a folder with a subfolder or a mailbox for each class",
    )
    train.add_argument(
        "-o", "--output", required=True, metavar="MODEL", help="the model file to write"
    )
    train.add_argument(
        "--unlabelled",
        action="append",
        metavar="DATA",
        help="more rows to learn from, which have no labels (repeatable)",
    )
    _add_labels(train)
    _add_model_options(train)
    _add_file_options(train)

    predict = command(
        "predict",
        "label new rows, with each class's probability",
        "churn.nb new.csv --keep customerID -o scored.csv",
        "churn.nb tenure=3 Contract=Month-to-month",
    )
    _add_model(predict)
    predict.add_argument(
        "data",
        nargs="+",
        metavar="DATA | COL=VALUE",
        help=f"{_DATA}; or one question, which may name only some columns",
    )
    predict.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help="a .csv, .tsv, .parquet or .jsonl file (default: CSV on standard output)",
    )
    _add_keep(predict)
    predict.add_argument(
        "--min-confidence",
        type=float,
        metavar="P",
        help="leave the prediction blank where its probability is under P; with costs or a "
        "cut-off, 0.5 lies on the boundary between two classes",
    )
    predict.add_argument(
        "--top", type=int, metavar="K", help="give only each row's K likeliest classes"
    )
    _add_reasons(predict)
    _add_decisions(predict)
    _add_file_options(predict)

    explain = command(
        "explain",
        "print the evidence for and against one row's prediction",
        "churn.nb new.csv --row 12",
        "churn.nb tenure=3 Contract=Month-to-month",
    )
    _add_model(explain)
    explain.add_argument("data", nargs="+", metavar="DATA | COL=VALUE", help="files, or a question")
    explain.add_argument(
        "--row",
        type=int,
        default=1,
        metavar="N",
        help="the row of data, counted from 1 (default: 1)",
    )
    _add_toward(explain)
    explain.add_argument("--terms", action="store_true", help="by term, in place of by column")
    _add_decisions(explain)
    _add_file_options(explain)

    evaluate = command(
        "evaluate",
        "measure accuracy and probabilities against a fixed answer",
        "churn.csv --target Churn",
        "held-out.csv --model churn.nb --json",
    )
    evaluate.add_argument("data", nargs="+", metavar="DATA", help=_DATA)
    how = evaluate.add_mutually_exclusive_group()
    how.add_argument(
        "--model", metavar="MODEL", help="measure this model, in place of cross-validating"
    )
    how.add_argument("--folds", type=int, default=5, metavar="N", help="folds (default: 5)")
    evaluate.add_argument(
        "--time", metavar="COL", help="train on the past and test on what follows, by this column"
    )
    evaluate.add_argument("--by", metavar="COL", help="measure each of this column's values too")
    evaluate.add_argument(
        "--suspects",
        type=int,
        default=0,
        metavar="N",
        help="list the N rows whose labels the model doubts most",
    )
    evaluate.add_argument("--json", action="store_true", help="print JSON")
    _add_labels(evaluate)
    _add_model_options(evaluate)
    _add_file_options(evaluate)

    show = command(
        "show",
        "print what a model chose and what it counted",
        "churn.nb",
        "churn.nb --column tenure",
    )
    _add_model(show)
    show.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="COL",
        help="print what this column does to the score, with its counts (repeatable)",
    )
    show.add_argument("--terms", action="store_true", help="list every term and its weight too")
    show.add_argument("--json", action="store_true", help="print JSON")
    card = show.add_argument_group("scorecard")
    card.add_argument("--scorecard", metavar="LABEL", help="print points that add up to its odds")
    card.add_argument(
        "--points",
        type=float,
        metavar="P",
        help="the score at those odds (default: 600)",
    )
    card.add_argument("--odds", type=float, metavar="N", help="odds to 1 (default: 50)")
    card.add_argument(
        "--pdo",
        type=float,
        metavar="P",
        help="points that double the odds (default: 20)",
    )

    drift = command(
        "drift",
        "compare new rows, which need no labels, with the training rows",
        "churn.nb march.csv",
    )
    _add_model(drift)
    drift.add_argument("data", nargs="+", metavar="DATA", help=_DATA)
    drift.add_argument("--json", action="store_true", help="print JSON")
    _add_file_options(drift)

    update = command(
        "update",
        "teach a model more rows, or make it forget some",
        "spam.nb today.tsv",
        "spam.nb message.eml --label spam",
        "spam.nb mistakes.tsv --forget",
    )
    _add_model(update)
    update.add_argument("data", nargs="+", metavar="DATA", help=_DATA)
    update.add_argument("--forget", action="store_true", help="take these rows out of the model")
    _add_labels(update)
    _add_file_options(update)

    merge = command(
        "merge",
        "add up models that share a plan (see train --like)",
        "january.nb february.nb -o both.nb",
    )
    merge.add_argument("models", nargs="+", metavar="MODEL")
    merge.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="the model file to write"
    )

    report = command(
        "report",
        "write one HTML page: how good the model is, what drives it, and a what-if form",
        "churn.nb held-out.csv -o report.html",
    )
    _add_model(report)
    report.add_argument(
        "data",
        nargs="*",
        metavar="DATA",
        help="labelled rows to measure on; the training data itself is cross-validated, and "
        "other rows are also checked for drift",
    )
    report.add_argument("-o", "--output", required=True, metavar="OUT", help="the page to write")
    _add_decisions(report)
    _add_labels(report)
    _add_file_options(report)

    export = command(
        "export",
        "write the model as one SQL query, as ONNX or as JavaScript",
        "churn.nb --sql postgres --table customers --keep customerID",
        "churn.nb --onnx -o churn.onnx",
        "spam.nb --js -o spam.mjs",
    )
    _add_model(export)
    form = export.add_mutually_exclusive_group(required=True)
    form.add_argument("--sql", metavar="DIALECT", help="sqlite, duckdb or postgres")
    form.add_argument("--onnx", action="store_true", help="a graph for ONNX Runtime")
    form.add_argument("--js", action="store_true", help="an ES module for Node and browsers")
    export.add_argument(
        "--table", default="t", metavar="NAME", help="the table to score (default: t)"
    )
    _add_keep(export)
    _add_reasons(export)
    _add_decisions(export)
    export.add_argument("-o", "--output", metavar="OUT", help="a file (default: standard output)")
    return top


def _add_keep(command: Any) -> None:
    command.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="COL",
        help="copy this input column to the output (repeatable)",
    )


def _add_reasons(command: Any) -> None:
    command.add_argument(
        "--reasons",
        type=int,
        default=0,
        metavar="N",
        help="add each row's N strongest reasons, and their sizes in log-odds",
    )
    _add_toward(command)


def _add_toward(command: Any) -> None:
    command.add_argument(
        "--toward", metavar="LABEL", help="give the reasons for this class, whatever is predicted"
    )


def _add_decisions(command: Any) -> None:
    group = command.add_argument_group("deciding (none of these needs new training)")
    group.add_argument(
        "--cutoff",
        action="append",
        default=[],
        metavar="LABEL=P",
        help="answer LABEL from this probability up, and never below it",
    )
    group.add_argument(
        "--prior",
        action="append",
        default=[],
        metavar="LABEL=P",
        help="a class's prior (repeat for every class), or: uniform",
    )
    group.add_argument(
        "--cost",
        action="append",
        default=[],
        metavar="TRUE:PREDICTED=COST",
        help="the cost of one mistake; others cost 1 (repeatable)",
    )


def _add_model(command: Any) -> None:
    command.add_argument("model", metavar="MODEL", help="a file that `naivete train` wrote")


def _add_labels(command: Any) -> None:
    command.add_argument(
        "--target",
        metavar="COL",
        help="the column of labels (default: the model's; else the one called class, label or "
        "target; else the last)",
    )
    command.add_argument("--label", metavar="LABEL", help="give every row this label")
    command.add_argument("--weight", metavar="COL", help="a column of row weights")


def _add_model_options(command: Any) -> None:
    group = command.add_argument_group("model")
    plan = group.add_mutually_exclusive_group()
    plan.add_argument(
        "--plain", action="store_true", help="no tuning: every column at weight 1, alpha=1"
    )
    plan.add_argument(
        "--textbook", action="store_true", help="plain, with no smoothing and the sample variance"
    )
    plan.add_argument(
        "--like", metavar="MODEL", help="reuse this model's plan, so that the two can merge"
    )
    group.add_argument(
        "--kind",
        action="append",
        default=[],
        metavar="COL=KIND",
        help=f"one of {', '.join(KINDS)} (repeatable)",
    )
    _add_decisions(command)
    group.add_argument(
        "--pairs",
        type=int,
        metavar="N",
        help="the most terms of several columns; 0 keeps the model additive",
    )
    group.add_argument(
        "--monotone",
        action="append",
        default=[],
        metavar="COL=LABEL",
        help="more of this column never makes that label less likely (repeatable)",
    )
    group.add_argument(
        "--bins",
        action="append",
        default=[],
        metavar="N | COL=EDGE,...",
        help="at most N round bins for each column of numbers, or one column's edges (repeatable)",
    )
    group.add_argument(
        "--half-life",
        metavar="N | auto",
        help="let old rows fade, to half in N rows; auto weighs several half-lives",
    )
    group.add_argument("--alpha", type=float, metavar="A", help="smoothing (default: 1)")
    group.add_argument(
        "--seed", type=int, metavar="N", help="for the tuning sample and the folds (default: 0)"
    )


def _add_file_options(command: Any) -> None:
    group = command.add_argument_group(
        "reading files (each overrides one of the reader's decisions)"
    )
    group.add_argument(
        "--format",
        metavar="NAME",
        help="text, parquet, arrow, json, jsonl, xlsx, arff, mail, fasttext or libsvm",
    )
    group.add_argument("--encoding", metavar="NAME", help="such as latin-2 or shift-jis")
    group.add_argument(
        "--separator",
        "--sep",
        metavar="SEP",
        help="one character, or comma, semicolon, tab, pipe, space or none",
    )
    group.add_argument("--skip", type=int, metavar="N", help="lines above the header")
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row names the columns",
    )
    group.add_argument("--sheet", metavar="NAME", help="a workbook's sheet (default: the largest)")
    group.add_argument("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    group.add_argument("--dates", metavar="ORDER", help="day-first, month-first or year-first")
    group.add_argument(
        "--missing",
        action="append",
        default=[],
        metavar="MARK",
        help="one more mark of a blank cell (repeatable)",
    )
    group.add_argument(
        "--not-missing",
        action="append",
        default=[],
        metavar="MARK",
        help="a mark, such as NA, that is a real value (repeatable)",
    )
    group.add_argument(
        "--exact-case",
        action="store_true",
        help="keep categories apart that differ only in letter case",
    )
