"""`earmark audit`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import model_options as of_model
from .output import (
    JsonFlag,
    SchedulerOption,
    SeedOption,
    check_output,
    pool_at,
    print_json,
    progress_bar,
    warn,
)

if TYPE_CHECKING:
    from ..shortcuts.audit.result import Audit

_OF_TABLE = "The metadata table"
_SKIPS_WARNED = 20


def _column(what: str) -> Any:
    return typer.Option(help=f"The column of {what}, if its name is unusual.", rich_help_panel=_OF_TABLE)


def audit(
    folder: Annotated[
        Path, typer.Argument(help="Clips in a subfolder for each class, or with a metadata table.")
    ],
    model: Annotated[str, typer.Option(help=of_model.MODEL_HELP)],
    out: Annotated[
        list[Path] | None, typer.Option(help="Save a report (.html) or the audit (.json).")
    ] = None,
    retest: Annotated[
        Path | None, typer.Option(help="An earlier audit's .json: test only its findings.")
    ] = None,
    metadata: Annotated[
        Path | None, typer.Option(help="Default: the one in the folder.", rich_help_panel=_OF_TABLE)
    ] = None,
    file_column: Annotated[str | None, _column("file names")] = None,
    label_column: Annotated[str | None, _column("classes")] = None,
    speaker_column: Annotated[str | None, _column("speakers")] = None,
    labels: of_model.LabelsOption = None,
    sample_rate: of_model.RateOption = None,
    activation: of_model.ActivationOption = None,
    probabilities: of_model.ProbabilitiesFlag = None,
    max_seconds: of_model.MaxSecondsOption = None,
    seed: SeedOption = 0,
    as_json: JsonFlag = False,
    scheduler: SchedulerOption = None,
) -> None:
    """Find the sounds that a classifier relies on. A stopped run goes on when you repeat the command."""
    from ..corpora.clip_folder import FolderSource, read_clip_folder
    from ..shortcuts.audit.result import keep_audit, load_audit

    # Whatever can be refused is refused before the model loads.
    for path in out or []:
        check_output(path, [".html", ".json"], inputs=[each for each in (retest, metadata) if each])
    table = str(metadata.resolve()) if metadata else None
    source = FolderSource(str(folder.resolve()), table, file_column, label_column, speaker_column)
    read_clip_folder(source)
    earlier = load_audit(retest) if retest else None
    spec = of_model.model_spec(model, labels, sample_rate, activation, probabilities, max_seconds)

    from ..models.loading import load_spec
    from ..report.shortcuts import audit_text as text
    from ..report.shortcuts.audit_report import audit_html
    from ..shortcuts.audit.run import run_audit
    from ..storage.files import write_atomic
    from ..storage.workspace import LOCAL_OWNER

    with pool_at(scheduler) as pool, progress_bar() as progress:
        result = run_audit(source, load_spec(spec), earlier=earlier, seed=seed, pool=pool, progress=progress)
    kept = keep_audit(result, LOCAL_OWNER)
    for path in out or []:
        write_atomic(path, audit_html(result) if path.suffix.lower() == ".html" else result.to_json())
    warnings = [*text.warnings(result), *_skips(result)]
    if len(result.too_few) == len(result.labels):
        warnings.append(f"{text.headline(result)}.")
    for warning in warnings:
        warn(warning)
    if as_json:
        print_json(_as_json(result) | {"warnings": warnings, "file": str(kept)})
    else:
        saved = [f"Saved {path}" for path in out or []] or [
            "To listen, add --out report.html, or open the dashboard."
        ]
        print(*_as_text(result), *saved, sep="\n")


def _skips(result: "Audit") -> list[str]:
    skips = [f"Skipped {name}. {reason}" for name, reason in result.skipped.items()]
    more = len(skips) - _SKIPS_WARNED
    return skips[:_SKIPS_WARNED] + [f"Skipped {more:,} more, which the report lists."] * (more > 0)


def _as_json(result: "Audit") -> dict[str, Any]:
    from ..report.shortcuts.audit_text import finding_row, headline
    from ..shortcuts.audit.check import breakdown, columns_of, confusion

    answers, counts = result.answers, confusion(result.answers)
    mistakes = sorted((each for each in answers if not each.is_right), key=lambda each: -each.confidence)
    return {
        "findings": list(map(finding_row, result.findings)),
        "unconfirmed": [finding_row(each) for each in result.tested if not each.confirmed],
        "verdict": headline(result),
        "clips": len(answers),
        "accuracy": result.accuracy,
        "confusion": counts.to_dict("index"),
        "mistakes": list(map(asdict, mistakes)),
        "breakdown": {
            column: list(map(asdict, breakdown(answers, column))) for column in columns_of(answers)
        },
        "not_enough_evidence": result.too_few,
        "skipped": [{"name": name, "reason": reason} for name, reason in result.skipped.items()],
    }


def _as_text(result: "Audit") -> list[str]:
    from ..report.shortcuts import audit_text as text
    from ..shortcuts.audit.check import breakdown, columns_of, confusion

    lines = [
        text.accuracy_line(result),
        "Rows are labels, and columns what it heard.",
        confusion(result.answers).to_string(),
    ]
    for column in columns_of(result.answers):
        worst = breakdown(result.answers, column)[0]
        lines.append(f"Worst {column}: {worst.value}, with {worst.accuracy:.0%} of {worst.clips:,} right.")
    lines += ["", f"{text.headline(result)}. {text.support(result)}"]
    for finding in result.tested if result.is_retest else result.findings:
        lines += [
            "",
            f"{text.title(finding)} ({finding.suspect.kind})",
            *(f"  {line}" for line in text.evidence(finding)),
        ]
    return [*lines, ""]
