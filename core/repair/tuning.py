"""From rows of results to a tuned recognizer, and what it hears in the test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from ..ask.asker import Asker
from ..audio.clip import Clip
from ..audio.codec import load_audio
from ..corpora.recordings import cut_row
from ..corpora.sentences import Sentences
from ..errors import EarmarkError
from ..models.device import recognizer_dtype
from ..models.hub import from_pretrained
from ..models.hub_recognizers import CtcRecognizer, ctc_recognizer
from ..models.recognizer import NamedRecognizer
from ..models.sources import is_python_source, short_name
from ..progress import Progress
from ..storage.files import digest_of
from ..tables.sheet import first_few
from ..text.language_codes import ENGLISH, language_code
from ..training.recognizers import Reading, Tuned, finetune
from ..training.schedule import LONGEST_SECONDS, MOST_HOURS, Schedule
from ..training.spelling import spell
from .result import Outcome

_TRAINABLE = ("wav2vec2", "hubert", "wavlm")


def is_trainable(source: str) -> bool:
    """Whether Earmark can fine-tune a recognizer. Only its config is read, and not its weights."""
    if source.lower() == "quartznet" or is_python_source(source) or source.lower().endswith(".nemo"):
        return False
    import transformers

    config = from_pretrained(transformers.AutoConfig, source)
    return config.model_type in _TRAINABLE


def require_trainable(source: str) -> None:
    if not is_trainable(source):
        raise EarmarkError(
            f"{short_name(source)} cannot be fine-tuned here: name a wav2vec2, HuBERT or WavLM "
            "recognizer. For any other, `earmark finetune` writes the selection as a NeMo manifest."
        )


def trainable_rows(results: Sentences, recognizer: NamedRecognizer) -> tuple[np.ndarray, list[str]]:
    """Which rows can be trained on, and notes on the others."""
    assert isinstance(recognizer.loaded, CtcRecognizer)
    tokenizer, rows = recognizer.loaded.processor.tokenizer, results.rows
    if not getattr(tokenizer, "word_delimiter_token", None):
        raise EarmarkError("This recognizer does not write letters and spaces, so Earmark cannot train it.")
    faults = {
        f"over {LONGEST_SECONDS} s long": (rows["duration"] > LONGEST_SECONDS).to_numpy(),
        "not in the recognizer's alphabet": np.array([not spell(text, tokenizer) for text in rows["text"]]),
    }
    if language_code(recognizer.language) != ENGLISH:
        faults["their numbers could be spelt out only in English"] = (
            rows["text"].str.contains(r"\d").to_numpy()
        )
    notes = [
        f"Not trained on, as {fault}: {first_few(rows['id'][where].tolist())}."
        for fault, where in faults.items()
        if where.any()
    ]
    if not (usable := ~np.any(list(faults.values()), axis=0)).any():
        raise EarmarkError(f"No sentence of {results.name} can be trained on. {' '.join(notes)}")
    return usable, notes


def readings_of(rows: pd.DataFrame) -> list[Reading]:
    if rows["duration"].sum() > 3600 * MOST_HOURS:
        raise EarmarkError(
            f"Fine-tuning holds its recordings in memory, up to {MOST_HOURS} hours. Select fewer."
        )
    load: Callable[..., Clip] = lru_cache(maxsize=1)(load_audio)
    return [
        Reading(cut_row(load(Path(row["audio"])), row), row["text"], row["hypothesis"])
        for row in rows.to_dict("records")
    ]


@dataclass(frozen=True)
class Trial:
    """One fine-tuning, with all that it needs."""

    recognizer: NamedRecognizer
    train: Sequence[Reading]
    validation: Sequence[Reading]
    test: Sequence[Reading]
    schedule: Schedule
    normalizer: str
    seed: int

    @property
    def key(self) -> str:
        parts = [
            [(each.clip.digest, each.text) for each in part]
            for part in (self.train, self.validation, self.test)
        ]
        return digest_of(
            [self.recognizer.fingerprint, parts, vars(self.schedule), self.normalizer, self.seed]
        )

    def tune(self, progress: Progress, checkpoint: Path | None = None) -> Tuned:
        return finetune(
            self.recognizer.source,
            self.train,
            self.validation,
            self.schedule,
            normalizer=self.normalizer,
            seed=self.seed,
            checkpoint=checkpoint,
            progress=progress,
        )

    def heard_by(self, tuned: Tuned, progress: Progress) -> list[str]:
        """Transcribe the test exactly as the saved model would. This alters `tuned`, so save it first."""
        dtype = torch.float32 if self.recognizer.full_precision else recognizer_dtype(tuned.model.device)
        loaded, heard = ctc_recognizer("", tuned.model.to(dtype), tuned.processor), []
        asker = Asker(replace(self.recognizer, loaded=loaded))
        for done, each in enumerate(self.test):
            progress("Testing", done, len(self.test))
            heard.append(asker.answer(each.clip).text or "")
        return heard

    def __call__(self, progress: Progress) -> Outcome:
        tuned = self.tune(progress)
        return Outcome(tuned.wers, self.heard_by(tuned, progress))
