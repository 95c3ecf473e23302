"""A DataAudit: what gives a folder's labels away, and what leaks across its splits."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ...corpora.clip_set import NONE, ClipSource
from ...errors import EarmarkError
from ...models.sources import short_name
from ...models.target import is_background
from ...storage.documents import Body, ResultKind, to_plain
from ...storage.files import digest_of
from ...storage.portable import without_absolute_paths
from ..picture import Picture
from ..sounds import Sound

COLUMN, STRAY = "column", "stray sound"
SILENT, CONFLICT, LEAK = "silent", "conflicting labels", "leak"
TELLS, MARGIN = 0.8, 0.1  # an AUC, and how far below it a giveaway is listed or above it is trouble
_FACTORS_OF_OLD_KINDS = {
    "level": "loudness",
    "leading silence": "lead",
    "trailing silence": "tail",
    "digital silence": "zeros",
    "reverberation": "room",
}


@dataclass(frozen=True)
class Giveaway:
    """How well one thing that should not matter, named by `kind` and `about`, tells a class from the rest.

    `auc` is cross-validated, and luck alone reaches `shuffled` one time in twenty. `p` allows for all
    the checks and classes that were tried. `detail` says how the class differs, `picture` shows that
    and `gallery` plays it. The class has more of the `factor`, or with `sign` -1 less. It is suspicious from
    an AUC of `bar`. If it is the `twin_of` another, which is named by its `key`, that one stands for it.
    """

    label: str
    kind: str
    about: str
    auc: float
    shuffled: float
    p: float
    confirmed: bool
    detail: str = ""
    gallery: tuple[Sound, ...] = ()
    column: str = ""  # of the metadata, for that kind
    factor: str = ""
    sign: int = 1
    bar: float = TELLS
    twin_of: str | None = None
    picture: Picture | None = None

    @property
    def key(self) -> str:
        return digest_of([self.label, self.factor, self.column])

    @property
    def is_suspicious(self) -> bool:
        return self.confirmed and self.auc >= self.bar

    @property
    def is_trouble(self) -> bool:
        return self.confirmed and self.auc >= min(self.bar + MARGIN, 0.99)


@dataclass(frozen=True)
class Copies:
    """Files that hold one recording, with their different `labels` and `splits`."""

    names: tuple[str, ...]
    is_exact: bool
    labels: tuple[str, ...]
    splits: tuple[str, ...]
    digests: tuple[str, ...] = ()  # of each file's sound, which version 1 did not keep


@dataclass(frozen=True)
class DataPlan:
    """How many clips and classes an audit would read, and about how long it would take."""

    clips: int
    classes: int
    seconds: float


@dataclass(frozen=True, repr=False)
class DataAudit:
    """Whether labelled clips give their labels away by something that should not matter.

    Attributes
    ----------
    findings : list of Giveaway
        A giveaway for each cause, with a source or device first. `tested` also has their twins,
        and each other check for the class that it tells best.
    silent : list of str
        The files that hold no sound at all.
    copies : list of Copies
        The groups of files that hold one recording.
    leaking_speakers : dict
        The splits of each speaker who is in several.
    clips, measured : dict
        For each class, how many clips it has, and how many of them the checks used.
    too_few : list of str
        The classes with too few clips to be checked.
    skipped : dict
        The reason for each file that was not used.
    notes : list of str
        Warnings, and what was assumed.
    """

    source: ClipSource
    seed: int
    clips: dict[str, int]
    measured: dict[str, int]
    tested: list[Giveaway]
    too_few: list[str]
    speakers_apart: bool
    copies: list[Copies]
    leaking_speakers: dict[str, tuple[str, ...]]
    split_column: str | None
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    names_speakers: bool | None = None  # which version 1 did not keep
    silent: list[str] = field(default_factory=list)
    silent_labels: tuple[str, ...] = ()
    heard: dict[str, tuple[Sound, ...]] = field(default_factory=dict)  # some bad files of each kind
    unmeasured: tuple[str, ...] = ()  # the names of the checks that most clips gave nothing to measure for
    sample: int | None = None
    knows_silence: bool = True  # before version 3, silent files passed for copies

    def __post_init__(self) -> None:
        if not self.clips or any(len(each.digests) not in (0, len(each.names)) for each in self.copies):
            raise EarmarkError("An audit needs clips that could be read.")

    @property
    def findings(self) -> list[Giveaway]:
        return [each for each in self.tested if each.confirmed and each.twin_of is None]

    def twins_of(self, finding: Giveaway) -> list[Giveaway]:
        return [each for each in self.tested if each.twin_of == finding.key]

    @property
    def conflicts(self) -> list[Copies]:
        return [each for each in self.copies if len(each.labels) > 1]

    @property
    def has_stray_silence(self) -> bool:
        """Whether a class of sounds has silent files. Among negatives they may be meant."""
        return not all(label == NONE or is_background(label) for label in self.silent_labels)

    def without_sounds(self) -> "DataAudit":
        return replace(self, tested=[replace(each, gallery=()) for each in self.tested], heard={})

    @property
    def leaking_copies(self) -> list[Copies]:
        return [each for each in self.copies if len(each.splits) > 1]

    @property
    def key(self) -> str:
        tested = [(each.label, each.about, each.auc) for each in self.tested]
        return digest_of(
            to_plain([self.source, self.seed, self.clips, tested, self.copies, self.leaking_speakers])
        )

    @property
    def provenance(self) -> str:
        where = "that were listed" if self.source.clips else f"in {short_name(self.source.folder)}"
        return f"{sum(self.clips.values()):,} clips {where}"

    @property
    def title(self) -> str:
        found = f"{len(self.findings)} giveaway{'s' * (len(self.findings) != 1)}"
        return f"No model: {self.provenance} · {found}" + f" · seed {self.seed}" * bool(self.seed)

    def __repr__(self) -> str:
        return f"<DataAudit: {self.title}>"


def _upgraded(body: Body, version: int) -> Body:
    """An older audit with its factors named, and the columns that version 1 had only in its wording."""
    tested = [
        each | {"factor": _FACTORS_OF_OLD_KINDS.get(each["kind"], each["kind"])} for each in body["tested"]
    ]
    for each in tested:
        if version == 1 and each["kind"] == COLUMN:
            each["column"] = each["about"][len("the column “") : -1]
    return body | {"tested": tested, "knows_silence": False}


class _DataAudits(ResultKind[DataAudit]):
    def load(self, path: Path) -> DataAudit:
        """Open an audit. A baseline names its clips from where it lies."""
        audit = super().load(path)
        return replace(audit, source=audit.source.found_from(path.parent))


DATA_AUDITS = _DataAudits("data-audit", 3, DataAudit, "Data audit", "data-audits", upgrade=_upgraded)


def as_baseline(audit: DataAudit, folder: Path | None = None) -> bytes:
    """The audit as a file in `folder` that can be shared: it holds no sounds and no absolute paths."""
    return without_absolute_paths(DATA_AUDITS.encode(audit.without_sounds()), audit.source.places, folder)
