"""Mask, query, fit: the method of Bolaños, Pepino, Meza and Ferrer (Interspeech 2025)."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..audio.clip import Clip
from ..errors import EarmarkError
from ..models.classifier import Classifier
from ..models.scores import find_class, log_odds
from ..progress import Progress, no_progress
from .diagnosis import is_constant, judge_fit, judge_outputs, r_squared
from .explanation import Explanation
from .masks import UNTOUCHED_REPEATS, Query, planned_queries
from .querying import Querier
from .segments import Segments
from .settings import METHODS, MIN_QUERIES, Settings
from .surrogates import SURROGATES

MAX_MASK_CELLS = 200_000_000  # queries × segments
_PREVIEW_SECONDS = 0.8
_QUERYING_PER_PREVIEW = 8  # so that previews take a ninth of the run at most


def explain_clip(
    clip: Clip,
    model: Classifier,
    settings: Settings,
    *,
    target: str | int | None = None,
    tables: Path | None = None,
    progress: Progress = no_progress,
    preview: Callable[[Explanation], None] | None = None,
) -> Explanation:
    """Explain `target`, by default the predicted class. Queries saved under `tables` are not asked again."""
    if target is not None and model.labels:
        find_class(model.labels, target)
    querier = Querier(clip, model, settings, tables)
    check_size(querier.segments, settings)
    queries = planned_queries(len(querier.segments), settings)
    run = Fitter(clip, model, settings, target, querier)
    next_preview = time.monotonic() + _PREVIEW_SECONDS
    with closing(querier.fill_table(queries)) as scoring:
        for done in scoring:
            progress("Querying the model", max(0, done - UNTOUCHED_REPEATS), settings.queries)
            if done:
                run.target_index(queries[0])  # an unlabelled model's classes are known only now
            if preview and done > 2 * MIN_QUERIES and (started := time.monotonic()) > next_preview:
                preview(run.fit(queries[:done], final=False))
                now = time.monotonic()
                next_preview = now + max(_PREVIEW_SECONDS, _QUERYING_PER_PREVIEW * (now - started))
    progress("Fitting the curve", 0, 1)
    return run.fit(queries, final=True)


def check_size(segments: Segments, settings: Settings) -> None:
    count = len(segments)
    if count < 2:
        raise EarmarkError(
            f"The clip lasts {segments.edges[-1]:.3f} s, a single segment of {segments.seconds:g} s. "
            "Use shorter segments or a longer clip."
        )
    if count * settings.queries > MAX_MASK_CELLS:
        raise EarmarkError(
            f"{count:,} segments × {settings.queries:,} queries is over the limit of {MAX_MASK_CELLS:,}. "
            "Use longer segments or fewer queries."
        )
    if settings.method != "rf" and settings.queries <= count:
        raise EarmarkError(
            f"{METHODS[settings.method]} needs more queries than the clip's {count:,} segments, "
            f"not {settings.queries:,}. Use more queries or longer segments."
        )


@dataclass(frozen=True)
class Fitter:
    """Fits a curve to any of the queries that a table holds. They start with the untouched clip's."""

    clip: Clip
    model: Classifier
    settings: Settings
    target: str | int | None
    querier: Querier

    def target_index(self, untouched: Query) -> int:
        (logits,) = self.querier.table.logits([untouched])
        if self.target is None:
            return int(logits.argmax())
        return find_class(self.model.spec.class_names(len(logits)), self.target)

    def fit(self, queries: Sequence[Query], *, final: bool) -> Explanation:
        logits = self.querier.table.logits(queries)
        flat = self._without_curve(queries, logits)
        all_scores = log_odds(logits, flat.target_index, multi_label=self.model.multi_label)
        repeats, scores = np.split(all_scores, [UNTOUCHED_REPEATS])
        if is_constant(scores):
            return replace(flat, warnings=(*flat.warnings, self._why_constant(is_constant(all_scores))))
        masks = np.stack([query.kept for query in queries[UNTOUCHED_REPEATS:]])
        fit = SURROGATES[self.settings.method](masks, scores, float(repeats.mean()), self.settings.seed)
        if not final:
            return replace(flat, importance=fit.importance)
        fidelity = r_squared(scores, fit.held_out())
        is_meaningful, doubts = judge_fit(repeats, scores, fidelity)
        judged = replace(flat, fidelity=fidelity, warnings=(*flat.warnings, *doubts))
        return replace(judged, importance=fit.importance, signed=fit.signed()) if is_meaningful else judged

    def _without_curve(self, queries: Sequence[Query], logits: np.ndarray) -> Explanation:
        zeros = np.zeros(len(self.querier.segments))
        return Explanation(
            clip_name=self.clip.name,
            clip_digest=self.clip.digest,
            model=self.model.spec,
            settings=self.settings,
            segments=self.querier.segments,
            target_index=self.target_index(queries[0]),
            logits=logits[0].astype(float),
            importance=zeros,
            signed=zeros,
            fidelity=None,
            queries=len(queries),
            half_precision=bool(self.querier.table.half),
            warnings=(*self.querier.clip.notes, *judge_outputs(logits, self.model.spec)),
        )

    def _why_constant(self, even_untouched: bool) -> str:
        if not self.querier.clip.samples.any():
            return "No segment matters: the clip is silent, so masking changes nothing."
        if not even_untouched:
            return "No segment matters more than another: every mask changed the score by the same amount."
        advice = (
            " Its probabilities may be stuck at 0 or 1: return logits instead."
            if self.model.spec.probabilities
            else ""
        )
        return f"No segment matters: the model gave the same score under every mask.{advice}"
