"""Rebuild the Clever Hans demo, its two models and its audit: `python -m recipes.clever_hans`."""

import shutil
from dataclasses import replace

from core.corpora.clip_folder import FolderSource
from core.models.loading import load_model
from core.progress import no_progress
from core.shortcuts.audit import result
from core.shortcuts.audit.run import run_audit
from core.shortcuts.demo.design import Design
from core.shortcuts.demo.experiment import Experiment
from core.shortcuts.demo.story import CLEAN, PLANTED, RECORDED
from core.shortcuts.demo.telling import tell_story
from core.storage.files import write_atomic
from core.storage.workspace import ASSETS

MODELS = {CLEAN: "mood", PLANTED: "mood-cough"}
DESIGN = Design(clips=15, forest_queries=3000)


def main() -> None:
    experiment = Experiment.of(DESIGN)
    for role, name in MODELS.items():
        shutil.rmtree(ASSETS / "models" / name, ignore_errors=True)
        experiment.model(ASSETS / "models" / name, no_progress, planted=role == PLANTED)
    models = {role: load_model(name) for role, name in MODELS.items()}
    story = tell_story(DESIGN, RECORDED, models=models)
    audit = run_audit(FolderSource(str(story.clips)), models[PLANTED])
    write_atomic(result.RECORDED, replace(audit, source=FolderSource(story.clips.name)).to_json())


if __name__ == "__main__":
    main()
