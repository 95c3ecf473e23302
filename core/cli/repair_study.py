"""`earmark study` with `--recognizer`: the full study, which fine-tunes on every selection."""

from dataclasses import asdict
from itertools import product
from pathlib import Path

from ..corpora.sentences import Sentences
from ..models.recognizer import load_recognizer
from ..prioritize.repair import summary
from ..prioritize.repair.cost import measured_pace, study_cost
from ..prioritize.repair.study import check_study, run_repair_study
from ..prioritize.repair.study_result import RepairStudy, keep_repair_study, save_repair_study
from ..prioritize.study.design import StudySettings
from ..prioritize.study.result import records
from ..report import repair_text as text
from ..report.study_text import frame_csv, stated_cost
from ..storage.files import write_atomic
from ..training.schedule import Schedule
from .output import pool_at, print_json, progress_bar, warn


def study_repair(
    corpora: list[Sentences],
    models: list[str],
    settings: StudySettings,
    schedule: Schedule,
    *,
    out: Path | None,
    scheduler: str | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    check_study(corpora, models, settings)
    recognizers = list(map(load_recognizer, dict.fromkeys(models)))
    paces = [(len(corpus), measured_pace(each, corpus)) for corpus, each in product(corpora, recognizers)]
    runs, seconds = study_cost(paces, settings, schedule)
    where = "on one worker like this machine" if scheduler else "here"
    cost = f"{text.stated_cost(runs, seconds, where)} {stated_cost(settings, len(paces), again=True)}".strip()
    if dry_run:
        print_json({"runs": runs, "seconds": seconds}) if as_json else print(cost)
        return
    warn(cost)
    with pool_at(scheduler) as pool, progress_bar() as progress:
        study = run_repair_study(corpora, recognizers, settings, schedule, pool=pool, progress=progress)
    keep_repair_study(study)
    if out and out.suffix.lower() == ".csv":
        write_atomic(out, frame_csv(study.results, ["corpus", "recognizer"]))
    elif out:
        save_repair_study(study, out)
    for note in study.notes:
        warn(note)
    if as_json:
        tables = {"results": study.results, "standings": summary.standings(study)}
        tables |= {"duels": summary.duels(study), "correlations": summary.correlations(study)}
        about = {"settings": asdict(settings), "schedule": asdict(schedule), "warnings": study.notes}
        print_json({name: records(table) for name, table in tables.items()} | about)
    else:
        _print(study)


def _print(study: RepairStudy) -> None:
    for table in (text.standings_table(study), text.duels_table(study), text.correlations_table(study)):
        print(table.to_string(index=False) if len(table) else "", end="\n\n")
    print("{}.\n{}".format(*text.study_verdict(study)), text.compare_two(study, "pep", "pep-d"), sep="\n")
