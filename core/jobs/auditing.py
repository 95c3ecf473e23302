"""What the Clever Hans page asks of the workers."""

from pathlib import Path
from typing import Any

from ..audio.recent import recent_clip
from ..corpora.clip_folder import FolderSource
from ..explain.library import tables_folder
from ..models.scores import probabilities
from ..shortcuts.audit.cost import estimate_seconds
from ..shortcuts.audit.result import keep_audit, load_audit
from ..shortcuts.audit.run import run_audit
from ..shortcuts.demo.design import Design
from ..shortcuts.demo.planting import paste
from ..shortcuts.demo.story import story_folder
from ..shortcuts.demo.telling import tell_story
from .explaining import Request, loaded_model
from .job import Reporter


def run_story_job(request: Request, reporter: Reporter) -> dict[str, Any]:
    """Takes `design` and `owner`."""
    design, owner = Design(**request["design"]), request["owner"]
    story = tell_story(
        design, story_folder(design, owner), tables=tables_folder(owner), progress=reporter.progress
    )
    return {"path": str(story.folder)}


def run_audit_job(request: Request, reporter: Reporter) -> dict[str, Any]:
    """Takes `source`, `model`, `owner`, and for a retest the path of the `earlier` audit."""
    reporter.progress("Loading the model", 0, 1)
    audit = run_audit(
        FolderSource(**request["source"]),
        loaded_model(request),
        earlier=load_audit(Path(request["earlier"])) if request["earlier"] else None,
        owner=request["owner"],
        progress=reporter.progress,
    )
    return {"path": str(keep_audit(audit, request["owner"]))}


def estimate_audit(request: Request) -> dict[str, Any]:
    return {"seconds": estimate_seconds(FolderSource(**request["source"]), loaded_model(request))}


def score_pasted(request: Request) -> dict[str, Any]:
    """What `model` says of `clip`, before and after the file `cue` is pasted in at `level_db` and `at`."""
    clip, model = recent_clip(request["clip"]), loaded_model(request)
    pasted, _ = paste(clip, recent_clip(request["cue"]), request["level_db"], request["at"])
    before, after = probabilities([model.logits(clip), model.logits(pasted)], multi_label=False).tolist()
    return {"before": before, "after": after}
