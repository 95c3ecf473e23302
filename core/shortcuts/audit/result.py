"""An Audit: how the model did on a folder, and what it relies on. One file, with its sounds inside."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...audio.clip import Clip
from ...audio.codec import decode_audio, encode_audio
from ...audio.regions import Region
from ...corpora.clip_folder import FolderSource
from ...errors import EarmarkError
from ...models.spec import ModelSpec
from ...storage.files import digest_of, encode_document, read_document, write_atomic
from ...storage.workspace import ASSETS, owner_folder

RECORDED = ASSETS / "clever-hans" / "audit.json"
SNIPPET = "snippet"
TRANSPLANT, REMOVAL, BACKGROUND = "transplant", "removal", "background"
# In probability. Many suspects are tested, so an interval that merely clears zero is not enough.
LEAST_EFFECT, LEAST_LOW = 0.1, 0.05
_KIND, _VERSION = "audit", 1
_PEAK = 0.7


@dataclass(frozen=True)
class Sound:
    """`flac` is in base 64. `marked` is the stretch that was changed, and `probability` the class's."""

    title: str
    flac: str
    marked: Region | None = None
    probability: float | None = None

    def clip(self) -> Clip:
        return decode_audio(base64.b64decode(self.flac), name=self.title)


def as_sounds(clips: Sequence[Clip]) -> list[Sound]:
    """Brought up to a level that can be heard, all by the same gain."""
    gain = _PEAK / max(1e-6, *(float(np.abs(clip.samples).max()) for clip in clips))
    encoded = (encode_audio(gain * clip.samples, clip.rate, container="FLAC") for clip in clips)
    return [
        Sound(clip.name, base64.b64encode(data).decode()) for clip, data in zip(clips, encoded, strict=True)
    ]


@dataclass(frozen=True)
class Source:
    """A clip that suggested a suspect, and for a snippet where it is."""

    name: str
    where: Region | None = None


@dataclass(frozen=True)
class Suspect:
    """A group of snippets, or a `trait` of whole clips. The class has more of it, or with `sign` -1 less.

    Snippets `carry_a_trait` if the model relies on one that runs through their clips, such as a hum.
    """

    label: str
    kind: str
    about: str
    sources: tuple[Source, ...]
    trait: str = ""
    sign: int = 1
    carry_a_trait: bool = False

    @property
    def key(self) -> str:
        return digest_of(asdict(self))


@dataclass(frozen=True)
class Test:
    """The class's mean probability `with_it` and `without` it, and a 95% interval for their gap."""

    name: str
    clips: int
    with_it: float
    without: float
    low: float
    high: float

    @property
    def effect(self) -> float:
        return min(max(self.with_it - self.without, self.low), self.high)  # rounding can put it outside


@dataclass(frozen=True)
class Finding:
    """`gallery` is what suggested it, and `example` the clearest case of its best test.

    In a retest, `earlier` is its effect under the model audited before.
    """

    suspect: Suspect
    tests: tuple[Test, ...]
    gallery: tuple[Sound, ...]
    example: tuple[Sound, ...] = ()
    earlier: float | None = None

    @property
    def best(self) -> Test | None:
        """A background by itself is unlike any real clip, so that test only supports the others."""
        return max(
            (each for each in self.tests if each.name != BACKGROUND), key=lambda each: each.low, default=None
        )

    @property
    def effect(self) -> float:
        return self.best.effect if self.best else 0.0

    @property
    def confirmed(self) -> bool:
        return self.best is not None and self.best.effect >= LEAST_EFFECT and self.best.low >= LEAST_LOW

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Finding":
        sources = tuple(Source(each["name"], _region(each["where"])) for each in data["suspect"]["sources"])
        return cls(
            replace(Suspect(**data["suspect"]), sources=sources),
            tuple(Test(**each) for each in data["tests"]),
            tuple(map(_sound, data["gallery"])),
            tuple(map(_sound, data["example"])),
            data["earlier"],
        )


@dataclass(frozen=True)
class Answer:
    """What the model said of one clip. `confidence` is the probability of `predicted`."""

    name: str
    label: str
    predicted: str
    confidence: float
    metadata: Mapping[str, str]

    @property
    def is_right(self) -> bool:
        return self.label == self.predicted


@dataclass(frozen=True)
class Audit:
    """`tested` has every suspect, by the low end of its effect.

    `mistakes` are the surest few, titled by their names.
    `too_few` are the classes with not enough evidence. `skipped` gives each unused file's reason.
    """

    source: FolderSource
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

    @property
    def findings(self) -> list[Finding]:
        return [each for each in self.tested if each.confirmed]

    @property
    def labels(self) -> list[str]:
        return sorted({each.label for each in self.answers})

    @property
    def accuracy(self) -> float:
        return float(np.mean([each.is_right for each in self.answers]))

    def to_json(self) -> bytes:
        return encode_document(_KIND, _VERSION, asdict(self))


def audits_folder(owner: str) -> Path:
    return owner_folder(owner) / "audits"


def keep_audit(audit: Audit, owner: str) -> Path:
    """A repeat with the same outcome replaces it."""
    identity = [asdict(audit.source), asdict(audit.model), [asdict(each) for each in audit.answers]]
    path = (
        audits_folder(owner)
        / f"{digest_of([identity, audit.is_retest, [f.suspect.key for f in audit.tested]])}.json"
    )
    write_atomic(path, audit.to_json())
    return path


def load_audit(path: Path) -> Audit:
    body = read_document(path, _KIND, _VERSION)
    try:
        parsed: dict[str, Any] = {
            "source": FolderSource(**body["source"]),
            "model": ModelSpec(**body["model"]),
            "answers": [Answer(**each) for each in body["answers"]],
            "mistakes": list(map(_sound, body["mistakes"])),
            "tested": list(map(Finding.from_dict, body["tested"])),
        }
        audit = Audit(**body | parsed)
    except (KeyError, TypeError, ValueError) as error:
        raise EarmarkError(f"{path} is not a whole audit: {error!r}.") from error
    # The bundled audit names its clips from where it lies.
    return replace(audit, source=replace(audit.source, folder=str(path.parent / audit.source.folder)))


def _region(data: Mapping[str, Any] | None) -> Region | None:
    return Region(**data) if data else None


def _sound(data: Mapping[str, Any]) -> Sound:
    return replace(Sound(**data), marked=_region(data["marked"]))
