"""What can be asked about a clip: to explain it, and the short questions that the Explain page has."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ..audio.clip import Clip
from ..audio.recent import recent_clip
from ..audio.regions import Region
from ..errors import EarmarkError
from ..models.spec import ModelSpec
from ..models.target import TargetChoice, values
from ..requests import Context
from ..storage.documents import ResultKind
from ..storage.text import storable
from .explanation import EXPLANATIONS, Detection, Explanation, tables_folder
from .settings import MIN_SEGMENT_SECONDS, Settings
from .versions import Masked

# A stored request names its clip and its model. One that runs in its caller's process may hold them.
if TYPE_CHECKING:
    from ..models.classifier import Classifier
    from .windows import Hearing

    Audio = Path | Clip
    Model = ModelSpec | Classifier
else:
    Audio = Path
    Model = ModelSpec

_TIMELINE_CLASSES, _TIMELINE_COLUMNS = 5, 1200
_QUERY_SECONDS: dict[tuple[int, ModelSpec], float] = {}  # by the length of a query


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

    def hearing(self) -> "Hearing":
        grid = Settings(
            self.settings.method,
            segment_seconds=self.settings.segment_seconds,
            noise_std=self.settings.noise_std,
        )
        return _hearing(self.clip(), loaded(self.model), grid)

    def run(self, context: Context) -> Explanation:
        from .explainer import explain_clip

        clip = self.clip()
        context.progress("Loading the model", 0, 1)
        model, tables = loaded(self.model), tables_folder(context.owner)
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
def _hearing(clip: Clip, model: "Classifier", settings: Settings) -> "Hearing":
    """Kept, since a long recording's scan serves every question about it."""
    from .windows import Hearing

    return Hearing(clip, model, settings)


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

    @property
    def classes(self) -> tuple[str, ...]:
        return self.model.class_names(len(self.values))


@dataclass(frozen=True)
class Predict(_Question):
    def run(self, context: Context) -> Prediction:
        hearing = self.about.hearing()
        spec, clip = hearing.model.spec, hearing.clip
        highest, top = values(spec, hearing.untouched).max(axis=0), hearing.target(TargetChoice()).index
        has_timeline = hearing.timeline is not None and len(hearing.timeline) > 1
        return Prediction(
            spec, highest, top, len(clip.samples), clip.notes, hearing.windows is not None, has_timeline
        )


@dataclass(frozen=True)
class Score(_Question):
    """The target's probability or number for a masked version of the clip."""

    masked: Masked

    def run(self, context: Context) -> float:
        masked, about = self.masked, self.about
        is_on_ticks = masked.segments.seconds < MIN_SEGMENT_SECONDS
        seconds = about.settings.segment_seconds if is_on_ticks else masked.segments.seconds
        grid = replace(about.settings, segment_seconds=seconds, noise_std=masked.noise_std)
        hearing = replace(about, settings=grid).hearing()
        target = hearing.target(about.target)
        if masked.lift:
            from .frequency.refining import answer_for

            edited = masked.render(about.clip())
            return target.value(answer_for(edited, hearing.model, about.settings, target))
        if masked.segments not in (hearing.segments, hearing.segments.ticks):
            return target.value(hearing.model.logits(masked.render(about.clip())))
        return target.value(hearing.ask(target, [masked.query])[0])


@dataclass(frozen=True)
class Cost:
    new_queries: int
    seconds: float


@dataclass(frozen=True)
class Estimate(_Question):
    def run(self, context: Context) -> Cost:
        from .explainer import engine_of, estimate_cost, seconds_per_query
        from .frequency.refining import MOST_QUERIES
        from .task import Task

        model, settings = loaded(self.model), self.about.settings
        task = Task(self.about.clip(), model, settings, tables=tables_folder(context.owner))
        queried = engine_of(settings).clip_queried(task)
        if (timed := (len(queried.samples), model.spec)) not in _QUERY_SECONDS:
            _QUERY_SECONDS[timed] = seconds_per_query(queried, model)
        queries, seconds = estimate_cost(task, _QUERY_SECONDS[timed])
        more = MOST_QUERIES * settings.frequency
        return Cost(queries + more, seconds + more * _QUERY_SECONDS[timed])


@dataclass(frozen=True)
class FindEvents(_Question):
    """Tests a curve that was stored without events."""

    result: Explanation

    def run(self, context: Context) -> Explanation:
        from .explainer import engine_of
        from .task import Task

        task = Task(self.about.clip(), loaded(self.model), self.result.settings)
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
        hearing = self.about.hearing()
        timeline, target = hearing.timeline, hearing.target(self.about.target)
        if timeline is None:
            return Overview((), np.zeros(0), np.zeros(0), np.zeros(0), ())
        heard = values(hearing.model.spec, timeline.logits)
        top = np.argsort(-heard.max(axis=0), kind="stable")[:_TIMELINE_CLASSES].tolist()
        rival = [] if target.rival is None else [target.rival]
        classes = tuple(dict.fromkeys([*top, target.index, *rival]))
        columns = np.array_split(np.arange(len(timeline)), min(len(timeline), _TIMELINE_COLUMNS))
        best = np.array([[rows[heard[rows, each].argmax()] for rows in columns] for each in classes])
        middles = (timeline.starts + timeline.ends) / 2
        inner = [(middles[rows[0] - 1] + middles[rows[0]]) / 2 for rows in columns[1:]]
        stretches = [[(each.start, each.end) for each in map(hearing.stretch_at, row)] for row in best]
        return Overview(
            classes,
            np.array([0, *inner, hearing.clip.seconds]),
            heard[best, np.array(classes)[:, None]],
            np.array(stretches),
            hearing.detections(target),
        )
