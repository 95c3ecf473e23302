"""From a table of queries to an Explanation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..audio.clip import Clip
from ..models.classifier import Classifier
from ..models.scores import find_class, log_odds
from .diagnosis import is_constant, judge_fit, judge_outputs, r_squared, why_constant
from .explanation import Explanation
from .masks import UNTOUCHED_REPEATS, Query
from .querying import Querier
from .settings import Settings
from .surrogates import SURROGATES


@dataclass(frozen=True)
class Fitter:
    """Fits a curve to any of the queries that a table holds. They start with the untouched clip's."""

    clip: Clip
    model: Classifier
    settings: Settings
    target: str | int | None
    querier: Querier

    def target_index(self, untouched: Query) -> int:
        return class_to_explain(self.querier.table.logits([untouched])[0], self.model, self.target)

    def fit(self, queries: Sequence[Query], *, final: bool) -> Explanation:
        logits = self.querier.table.logits(queries)
        flat = without_curve(self.clip, self.model, self.settings, self.target, self.querier, queries)
        all_scores = log_odds(logits, flat.target_index, multi_label=self.model.multi_label)
        repeats, scores = np.split(all_scores, [UNTOUCHED_REPEATS])
        if is_constant(scores):
            why = why_constant(self.querier.clip, self.model.spec, even_untouched=is_constant(all_scores))
            return replace(flat, warnings=(*flat.warnings, why))
        masks = np.stack([query.kept for query in queries[UNTOUCHED_REPEATS:]])
        fit = SURROGATES[self.settings.method](masks, scores, float(repeats.mean()), self.settings.seed)
        if not final:
            return replace(flat, importance=fit.importance)
        fidelity = r_squared(scores, fit.held_out())
        is_meaningful, doubts = judge_fit(repeats, scores, fidelity)
        judged = replace(flat, fidelity=fidelity, warnings=(*flat.warnings, *doubts))
        return replace(judged, importance=fit.importance, signed=fit.signed()) if is_meaningful else judged


def class_to_explain(logits: np.ndarray, model: Classifier, target: str | int | None) -> int:
    if target is None:
        return int(logits.argmax())
    return find_class(model.spec.class_names(len(logits)), target)


def without_curve(
    clip: Clip,
    model: Classifier,
    settings: Settings,
    target: str | int | None,
    querier: Querier,
    queries: Sequence[Query],
) -> Explanation:
    """The first of `queries` is the untouched clip."""
    logits, zeros = querier.table.logits(queries), np.zeros(len(querier.segments))
    return Explanation(
        clip_name=clip.name,
        clip_digest=clip.digest,
        model=model.spec,
        settings=settings,
        segments=querier.segments,
        target_index=class_to_explain(logits[0], model, target),
        logits=logits[0].astype(float),
        importance=zeros,
        signed=zeros,
        fidelity=None,
        queries=len(queries),
        half_precision=bool(querier.table.half),
        warnings=(*querier.clip.notes, *judge_outputs(logits, model.spec)),
    )
