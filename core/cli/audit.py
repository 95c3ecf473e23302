"""`earmark audit`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import EarmarkError
from .model_options import OptionalModelOption, class_pair, with_model_options
from .output import (
    JsonFlag,
    OverwriteFlag,
    SchedulerOption,
    SeedOption,
    check_output,
    print_json,
    run_shown,
    warn,
)

NamesOption = Annotated[
    str | None, typer.Option(help='Read labels and speakers from file names, as in "{label}_{speaker}_*".')
]
_OF_TABLE = "The metadata table"


def _column(what: str) -> Any:
    return typer.Option(help=f"The column of {what}, if its name is unusual.", rich_help_panel=_OF_TABLE)


@with_model_options
def audit(
    folder: Annotated[
        Path, typer.Argument(help="A folder with a subfolder for each class or a table, or the table.")
    ],
    model: OptionalModelOption = None,
    out: Annotated[
        list[Path] | None, typer.Option(help="Save a report (.html) or a baseline (.json).")
    ] = None,
    retest: Annotated[
        Path | None,
        typer.Option(help="An earlier audit's .json: test only its findings, and look for no others."),
    ] = None,
    baseline: Annotated[
        Path | None,
        typer.Option(
            help="An earlier audit's .json: list what changed, and exit 1 for new trouble or a loss."
        ),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The probability at which a detector fires. Default: 0.5.")
    ] = None,
    negatives: Annotated[
        list[str] | None,
        typer.Option(help="A class or a folder whose clips hold none of the model's classes."),
    ] = None,
    pairs: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="FOLDER_CLASS=MODEL_CLASS",
            help="Match a class. With nothing after =, leave it out.",
        ),
    ] = None,
    names: NamesOption = None,
    clips: Annotated[
        int | None, typer.Option(help="Audit a sample of so many clips, from each class in turn.")
    ] = None,
    metadata: Annotated[
        Path | None, typer.Option(help="Default: the one in the folder.", rich_help_panel=_OF_TABLE)
    ] = None,
    file_column: Annotated[str | None, _column("file names")] = None,
    label_column: Annotated[str | None, _column("classes")] = None,
    speaker_column: Annotated[str | None, _column("speakers")] = None,
    seed: SeedOption = 0,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
    scheduler: SchedulerOption = None,
) -> None:
    """Find bad files and what gives the labels away. With a model, test what it relies on and what breaks it.

    A stopped run goes on when you repeat the command.
    """
    from ..audit.baseline import compare_audits, compare_data_audits
    from ..audit.data.request import DataAuditRequest
    from ..audit.data.result import DATA_AUDITS
    from ..audit.model.request import AuditRequest
    from ..audit.model.result import AUDITS
    from ..corpora.clip_reader import clip_source
    from ..report.audit import model as report
    from ..report.wording import skip_notes
    from ..storage.exports import write_export

    for path in out or []:
        check_output(path, report.EXPORTS, inputs=[retest, baseline, metadata], overwrite=overwrite)
    source = clip_source(folder, "needed")
    table = str(metadata.resolve()) if metadata else source.table
    source = replace(
        source,
        table=table,
        file_column=file_column,
        label_column=label_column,
        speaker_column=speaker_column,
        names=names,
    )
    asked: Any
    kind: Any
    compare: Any
    if model:
        request = AuditRequest(
            source, model, dict(map(class_pair, pairs or [])), threshold, seed, retest, baseline, clips
        )
        asked, kind, compare = (
            request.with_negatives(negatives or []),
            AUDITS,
            compare_audits,
        )
    else:
        given = {"--retest": retest, "--threshold": threshold, "--negatives": negatives, "--map": pairs}
        if flags := [flag for flag, value in given.items() if value is not None]:
            raise EarmarkError(
                f"{flags[0]} is about a model. Give --model too, or leave it out to audit the data."
            )
        asked, kind, compare = (
            DataAuditRequest(source, seed, clips),
            DATA_AUDITS,
            compare_data_audits,
        )
    old = baseline and kind.load(baseline)
    result = run_shown(asked, scheduler)
    for path in out or []:
        write_export(path, report.export(result, path), overwrite=overwrite)
    comparison = old and compare(old, result)
    warnings = [*report.warnings(result), *skip_notes(result.skipped)]
    warn(*warnings, *([*comparison.obstacles, *comparison.notes] if comparison and as_json else ()))
    if as_json:
        compared = comparison.as_json() if comparison else {}
        print_json(
            report.summary(result) | compared | {"warnings": warnings, "file": str(kind.path_of(result))}
        )
    else:
        saved = [f"Saved {path}" for path in out or []] or [
            "To listen, add --out report.html, or open the dashboard."
        ]
        print(
            *report.as_lines(result), *saved, *(["", *comparison.as_lines()] if comparison else ()), sep="\n"
        )
    if comparison and comparison.fails:
        raise typer.Exit(1)
