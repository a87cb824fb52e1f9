"""What a command tells the user."""

import json
import sys
from typing import Any

from naivete.cli.progress import progress
from naivete.errors import printable


def say(*lines: str) -> None:
    """Decisions and errors go to standard error, so that data can be piped."""
    progress.clear()
    for line in lines:
        print(printable(line), file=sys.stderr)


def print_text(text: object) -> None:
    """With bars of # where the output's encoding has no blocks, as in a pipe on Windows."""
    has_blocks = "█".encode(sys.stdout.encoding or "utf-8", "ignore")
    print(text if has_blocks else str(text).replace("█", "#"))


def print_json(facts: Any) -> None:
    print(json.dumps(facts, indent=2, default=str))
