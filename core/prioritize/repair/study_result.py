"""A finished repair study, and its file."""

from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from ...errors import EarmarkError
from ...storage.files import digest_of, read_document, write_document
from ...storage.workspace import ASSETS, LOCAL_OWNER, owner_folder
from ...training.schedule import Schedule
from ..study.design import StudySettings
from ..study.result import records

RECORDED = ASSETS / "ranking" / "repair-study.json"
_FORMAT = ("repair-study", 1)


@dataclass(frozen=True, eq=False)
class RepairStudy:
    """`results` has a row for each `corpus`, `recognizer`, `budget`, `split` and `method`.

    Of the selection: `sentences`, `minutes` and `features.FEATURES`. Of the tuning: the `epoch` picked.
    Of the test: its `words`, `wer_before`, `wer`, `cer_before`, `cer`, and `gain`, the relative fall in WER.
    """

    settings: StudySettings
    schedule: Schedule
    results: pd.DataFrame
    notes: tuple[str, ...] = ()


def repair_studies_folder(owner: str = LOCAL_OWNER) -> Path:
    return owner_folder(owner) / "repair-studies"


def keep_repair_study(study: RepairStudy, owner: str = LOCAL_OWNER) -> None:
    """A repeat with the same results replaces it."""
    save_repair_study(study, repair_studies_folder(owner) / f"{digest_of(records(study.results))}.json")


def save_repair_study(study: RepairStudy, path: Path) -> None:
    body = {"settings": asdict(study.settings), "schedule": asdict(study.schedule), "notes": study.notes}
    write_document(path, *_FORMAT, body | {"results": records(study.results, digits=6)})


def load_repair_study(path: Path) -> RepairStudy:
    body = read_document(path, *_FORMAT)
    try:
        results = pd.DataFrame(body["results"]).astype({"gain": float})
        return RepairStudy(
            StudySettings(**body["settings"]), Schedule(**body["schedule"]), results, tuple(body["notes"])
        )
    except (KeyError, TypeError, ValueError) as error:
        raise EarmarkError(f"{path} is damaged. Run the study again.") from error
