"""Run a command, and turn what can go wrong into one message."""

import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from naivete.cli.arguments import parser
from naivete.cli.console import say
from naivete.errors import DataWarning, InputError, MissingExtra, shown

_MODULE_OF_COMMAND = {
    "train": "learning",
    "update": "learning",
    "merge": "learning",
    "predict": "predicting",
    "explain": "predicting",
    "evaluate": "inspecting",
    "show": "inspecting",
    "drift": "inspecting",
    "report": "publishing",
    "export": "publishing",
}


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", DataWarning)
            warnings.showwarning = _once_each()
            _run(sys.argv[1:] if argv is None else list(argv))
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        say("Stopped.")
        return 128 + signal.SIGINT
    except (InputError, MissingExtra) as error:
        say(f"naivete: error: {error}")
        return 2
    except OSError as error:
        where = f"{shown(error.filename)}: " if error.filename else ""
        say(f"naivete: error: {where}{error.strerror or error}.")
        return 2
    return 0


def entry() -> NoReturn:
    """The console script: run `main` in a process of its own, and exit with its code."""
    # The libraries load many objects that will never be garbage, so collect seldom.
    gc.set_threshold(200_000)
    code = main()
    gc.freeze()  # This spares the collection at exit from searching those objects.
    sys.exit(code)


def _run(argv: list[str]) -> None:
    top = parser()
    arguments, extra = top.parse_known_args(argv)
    # argparse cannot resume a list of files after an option.
    if extra and hasattr(arguments, "data") and not any(word.startswith("--") for word in extra):
        arguments.data += extra
    elif extra:
        top.error(f"unknown arguments: {' '.join(extra)}")
    if arguments.command is None:
        top.print_help()
        return
    module = import_module(f"naivete.cli.{_MODULE_OF_COMMAND[arguments.command]}")
    from naivete.kernels.jit import on_slow_compilation

    with on_slow_compilation(
        lambda: say("Compiling for this machine. Later runs reuse the result.")
    ):
        getattr(module, arguments.command)(arguments)


def _once_each() -> Any:
    """A replacement for `warnings.showwarning` that prints each message only once."""
    said = set()

    def show(message: Any, *_: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            say(str(message))

    return show
