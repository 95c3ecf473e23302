"""What a scan keeps: each recording's scores and truth, the alarms' causes, and a listener's marks."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from ..audio.clip import Clip
from ..audio.codec import AudioStream
from ..audio.regions import Region
from ..errors import EarmarkError
from ..models.sources import short_name
from ..models.spec import ModelSpec
from ..storage.documents import ResultKind
from ..storage.files import digest_of, locked
from ..storage.workspace import LOCAL_OWNER

# A window in which a class was heard: its times in seconds, the class's number, and its log-odds.
WINDOW = np.dtype([("start", "<f8"), ("end", "<f8"), ("index", "<u4"), ("score", "<f4")])
FEW_CLASSES = 10  # up to which each is reported, and its faint scores are kept


@dataclass(frozen=True)
class Mark:
    """A listener's verdict on what the model said of a stretch."""

    label: str
    start: float
    end: float
    is_right: bool


@dataclass(frozen=True)
class Recording:
    """One scanned file. `digest` names its bytes and channel, and `scores` are its `windows`, deflated.

    `truth` has the stretches of each class that is known for it. A class with none is known to be absent.
    """

    name: str
    path: str
    digest: str
    seconds: float
    scores: bytes = field(repr=False)
    channel: int | None = None
    size: int | None = None
    truth: dict[str, list[Region]] = field(default_factory=dict)
    marks: tuple[Mark, ...] = ()

    def __post_init__(self) -> None:
        try:
            _ = self.windows
        except zlib.error as error:
            raise ValueError("a recording's scores cannot be read") from error

    @cached_property
    def windows(self) -> np.ndarray:
        return np.frombuffer(zlib.decompress(self.scores), WINDOW)

    def clip(self, stretch: Region) -> Clip:
        """Read one stretch, and no more."""
        if not (path := Path(self.path)).is_file() or self.size not in (None, path.stat().st_size):
            raise EarmarkError(f"{self.name} has been moved or changed. Scan it again where it is now.")
        return AudioStream(path, stretch=stretch, channel=self.channel, seeks=True).clip()


@dataclass(frozen=True)
class Cause:
    """The sound behind the detection of `label` that peaks in the window from `peak` s.

    `without` is the model's probability once that sound is masked.
    """

    recording: int
    label: str
    peak: float
    sound: Region
    without: float


@dataclass(frozen=True)
class Group:
    """Alarms that like sounds set off, with their typical length and band, and what else is heard in them."""

    causes: tuple[Cause, ...]
    seconds: float
    low_hz: float
    high_hz: float
    is_tonal: bool
    also: str | None = None


@dataclass(frozen=True, repr=False)
class Scan:
    """A detector's scores over some recordings. `classes` gives each scanned class's number in the model.

    Only scores from `floor` up are kept, so no lower threshold can be asked for. `groups` were made at the
    `threshold`, and `skipped` says why a file was left out. `overlaps` is whether the model's windows do.
    """

    model: ModelSpec
    classes: dict[str, int]
    recordings: tuple[Recording, ...]
    threshold: float
    floor: float
    overlaps: bool
    alarms_per_hour: float | None = None
    groups: tuple[Group, ...] = ()
    notes: tuple[str, ...] = ()
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def hours(self) -> float:
        return sum(each.seconds for each in self.recordings) / 3600

    @property
    def key(self) -> str:
        heard = [each.digest for each in self.recordings]
        return digest_of([self.model.key or self.model.source, heard, self.classes])

    @property
    def title(self) -> str:
        first, more = self.recordings[0].name, len(self.recordings) - 1
        classes = ", ".join(self.classes) if len(self.classes) <= 3 else f"{len(self.classes):,} classes"
        return f"{short_name(self.model.source)} on {first}{f' and {more:,} more' * bool(more)}: {classes}"

    def __repr__(self) -> str:
        return f"<Scan of {self.title}, {self.hours:.2g} h>"

    def with_marks(self, owner: str = LOCAL_OWNER) -> Self:
        """The scan with the owner's marks as they are now."""
        stored = {path.stem: path for path in MARKS.paths(owner)}
        recordings = (
            replace(each, marks=MARKS.load(stored[each.digest]).marks) if each.digest in stored else each
            for each in self.recordings
        )
        return replace(self, recordings=tuple(recordings))


@dataclass(frozen=True)
class Marks:
    """The marks on one recording. They belong to its sound, so they serve every scan of it by any model."""

    key: str
    name: str
    marks: tuple[Mark, ...] = ()

    @property
    def title(self) -> str:
        return f"{len(self.marks):,} on {self.name}"


SCANS = ResultKind("scan", 1, Scan, "Scan", "scans")
MARKS = ResultKind("scan-marks", 1, Marks, "Marks", "scan-marks")


def store_marks(
    recording: Recording, stretches: Iterable[Region], is_right: bool | None, owner: str = LOCAL_OWNER
) -> None:
    """Mark labelled stretches, in place of any marks that they overlap. None only takes those away."""
    held = Marks(recording.digest, recording.name)
    with locked(path := MARKS.path_of(held, owner)):
        marks = list(MARKS.load(path).marks) if path.exists() else []
        for new in stretches:
            marks = [e for e in marks if e.label != new.label or e.end <= new.start or e.start >= new.end]
            marks += [] if is_right is None else [Mark(new.label, new.start, new.end, is_right)]
        MARKS.save(replace(held, marks=tuple(marks)), path)
