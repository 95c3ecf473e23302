"""What can be asked about a clip: to explain it, and the short questions that the Explain page has."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ..ask.asker import Asker, Cost, answers_folder
from ..audio.clip import Clip
from ..audio.recent import recent_clip
from ..audio.regions import Region
from ..edits.masks import Masked
from ..errors import EarmarkError
from ..models.spec import ModelSpec
from ..models.target import TargetChoice, values
from ..requests import Context
from ..storage.documents import ResultKind
from ..storage.text import storable
from .detections import detections, stretch_at
from .explanation import EXPLANATIONS, Detection, Explained, Explanation
from .settings import Settings
from .task import Task

# A stored request names its clip and its model. One that runs in its caller's process may hold them.
if TYPE_CHECKING:
    from ..models.classifier import Classifier

    Audio = Path | Clip
    Model = ModelSpec | Classifier
else:
    Audio = Path
    Model = ModelSpec

_TIMELINE_CLASSES, _TIMELINE_COLUMNS = 5, 1200


def loaded(model: Model) -> "Classifier":
    from ..models.loading import cached_model

    return cached_model(model) if isinstance(model, ModelSpec) else model


@lru_cache(maxsize=1)
def excerpt(clip: Clip, stretch: Region | None) -> Clip:
    """A stretch of a recording as a clip of its own."""
    if stretch is None:
        return clip
    if stretch.start >= clip.seconds:
        raise EarmarkError(f"{clip.name} ends at {clip.seconds:.2f} s, before {stretch.start:g} s.")
    name = f"{clip.name}, {stretch.start:.2f}–{min(stretch.end, clip.seconds):.2f} s"
    return Clip(clip.between(stretch.start, stretch.end).copy(), clip.rate, name, clip.notes)


def clip_of(audio: Audio, stretch: Region | None) -> Clip:
    """The clip to explain. Of a file, only the stretch is read, so the recording may be of any length."""
    return (
        excerpt(audio, stretch) if isinstance(audio, Clip) else recent_clip(storable(audio), stretch=stretch)
    )


def unchanged(clip: Clip | None, result: Explained) -> Clip:
    """The clip, if it still is the one that was explained."""
    if clip is None or clip.digest != result.clip_digest:
        raise EarmarkError(
            f"The audio of {result.clip_name} is not at hand, or has changed. Explain it again."
        )
    return clip


@dataclass(frozen=True)
class ExplainRequest:
    """Explain `target` in a clip, or in one `stretch` of it. The result is stored if both are files."""

    audio: Audio
    model: Model
    settings: Settings = field(default_factory=Settings)
    target: TargetChoice = field(default_factory=TargetChoice)
    stretch: Region | None = None

    job: ClassVar[str] = "explain"
    result_kind: ClassVar[ResultKind[Explanation]] = EXPLANATIONS

    def clip(self) -> Clip:
        return clip_of(self.audio, self.stretch)

    def task(self) -> Task:
        """For a short question. Its answers are remembered while the clip and the model stay the same."""
        return Task(self.clip(), _asker(self.clip().digest, loaded(self.model)), self.settings, self.target)

    def run(self, context: Context) -> Explanation:
        from .explainer import explain_clip

        clip = self.clip()
        context.progress("Loading the model", 0, 1)
        model, tables = loaded(self.model), answers_folder(context.owner)
        result = explain_clip(
            clip,
            model,
            self.settings,
            target=self.target,
            tables=tables,
            progress=context.progress,
            preview=context.preview,
        )
        path = None if isinstance(self.audio, Clip) else str(self.audio.absolute())
        result = replace(result, stretch=self.stretch, clip_path=path)
        if path and model.spec.fingerprint:
            EXPLANATIONS.store(result, context.owner)
        return result


@lru_cache(maxsize=1)
def _asker(clip_digest: str, model: "Classifier") -> Asker:
    """Kept, since a long recording's scan serves every question about it."""
    return Asker(model)


@dataclass(frozen=True)
class _Question:
    """A short request `about` an explanation that may yet be made."""

    about: ExplainRequest

    @property
    def model(self) -> Model:
        return self.about.model


@dataclass(frozen=True, eq=False)
class Prediction:
    """`values` has each class's probability or number, and `top` is the class to explain at first.

    If the recording `is_long`, each value is the highest of any window.
    """

    model: ModelSpec
    values: np.ndarray
    top: int
    samples_heard: int
    notes: tuple[str, ...] = ()
    is_long: bool = False
    has_timeline: bool = False

    @classmethod
    def recorded_in(cls, result: Explanation) -> "Prediction":
        """What a result tells of the model's answer, while the model itself cannot be asked."""
        top = TargetChoice().resolve(result.model, result.logits).index
        return cls(result.model, values(result.model, result.logits), top, result.segments.samples)

    def still_holds(self, result: Explanation) -> bool:
        """Whether a result is this model's as it answers now. Its weights may change without its files."""
        if result.model != self.model:
            return False
        if result.segments.samples != self.samples_heard:
            return True  # it heard another part of the clip, so the answers cannot be compared
        then = values(result.model, result.logits)[result.target_index]
        return math.isclose(then, self.values[result.target_index], rel_tol=0.02, abs_tol=1e-6)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.model.class_names(len(self.values))


@dataclass(frozen=True)
class Predict(_Question):
    def run(self, context: Context) -> Prediction:
        task = self.about.task()
        spec, clip, timeline = task.model.spec, task.heard, task.timeline
        highest, top = values(spec, task.untouched).max(axis=0), TargetChoice().resolve(spec, task.untouched)
        has_timeline = timeline is not None and len(timeline) > 1
        return Prediction(spec, highest, top.index, len(clip.samples), clip.notes, task.is_long, has_timeline)


@dataclass(frozen=True)
class Score(_Question):
    """The target's probability or number for a masked version of the clip."""

    masked: Masked

    def run(self, context: Context) -> float:
        task = self.about.task()
        return task.target.value(task.asker.outputs(task.heard, [self.masked], task.target)[0])


@dataclass(frozen=True)
class Estimate(_Question):
    def run(self, context: Context) -> Cost:
        from .explainer import estimate_cost

        asker = Asker(loaded(self.model), answers_folder(context.owner))
        return estimate_cost(Task(self.about.clip(), asker, self.about.settings))


@dataclass(frozen=True)
class FindEvents(_Question):
    """Tests a curve that was stored without events."""

    result: Explanation

    def run(self, context: Context) -> Explanation:
        from .explainer import engine_of

        task = Task(self.about.clip(), Asker(loaded(self.model)), self.result.settings, self.result.choice)
        return engine_of(task.settings).with_events(task, self.result)


@dataclass(frozen=True, eq=False)
class Overview:
    """The top `classes` and the target over a recording: `values` (classes, columns), between `edges`.

    A column is a window, or the best of several in a long clip. `stretches` (classes, columns, 2) has the
    start and end of what to explain for each cell.
    """

    classes: tuple[int, ...]
    edges: np.ndarray
    values: np.ndarray
    stretches: np.ndarray
    detections: tuple[Detection, ...]


@dataclass(frozen=True)
class Survey(_Question):
    """What the model says of each window. The overview has no classes if it hears the clip whole."""

    def run(self, context: Context) -> Overview:
        task = self.about.task()
        timeline, target = task.timeline, task.target
        if timeline is None:
            return Overview((), np.zeros(0), np.zeros(0), np.zeros(0), ())
        heard = values(task.model.spec, timeline.logits)
        top = np.argsort(-heard.max(axis=0), kind="stable")[:_TIMELINE_CLASSES].tolist()
        rival = [] if target.rival is None else [target.rival]
        classes = tuple(dict.fromkeys([*top, target.index, *rival]))
        columns = np.array_split(np.arange(len(timeline)), min(len(timeline), _TIMELINE_COLUMNS))
        best = np.array([[rows[heard[rows, each].argmax()] for rows in columns] for each in classes])
        middles = (timeline.starts + timeline.ends) / 2
        inner = [(middles[rows[0] - 1] + middles[rows[0]]) / 2 for rows in columns[1:]]
        stretches = [
            [(each.start, each.end) for each in (stretch_at(timeline, at) for at in row)] for row in best
        ]
        return Overview(
            classes,
            np.array([0, *inner, task.heard.seconds]),
            heard[best, np.array(classes)[:, None]],
            np.array(stretches),
            detections(timeline, target),
        )
