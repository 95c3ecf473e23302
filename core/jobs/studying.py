"""A study, as a worker runs it."""

from dataclasses import replace
from typing import Any

from ..corpora.sentences import read_results
from ..prioritize.study.design import StudySettings, study_tables
from ..prioritize.study.result import save_study
from ..prioritize.study.run import run_study
from ..prioritize.study.scoring import score_cache
from .job import Reporter

STUDY_FILE = "study.json"


def run_study_job(request: dict[str, Any], reporter: Reporter) -> dict[str, Any]:
    """Studies the tables at `paths`, read with `columns` and cut `by` one, and leaves STUDY_FILE."""
    results = [read_results(path, columns=request["columns"]) for path in request["paths"]]
    tables, settings = study_tables(results, by=request["by"]), StudySettings(**request["settings"])
    study = run_study(tables, settings, cache=score_cache(), progress=reporter.progress)
    notes = (*(note for each in results for note in each.notes), *study.notes)
    save_study(replace(study, notes=notes), reporter.folder / STUDY_FILE)
    return {}
