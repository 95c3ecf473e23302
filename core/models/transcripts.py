"""Transcripts cached by recognizer and audio content, so an interrupted run resumes where it stopped."""

from dataclasses import replace
from functools import partial

from ..audio.clip import Clip
from ..progress import Progress
from ..storage.kept import kept_unit
from ..storage.workspace import workspace
from ..units import Failed, Unit, run_units
from .recognizer import Recognizer


def transcript_unit(recognizer: Recognizer, clip: Clip, *, refresh: bool = False) -> Unit[str]:
    path = workspace() / "transcripts" / recognizer.fingerprint / f"{clip.digest}.json"
    unit = kept_unit(partial(_heard, recognizer, clip), path, ("transcript", 1), "text")
    return replace(unit, load=lambda: None) if refresh else unit


def cached_transcript(recognizer: Recognizer, clip: Clip, *, refresh: bool = False) -> str:
    (heard,) = run_units([transcript_unit(recognizer, clip, refresh=refresh)])
    if isinstance(heard, Failed):
        raise heard.error
    return heard


def _heard(recognizer: Recognizer, clip: Clip, progress: Progress) -> str:
    return " ".join(recognizer(clip).split())
