"""A repair, and a repair study, as a worker runs them."""

from pathlib import Path
from typing import Any

from ..corpora.recordings import read_recordings
from ..corpora.sentences import Sentences, read_texts
from ..models.recognizer import load_recognizer
from ..prioritize.repair.manifests import write_manifests
from ..prioritize.repair.run import run_repair
from ..prioritize.repair.splitting import divide
from ..prioritize.repair.study import check_study, run_repair_study
from ..prioritize.repair.study_result import keep_repair_study
from ..prioritize.repair.tuning import is_trainable
from ..prioritize.study.design import StudySettings
from ..training.schedule import Schedule
from .job import Reporter


def run_repair_job(request: dict[str, Any], reporter: Reporter) -> dict[str, Any]:
    """Tunes `model` on the `recordings`, or their `selection`. With `settings`, it runs a study."""
    reporter.progress("Loading the recognizer", 0, 1)
    recordings, model = _recordings(request), request["model"]
    schedule, owner = Schedule(**request["schedule"]), request["owner"]
    if "settings" in request:
        settings = StudySettings(**request["settings"])
        check_study([recordings], [model], settings)
        study = run_repair_study(
            [recordings], [load_recognizer(model)], settings, schedule, progress=reporter.progress
        )
        keep_repair_study(study, owner)
        return {}
    parts = divide(recordings, read_texts(request["selection"]) if request["selection"] else None)
    if not is_trainable(model):
        paths, notes = write_manifests(parts, reporter.folder, reporter.progress)
        return {"manifests": list(map(str, paths.values())), "notes": notes}
    run_repair(parts, load_recognizer(model), schedule, owner=owner, progress=reporter.progress)
    return {}


def _recordings(request: dict[str, Any]) -> Sentences:
    return read_recordings(
        Path(request["recordings"]), read_texts(request["texts"]) if request["texts"] else None
    )
