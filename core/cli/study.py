"""`earmark study`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..storage.documents import to_plain
from ..storage.exports import Exports, save_as
from ..training.schedule import Schedule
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
    from ..prioritize.study.result import Study
    from ..prioritize.study.run import StudyRequest
    from ..repair.study import RepairStudyRequest
    from ..repair.study_result import RepairStudy

_MORE = "For the intervals and tests, add --json."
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
    from ..prioritize.study.design import StudySettings
    from ..prioritize.study.run import StudyRequest
    from ..recognition.sources import Source
    from ..repair.study import RepairStudyRequest
    from ..report.speech_exports import REPAIR_STUDY_EXPORTS, STUDY_EXPORTS
    from ..text.normalize import normalizer_for

    exports: Exports[Any] = REPAIR_STUDY_EXPORTS if recognizer else STUDY_EXPORTS
    check_output(out, exports, inputs=tables, overwrite=overwrite)
    methods, budgets = method or StudySettings.methods, budget or StudySettings.budgets
    settings = StudySettings(methods, budgets, splits, seed, normalizer_for(language, normalizer))
    columns = picked(id=id_column, text=reference_column, hypothesis=hypothesis_column)
    sources = tuple(Source(str(path), columns, blank=blank) for path in tables)
    request: StudyRequest | RepairStudyRequest
    if recognizer:
        request = RepairStudyRequest(sources, tuple(recognizer), settings, Schedule(epochs), by=by)
        size, cost = _cost_of_repairs(request, "on one worker like this machine" if scheduler else "here")
    else:
        size, cost = _cost_of_rankings(request := StudyRequest(sources, settings, by))
    if dry_run:
        ranks = "" if recognizer else f"This ranks {size['runs']:,} times. "
        print_json(size) if json else print((ranks + cost).strip())
        return
    warn(*filter(None, [cost]))
    found: Any = run_shown(request, scheduler)
    warn(*found.notes)
    save_as(out, exports, found, overwrite=overwrite)
    (_print_repairs if recognizer else _print_rankings)(found, json)


def _cost_of_rankings(request: "StudyRequest") -> tuple[dict[str, Any], str]:
    from ..prioritize.study.design import readable_methods
    from ..report.study_text import stated_cost

    settings, tables = readable_methods(request.settings)[0], len(request.tables(request.read())[0])
    return {"runs": tables * settings.splits * len(set(settings.methods))}, stated_cost(settings, tables)


def _cost_of_repairs(request: "RepairStudyRequest", where: str) -> tuple[dict[str, Any], str]:
    from ..report.repair_text import study_cost

    corpora, _ = request.corpora()
    runs, seconds = request.cost(corpora, measured=True)
    return {"runs": runs, "seconds": seconds}, study_cost(request, len(corpora), runs, seconds, where)


def _print_rankings(found: "Study", as_json: bool) -> None:
    from ..prioritize.study import result
    from ..report import study_text as text

    if as_json:
        report = {name: getattr(found, name) for name in ("results", "tables", "curves", "settings")} | {
            "standings": {rate: result.standings(found, rate) for rate in result.LIFTS},
            "duels": list(result.duels(found)),
            "wer_cer_correlation": result.wer_cer_correlation(found),
            "warnings": found.notes,
        }
        print_json(to_plain(report))
        return
    print(*text.as_lines(found), _MORE, sep="\n")


def _print_repairs(found: "RepairStudy", as_json: bool) -> None:
    from ..prioritize.study.design import TITLES
    from ..repair import study_result as result
    from ..report import repair_text as text

    if as_json:
        report = {name: getattr(found, name) for name in ("results", "settings", "schedule")} | {
            "standings": result.standings(found),
            "duels": result.duels(found),
            "correlations": result.correlations(found),
            "warnings": found.notes,
        }
        print_json(to_plain(report))
        return
    rows = result.standings(found).itertuples()
    after = ", ".join(f"{TITLES[row.method]} {row.wer_before:.1%} to {row.wer:.1%}" for row in rows)
    print(
        "{}.\n{}".format(*text.study_verdict(found)),
        f"Test WER with each selection: {after}.",
        _MORE,
        sep="\n",
    )
