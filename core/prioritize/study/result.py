"""A finished study, and its file."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import EarmarkError
from ...storage.files import read_document, write_document
from ...storage.workspace import ASSETS
from .design import StudySettings

RECORDED = ASSETS / "ranking" / "study.json"
CURVE_SHARES = np.linspace(0, 1, 41)
LIFTS = {"wer": "lift", "cer": "cer_lift", "errors_per_minute": "per_minute_lift"}
_FORMAT = ("study", 1)
_FRAMES = ("tables", "results", "curves")


@dataclass(frozen=True, eq=False)
class Study:
    """Rates are fractions, and NaN where they are undefined.

    `tables`: each `table`'s `sentences`, `words`, `wer`, `cer`, `minutes`, and if those are `estimated`.
    `results`: for each `table`, `method`, `budget` and `split`, the selection's `sentences`, `minutes`,
    `wer`, `cer` and `errors_per_minute`, and the last three over random's, less 1, as named in LIFTS.
    `curves`: for each `table` and `method`, the share of errors `found` by each of CURVE_SHARES of the time.
    """

    settings: StudySettings
    tables: pd.DataFrame
    results: pd.DataFrame
    curves: pd.DataFrame
    notes: tuple[str, ...] = ()

    def only(self, column: str, values: Collection[Any]) -> "Study":
        """The part with these tables, methods or budgets."""
        frames = {name: frame for name in _FRAMES if column in (frame := getattr(self, name))}
        return replace(self, **{name: frame[frame[column].isin(values)] for name, frame in frames.items()})


def records(frame: pd.DataFrame, digits: int = 10) -> list[dict[str, Any]]:
    """Plain rows, with None for NaN, which JSON lacks."""
    return json.loads(frame.to_json(orient="records", double_precision=digits))


def save_study(study: Study, path: Path) -> None:
    frames = {name: records(getattr(study, name), digits=6) for name in _FRAMES}
    write_document(path, *_FORMAT, {"settings": asdict(study.settings), **frames, "notes": study.notes})


def load_study(path: Path) -> Study:
    body = read_document(path, *_FORMAT)
    try:
        tables, results, curves = (pd.DataFrame(body[name]) for name in _FRAMES)
        results = results.astype(dict.fromkeys([*LIFTS, *LIFTS.values()], float))
        return Study(StudySettings(**body["settings"]), tables, results, curves, tuple(body["notes"]))
    except (KeyError, TypeError, ValueError) as error:
        raise EarmarkError(f"{path} is damaged. Run the study again.") from error
