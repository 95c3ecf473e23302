"""One fine-tuning's outcome: what the recognizer heard in the test before and after, and its file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import EarmarkError
from ...stats import ratio_interval
from ...storage.files import read_document, write_document
from ...storage.workspace import LOCAL_OWNER, owner_folder
from ...text.align import Alignment, align
from ...training.schedule import Schedule

REPAIR_FILE = "repair.json"
_FORMAT = ("repair", 1)
_FEWEST_SPEAKERS_TO_RESAMPLE = 6


@dataclass(frozen=True)
class Tested:
    """A test sentence. `offset` and `duration` are seconds within `audio`."""

    id: str
    speaker: str
    audio: str
    offset: float
    duration: float
    text: str
    before: str
    after: str


@dataclass(frozen=True)
class Compared:
    sentence: Tested
    before: Alignment
    after: Alignment

    @property
    def fixed(self) -> list[str]:
        return self._missed_only_by(self.before, self.after)

    @property
    def broken(self) -> list[str]:
        return self._missed_only_by(self.after, self.before)

    @staticmethod
    def _missed_only_by(one: Alignment, other: Alignment) -> list[str]:
        words = zip(one.reference.tokens, one.missed, other.missed, strict=True)
        return [word for word, missed, missed_too in words if missed and not missed_too]


@dataclass(frozen=True)
class Change:
    """A rate as a fraction. `low` and `high` bound `after` less `before`, at 95%."""

    before: float
    after: float
    low: float | None
    high: float | None

    @property
    def gain(self) -> float | None:
        return 1 - self.after / self.before if self.before else None


@dataclass(frozen=True, eq=False)
class Repair:
    """`key` names the inputs. `validation_wers` start before the first epoch."""

    key: str
    model: str
    folder: str
    schedule: Schedule
    normalizer: str
    seed: int
    sentences: int
    minutes: float
    validation_wers: Sequence[float]
    test: Sequence[Tested]
    notes: Sequence[str]

    @property
    def epoch(self) -> int:
        return list(self.validation_wers).index(min(self.validation_wers))

    @cached_property
    def compared(self) -> list[Compared]:
        return [
            Compared(each, *(align(each.text, heard, self.normalizer) for heard in (each.before, each.after)))
            for each in self.test
        ]

    @property
    def resamples_speakers(self) -> bool:
        """One speaker's sentences rise and fall together, so given enough speakers, they are the units."""
        return len({each.speaker for each in self.test}) >= _FEWEST_SPEAKERS_TO_RESAMPLE

    @cached_property
    def wer(self) -> Change:
        return self._change(
            [(each.before.errors, each.after.errors, each.before.words) for each in self.compared]
        )

    @cached_property
    def cer(self) -> Change:
        pairs = ((each.before, each.after) for each in self.compared)
        return self._change(
            [(one.character_errors, other.character_errors, one.characters) for one, other in pairs]
        )

    def words(self) -> pd.DataFrame:
        """Each `word` that changed, with how often it was `fixed` and `broken`, most changed first."""
        fixed = Counter(word for each in self.compared for word in each.fixed)
        broken = Counter(word for each in self.compared for word in each.broken)
        rows = [(word, fixed[word], broken[word]) for word, _ in (fixed + broken).most_common()]
        return pd.DataFrame(rows, columns=["word", "fixed", "broken"])

    def _change(self, counts: list[tuple[int, int, int]]) -> Change:
        table = pd.DataFrame(counts, columns=["before", "after", "size"])
        if self.resamples_speakers:
            table = table.groupby([each.speaker for each in self.test]).sum()
        low, high = ratio_interval(table["after"] - table["before"], table["size"]) or (None, None)
        before, after = (table[moment].sum() / max(table["size"].sum(), 1) for moment in ("before", "after"))
        return Change(float(before), float(after), low, high)


def repairs_folder(owner: str = LOCAL_OWNER) -> Path:
    return owner_folder(owner) / "repairs"


def save_repair(repair: Repair, path: Path) -> None:
    write_document(path, *_FORMAT, asdict(repair))


def load_repair(path: Path) -> Repair:
    body: dict[str, Any] = read_document(path, *_FORMAT)
    try:
        body.update(schedule=Schedule(**body["schedule"]), test=[Tested(**each) for each in body["test"]])
        return Repair(**body)
    except (KeyError, TypeError) as error:
        raise EarmarkError(f"{path} is damaged.") from error
