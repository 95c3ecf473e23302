"""`earmark study`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import EarmarkError
from ..training.schedule import Schedule
from .output import (
    JsonFlag,
    SchedulerOption,
    SeedOption,
    pool_at,
    print_json,
    progress_bar,
    refuse_to_overwrite,
    warn,
)
from .tables import (
    EpochsOption,
    HypothesisColumn,
    IdColumn,
    NormalizerOption,
    ReferenceColumn,
    picked,
)

if TYPE_CHECKING:
    from ..prioritize.study.result import Study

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
    normalizer: NormalizerOption = "english",
    id_column: IdColumn = None,
    reference_column: ReferenceColumn = None,
    hypothesis_column: HypothesisColumn = None,
    seed: SeedOption = 0,
    json: JsonFlag = False,
    recognizer: Annotated[
        list[str] | None, typer.Option(help="Fine-tune this on every selection. Repeat for several.")
    ] = None,
    epochs: EpochsOption = Schedule.epochs,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would take.")] = False,
    scheduler: SchedulerOption = None,
) -> None:
    """Compare the ranking methods: which finds the most errors, or with --recognizer, which repairs most."""
    from ..corpora.recordings import read_recordings
    from ..corpora.sentences import read_results
    from ..prioritize.study.design import StudySettings, cut_at, study_tables
    from ..prioritize.study.run import run_study
    from ..prioritize.study.scoring import score_cache
    from ..report.study_text import stated_cost

    if out and out.suffix.lower() not in (".csv", ".json"):
        raise EarmarkError(f"Cannot write {out.name}. End its name in .csv or .json.")
    refuse_to_overwrite(out, tables)
    settings = StudySettings(_methods(method), budget or StudySettings.budgets, splits, seed, normalizer)
    columns = picked(id=id_column, text=reference_column, hypothesis=hypothesis_column)
    if recognizer:
        from .repair_study import study_repair

        corpora = cut_at([read_recordings(path, columns=columns) for path in tables], by)
        study_repair(
            corpora,
            recognizer,
            settings,
            Schedule(epochs),
            out=out,
            scheduler=scheduler,
            dry_run=dry_run,
            as_json=json,
        )
        return
    results = [read_results(path, columns=columns) for path in tables]
    studied = study_tables(results, by=by)
    cost, runs = stated_cost(settings, len(studied)), len(studied) * splits * len(set(settings.methods))
    if dry_run:
        print_json({"runs": runs}) if json else print(f"This ranks {runs:,} times. {cost}".strip())
        return
    if cost:
        warn(cost)
    with pool_at(scheduler) as pool, progress_bar() as progress:
        found = run_study(studied, settings, cache=score_cache(), pool=pool, progress=progress)
    warnings = [*(note for each in results for note in each.notes), *found.notes]
    for warning in warnings:
        warn(warning)
    if out:
        _write(found, out)
    if json:
        print_json(_report(found) | {"warnings": warnings})
    else:
        _print_report(found)


def _methods(asked: list[str] | None) -> list[str]:
    from ..prioritize.methods import METHODS
    from ..prioritize.study.design import QUICK_METHODS

    return [name for each in asked or QUICK_METHODS for name in (METHODS if each == "all" else [each])]


def _write(found: "Study", out: Path) -> None:
    from ..prioritize.study.result import save_study
    from ..report.study_text import results_csv
    from ..storage.files import write_atomic

    if out.suffix.lower() == ".csv":
        write_atomic(out, results_csv(found))
    else:
        save_study(found, out)


def _report(found: "Study") -> dict[str, Any]:
    from ..prioritize.study import summary
    from ..prioritize.study.result import LIFTS, records

    return {
        "results": records(found.results),
        "tables": records(found.tables),
        "curves": records(found.curves),
        "standings": {rate: records(summary.standings(found, rate)) for rate in LIFTS},
        "duels": [asdict(each) for each in summary.duels(found)],
        "wer_cer_correlation": summary.wer_cer_correlation(found),
        "settings": asdict(found.settings),
    }


def _print_report(found: "Study") -> None:
    from ..report import study_text

    for table in found.tables.itertuples():
        print(f"{table.table}: WER {table.wer:.1%}, CER {table.cer:.1%}, {table.sentences:,} sentences")
    for rate in study_text.RATES:
        print("\n" + study_text.standings_table(found, rate).to_string(index=False))
    headline, support = study_text.verdict(found)
    print(f"\n{headline}.\n{support}\n{study_text.agreement(found)}")
    if {"pep", "pep-d"} <= set(found.results["method"]):
        print(study_text.compare_two(found, "pep", "pep-d"))
