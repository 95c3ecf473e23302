"""LibriSpeech folders: `SPEAKER/CHAPTER/` holds the audio and a `.trans.txt` file."""

from pathlib import Path

from ..audio.codec import AUDIO_SUFFIXES
from ..errors import EarmarkError
from ..storage.files import read_bytes
from ..storage.text import decode_text
from .labelled import LabelledFile


def keyword_files(folder: Path, word: str) -> list[LabelledFile]:
    """Each utterance that has audio, labelled `word` if it says it, else "other"."""
    files = []
    for transcript in sorted(folder.rglob("*.trans.txt")):
        audio = {
            path.stem: path for path in transcript.parent.iterdir() if path.suffix.lower() in AUDIO_SUFFIXES
        }
        for line in decode_text(read_bytes(transcript), name=transcript.name).splitlines():
            name, *words = line.split() or [""]
            if name in audio:
                is_said = word.casefold() in map(str.casefold, words)
                files.append(LabelledFile(audio[name], word if is_said else "other", name.split("-")[0]))
    if not files:
        raise EarmarkError(f"{folder} has no .trans.txt files with audio beside them, as LibriSpeech does.")
    return files
