"""Transcripts cached by recognizer and audio content, so an interrupted run resumes where it stopped."""

from contextlib import suppress

from ..audio.clip import Clip
from ..errors import EarmarkError
from ..storage.files import read_document, write_document
from ..storage.workspace import workspace
from .recognizer import Recognizer

_KIND, _VERSION = "transcript", 1


def cached_transcript(recognizer: Recognizer, clip: Clip, *, refresh: bool = False) -> str:
    path = workspace() / "transcripts" / recognizer.fingerprint / f"{clip.digest}.json"
    if not refresh:
        with suppress(EarmarkError, KeyError):
            return read_document(path, _KIND, _VERSION)["text"]
    text = " ".join(recognizer(clip).split())
    write_document(path, _KIND, _VERSION, {"text": text})
    return text
