"""The features that a model's front end makes of a clip, so that a wrong front end can be seen."""

from dataclasses import dataclass

import numpy as np

from ..models.classifier import Sliding
from ..requests import Context
from .request import ExplainRequest, loaded

_LONGEST_SECONDS = 10


@dataclass(frozen=True, eq=False)
class ModelInput:
    """`values` (frames, bands) come from the sound between `start` and `end` seconds, and any filling."""

    values: np.ndarray
    start: float
    end: float


@dataclass(frozen=True)
class ComputeInput:
    """The features of the clip's loudest window, or of as much as the model takes at once."""

    about: ExplainRequest

    def run(self, context: Context) -> ModelInput:
        model = loaded(self.about.model)
        assert model.features
        spec, rate = model.spec, model.sample_rate
        samples = self.about.clip().at_rate(rate).samples
        if spec.window_seconds and not model.stream:
            length = round(spec.window_seconds * rate)
            starts = model.sliding.starts(len(samples)) if model.sliding else [max(0, len(samples) - length)]
            start = max(starts, key=lambda at: float(np.square(samples[at : at + length]).sum()))
            heard = samples[start : start + length]
            given = (model.sliding or Sliding(length, length, "left")).filled(heard)
        else:
            start, heard = 0, samples[: round((spec.max_seconds or _LONGEST_SECONDS) * rate)]
            given = np.pad(heard, (0, max(0, rate // 10 - len(heard))))
        return ModelInput(model.features(given[None])[0].round(3), start / rate, (start + len(heard)) / rate)
