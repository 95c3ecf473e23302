"""The `earmark` command. Commands import their work when run, so that `--help` stays quick."""

import sys
import traceback
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from ..errors import EarmarkError, disk_full_in
from .app import app
from .audit import audit
from .balance import balance
from .benchmark import benchmark
from .explain import explain
from .fetch import fetch
from .finetune import finetune
from .output import reserve_stdout
from .plant import plant
from .rank import rank
from .scan import scan
from .stress import stress
from .study import study
from .train import models, train
from .transcribe import transcribe
from .wer import wer

COMMANDS: dict[str, Callable[..., None]] = {
    "app": app,
    "explain": explain,
    "benchmark": benchmark,
    "audit": audit,
    "balance": balance,
    "stress": stress,
    "scan": scan,
    "plant": plant,
    "fetch": fetch,
    "models": models,
    "train": train,
    "rank": rank,
    "study": study,
    "wer": wer,
    "transcribe": transcribe,
    "finetune": finetune,
}


def _without_own_exits(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with a closed stream or an exit in a user's code as a crash and not a gate's verdict."""

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        try:
            command(*arguments, **options)
        except (EOFError, BrokenPipeError, SystemExit) as error:
            raise RuntimeError(f"The command was cut short by {error!r}.") from error

    return run


cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for name, command in COMMANDS.items():
    cli.command(name)(command if command is app else _without_own_exits(command))


@cli.callback()
def _start(context: typer.Context) -> None:
    """Find out whether an audio model can be trusted."""
    if context.invoked_subcommand != "app":  # which hands its streams on to Streamlit
        reserve_stdout()


def main(arguments: list[str] | None = None) -> None:
    """Run a command. It exits 1 for a failed check, 2 for a user's mistake and 3 for a crash."""
    try:
        cli(arguments, prog_name="earmark")
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in a library's Rust is no Exception
        if not (disk_full_in(error) or isinstance(error, EarmarkError)):
            traceback.print_exc()
            sys.exit(3)
        print(f"Error: {disk_full_in(error) or error}", file=sys.stderr)
        sys.exit(2)
