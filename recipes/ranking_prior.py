"""Rebuild `auto`'s bundled prior: `python -m recipes.ranking_prior TABLES`.

TABLES holds what `recipes.ranking_transcripts` wrote, and speechocean762 through `earmark transcribe`.
"""

from pathlib import Path

import typer

from core.corpora.sentences import read_results
from core.prioritize.prior import BUNDLED, Prior, save_prior, train_prior
from core.text.align import align

# Only CC BY speech, transcribed by us. The bundled example stays out, so that it is a fair test.
SOURCES = (
    "speechocean762.wav2vec2-base-960h",
    "librispeech-other.wav2vec2-base-960h",
    "librispeech-other.whisper-tiny",
)
CREDIT = (
    "Learned from recognizer errors on speechocean762 (Zhang et al. 2021) and LibriSpeech "
    "(Panayotov, Chen, Povey and Khudanpur 2015), both CC BY 4.0."
)


def corpus_of(table: str) -> str:
    return table.split(".")[0].split("-")[0]


def prior_from(tables: Path, *, without: str = "") -> Prior:
    """`without` names a corpus to leave out."""
    paths = (tables / f"{name}.csv" for name in SOURCES if corpus_of(name) != without)
    return train_prior([[align(*pair) for pair in read_results(path).pairs] for path in paths])


def main(tables: Path) -> None:
    save_prior(prior_from(tables), BUNDLED, credit=CREDIT)


if __name__ == "__main__":
    typer.run(main)
