"""Folders of single drum hits, in which a file's or its subfolder's name says which drum it is."""

import re
from collections.abc import Mapping
from pathlib import Path

_WORDS = {
    "kick": r"kick|bass ?drum|\bbd\b",
    "snare": r"snare|\bsd\b",
    "tom": r"\b(hi|high|mid|low|floor|rack)?tom",
    "cymbal": r"cymbal|overhead|crash|\bride|splash|china|hat",
}


def hits_by_drum(files: Mapping[str, Path]) -> dict[str, list[str]]:
    """The keys of `files` for each drum. Other sounds, such as claps, are left out."""
    drums = {name: _drum_in(path.stem) or _drum_in(path.parent.name) for name, path in files.items()}
    return {drum: [name for name in files if drums[name] == drum] for drum in _WORDS}


def _drum_in(name: str) -> str | None:
    words = re.sub(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return next((drum for drum, pattern in _WORDS.items() if re.search(pattern, words)), None)
