"""`earmark scan`."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import EarmarkError
from .model_options import ModelOption, with_model_options
from .output import (
    JsonFlag,
    OverwriteFlag,
    SchedulerOption,
    check_output,
    print_json,
    run_shown,
    warn,
)
from .tables import LabelColumnsOption


@with_model_options
def scan(
    model: ModelOption,
    sources: Annotated[
        list[Path] | None, typer.Argument(help="Recordings of any length, or folders.")
    ] = None,
    target: Annotated[
        list[str] | None, typer.Option(help="A class to scan for. Default: those in the truth, or else all.")
    ] = None,
    truth: Annotated[list[Path] | None, typer.Option(help="A label file, or a folder of them.")] = None,
    truth_label: Annotated[list[str] | None, typer.Option(help="Count this label as the target.")] = None,
    column: LabelColumnsOption = None,
    negatives: Annotated[
        list[Path] | None, typer.Option(help="A recording or a folder that holds none of the classes.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The probability at which the model fires. Default: its own, or 0.5.")
    ] = None,
    alarms_per_hour: Annotated[
        float | None, typer.Option(help="Suggest the threshold for this rate of false alarms.")
    ] = None,
    channel: Annotated[int | None, typer.Option(help="Hear only this channel, counted from 1.")] = None,
    explained: Annotated[
        int | None, typer.Option(help="How many alarms to explain and group. Default: 48, or 20 an hour.")
    ] = None,
    out: Annotated[
        list[Path] | None,
        typer.Option(
            help="Save the detections (.csv, .selections.txt, Audacity's .txt) or a baseline (.json)."
        ),
    ] = None,
    clips_out: Annotated[Path | None, typer.Option(help="A folder for the false alarms, as clips.")] = None,
    baseline: Annotated[
        Path | None,
        typer.Option(help="An earlier scan's .json: exit 1 for more false alarms or less recall."),
    ] = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
    scheduler: SchedulerOption = None,
) -> None:
    """Count a detector's false alarms in hours of audio, and find what sets them off.

    A stopped run goes on when you repeat the command.
    """
    from ..audio.labels import parse_column_picks
    from ..report.scan import words
    from ..report.scan.exports import EXPORTS, write_negatives
    from ..scan.baseline import compare_scans
    from ..scan.counting import Counted
    from ..scan.request import ScanRequest
    from ..scan.result import SCANS
    from ..storage.exports import save_as

    heard = [*(sources or []), *(negatives or [])]
    for path in out or []:
        check_output(path, EXPORTS, inputs=[baseline, *(truth or []), *heard], overwrite=overwrite)
    if clips_out and (
        clips_out.is_file() or any(clips_out.resolve().is_relative_to(e.resolve()) for e in heard)
    ):
        raise EarmarkError(f"The clips need a folder outside what is scanned, and {clips_out} is not one.")
    request = ScanRequest(
        tuple(sources or ()),
        model,
        tuple(target or ()),
        tuple(truth or ()),
        tuple(negatives or ()),
        threshold,
        alarms_per_hour,
        channel,
        tuple(truth_label or ()),
        parse_column_picks(column or []),
        explained,
    )
    old = SCANS.load(baseline) if baseline else None
    counted = Counted.of(run_shown(request, scheduler))
    for path in out or []:
        save_as(path, EXPORTS, counted, overwrite=overwrite)
    saved = [f"Saved {path}" for path in out or []]
    if clips_out:
        saved.append(
            f"False alarms saved in {clips_out}: {write_negatives(counted, clips_out, overwrite=overwrite):,}"
        )
    comparison = old and compare_scans(old, counted.scan)
    warn(*words.warnings(counted))
    if as_json:
        compared = comparison.as_json() if comparison else {}
        print_json(words.summary(counted) | compared | {"file": str(SCANS.path_of(counted.scan))})
    else:
        ending = ["", *comparison.as_lines()] if comparison else []
        print(
            *words.as_lines(counted),
            *(saved or ["To review them by ear, open the dashboard."]),
            *ending,
            sep="\n",
        )
    if comparison and comparison.fails:
        raise typer.Exit(1)
