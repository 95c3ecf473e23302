"""LibriSpeech folders: `SPEAKER/CHAPTER/` holds the audio and a `.trans.txt` file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..audio.codec import AUDIO_SUFFIXES
from ..errors import EarmarkError
from ..storage.files import read_bytes
from ..storage.text import decode_text
from .labelled import LabelledFile


@dataclass(frozen=True)
class Utterance:
    path: Path
    text: str

    def says(self, word: str) -> bool:
        return word.casefold() in self.text.casefold().split()

    def labelled(self, word: str) -> LabelledFile:
        """As `word` if it says it, else as "other", and grouped by speaker."""
        absent = "absent" if word == "other" else "other"
        return LabelledFile(self.path, word if self.says(word) else absent, self.path.stem.split("-")[0])


def utterances(folder: Path) -> Iterator[Utterance]:
    """Those that have audio."""
    for transcript in sorted(folder.rglob("*.trans.txt")):
        audio = {
            path.stem: path for path in transcript.parent.iterdir() if path.suffix.lower() in AUDIO_SUFFIXES
        }
        for line in decode_text(read_bytes(transcript), name=transcript.name).splitlines():
            name, *words = line.split() or [""]
            if name in audio:
                yield Utterance(audio[name], " ".join(words))


def keyword_files(folder: Path, word: str) -> list[LabelledFile]:
    if not (files := [each.labelled(word) for each in utterances(folder)]):
        raise EarmarkError(f"{folder} has no .trans.txt files with audio beside them, as LibriSpeech does.")
    return files
