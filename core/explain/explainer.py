"""Explaining a clip: by `auto`, or with the random masks of Bolaños et al. (Interspeech 2025)."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from ..audio.clip import Clip
from ..errors import EarmarkError
from ..models.classifier import Classifier
from ..models.scores import find_class
from ..progress import Progress, no_progress
from .auto.long import explain_in_windows
from .auto.whole import explain_whole
from .explanation import Explanation
from .fitting import Fitter
from .masks import UNTOUCHED_REPEATS, planned_queries
from .querying import Querier
from .segments import Segments
from .settings import AUTO, METHODS, MIN_QUERIES, Settings
from .windows import windows_of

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
    check_size(segments_queried(clip, model, settings), settings)
    if settings.method != AUTO:
        return _explain_by_random_masks(clip, model, settings, target, tables, progress, preview)
    shared = (model, settings, target, tables, progress, preview or (lambda _: None))
    if windows := windows_of(clip, model, settings.segment_seconds):
        return explain_in_windows(clip, windows, *shared)
    return explain_whole(clip, *shared)


def clip_queried(clip: Clip, model: Classifier, settings: Settings) -> Clip:
    """What the model hears in one query."""
    windows = windows_of(clip, model, settings.segment_seconds) if settings.method == AUTO else None
    return model.heard(windows.excerpt(0) if windows else clip)


def segments_queried(clip: Clip, model: Classifier, settings: Settings) -> Segments:
    heard = clip_queried(clip, model, settings)
    return Segments.of(len(heard.samples), heard.rate, settings.segment_seconds)


def _explain_by_random_masks(
    clip: Clip,
    model: Classifier,
    settings: Settings,
    target: str | int | None,
    tables: Path | None,
    progress: Progress,
    preview: Callable[[Explanation], None] | None,
) -> Explanation:
    querier = Querier(clip, model, settings, tables)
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
    if settings.method in ("lr", "shap") and settings.queries <= count:
        raise EarmarkError(
            f"{METHODS[settings.method]} needs more queries than the clip's {count:,} segments, "
            f"not {settings.queries:,}. Use more queries or longer segments."
        )
