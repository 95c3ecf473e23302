"""What the Explain page asks of the workers. A request has `clip` (a path) and `model` (a ModelSpec)."""

from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

from ..audio.clip import Clip
from ..audio.recent import recent_clip
from ..explain.cost import estimate_cost, seconds_per_query
from ..explain.explainer import clip_queried, explain_clip
from ..explain.library import explanation_name, explanations_folder, keep, tables_folder
from ..explain.settings import AUTO, Settings
from ..explain.versions import Version
from ..explain.windows import best_logits, windows_of
from ..models.classifier import Classifier
from ..models.loading import load_spec
from ..models.sources import fingerprint, locate
from ..models.spec import ModelSpec
from .job import Reporter

Request = dict[str, Any]

_load = lru_cache(maxsize=2)(load_spec)


def run_explanation(request: Request, reporter: Reporter) -> dict[str, Any]:
    """Also takes `owner`, `settings` and `target`. The result is kept among the owner's explanations."""
    reporter.progress("Loading the model", 0, 1)
    result = explain_clip(
        recent_clip(request["clip"]),
        loaded_model(request),
        Settings(**request["settings"]),
        target=request["target"],
        tables=tables_folder(request["owner"]),
        progress=reporter.progress,
        preview=lambda partial: reporter.preview(partial.to_dict()),
    )
    keep(result, explanations_folder(request["owner"]))
    return {"explanation": explanation_name(result)}


def predict(request: Request) -> dict[str, Any]:
    """With `in_windows`, a long recording gets a row of logits for each window."""
    model = loaded_model(request)
    clip = recent_clip(request["clip"], model.sample_rate)
    windows = windows_of(clip, model) if request.get("in_windows") else None
    heard = clip if windows else model.heard(clip)
    return {
        "model": asdict(model.spec),
        "logits": (windows.logits(model) if windows else model.logits(heard)).tolist(),
        "samples_heard": len(heard.samples),
        "notes": heard.notes,
    }


def estimate(request: Request) -> dict[str, Any]:
    """Also takes `owner` and `settings`."""
    clip, settings = recent_clip(request["clip"]), Settings(**request["settings"])
    query_seconds = _query_seconds(clip, _spec(request), Settings(AUTO if settings.method == AUTO else "rf"))
    return asdict(
        estimate_cost(clip, loaded_model(request), settings, tables_folder(request["owner"]), query_seconds)
    )


def score_version(request: Request) -> dict[str, Any]:
    """Also takes `version`, and for a long recording the class `in_windows_for` which to find the best."""
    model = loaded_model(request)
    masked = Version.from_dict(request["version"]).render(recent_clip(request["clip"], model.sample_rate))
    target = request.get("in_windows_for")
    return {
        "logits": (model.logits(masked) if target is None else best_logits(masked, model, target)).tolist()
    }


def _spec(request: Request) -> ModelSpec:
    """With today's fingerprint, so that a model whose files have changed is loaded again."""
    spec = ModelSpec(**request["model"])
    return replace(spec, fingerprint=fingerprint(locate(spec.source)))


def loaded_model(request: Request) -> Classifier:
    return _load(_spec(request))


@lru_cache(maxsize=4)
def _query_seconds(clip: Clip, spec: ModelSpec, settings: Settings) -> float:
    return seconds_per_query(clip_queried(clip, _load(spec), settings), _load(spec))
