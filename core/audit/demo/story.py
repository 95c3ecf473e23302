"""A Story, which is what became of a design, and the requests that make it and play with it.

It is a folder with its models, sounds and test clips. `story.json` is written last, when all that is whole.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...ask.asker import Asker
from ...audio.clip import Clip
from ...audio.recent import recent_clip
from ...audio.regions import Region
from ...explain.explanation import Explanation
from ...models.spec import ModelSpec
from ...models.target import TargetChoice
from ...requests import Context
from ...storage.documents import ResultKind
from ...storage.workspace import ASSETS
from .cues import paste
from .design import Design

RECORDED = ASSETS / "clever-hans" / "story.json"
CLEAN, PLANTED = "clean", "planted"  # said of models, and of test clips
CURED = "cured"


@dataclass(frozen=True)
class Score:
    """How a model does on the test set. `auc` and `recall` are for the cue's class against the rest."""

    auc: float
    recall: float
    accuracy: float


@dataclass(frozen=True)
class Located:
    """How well each method's curve marks the cue in one test clip, under the planted model.

    The clip `is_sampled` at random, or `passes_filter`: only the planted model gets it right.
    """

    name: str
    is_sampled: bool
    passes_filter: bool
    aucs: dict[str, float]


@dataclass(frozen=True)
class Example:
    """A test clip with the cue. By model: its explanation, and the class's probability `without` the cue."""

    cue: Region
    explanations: dict[str, Explanation]
    without: dict[str, float]


@dataclass(frozen=True)
class Cure:
    """What a blind audit `found`, and the `model` that was trained once that was balanced out.

    It has no model if nothing was found to even out. `flips` is as in a Story, and `score` is on clean clips.
    """

    found: list[str]
    model: ModelSpec | None = None
    score: Score | None = None
    flips: float | None = None


@dataclass(frozen=True)
class Story:
    """An experiment's results.

    `scores` are by model, then by test clips. `hosts` are the classes of the clips to paste the cue into.
    `flips` has, by model, the share of other classes' test clips that take the cue's class once it is pasted.
    `changes` has the share of all test clips whose answer then changes in any way. The first stories lack it,
    and those before version 2 lack a `cure`.
    """

    design: Design
    about: str
    test_clips: int
    models: dict[str, ModelSpec]
    scores: dict[str, dict[str, Score]]
    flips: dict[str, float]
    located: list[Located]
    examples: list[Example]
    hosts: list[str]
    changes: dict[str, float] | None = None
    folder: Path = Path()
    cure: Cure | None = None

    @property
    def key(self) -> str:
        return f"{self.folder.name}/story"

    @property
    def title(self) -> str:
        return self.design.title + " · by an earlier version" * (self.changes is None)

    def sound(self, name: str) -> Path:
        """The file of the sound `cue`, `example-N`, `example-N-without` or `host-CLASS`."""
        return self.folder / "sounds" / f"{name}.flac"

    @property
    def clips(self) -> Path:
        """The test clips with the cue planted, ready to audit."""
        return self.folder / "clips"


class _Stories(ResultKind[Story]):
    """Stored stories, whose folder is wherever their file lies."""

    def save(self, value: Story, path: Path, **extra: Any) -> None:
        super().save(replace(value, folder=Path()), path, **extra)

    def load(self, path: Path) -> Story:
        return replace(super().load(path), folder=path.parent)


STORIES = _Stories("story", 2, Story, "Planted cue", "stories", "*/story.json")


@dataclass(frozen=True)
class Prediction:
    label: str
    probability: float


@dataclass(frozen=True)
class PasteRequest:
    """What `model` says of `clip`, before and after `cue` is pasted in. With no time `at`, the cue loops."""

    model: ModelSpec
    clip: Path
    cue: Path
    level_db: float
    at: float | None

    def pasted(self) -> tuple[Clip, Region]:
        return paste(recent_clip(self.clip), recent_clip(self.cue), self.level_db, self.at)

    def run(self, context: Context) -> tuple[Prediction, Prediction]:
        from ...models.loading import cached_model

        model = cached_model(self.model)

        def prediction(clip: Clip) -> Prediction:
            top = TargetChoice().resolve(model.spec, outputs := Asker(model).logits(clip))
            return Prediction(top.label, top.value(outputs))

        return prediction(recent_clip(self.clip)), prediction(self.pasted()[0])
