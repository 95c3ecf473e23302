"""What a task hands to a run, and which of its clips count.

A clip counts if it holds the event, the model gives the right answer, and it can have an AUC.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..ask.asker import Asker
from ..audio.clip import Clip
from ..audio.regions import Region
from ..corpora.local import Corpora
from ..edits.segments import Segments
from ..errors import EarmarkError
from ..explain.explainer import check_size
from ..explain.request import loaded
from ..explain.truth import INSIDE, OUTSIDE, segment_labels
from ..models.classifier import Classifier
from ..models.loading import load_model
from ..models.sources import is_trained_folder, local_path
from ..models.spec import ModelSpec
from ..models.target import Target, TargetChoice
from ..models.trained import read_card
from ..progress import Progress
from ..storage.files import digest_of
from ..storage.workspace import workspace
from .mixing import Part, render
from .plan import Plan
from .result import Skipped
from .tasks import TASKS

DEFAULT_BACKBONE = "whisper-tiny"
_CLIPS_FOR_NOISE = 32  # not the clips chosen: asking for more clips must not change the queries
_POOL_FOR_TOP_HALF = 4  # times the clips wanted

# For each class that would be a right answer, its regions. None stands for whatever the model predicts.
Truths = Mapping[str | None, Sequence[Region]]


@dataclass(frozen=True)
class Case:
    """A clip to try. `truths` is a function if finding them is slow, as it is by forced alignment."""

    name: str
    parts: Sequence[Part]
    truths: Truths | Callable[[Clip], Truths]


@dataclass(frozen=True)
class Material:
    """A task's model and `cases`, in the order to try them. `about` says what they are made of."""

    model: Classifier
    cases: Sequence[Case]
    about: str
    skipped: Sequence[Skipped] = ()
    notes: Sequence[str] = ()
    top_half_only: bool = False


@dataclass(frozen=True)
class Chosen:
    """A case that will be scored. `late` counts the regions that reach beyond the audio explained.

    `notes` are what was noticed in reading its audio.
    """

    case: Case
    target: Target
    truth: Sequence[Region]
    score: float
    late: int
    notes: Sequence[str] = ()


def build(plan: Plan, corpora: Corpora, progress: Progress) -> Material:
    module, function = TASKS[plan.task].builder.split(".")
    return getattr(import_module(f".tasks.{module}", __package__), function)(plan, corpora, progress)


def named_or(plan: Plan, bundled: str | None) -> Classifier | None:
    """Load the plan's model, or else the `bundled` one. None means that a probe must be trained."""
    if plan.model:
        return loaded(plan.model)
    return load_model(bundled) if bundled else None


def trained_probe(name: str, plan: Plan, material: Any, train: Callable[[Path, str], Any]) -> Classifier:
    """Load a probe, after calling `train(folder, backbone)` if none was trained on this `material` yet."""
    backbone = plan.backbone or DEFAULT_BACKBONE
    folder = workspace() / "models" / f"{name}-probe-{digest_of([backbone, material])[:8]}"
    if not is_trained_folder(folder):
        train(folder, backbone)
    return load_model(folder)


def tested_accuracy(model: Classifier) -> tuple[float | None, int]:
    """The test accuracy of a model that Earmark trained, and the number of clips that it was tested on."""
    folder = local_path(model.spec.source)
    if not (folder and is_trained_folder(folder)):
        return None, 0
    card = read_card(folder)
    return card.get("test_accuracy"), card.get("clips", {}).get("test", 0)


def select(
    material: Material, plan: Plan, corpora: Corpora, progress: Progress
) -> tuple[list[Chosen], list[Skipped]]:
    """Try cases in order until there are enough. The rest are neither chosen nor skipped."""
    wanted = min(plan.most_clips or len(material.cases), len(material.cases))
    needed = wanted * _POOL_FOR_TOP_HALF if material.top_half_only else wanted
    chosen: list[Chosen] = []
    skipped = list(material.skipped)
    for case in material.cases:
        if len(chosen) == needed:
            break
        progress("Choosing clips", len(chosen), needed)
        verdict = _judge(case, material, plan, corpora)
        if isinstance(verdict, Chosen):
            chosen.append(verdict)
        else:
            skipped.append(verdict)
    if material.top_half_only and chosen:
        median = np.median([each.score for each in chosen])
        skipped += [
            Skipped(each.case.name, "in the lower half by score") for each in chosen if each.score < median
        ]
        chosen = [each for each in chosen if each.score >= median][:wanted]
    return chosen, skipped


def dataset_deviation(material: Material, corpora: Corpora) -> float | None:
    """The mean standard deviation of the first clips, which scales the noise fill."""

    def deviations() -> Iterator[float]:
        for case in material.cases[:_CLIPS_FOR_NOISE]:
            with suppress(EarmarkError):  # reported when the clip is tried
                yield float(material.model.heard(render(case.parts, corpora)).samples.std())

    return float(f"{np.mean(list(deviations()) or 0):.3g}") or None


def _judge(case: Case, material: Material, plan: Plan, corpora: Corpora) -> Chosen | Skipped:
    model = material.model
    try:
        clip = render(case.parts, corpora, case.name)
        if plan.longest and clip.seconds > plan.longest:
            return Skipped(case.name, f"longer than {plan.longest:g} s")
        segments = _segments(model.heard(clip), plan)
        truths = case.truths(clip) if callable(case.truths) else case.truths
        logits = Asker(model).logits(model.heard(clip))
    except EarmarkError as error:
        return Skipped(case.name, "cannot be used", str(error))
    target, truth, is_right = _best_answer(truths, logits, model.spec, plan.threshold)
    if not (is_right or material.top_half_only):
        return Skipped(case.name, "misclassified", f"{target.statement(logits)}.")
    end, labels = segments.edges[-1], segment_labels(truth, segments)
    late = sum(region.end > end + segments.seconds for region in truth)
    if INSIDE not in labels:
        if late:
            return Skipped(case.name, "labels beyond the clip's end", f"The model hears {end:.2f} s of it.")
        return Skipped(case.name, "no whole segment inside the event")
    if OUTSIDE not in labels:
        return Skipped(case.name, "no segment outside the event")
    return Chosen(case, target, truth, float(target.score(logits)), late, clip.notes)


def _segments(heard: Clip, plan: Plan) -> Segments:
    segments = Segments.of(len(heard.samples), heard.rate, plan.segment_seconds)
    for method in plan.methods:
        check_size(segments, plan.settings(method, plan.fills[0]))
    return segments


def _best_answer(
    truths: Truths, logits: np.ndarray, model: ModelSpec, threshold: float | None
) -> tuple[Target, Sequence[Region], bool]:
    """The right answer that the model likes best, its regions, and whether the model gives it."""
    regions = {
        TargetChoice(name, threshold=threshold).resolve(model, logits): each for name, each in truths.items()
    }
    target = max(regions, key=lambda each: logits[each.index])
    return target, regions[target], bool(target.says(logits)) or target.kind == "number" or None in truths
