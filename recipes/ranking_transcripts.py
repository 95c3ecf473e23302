"""Transcribe the noisier LibriSpeech splits, for `auto`'s prior.

    python -m recipes.ranking_transcripts PATH/TO/LibriSpeech TABLES

Transcripts are cached, so an interrupted run resumes.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import typer

from core.audio.codec import AUDIO_SUFFIXES, load_audio
from core.models.recognizer import load_recognizer
from core.models.transcripts import cached_transcript

SPLITS = ("dev-other", "test-other")  # neither recognizer was tuned on them
RECOGNIZERS = ("facebook/wav2vec2-base-960h", "openai/whisper-tiny")


def utterances(librispeech: Path) -> Iterator[tuple[Path, str]]:
    for listing in sorted(file for split in SPLITS for file in (librispeech / split).rglob("*.trans.txt")):
        texts = dict(line.split(" ", 1) for line in listing.read_text(encoding="utf-8").splitlines())
        audio = sorted(file for file in listing.parent.iterdir() if file.suffix in AUDIO_SUFFIXES)
        yield from ((file, texts[file.stem]) for file in audio)


def main(librispeech: Path, tables: Path) -> None:
    for name in RECOGNIZERS:
        table = tables / f"librispeech-other.{Path(name).name}.csv"
        if table.exists():
            continue
        recognizer, rows = load_recognizer(name), []
        for file, text in utterances(librispeech):
            clip = load_audio(file)
            rows.append((file.stem, round(clip.seconds, 2), text, cached_transcript(recognizer, clip)))
        pd.DataFrame(rows, columns=["id", "duration", "reference", "hypothesis"]).to_csv(table, index=False)


if __name__ == "__main__":
    typer.run(main)
