"""`earmark study`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..requests import Context
from ..storage.documents import to_plain
from ..storage.exports import write_export
from ..training.schedule import Schedule
from .output import (
    JsonFlag,
    OverwriteFlag,
    SchedulerOption,
    SeedOption,
    check_output,
    pool_at,
    print_json,
    progress_bar,
    warn,
)
from .tables import (
    BlankOption,
    EpochsOption,
    HypothesisColumn,
    IdColumn,
    LanguageOption,
    NormalizerOption,
    ReferenceColumn,
    picked,
)

if TYPE_CHECKING:
    from ..prioritize.study.run import StudyRequest
    from ..repair.study import RepairStudyRequest

_METHOD_HELP = "Repeat for several, or say 'all'. The default is every method that trains no network."


def study(
    tables: Annotated[
        list[Path], typer.Argument(help="Tables of reference and hypothesis, or with --recognizer, corpora.")
    ],
    method: Annotated[list[str] | None, typer.Option(help=_METHOD_HELP)] = None,
    budget: Annotated[
        list[int] | None,
        typer.Option(help="The time of so many random sentences. The default is 50, 100, 200 and 400."),
    ] = None,
    splits: Annotated[int, typer.Option(help="How often to draw a new seed set and candidates.")] = 3,
    by: Annotated[
        str | None, typer.Option(help="Study each value of a column apart, such as speaker.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write every run to a .csv or a .json file.")] = None,
    language: LanguageOption = None,
    normalizer: NormalizerOption = "english",
    id_column: IdColumn = None,
    reference_column: ReferenceColumn = None,
    hypothesis_column: HypothesisColumn = None,
    blank: BlankOption = None,
    seed: SeedOption = 0,
    overwrite: OverwriteFlag = False,
    json: JsonFlag = False,
    recognizer: Annotated[
        list[str] | None, typer.Option(help="Fine-tune this on every selection. Repeat for several.")
    ] = None,
    epochs: EpochsOption = Schedule.epochs,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would take.")] = False,
    scheduler: SchedulerOption = None,
) -> None:
    """Compare the ranking methods: which finds the most errors, or with --recognizer, which repairs most."""
    from ..prioritize.methods import METHODS
    from ..prioritize.study.design import QUICK_METHODS, StudySettings
    from ..prioritize.study.run import StudyRequest
    from ..recognition.sources import Source
    from ..repair.study import RepairStudyRequest
    from ..report.speech_exports import REPAIR_STUDY_EXPORTS, STUDY_EXPORTS
    from ..text.normalize import normalizer_for

    if out:
        check_output(
            out, REPAIR_STUDY_EXPORTS if recognizer else STUDY_EXPORTS, inputs=tables, overwrite=overwrite
        )
    methods = [name for each in method or QUICK_METHODS for name in (METHODS if each == "all" else [each])]
    settings = StudySettings(
        methods, budget or StudySettings.budgets, splits, seed, normalizer_for(language, normalizer)
    )
    columns = picked(id=id_column, text=reference_column, hypothesis=hypothesis_column)
    sources = tuple(Source(str(path), columns, blank=blank) for path in tables)
    if recognizer:
        repairs = RepairStudyRequest(sources, tuple(recognizer), settings, Schedule(epochs), by=by)
        _study_repairs(repairs, out, scheduler, overwrite=overwrite, dry_run=dry_run, as_json=json)
    else:
        _study_rankings(
            StudyRequest(sources, settings, by),
            out,
            scheduler,
            overwrite=overwrite,
            dry_run=dry_run,
            as_json=json,
        )


def _study_rankings(
    request: "StudyRequest",
    out: Path | None,
    scheduler: str | None,
    *,
    overwrite: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    from ..prioritize.study import result
    from ..report import study_text as text
    from ..report.speech_exports import STUDY_EXPORTS, export_for

    settings = request.settings
    tables = len(request.tables(request.read())[0])
    cost, runs = text.stated_cost(settings, tables), tables * settings.splits * len(set(settings.methods))
    if dry_run:
        print_json({"runs": runs}) if as_json else print(f"This ranks {runs:,} times. {cost}".strip())
        return
    if cost:
        warn(cost)
    with pool_at(scheduler) as pool, progress_bar() as progress:
        found = request.run(Context(progress=progress, pool=pool))
    for note in found.notes:
        warn(note)
    if out:
        write_export(out, export_for(out, STUDY_EXPORTS)(found), overwrite=overwrite)
    if as_json:
        report = {name: getattr(found, name) for name in ("results", "tables", "curves", "settings")} | {
            "standings": {rate: result.standings(found, rate) for rate in result.LIFTS},
            "duels": list(result.duels(found)),
            "wer_cer_correlation": result.wer_cer_correlation(found),
            "warnings": found.notes,
        }
        print_json(to_plain(report))
        return
    for table in found.tables.itertuples():
        print(f"{table.table}: WER {table.wer:.1%}, CER {table.cer:.1%}, {table.sentences:,} sentences")
    for rate in text.RATES:
        print("\n" + text.standings_table(found, rate).to_string(index=False))
    print("\n{}.\n{}".format(*text.verdict(found)), text.agreement(found), sep="\n")
    if {"pep", "pep-d"} <= set(found.results["method"]):
        print(text.compare_two(found, "pep", "pep-d"))


def _study_repairs(
    request: "RepairStudyRequest",
    out: Path | None,
    scheduler: str | None,
    *,
    overwrite: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    from ..repair import study_result as result
    from ..report import repair_text as text
    from ..report.speech_exports import REPAIR_STUDY_EXPORTS, export_for

    corpora, _ = request.corpora()
    runs, seconds = request.cost(corpora, measured=True)
    where = "on one worker like this machine" if scheduler else "here"
    cost = text.study_cost(request, len(corpora), runs, seconds, where)
    if dry_run:
        print_json({"runs": runs, "seconds": seconds}) if as_json else print(cost)
        return
    warn(cost)
    with pool_at(scheduler) as pool, progress_bar() as progress:
        found = request.run(Context(progress=progress, pool=pool))
    for note in found.notes:
        warn(note)
    if out:
        write_export(out, export_for(out, REPAIR_STUDY_EXPORTS)(found), overwrite=overwrite)
    if as_json:
        report = {name: getattr(found, name) for name in ("results", "settings", "schedule")} | {
            "standings": result.standings(found),
            "duels": result.duels(found),
            "correlations": result.correlations(found),
            "warnings": found.notes,
        }
        print_json(to_plain(report))
        return
    for table in (text.standings_table(found), text.duels_table(found), text.correlations_table(found)):
        print(table.to_string(index=False) if len(table) else "", end="\n\n")
    print("{}.\n{}".format(*text.study_verdict(found)), text.compare_two(found, "pep", "pep-d"), sep="\n")
