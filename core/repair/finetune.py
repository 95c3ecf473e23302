"""Repairs one recognizer with one selection, or writes the selection out for one that cannot be trained."""

import json
import math
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np
import safetensors

from ..corpora.sentences import Sentences
from ..errors import EarmarkError
from ..models.recognizer import DEFAULT_RECOGNIZER, cached_recognizer
from ..models.spoken_language import normalizer_of
from ..progress import Progress
from ..recognition.sources import Source
from ..recognition.transcribing import readable_rows, transcribe
from ..requests import Context
from ..storage.exports import check_export, write_export
from ..storage.workspace import workspace
from ..text.normalize import DEFAULT_NORMALIZER, named_language
from ..training.schedule import Schedule
from .cost import USUAL_PACE, tuning_seconds
from .result import MANIFESTS, REPAIR_FILE, REPAIRS, Manifests, Repair, Tested
from .splitting import Parts, divide, leaks, speakers_of

_MANIFEST_NAMES = {part: f"{part}_manifest.json" for part in ("train", "validation", "test")}


@dataclass(frozen=True)
class FinetuneRequest:
    """Fine-tunes on the `selection` among some recordings, which are named by the ids in `texts`.

    `out` becomes a transformers folder, whole or not at all. Without it, the model lies beside its result.
    """

    job: ClassVar[str] = "repair"
    recordings: Source
    model: str = DEFAULT_RECOGNIZER
    texts: Source | None = None
    selection: Source | None = None
    validation: Source | None = None
    test: Source | None = None
    schedule: Schedule = field(default_factory=Schedule)
    out: str | None = None
    normalizer: str = DEFAULT_NORMALIZER
    seed: int = 0
    overwrite: bool = False

    def __post_init__(self) -> None:
        named_language(self.normalizer)  # refuses an unknown normalizer

    def parts(self) -> Parts:
        texts = self.texts.read_texts() if self.texts else None
        validation, test = (
            each.read_recordings(texts if Path(each.path).is_dir() else None) if each else None
            for each in (self.validation, self.test)
        )
        selection = self.selection.read_texts() if self.selection else None
        return divide(self.recordings.read_recordings(texts), selection, validation, test, seed=self.seed)

    def seconds(self, parts: Parts) -> float:
        """Estimate the time at the usual pace, including the transcribing."""
        train, validation, test = map(len, (parts.train, parts.validation, parts.test))
        tuning = tuning_seconds(train, validation, test, self.schedule, USUAL_PACE)
        return tuning + USUAL_PACE * (train + validation + test)

    def run(self, context: Context) -> Repair | Manifests:
        """Tune the recognizer, or else write manifests. A stopped run goes on from its last epoch."""
        parts, out = self.parts(), Path(self.out) if self.out else None
        context.progress("Loading the recognizer", 0, 1)
        from .tuning import is_trainable

        if is_trainable(self.model):
            if out and not (out / REPAIR_FILE).is_file():
                _check_free(out)
            repair = self._tune(parts, context)
            REPAIRS.store(repair, context.owner)
            return repair
        if out:
            for name in _MANIFEST_NAMES.values():
                check_export(out / name, overwrite=self.overwrite)
        manifests = _manifests(parts, self.model, context.progress)
        if out:
            for name, text in manifests.files.items():
                write_export(out / name, text.encode(), overwrite=self.overwrite)
        MANIFESTS.store(manifests, context.owner)
        return manifests

    def _tune(self, parts: Parts, context: Context) -> Repair:
        from .tuning import Trial, readings_of, trainable_rows

        recognizer = cached_recognizer(self.model, language=named_language(self.normalizer))
        normalizer = normalizer_of(recognizer, self.normalizer, parts.train.name, parts.train.values("text"))
        progress = context.progress
        train, validation, test = heard = [
            transcribe(each, recognizer, progress=progress)
            for each in (parts.train, parts.validation, parts.test)
        ]
        usable, faults = trainable_rows(train, recognizer)
        train = train.where(usable)
        taught, checked, tested = (readings_of(each.rows) for each in (train, validation, test))
        trial = Trial(recognizer, taught, checked, tested, self.schedule, normalizer, self.seed)
        key = trial.key
        out = Path(self.out or REPAIRS.folder_of(context.owner) / key).resolve()
        if (out / REPAIR_FILE).is_file() and (earlier := REPAIRS.load(out / REPAIR_FILE)).key == key:
            return earlier
        _check_free(out)
        checkpoint = workspace() / "checkpoints" / f"{key}.safetensors"
        tuned, draft = trial.tune(progress, checkpoint), out.with_name(f".{key}.draft")
        notes = [*parts.notes, *(note for each in heard for note in each.notes), *faults, *leaks(train, test)]
        try:
            tuned.model.save_pretrained(draft)
            tuned.processor.save_pretrained(draft)
            repair = Repair(
                key,
                recognizer.source,
                str(out),
                self.schedule,
                normalizer,
                self.seed,
                len(train),
                float(train.rows["duration"].sum() / 60),
                tuned.wers,
                _tested(test, trial.heard_by(tuned, progress)),
                list(dict.fromkeys(notes)),
            )
            REPAIRS.save(repair, draft / REPAIR_FILE)
            if out.exists():
                out.rmdir()
            draft.rename(out)
        except (OSError, safetensors.SafetensorError) as error:
            raise EarmarkError(
                f"Cannot write {out}: {error}. The tuning is kept: repeat the command."
            ) from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        checkpoint.unlink(missing_ok=True)
        return repair


def _check_free(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise EarmarkError(f"{out} is not an empty folder, and Earmark overwrites no model. Name a new one.")


def _tested(test: Sentences, after: list[str]) -> list[Tested]:
    rows = zip(test.rows.to_dict("records"), speakers_of(test.rows).tolist(), after, strict=True)
    return [
        Tested(
            row["id"],
            who,
            row["audio"],
            float(np.nan_to_num(row.get("offset", 0))),
            row["duration"],
            row["text"],
            row["hypothesis"],
            heard,
        )
        for row, who, heard in rows
    ]


def _manifests(parts: Parts, model: str, progress: Progress) -> Manifests:
    notes, files = list(parts.notes), {}
    for name, file in _MANIFEST_NAMES.items():
        lines = [
            {"audio_filepath": row["audio"], "duration": row["duration"], "text": row["text"]}
            | ({} if math.isnan(row.get("offset", math.nan)) else {"offset": row["offset"]})
            for row, _ in readable_rows(getattr(parts, name), notes, "Measuring the recordings", progress)
        ]
        if not lines:
            raise EarmarkError(f"No {name} recording could be read. {notes[-1]}")
        files[file] = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    return Manifests(model, files, (*notes, f"Earmark cannot train {model}, so nothing was tuned."))
