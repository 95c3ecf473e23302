"""`earmark train` and `earmark models`."""

from pathlib import Path
from typing import Annotated

import typer

from ..models.sources import BUILT_IN
from .output import JsonFlag, OverwriteFlag, SeedOption, print_json, run_shown, warn


def train(
    folders: Annotated[
        list[Path],
        typer.Argument(exists=True, help="Each has a subfolder for each class, or has or is a table."),
    ],
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder to save the model in.")],
    backbone: Annotated[
        str, typer.Option(help="whisper-tiny, wav2vec2, or a model of either family.")
    ] = "whisper-tiny",
    pooling: Annotated[str, typer.Option(help="mean, or lstm where order or count matters.")] = "mean",
    keyword: Annotated[
        str | None, typer.Option(help="Read LibriSpeech folders, and learn if this word is said.")
    ] = None,
    test: Annotated[Path | None, typer.Option(exists=True, help="Clips to measure accuracy on.")] = None,
    epochs: Annotated[int, typer.Option(min=1)] = 100,
    seed: SeedOption = 0,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Train a probe on a frozen speech encoder."""
    from ..training.request import TrainRequest

    request = TrainRequest(tuple(folders), out, test, backbone, pooling, keyword, epochs, seed, overwrite)
    request.files(early := list[str]())
    warn(*early)
    trained = run_shown(request)
    card = trained.card
    warn(*trained.notes[len(early) :])
    if as_json:
        print_json({"model": str(out), **card})
        return
    for split in ("validation", "test"):
        if card["clips"][split]:
            accuracy = card[f"{split}_accuracy"]
            print(f"{split.capitalize()} accuracy: {accuracy:.1%} on {card['clips'][split]} clips")
    print(f"Saved. Use it with --model {out}")


def models(as_json: JsonFlag = False) -> None:
    """List the classifiers that have a built-in name."""
    if as_json:
        print_json({"models": [{"name": name, "description": about} for name, about in BUILT_IN.items()]})
        return
    for name, about in BUILT_IN.items():
        print(f"{name:18}{about}")
