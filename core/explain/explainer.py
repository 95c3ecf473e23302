"""Explaining a clip with any explainer, and what that will cost."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from ..ask.asker import Asker, Cost
from ..audio.clip import Clip
from ..edits.segments import Segments
from ..errors import EarmarkError
from ..models.classifier import Classifier
from ..models.target import TargetChoice
from ..progress import Progress, no_progress
from .detections import detections
from .explanation import Explanation
from .frequency.refining import frequency_passes, with_frequency
from .settings import Settings
from .task import Task

MAX_MASK_CELLS = 200_000_000  # queries × segments


class Engine(Protocol):
    """What the module of an explainer offers."""

    def explain(self, task: Task) -> Explanation: ...

    def with_events(self, task: Task, result: Explanation) -> Explanation:
        """Tests a curve that was made without events."""

    def passes(self, task: Task) -> float:
        """About how many passes over the clip a run needs, beyond the answers that are saved."""


def engine_of(settings: Settings) -> Engine:
    return cast(Engine, import_module(f".{settings.explainer.engine}", __package__))


def explain_clip(
    clip: Clip,
    model: Classifier,
    settings: Settings,
    *,
    target: TargetChoice | str | int | None = None,
    tables: Path | None = None,
    progress: Progress = no_progress,
    preview: Callable[[Explanation], None] | None = None,
    events: bool = True,
    frequency: bool = True,
) -> Explanation:
    """Explain `target`, by default the model's answer. Answers are saved under `tables`.

    Without `frequency`, it stays with time even where that explains nothing.
    """
    choice = target if isinstance(target, TargetChoice) else TargetChoice(target)
    choice.check(model.spec)
    task = Task(clip, Asker(model, tables, progress), settings, choice, progress, preview, events)
    check_size(task.segments, task.settings)
    result = engine_of(settings).explain(task)
    if not events:
        return result
    result = replace(result, detections=detections(task.timeline, result.explained))
    return with_frequency(task, result) if frequency else result


def check_size(segments: Segments, settings: Settings) -> None:
    count = len(segments)
    if count < 2:
        raise EarmarkError(
            f"The clip lasts {segments.edges[-1]:.3f} s, a single segment of {segments.seconds:g} s. "
            "Use shorter segments or a longer clip."
        )
    if not settings.explainer.adaptive and count * settings.queries > MAX_MASK_CELLS:
        raise EarmarkError(
            f"{count:,} segments × {settings.queries:,} queries is over the limit of {MAX_MASK_CELLS:,}. "
            "Use longer segments or fewer queries."
        )
    if settings.explainer.is_linear and settings.queries <= count:
        raise EarmarkError(
            f"{settings.explainer.title} needs more queries than the clip's {count:,} segments, "
            f"not {settings.queries:,}. Use more queries or longer segments."
        )


def estimate_cost(task: Task) -> Cost:
    check_size(task.segments, task.settings)
    settings = task.settings
    cost = task.asker.cost(task.heard, engine_of(settings).passes(task) + frequency_passes(task), half=True)
    fitting = settings.explainer.fit_seconds * settings.queries * len(task.segments)
    return replace(cost, seconds=cost.seconds + fitting)
