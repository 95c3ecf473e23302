"""`earmark balance`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from .audit import NamesOption
from .output import JsonFlag, SeedOption, print_json, run_shown, warn


def balance(
    folder: Annotated[Path, typer.Argument(help="The clips that you train on: a folder, or a table.")],
    audit: Annotated[
        Path, typer.Option(help="An audit's .json, of these clips or of others with the same classes.")
    ],
    out: Annotated[Path, typer.Option(help="A new folder. The challenge set goes beside it.")],
    only: Annotated[
        list[str] | None,
        typer.Option(help="A kind of finding to even out. Default: all that are suspicious."),
    ] = None,
    names: NamesOption = None,
    seed: SeedOption = 0,
    as_json: JsonFlag = False,
) -> None:
    """Write a training folder in which an audit's findings no longer tell the label."""
    from ..corpora.clip_reader import clip_source
    from ..report.audit.balanced import CHANGES, BalanceRequest
    from ..storage.documents import to_plain

    request = BalanceRequest(
        replace(clip_source(folder, "needed"), names=names), audit, out, tuple(only or ()), seed
    )
    result = run_shown(request)
    warn(*result.notes)
    if as_json:
        print_json(to_plain(result))
    else:
        print(result.summary, f"{out / CHANGES} says what was done to each clip.", sep="\n")
        print(f"Train on {out}, then audit the new model with --baseline {audit} to see the cure.")
