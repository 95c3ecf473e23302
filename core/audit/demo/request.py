"""Asking for an experiment with a planted cue."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar

from ...ask.asker import answers_folder
from ...corpora.clip_set import ClipSource
from ...requests import Context
from ...storage.documents import ResultKind
from ...storage.files import digest_of
from ..model.request import AuditRequest
from .design import Design
from .story import CURED, PLANTED, STORIES, Story

_TRAINING = 2  # raised when the training changes, so that a repeat does not pick up the older models


@dataclass(frozen=True)
class PlantRequest:
    """Train a clean model and one with the cue, compare them, and cure the second."""

    design: Design

    job: ClassVar[str] = "story"
    result_kind: ClassVar[ResultKind[Story]] = STORIES

    def run(self, context: Context) -> Story:
        from .experiment import run_experiment, with_cure

        cue, owner = Path(self.design.cue), context.owner
        name = digest_of([asdict(self.design), cue.stat().st_mtime_ns if cue.is_file() else None, _TRAINING])
        story = run_experiment(
            self.design,
            STORIES.folder_of(owner) / name,
            tables=answers_folder(owner),
            progress=context.progress,
        )
        audit = AuditRequest(ClipSource(str(story.clips)), story.models[PLANTED], seed=self.design.seed)
        STORIES.store(story := with_cure(story, audit.run(context), story.folder / CURED, context), owner)
        return story
