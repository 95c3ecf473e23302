"""What every command prints: results on stdout, progress and warnings on stderr."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import EarmarkError
from ..progress import Progress
from ..units import IN_PROCESS, Pool

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
SeedOption = Annotated[int, typer.Option(min=0, help="Makes the run repeatable.")]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, whose workers then do the work.")
]


def check_output(path: Path, suffixes: list[str], *, inputs: list[Path]) -> None:
    if path.suffix.lower() not in suffixes:
        raise EarmarkError(
            f"Cannot tell what to save as {path}. End its name in one of {', '.join(suffixes)}."
        )
    refuse_to_overwrite(path, inputs)


def refuse_to_overwrite(out: Path | None, inputs: Iterable[Path | None]) -> None:
    if out and out.exists() and any(path and path.exists() and path.samefile(out) for path in inputs):
        raise EarmarkError(f"{out} is also an input. Saving would overwrite an input for good: name another.")


def pool_at(scheduler: str | None) -> AbstractContextManager[Pool]:
    if not scheduler:
        return nullcontext(IN_PROCESS)
    from ..jobs.cluster.pool import cluster_at

    return cluster_at(scheduler)


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))


def warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A progress callback drawn on stderr. Whatever a user's model prints meanwhile goes there too."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    display = bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with redirect_stdout(sys.stderr), display:
        task = display.add_task("Starting", total=None)
        yield lambda stage, done, total: display.update(task, description=stage, completed=done, total=total)
