"""The clip and model on show, what the model says of the clip, and the explanations already made."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from core.audio.clip import Clip
from core.errors import EarmarkError
from core.explain.explanation import Explanation
from core.explain.library import RECORDED, explanations_folder, kept_for, recorded_copies_folder
from core.jobs.launch import launch
from core.models.python_file import is_python_source
from core.models.scores import probabilities
from core.models.sources import fingerprint, local_path, locate, short_name
from core.models.spec import ModelSpec

from ..jobs import answer
from ..owner import current_owner


@dataclass(frozen=True)
class Prediction:
    """`logits` has a row for each window if the recording is heard in windows."""

    model: ModelSpec
    logits: np.ndarray
    samples_heard: int
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return self.model.class_names(self.logits.shape[-1])

    @property
    def is_in_windows(self) -> bool:
        return self.logits.ndim == 2

    @property
    def probabilities(self) -> np.ndarray:
        """Each class's highest."""
        return probabilities(np.atleast_2d(self.logits), multi_label=self.model.activation == "sigmoid").max(
            0
        )


@dataclass(frozen=True)
class Subject:
    """`request` names both for a worker. `results` are this clip's, by any model, newest first.

    Until the model has answered (`is_live`), `prediction` is taken from one of its results, if it has any.
    `absence` says why it cannot be asked at all.
    """

    clip: Clip
    request: dict[str, Any]
    prediction: Prediction | None
    is_live: bool
    failure: EarmarkError | None
    results: list[Explanation]
    recorded: list[Explanation]
    absence: str = ""

    def is_by_this_model(self, result: Explanation) -> bool:
        return self.prediction is not None and result.model == self.prediction.model


def look_at(path: Path, clip: Clip, model: ModelSpec, *, in_windows: bool) -> Subject:
    owner = current_owner()
    recorded = [*kept_for(clip.digest, recorded_copies_folder(owner)), *kept_for(clip.digest, RECORDED)]
    results = [*kept_for(clip.digest, explanations_folder(owner)), *recorded]
    if absence := _why_absent(model):
        made = (Prediction(r.model, r.logits, r.segments.samples) for r in results if r.model == model)
        return Subject(clip, {}, next(made, None), False, None, results, recorded, absence)
    stamp = fingerprint(model.source)
    # With the digest and fingerprint in it, a changed file makes a new question.
    request = {"clip": str(path), "digest": clip.digest, "model": asdict(model) | {"fingerprint": stamp}}
    prediction, failure = None, None
    try:
        if said := answer("predict", request | {"in_windows": in_windows}):
            logits = np.array(said["logits"])
            prediction = Prediction(
                ModelSpec(**said["model"]), logits, said["samples_heard"], tuple(said["notes"])
            )
    except EarmarkError as error:
        failure = error
    earlier = (
        Prediction(r.model, r.logits, r.segments.samples) for r in results if _could_be(r.model, model, stamp)
    )
    return Subject(
        clip, request, prediction or next(earlier, None), bool(prediction), failure, results, recorded
    )


def _why_absent(model: ModelSpec) -> str:
    """Only a model brought along with its results has a fingerprint yet, and only it can be absent."""
    if model.fingerprint is None:
        return ""
    name = short_name(model.source)
    if is_python_source(model.source) and model.source not in launch().models:
        return f"To run {name}, start with: earmark app --model {model.source}"
    try:
        locate(model.source)
    except EarmarkError:
        return f"The model {name} is not on this machine."
    has_changed = local_path(model.source) and fingerprint(model.source) != model.fingerprint
    return f"The model {name} has changed since." if has_changed else ""


def _could_be(loaded: ModelSpec, named: ModelSpec, stamp: str) -> bool:
    is_current = loaded.fingerprint == stamp or local_path(named.source) is None
    return is_current and named.completed(**asdict(loaded)) == loaded
