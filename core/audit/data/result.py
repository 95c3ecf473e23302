"""A DataAudit: what gives a folder's labels away, and what leaks across its splits."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ...corpora.clip_set import ClipSource
from ...errors import EarmarkError
from ...models.sources import short_name
from ...storage.documents import Body, ResultKind, to_plain
from ...storage.files import digest_of
from ...storage.portable import without_absolute_paths
from ..model.result import Sound

COLUMN = "column"


@dataclass(frozen=True)
class Giveaway:
    """How well one thing that should not matter, named by `kind` and `about`, tells a class from the rest.

    `auc` is cross-validated, and one shuffle of the labels in twenty reaches `shuffled`. `p` allows for all
    the checks and classes that were tried. `detail` says how the class differs, and `gallery` plays that.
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


@dataclass(frozen=True)
class Copies:
    """Files that hold one recording, with their different `labels` and `splits`."""

    names: tuple[str, ...]
    is_exact: bool
    labels: tuple[str, ...]
    splits: tuple[str, ...]
    digests: tuple[str, ...] = ()  # of each file's sound, which version 1 did not keep


@dataclass(frozen=True, repr=False)
class DataAudit:
    """Whether labelled clips give their labels away by something that should not matter.

    Attributes
    ----------
    findings : list of Giveaway
        The checks that tell a class from the rest, best first. `tested` also has each other check, for the
        class that it tells best.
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

    def __post_init__(self) -> None:
        if not self.clips or any(len(each.digests) not in (0, len(each.names)) for each in self.copies):
            raise EarmarkError("An audit needs clips that could be read.")

    @property
    def findings(self) -> list[Giveaway]:
        return [each for each in self.tested if each.confirmed]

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


def _from_version_1(body: Body, version: int) -> Body:
    """It had a column's name only within its wording."""
    tested = [
        each | {"column": each["about"][len("the column “") : -1]} if each["kind"] == COLUMN else each
        for each in body["tested"]
    ]
    return body | {"tested": tested}


DATA_AUDITS = ResultKind("data-audit", 2, DataAudit, "Data audit", "data-audits", upgrade=_from_version_1)


def as_baseline(audit: DataAudit, folder: Path | None = None) -> bytes:
    """The audit as a file in `folder` that can be shared: it holds no sounds and no absolute paths."""
    document = DATA_AUDITS.encode(replace(audit, tested=[replace(each, gallery=()) for each in audit.tested]))
    return without_absolute_paths(document, audit.source.places, folder)
