"""The clip and model on show, what the model says of the clip, and the explanations already made."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from core.audio.clip import Clip
from core.audio.regions import Region
from core.errors import EarmarkError
from core.explain.explanation import Explanation, known_explanations
from core.explain.request import ExplainRequest, Predict, Prediction
from core.explain.settings import Settings
from core.jobs.launch import launch
from core.models.identity import could_be, fingerprint, model_state
from core.models.sources import local_path
from core.models.spec import ModelSpec
from core.requests import Request

from ..jobs import ask
from ..owner import current_owner

T = TypeVar("T")


@dataclass(frozen=True)
class Answers:
    """`request` names the clip and the model for a worker, and `state` changes when their files do.

    Until the model has answered (`is_live`), `prediction` is taken from one of its results, if it has any.
    `absence` says why it cannot be asked at all. `own` and `recorded` are this clip's results, by any model.
    """

    request: ExplainRequest
    clip: Clip
    own: list[Explanation]
    recorded: list[Explanation]
    state: tuple[str, ...] = ()
    prediction: Prediction | None = None
    is_live: bool = False
    failure: EarmarkError | None = None
    absence: str = ""

    @property
    def results(self) -> list[Explanation]:
        return [*self.own, *self.recorded]

    @property
    def by_this_model(self) -> list[Explanation]:
        return [each for each in self.results if self.prediction and self.prediction.still_holds(each)]

    def ask(self, question: Request[T], *state: object) -> T | None:
        return ask(question, *self.state, *state) if self.is_live else None


def answers_for(path: Path, stretch: Region | None, model: ModelSpec, method: str) -> Answers:
    request = ExplainRequest(path, model, Settings(method), stretch=stretch)
    clip = request.clip()
    answers = Answers(request, clip, *known_explanations(current_owner(), clip.digest))
    # At this point only the model of a stored result has a fingerprint, and only that model can be missing.
    if absence := model.fingerprint and _absence(model):
        made = (Prediction.recorded_in(each) for each in answers.results if each.model == model)
        return replace(answers, prediction=next(made, None), absence=absence)
    answers = replace(answers, state=(clip.digest, fingerprint(model.source)))
    try:
        if prediction := ask(Predict(request), *answers.state):
            return replace(answers, prediction=prediction, is_live=True)
    except EarmarkError as error:
        answers = replace(answers, failure=error)
    earlier = (Prediction.recorded_in(each) for each in answers.results if could_be(each.model, model))
    return replace(answers, prediction=next(earlier, None))


def _absence(model: ModelSpec) -> str:
    """Why a stored result's model cannot be asked. Opening a result never starts a download."""
    path = None if (message := model_state(model, launch().models).message) else local_path(model.source)
    if message or (path.exists() if path else fingerprint(model.source) != model.source):
        return message
    return f"The model {model.source} is not downloaded. To get it, choose it in the sidebar."
