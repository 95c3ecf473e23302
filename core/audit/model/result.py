"""An Audit: how the model did on a folder, and what it relies on. One file, with its sounds inside."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...audio.regions import Region
from ...corpora.clip_set import NONE, ClipSource
from ...errors import EarmarkError
from ...models.sources import BUNDLED, short_name
from ...models.spec import ModelSpec
from ...storage.choices import choices_in
from ...storage.documents import Body, Format, ResultKind, from_plain, to_plain
from ...storage.files import digest_of, locked
from ...storage.portable import without_absolute_paths
from ...storage.workspace import ASSETS, LOCAL_OWNER
from ..data.result import DataAudit
from ..picture import Picture
from ..reading import reading_line
from ..sounds import Sound
from .earlier import EXAMPLE_CLASSES, EXAMPLE_MARKS, earlier_key, with_timbres
from .timbre import Timbre

RECORDED = ASSETS / "clever-hans" / "audit.json"
SNIPPET = "snippet"
TRANSPLANT, REMOVAL = "transplant", "removal"
BACKGROUND, EDGES, SPECTRUM = "background", "edges", "spectrum"
# In probability. Many suspects are tested, so an effect that merely clears zero is not enough.
LEAST_EFFECT, LEAST_LOW = 0.1, 0.05
_HIGHEST_P = 1 / 32  # about half the usual, as two tests can confirm a suspect. Five pairs can reach no less
Mark = Literal["expected", "spurious"]
MARKS: tuple[Mark, ...] = ("expected", "spurious")


@dataclass(frozen=True)
class Source:
    """A clip that suggested a suspect, and for a snippet where it is. `digest` is as in an Answer."""

    name: str
    where: Region | None = None
    digest: str = ""


@dataclass(frozen=True)
class Suspect:
    """A group of snippets, or a `trait`: a factor's key. The class has more of it, or with `sign` -1 less.

    Snippets `carry_a_trait` if the model relies on one that runs through their clips, such as a hum.
    """

    label: str
    kind: str
    about: str
    sources: tuple[Source, ...]
    trait: str = ""
    sign: int = 1
    carry_a_trait: bool = False
    timbre: Timbre | None = None  # of snippets, which `about` puts in words

    @property
    def key(self) -> str:
        """A name for what was tested, whatever its wording and its files' names."""
        sources = [[each.digest or each.name, each.where and each.where.start] for each in self.sources]
        return digest_of([self.label, self.kind, self.trait, self.sign, sources])


@dataclass(frozen=True)
class Test:
    """The class's mean probability `with_it` and `without` it, and a 95% interval for their gap.

    Both are of edited clips. `untouched` is of the first of each pair before any edit, where that is known.
    `p` is the paired permutation test's, for a gap above LEAST_LOW. Before version 3, the interval decided.
    `right` is the share of the clips with it that the model gets right.
    """

    name: str
    clips: int
    with_it: float
    without: float
    low: float
    high: float
    untouched: float | None = None
    p: float | None = None
    right: float | None = None

    @property
    def is_real(self) -> bool:
        return self.low >= LEAST_LOW if self.p is None else self.p <= _HIGHEST_P

    @property
    def effect(self) -> float:
        return min(max(self.with_it - self.without, self.low), self.high)  # rounding can put it outside


@dataclass(frozen=True)
class Band:
    """The frequencies within which a suspect keeps this `share` of its effect, on so many `clips`."""

    low_hz: float
    high_hz: float
    share: float
    clips: int


@dataclass(frozen=True)
class Finding:
    """A suspect with its tests. `gallery` is what suggested it, and `example` its clearest case.

    In a retest, `earlier` is its effect under the model audited before. `mark` is the user's judgement.
    `reasons` say why it is suspicious, and are None in an audit from before those were sought. A snippet's
    `timbre_in_band` is how it sounds within its `band`. If it is the `twin_of` another suspect, that one
    stands for it. `picture` has the amounts of it in the class and in the others.
    """

    suspect: Suspect
    tests: tuple[Test, ...]
    gallery: tuple[Sound, ...]
    example: tuple[Sound, ...] = ()
    earlier: float | None = None
    mark: Mark | None = None
    reasons: tuple[str, ...] | None = None
    band: Band | None = None
    timbre_in_band: Timbre | None = None
    twin_of: str | None = None
    picture: Picture | None = None

    @property
    def about(self) -> str:
        return self.timbre_in_band.words if self.timbre_in_band else self.suspect.about

    @property
    def timbre(self) -> Timbre | None:
        return self.timbre_in_band or self.suspect.timbre

    @property
    def is_suspicious(self) -> bool:
        return bool(self.reasons)

    @property
    def is_ordinary(self) -> bool:
        """Whether it may well be the class's own sound, and the user has not said otherwise."""
        return self.reasons == () and self.mark != "spurious"

    @property
    def best(self) -> Test | None:
        """The test that decides. Before version 4, a part of a clip was also tested alone, as support."""
        deciding = (each for each in self.tests if each.name in (TRANSPLANT, REMOVAL))
        return max(deciding, key=lambda each: (each.is_real, each.low), default=None)

    @property
    def effect(self) -> float:
        return self.best.effect if self.best else 0.0

    @property
    def confirmed(self) -> bool:
        return self.best is not None and self.best.effect >= LEAST_EFFECT and self.best.is_real


@dataclass(frozen=True)
class Scanned:
    """The false `alarms` in a long negative, the seconds of `firing` for one class, and the `surest` one."""

    seconds: float
    alarms: int
    firing: float
    surest: Region | None


@dataclass(frozen=True)
class Answer:
    """What the model said of one clip, whose classes are `label` and any in `also`.

    `heard` has the audited classes that it says: for a detector, all that fire. A detector's `predicted` is
    the clip's own class if that fires, else the strongest that does, else NONE. `confidence` is the
    probability of `predicted`, or for NONE that of the likeliest audited class being absent.
    `probability` is that of `label`. `digest` names the file's sound, and is empty before version 3.
    """

    name: str
    label: str
    predicted: str
    confidence: float
    metadata: Mapping[str, str]
    heard: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    probability: float | None = None
    digest: str = ""
    scanned: Scanned | None = None

    @property
    def is_right(self) -> bool:
        return self.label == self.predicted


@dataclass(frozen=True)
class ClassResult:
    """How the model does on a class: its `misses` among the `clips`, and its `recall`.

    `false_accepts` counts the `others` in which it says the class. Some of those may be on negatives.
    """

    label: str
    clips: int
    misses: int
    recall: float
    others: int
    false_accepts: int
    false_accept_rate: float | None
    false_accepts_on_negatives: int


@dataclass(frozen=True)
class Group:
    """A class's `clips` under a mild `edit` at a `level`, and the shares that are right `before` and `after`.

    It `is_wrecked` if the edit loses half of the right answers, beyond chance. `example` is one of those.
    """

    label: str
    edit: str
    level: float
    clips: int
    before: float
    after: float
    is_wrecked: bool
    example: tuple[Sound, ...] = ()


@dataclass(frozen=True, repr=False)
class Audit:
    """How a model did on labelled clips, and which sounds it relies on.

    Attributes
    ----------
    findings : list of Finding
        The suspects that held up: the suspicious first, then the strongest. `tested` has the others too.
    data : DataAudit or None
        The audit of the clips themselves. A retest has none, and nor has an audit before version 4.
    groups : list of Group
        The short stress test: each class under each mild edit.
    accuracy : float
        The share of clips that are right. For a detector, a clip is right if its class fires, and a negative
        if no audited class does.
    per_class : list of ClassResult
        Each class's `recall`, and its counts of `misses` and `false_accepts`.
    threshold : float or None
        The probability at which a detector fires. None for a model whose top class is its answer.
    answers : list of Answer
        What the model said of each clip. `mistakes` holds the sounds of the surest few that are wrong.
    too_few : list of str
        The classes with too few clips for the search. The general tests need fewer.
    skipped : dict
        The reason for each file that was not used.
    notes : list of str
        Warnings, and what was assumed.
    """

    source: ClipSource
    model: ModelSpec
    seed: int
    answers: list[Answer]
    mistakes: list[Sound]
    tested: list[Finding]
    too_few: list[str]
    speakers_apart: bool
    is_retest: bool
    skipped: dict[str, str]
    notes: list[str]
    threshold: float | None = None
    mapping: dict[str, str] = field(default_factory=dict)  # as the user gave it, for a retest
    holds_marks: bool = True  # version 1 left them among the pages' choices
    order: tuple[str, ...] = ()  # of the clips' digests, from which the halves were drawn
    unanswered: tuple[str, ...] = ()  # the digests of the clips that the model failed on
    untested: tuple[tuple[str, str], ...] = ()  # the class and kind of each suspect that it failed on
    data: DataAudit | None = None
    groups: tuple[Group, ...] = ()
    classes: dict[str, str] = field(default_factory=dict)  # the model's name for each of the folder's
    sample: int | None = None

    def __post_init__(self) -> None:
        if not self.answers or self.seed < 0:
            raise EarmarkError("An audit needs answers, and a seed of 0 or more.")

    @property
    def knows_sounds(self) -> bool:
        """Whether it knows its clips by their sound. Before version 3, it knew only their names."""
        return bool(self.answers[0].digest)

    @property
    def reading(self) -> str:
        return reading_line(self.model, self.threshold)

    @property
    def findings(self) -> list[Finding]:
        return [each for each in self.tested if each.confirmed and each.twin_of is None]

    def twins_of(self, finding: Finding) -> list[Finding]:
        return [each for each in self.tested if each.twin_of == finding.suspect.key]

    @property
    def labels(self) -> list[str]:
        return sorted({each.label for each in self.answers} - {NONE})

    @property
    def accuracy(self) -> float:
        return float(np.mean([each.is_right for each in self.answers]))

    @property
    def wrong(self) -> list[Answer]:
        """The wrong answers, surest first."""
        return sorted((each for each in self.answers if not each.is_right), key=lambda each: -each.confidence)

    @property
    def per_class(self) -> list[ClassResult]:
        rows = []
        for label in self.labels:
            own = [label in each.heard for each in self.answers if each.label == label]
            others = [each for each in self.answers if each.label != label and label not in each.also]
            accepted = [each.label for each in others if label in each.heard]
            hits = len(own), own.count(False), sum(own) / len(own)
            rate = len(accepted) / len(others) if others else None
            rows.append(ClassResult(label, *hits, len(others), len(accepted), rate, accepted.count(NONE)))
        return rows

    @property
    def marks(self) -> dict[str, Mark]:
        """The user's marks, by the keys of their suspects."""
        return {each.suspect.key: each.mark for each in self.tested if each.mark}

    def with_marks(self, marks: Mapping[str, Mark | None]) -> "Audit":
        tested = [replace(each, mark=marks.get(each.suspect.key, each.mark)) for each in self.tested]
        return replace(self, tested=tested, holds_marks=True)

    @property
    def key(self) -> str:
        run = [self.source, self.model, self.seed, self.threshold, self.is_retest]
        answers = [(each.name, each.label, each.heard) for each in self.answers]
        return digest_of(to_plain([run, answers, [each.suspect.key for each in self.tested]]))

    @property
    def provenance(self) -> str:
        where = (
            "that were listed" if self.source.clips else f"in the folder “{short_name(self.source.folder)}”"
        )
        return f"{short_name(self.model.source)} on {len(self.answers):,} clips {where}"

    @property
    def title(self) -> str:
        parts = [f"{'Retest: ' * self.is_retest}{self.provenance}", f"{self.accuracy:.0%} right"]
        parts.append(f"{len(self.findings)} finding{'s' * (len(self.findings) != 1)}")
        if self.threshold is not None:
            parts.append(f"threshold {100 * self.threshold:g}%")
        if self.seed:
            parts.append(f"seed {self.seed}")
        if self.model.key and self.model.source not in BUNDLED:
            parts.append(f"model {self.model.key[:6]}")  # a retrained model keeps its name
        return " · ".join(parts)

    def __repr__(self) -> str:
        return f"<Audit: {self.title}>"


class _Audits(ResultKind[Audit]):
    def encode(self, value: Audit, **extra: Any) -> bytes:
        return super().encode(value, per_class=value.per_class, **extra)

    def load(self, path: Path) -> Audit:
        audit = super().load(path)
        if not audit.holds_marks:
            audit = audit.with_marks(_marks_among_choices(audit, path.absolute().parent))
        # A baseline and the bundled audit name their clips from where they lie.
        source = audit.source.found_from(path.parent)
        return replace(audit, source=source, data=audit.data and replace(audit.data, source=source))

    def store(self, result: Audit, owner: str = LOCAL_OWNER) -> Path:
        """Store an audit. A repeat keeps the marks that the stored one has."""
        with locked(path := self.path_of(result, owner)):
            with suppress(EarmarkError):
                result = result.with_marks(self.load(path).marks)
            return super().store(result, owner)


def _upgraded(body: Body, version: int) -> Body:
    if version == 3:
        return body
    if version == 1:
        answers = [each | {"heard": [each["predicted"]]} for each in body["answers"]]
        body = body | {"answers": answers, "holds_marks": False}
    stored = [with_timbres(each) if each["suspect"]["kind"] == SNIPPET else each for each in body["tested"]]
    tested = from_plain(to_plain(stored), list[Finding])
    keys = {earlier_key(each.suspect): each.suspect.key for each in tested}
    tested = [replace(each, twin_of=each.twin_of and keys[each.twin_of]) for each in tested]
    return body | {"tested": to_plain(tested)}


@dataclass(frozen=True)
class _Choices:
    choices: dict[str, Any]


AUDITS = _Audits("audit", 4, Audit, "Audit", "audits", upgrade=_upgraded)
_EXAMPLE_MARKS = Format("audit-marks", 2, _Choices)


def as_baseline(audit: Audit, folder: Path | None = None) -> bytes:
    """The audit as a file in `folder` that can be shared: it holds no sounds and no absolute paths."""
    tested = [replace(each, gallery=(), example=()) for each in audit.tested]
    groups = tuple(replace(each, example=()) for each in audit.groups)
    document = AUDITS.encode(
        replace(
            audit, mistakes=[], tested=tested, groups=groups, data=audit.data and audit.data.without_sounds()
        )
    )
    return without_absolute_paths(document, [*audit.source.places, Path(audit.model.source).parent], folder)


def open_audit(path: Path, owner: str) -> Audit:
    """An audit with its marks. The bundled one is read-only, so each owner's have their own file."""
    audit = AUDITS.load(path)
    if path == RECORDED and (file := _example_marks(audit, owner)).exists():
        return audit.with_marks(_EXAMPLE_MARKS.load(file).choices)
    if path == RECORDED and (file := _example_marks(audit, owner).with_name(EXAMPLE_MARKS)).exists():
        marks = {EXAMPLE_CLASSES.get(key): mark for key, mark in _EXAMPLE_MARKS.load(file).choices.items()}
        suspects = (each.suspect for each in audit.findings if each.is_suspicious)
        return audit.with_marks({each.key: marks.get(each.label) for each in suspects})
    return audit


def mark_finding(path: Path, owner: str, key: str, mark: Mark | None) -> None:
    """Changes one mark of a stored audit, whatever else has changed since it was opened."""
    if path == RECORDED:
        with locked(marks := _example_marks(AUDITS.load(path), owner)):
            _EXAMPLE_MARKS.save(_Choices(open_audit(path, owner).with_marks({key: mark}).marks), marks)
        return
    with locked(path):
        audit, made = AUDITS.load(path), path.stat()
        AUDITS.save(audit.with_marks({key: mark}), path)
        os.utime(path, ns=(made.st_atime_ns, made.st_mtime_ns))  # results are listed by when they were made


def _example_marks(audit: Audit, owner: str) -> Path:
    return AUDITS.folder_of(owner) / "example" / f"{digest_of([e.suspect.key for e in audit.tested])}.json"


def _marks_among_choices(audit: Audit, folder: Path) -> dict[str, Mark]:
    """The marks that version 1 showed in this audit. It did not record in which audit a mark was made."""
    choices = choices_in(folder.parent)
    return {
        each.suspect.key: mark
        for each in audit.tested
        for mark in MARKS
        if choices.get(f"audit.mark.{earlier_key(each.suspect)}") == mark.capitalize()
    }
