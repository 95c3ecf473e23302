"""The clip and model on show, what the model says of the clip, and the explanations already made."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from core.audio.clip import Clip
from core.errors import EarmarkError
from core.explain.explanation import Explanation
from core.explain.library import RECORDED, explanations_folder, kept_for
from core.models.sources import fingerprint, local_path
from core.models.spec import ModelSpec

from ..jobs import answer
from ..owner import current_owner


@dataclass(frozen=True)
class Prediction:
    model: ModelSpec
    logits: np.ndarray
    samples_heard: int
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return self.model.class_names(len(self.logits))


@dataclass(frozen=True)
class Subject:
    """`request` names both for a worker. `results` are this clip's, by any model, newest first.

    Until the model has answered (`is_live`), `prediction` is taken from one of its results, if it has any.
    """

    clip: Clip
    request: dict[str, Any]
    prediction: Prediction | None
    is_live: bool
    failure: EarmarkError | None
    results: list[Explanation]
    recorded: list[Explanation]

    def is_by_this_model(self, result: Explanation) -> bool:
        return self.prediction is not None and result.model == self.prediction.model


def look_at(path: Path, clip: Clip, model: ModelSpec) -> Subject:
    stamp = fingerprint(model.source)
    # With the digest and fingerprint in it, a changed file makes a new question.
    request = {"clip": str(path), "digest": clip.digest, "model": asdict(model) | {"fingerprint": stamp}}
    recorded = kept_for(clip.digest, RECORDED)
    results = [*kept_for(clip.digest, explanations_folder(current_owner())), *recorded]
    prediction, failure = None, None
    try:
        if said := answer("predict", request):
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


def _could_be(loaded: ModelSpec, named: ModelSpec, stamp: str) -> bool:
    is_current = loaded.fingerprint == stamp or local_path(named.source) is None
    return is_current and named.completed(**asdict(loaded)) == loaded
