"""What commands say. Results go to standard output, progress and failures to standard error."""

import re

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

# Markup is off because these print users' text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


class Failure(Exception):
    """A command cannot go on. The text names the cause and, where there is one, the cure."""


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", text)


def progress_bar() -> Progress:
    label = TextColumn("{task.description}")
    return Progress(label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=err)
