"""`auto` on a clip that the model hears whole."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...audio.clip import Clip
from ...models.classifier import Classifier
from ...models.scores import log_odds
from ...progress import Progress
from ..diagnosis import why_constant
from ..explanation import Explanation
from ..fitting import class_to_explain, without_curve
from ..masks import Query
from ..querying import Querier
from ..segments import Segments
from ..settings import AUTO, Settings
from .examine import examine
from .oracle import Oracle

_MOST_PER_SEGMENT, _ALWAYS_ALLOWED = 6, 300
_USUAL_PER_SEGMENT, _USUAL_BESIDES, _USUAL_SEGMENTS = 2.6, 50, 120
_HALF_ERROR_ALLOWED = 0.03  # tight, since the trials span the score's whole range


def usual_queries(segments: Segments, settings: Settings) -> int:
    usual = _USUAL_PER_SEGMENT * min(len(segments), _USUAL_SEGMENTS) + _USUAL_BESIDES
    return min(round(usual), settings.queries)


def querier_for(clip: Clip, model: Classifier, settings: Settings, tables: Path | None) -> Querier:
    """One table serves both fills."""
    return Querier(clip, model, replace(settings, fill=AUTO), tables)


def explain_whole(
    clip: Clip,
    model: Classifier,
    settings: Settings,
    target: str | int | None,
    tables: Path | None,
    progress: Progress,
    preview: Callable[[Explanation], None],
) -> Explanation:
    querier = querier_for(clip, model, settings, tables)
    segments, usual = querier.segments, usual_queries(querier.segments, settings)
    untouched = Query(np.ones(len(segments), bool))
    first_half = np.arange(len(segments)) < len(segments) / 2
    trials = [untouched, *(Query(kept, 1) for kept in (first_half, ~first_half, ~untouched.kept))]
    progress("Querying the model", 0, usual)
    querier.prepare(trials, _HALF_ERROR_ALLOWED)
    list(querier.fill_table([untouched]))
    target = class_to_explain(querier.table.logits([untouched])[0], model, target)

    def score(queries: Sequence[Query]) -> np.ndarray:
        with closing(querier.fill_table(queries)) as scoring:
            for done in scoring:
                asked = len(oracle.asked) + done
                progress("Querying the model", asked, max(usual, len(oracle.asked) + len(queries)))
        return log_odds(querier.table.logits(queries), target, multi_label=model.multi_label)

    def so_far() -> Explanation:
        return without_curve(clip, model, settings, target, querier, oracle.asked)

    budget = min(settings.queries, max(_ALWAYS_ALLOWED, _MOST_PER_SEGMENT * len(segments)))
    oracle = Oracle(score, len(segments), budget)
    found = examine(oracle, segments, settings, lambda curve: preview(replace(so_far(), importance=curve)))
    flat, warnings = so_far(), found.warnings
    if not (found.curve.any() or warnings):
        warnings = (why_constant(querier.clip, model.spec, even_untouched=True),)
    return replace(
        flat,
        importance=found.curve,
        signed=found.curve,
        warnings=(*flat.warnings, *warnings),
        trust=found.trust,
        masks=tuple(query.to_text() for query in oracle.asked if not query.kept.all()),
    )
