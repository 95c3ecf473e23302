"""Repairs one recognizer with one selection."""

import shutil
from pathlib import Path

import numpy as np
import safetensors

from ...corpora.sentences import Sentences
from ...errors import EarmarkError
from ...models.recognizer import NamedRecognizer
from ...progress import Progress, no_progress
from ...storage.workspace import LOCAL_OWNER, workspace
from ...text.normalize import DEFAULT_NORMALIZER
from ...training.recognizers import Tuned
from ...training.schedule import Schedule
from ..transcribing import transcribe
from .result import REPAIR_FILE, Repair, Tested, load_repair, repairs_folder, save_repair
from .splitting import Parts, leaks, speakers_of
from .tuning import Trial, can_teach, readings_of


def run_repair(
    parts: Parts,
    recognizer: NamedRecognizer,
    schedule: Schedule,
    out: Path | None = None,
    *,
    normalizer: str = DEFAULT_NORMALIZER,
    seed: int = 0,
    owner: str = LOCAL_OWNER,
    progress: Progress = no_progress,
) -> Repair:
    """`out` becomes a transformers folder, whole or not at all. A stopped run goes on from its last epoch."""
    train, validation, test = heard = [
        transcribe(each, recognizer, progress=progress)
        for each in (parts.train, parts.validation, parts.test)
    ]
    usable, faults = can_teach(train, recognizer)
    train = train.where(usable)
    readings = (readings_of(each.rows) for each in (train, validation, test))
    trial = Trial(recognizer, next(readings), next(readings), next(readings), schedule, normalizer, seed)
    key = trial.key
    out = (out or repairs_folder(owner) / key).resolve()
    if (out / REPAIR_FILE).is_file() and (earlier := load_repair(out / REPAIR_FILE)).key == key:
        return earlier
    check_free(out)
    checkpoint = workspace() / "checkpoints" / f"{key}.safetensors"
    tuned, draft = trial.tune(progress, checkpoint), out.with_name(f".{key}.draft")
    notes = [*parts.notes, *(note for each in heard for note in each.notes), *faults, *leaks(train, test)]
    try:
        _save_model(tuned, draft)
        repair = Repair(
            key,
            recognizer.source,
            str(out),
            schedule,
            normalizer,
            seed,
            len(train),
            float(train.rows["duration"].sum() / 60),
            tuned.wers,
            _tested(test, trial.heard_by(tuned, progress)),
            list(dict.fromkeys(notes)),
        )
        save_repair(repair, draft / REPAIR_FILE)
        if out.exists():
            out.rmdir()
        draft.rename(out)
    except (OSError, safetensors.SafetensorError) as error:
        raise EarmarkError(f"Cannot write {out}: {error}. The tuning is kept: repeat the command.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    save_repair(repair, repairs_folder(owner) / f"{key}.json")
    checkpoint.unlink(missing_ok=True)
    return repair


def check_free(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise EarmarkError(f"{out} is not an empty folder, and Earmark overwrites no model. Name a new one.")


def _save_model(tuned: Tuned, folder: Path) -> None:
    tuned.model.save_pretrained(folder)
    tuned.processor.save_pretrained(folder)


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
