"""Transcribe the noisier LibriSpeech splits, for `auto`'s prior.

    python -m recipes.ranking_transcripts PATH/TO/LibriSpeech TABLES

Transcripts are cached, so an interrupted run resumes.
"""

from pathlib import Path

import pandas as pd
import typer

from core.ask.asker import Asker, transcripts_folder
from core.audio.codec import load_audio
from core.corpora.layouts import utterances
from core.models.recognizer import load_recognizer

SPLITS = ("dev-other", "test-other")  # neither recognizer was tuned on them
RECOGNIZERS = ("facebook/wav2vec2-base-960h", "openai/whisper-tiny")


def main(librispeech: Path, tables: Path) -> None:
    for name in RECOGNIZERS:
        table = tables / f"librispeech-other.{Path(name).name}.csv"
        if table.exists():
            continue
        recognizer, rows = load_recognizer(name), []
        for each in (each for split in SPLITS for each in utterances(librispeech / split)):
            clip = load_audio(each.path)
            rows.append(
                (
                    each.path.stem,
                    round(clip.seconds, 2),
                    each.text,
                    Asker(recognizer, transcripts_folder()).answer(clip).text,
                )
            )
        pd.DataFrame(rows, columns=["id", "duration", "reference", "hypothesis"]).to_csv(table, index=False)


if __name__ == "__main__":
    typer.run(main)
