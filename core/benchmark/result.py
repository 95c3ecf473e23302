"""A benchmark run's results, clip by clip, and their files."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..audio.regions import Region
from ..errors import EarmarkError
from ..explain.explanation import Explanation
from ..storage.files import digest_of, read_document, write_document
from ..storage.workspace import ASSETS, LOCAL_OWNER, owner_folder
from .cases import Skipped
from .parts import Part
from .plan import Plan
from .scores import Scores

RECORDED = ASSETS / "benchmark"
_RUN, _CLIP = ("benchmark", 1), ("benchmark-clip", 1)


@dataclass(frozen=True, eq=False)
class ScoredClip:
    """`loudness` has each segment's level: it is drawn where the audio is absent, and identifies a copy."""

    name: str
    parts: Sequence[Part]
    truth: Sequence[Region]
    loudness: Sequence[float]
    scores: Sequence[Scores]
    explanations: Sequence[Explanation]

    def to_dict(self) -> dict[str, Any]:
        curves = [each.to_dict() for each in self.explanations]
        return asdict(replace(self, explanations=())) | {"explanations": curves}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "ScoredClip":
        return cls(
            data["name"],
            [Part(**each) for each in data["parts"]],
            [Region(**each) for each in data["truth"]],
            data["loudness"],
            [Scores(**each) for each in data["scores"]],
            [Explanation.from_dict(each) for each in data["explanations"]],
        )


@dataclass(frozen=True, eq=False)
class Run:
    """`clips` has fewer than `planned` while the run goes on, or if it was stopped.

    `accuracy` is the model's on its `accuracy_clips` test clips, if Earmark trained it.
    """

    plan: Plan
    about: str
    planned: int
    clips: Sequence[ScoredClip]
    skipped: Sequence[Skipped]
    notes: Sequence[str]
    accuracy: float | None = None
    accuracy_clips: int = 0

    def to_dict(self) -> dict[str, Any]:
        clips = [clip.to_dict() for clip in self.clips]
        return {"command": self.plan.command} | asdict(replace(self, clips=())) | {"clips": clips}


def runs_folder(owner: str = LOCAL_OWNER) -> Path:
    return owner_folder(owner) / "benchmarks"


def run_path(plan: Plan, owner: str = LOCAL_OWNER) -> Path:
    """The same for a repeat of the plan, which replaces it."""
    return runs_folder(owner) / f"{digest_of(asdict(plan))}.json"


def save_run(run: Run, path: Path) -> None:
    write_document(path, *_RUN, run.to_dict())


def load_run(path: Path) -> Run:
    body = read_document(path, *_RUN)
    try:
        values = {name: body[name] for name in Run.__dataclass_fields__}
        values["plan"] = Plan.from_dict(body["plan"])
        values["clips"] = [ScoredClip.from_dict(each) for each in body["clips"]]
        values["skipped"] = [Skipped(**each) for each in body["skipped"]]
    except (KeyError, TypeError, ValueError) as error:
        raise EarmarkError(f"{path} is not a whole benchmark: {error!r}.") from error
    return Run(**values)


def save_clip(clip: ScoredClip, path: Path) -> None:
    write_document(path, *_CLIP, clip.to_dict())


def saved_clip(path: Path) -> ScoredClip | None:
    """It only saves work, so one that cannot be read is measured again."""
    try:
        return ScoredClip.from_dict(read_document(path, *_CLIP))
    except (EarmarkError, KeyError, TypeError, ValueError):
        return None
