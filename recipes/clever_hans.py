"""Rebuild the Clever Hans demo, its three models and its audit: `python -m recipes.clever_hans`.

With `--keep-models`, the first two models are not trained again. With `--cure`, only the audit
is made again, and the third model trained.
"""

import shutil
import sys
from dataclasses import replace

from core.audit.demo.design import Design
from core.audit.demo.experiment import Experiment, run_experiment, with_cure
from core.audit.demo.story import CLEAN, PLANTED, RECORDED, STORIES
from core.audit.model import result as audits
from core.audit.model.request import AuditRequest
from core.models.loading import load_model
from core.progress import no_progress
from core.requests import Context
from core.storage.workspace import ASSETS

MODELS = {CLEAN: "mood", PLANTED: "mood-cough"}
DESIGN = Design(clips=15, forest_queries=3000)


def record() -> None:
    experiment = Experiment.of(DESIGN)
    for role, name in () if "--keep-models" in sys.argv else MODELS.items():
        shutil.rmtree(ASSETS / "models" / name, ignore_errors=True)
        experiment.model(ASSETS / "models" / name, no_progress, planted=role == PLANTED)
    models = {role: load_model(name) for role, name in MODELS.items()}
    story = run_experiment(DESIGN, RECORDED.parent, models=models)
    STORIES.save(story, RECORDED)


def record_audit() -> None:
    clips = STORIES.load(RECORDED).clips
    audit = AuditRequest(audits.ClipSource(str(clips)), load_model(MODELS[PLANTED])).run(Context())
    audit = audit.with_marks(dict.fromkeys(audit.marks))  # any that this workspace has
    source = audits.ClipSource(clips.name)
    data = audit.data and replace(audit.data, source=source)
    audits.AUDITS.save(replace(audit, source=source, data=data), audits.RECORDED)


def cure() -> None:
    shutil.rmtree(folder := ASSETS / "models" / "mood-cured", ignore_errors=True)
    story = with_cure(STORIES.load(RECORDED), audits.AUDITS.load(audits.RECORDED), folder, Context())
    assert story.cure
    STORIES.save(replace(story, cure=replace(story.cure, model=load_model(folder.name).spec)), RECORDED)
    print(story.cure)


if __name__ == "__main__":
    if "--cure" not in sys.argv:
        record()
    record_audit()
    cure()
