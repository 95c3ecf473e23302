"""Acted emotions in the paper's four classes. A file's group is its actor, or in IEMOCAP its session."""

import re
from collections.abc import Iterable
from pathlib import Path

from ..errors import EarmarkError
from ..storage.files import read_bytes
from ..storage.text import decode_text
from .labelled import LabelledFile, audio_files

_RAVDESS_NAME = re.compile(r"03-01-(?P<emotion>\d\d)-\d\d-\d\d-\d\d-(?P<actor>\d\d)")
_RAVDESS_CODES = {"01": "neutral", "03": "happy", "04": "sad", "05": "angry"}
_IEMOCAP_LINE = re.compile(r"^\[.*?\]\s+(Ses(\d\d)\w+)\s+(\w+)", re.MULTILINE)
_IEMOCAP_CODES = {"neu": "neutral", "hap": "happy", "exc": "happy", "sad": "sad", "ang": "angry"}


def ravdess_files(paths: Iterable[Path]) -> list[LabelledFile]:
    named = {path.stem: (path, match) for path in paths if (match := _RAVDESS_NAME.fullmatch(path.stem))}
    return [
        LabelledFile(path, _RAVDESS_CODES[match["emotion"]], match["actor"])
        for path, match in named.values()
        if match["emotion"] in _RAVDESS_CODES
    ]


def iemocap_files(folder: Path) -> list[LabelledFile]:
    """Excited counts as happy, as is usual."""
    audio = {path.stem: path for path in audio_files(folder)}
    files = [
        LabelledFile(audio[name], _IEMOCAP_CODES[code], session)
        for path in sorted(folder.glob("**/EmoEvaluation/[!.]*.txt"))
        for name, session, code in _IEMOCAP_LINE.findall(decode_text(read_bytes(path), name=path.name))
        if code in _IEMOCAP_CODES and name in audio
    ]
    if not files:
        raise EarmarkError(
            f"{folder} is not IEMOCAP: it should hold Session1 to Session5, each with "
            "dialog/EmoEvaluation and sentences/wav."
        )
    return files
