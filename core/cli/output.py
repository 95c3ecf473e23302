"""What every command prints: results on stdout, progress and warnings on stderr."""

import json
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from time import monotonic
from typing import Annotated, Any, TypeVar

import typer

from ..progress import Progress
from ..requests import Context, Request
from ..storage.exports import check_export, check_not_input, known_suffix
from ..units import IN_PROCESS, Pool

T = TypeVar("T")

_FIRST_LINE_SECONDS, _LINE_EVERY_SECONDS = 3, 10

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
OverwriteFlag = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file that Earmark did not write, or that was edited.")
]
SeedOption = Annotated[int, typer.Option(min=0, help="Makes the run repeatable.")]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, whose workers then do the work.")
]


def check_output(
    path: Path | None, suffixes: Collection[str], *, inputs: Iterable[Path | None], overwrite: bool
) -> None:
    """Refuse, before the work, what could not be saved after it. Not even `overwrite` replaces an input."""
    if path:
        known_suffix(path, suffixes)
        check_not_input(path, inputs)
        check_export(path, overwrite=overwrite)


def run_shown(request: Request[T], scheduler: str | None = None) -> T:
    """Run a request with a progress bar, here or on a cluster."""
    with pool_at(scheduler) as pool, progress_bar() as progress:
        return request.run(Context(progress=progress, pool=pool))


def pool_at(scheduler: str | None) -> AbstractContextManager[Pool]:
    if not scheduler:
        return nullcontext(IN_PROCESS)
    from ..jobs.cluster import cluster_at

    return cluster_at(scheduler)


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))


def warn(*messages: str) -> None:
    for message in messages:
        print(f"Warning: {message}", file=sys.stderr)


def reserve_stdout() -> None:
    """From now on, what a model or a library writes to descriptor 1 goes to stderr."""
    if sys.stdout is sys.__stdout__:
        # UTF-8, since a redirect on Windows would fail on most alphabets.
        sys.stdout = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8")
        os.dup2(2, 1)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A progress callback drawn on stderr. Whatever a user's model prints meanwhile goes there too."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_terminal:
        with redirect_stdout(sys.stderr):
            yield _ProgressLines()
        return
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    with redirect_stdout(sys.stderr), bars.Progress(*columns, console=console, transient=True) as display:
        task = display.add_task("Starting", total=None)
        yield lambda stage, done, total: display.update(task, description=stage, completed=done, total=total)


class _ProgressLines:
    """Progress for a pipe or a log: a plain line now and then, and none from a quick command."""

    def __init__(self) -> None:
        self._due = monotonic() + _FIRST_LINE_SECONDS

    def __call__(self, stage: str, done: int, total: int) -> None:
        if monotonic() >= self._due:
            self._due = monotonic() + _LINE_EVERY_SECONDS
            print(f"{stage}: {done:,} of {total:,}" if total > 1 else stage, file=sys.stderr, flush=True)
