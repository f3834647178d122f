"""What the commands say while they work. It goes to standard error, which leaves the results to be piped."""

import io
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer


def allow_any_text() -> None:
    """Print as an escape what the output's encoding lacks, as Windows-1252 lacks the Ł of Łukasz."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(*lines: str) -> None:
    for line in lines:
        typer.echo(line, err=True)


def command_line(*words: object) -> str:
    """Words to paste into the user's shell, each quoted if it needs to be."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    return " ".join(_quoted_for_windows(str(word)) for word in words)


def _quoted_for_windows(word: str) -> str:
    """Both cmd and PowerShell take double quotes, and PowerShell reads a bare comma as a list."""
    if re.fullmatch(r"[\w.:/\\+-]+", word):
        return word
    # Backslashes before a quote would escape it.
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""') + '"'


@contextmanager
def progress(task: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total). A terminal gets a bar, and a log a line for every tenth."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    tenths: set[int] = set()
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        disable=not console.is_terminal,
    ) as bar:

        def show(done: int, total: int) -> None:
            bar.update(bar.task_ids[0] if bar.task_ids else bar.add_task(task), completed=done, total=total)
            if not console.is_terminal and (tenth := 10 * done // max(total, 1)) not in tenths:
                tenths.add(tenth)
                say(f"{task}: {done:,} of {total:,}")

        yield show
