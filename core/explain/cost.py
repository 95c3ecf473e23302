"""How long an explanation will take, from a timed batch."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..audio.clip import Clip
from ..models.classifier import Classifier
from .auto.long import allowance
from .auto.whole import querier_for, usual_queries
from .explainer import check_size, segments_queried
from .masks import random_query
from .querying import Querier
from .settings import AUTO, Settings
from .windows import windows_of

_TIMED_SECONDS = 10  # of audio
_MOST_TIMINGS, _TIMING_BUDGET_SECONDS = 30, 0.4
_CHECKED_QUERIES = 50
# Fitting a forest on a laptop's cores, per query and segment. The linear fits take no time to speak of.
_FOREST_SECONDS = 8e-6


@dataclass(frozen=True)
class Cost:
    new_queries: int
    seconds: float


def seconds_per_query(clip: Clip, model: Classifier) -> float:
    querier = Querier(clip, model, Settings())
    count = int(np.clip(_TIMED_SECONDS / querier.clip.seconds, 1, querier.batch_size))
    batch = [random_query(len(querier.segments), Settings(), index) for index in range(count)]
    timings: list[float] = []
    # The best of several: the first call sets up kernels, and the page is drawing meanwhile.
    while len(timings) < 2 or (len(timings) < _MOST_TIMINGS and sum(timings) < _TIMING_BUDGET_SECONDS):
        started = time.perf_counter()
        querier.score(batch, half=True)
        timings.append(time.perf_counter() - started)
    return min(timings) / count


def estimate_cost(
    clip: Clip, model: Classifier, settings: Settings, tables: Path, query_seconds: float
) -> Cost:
    """`query_seconds` is for what `clip_queried` gives."""
    check_size(segments_queried(clip, model, settings), settings)
    if settings.method == AUTO:
        new_queries = _new_auto_queries(clip, model, settings, tables)
        return Cost(new_queries, new_queries * query_seconds)
    querier = Querier(clip, model, settings, tables)
    # A table holds the start of a run, so a sample of its queries tells how far it got.
    sample = np.linspace(0, settings.queries - 1, _CHECKED_QUERIES).astype(int).tolist()
    is_new = [random_query(len(querier.segments), settings, index) not in querier.table for index in sample]
    new_queries = round(settings.queries * float(np.mean(is_new)))
    fitting = _FOREST_SECONDS * settings.queries * len(querier.segments) * (settings.method == "rf")
    return Cost(new_queries, new_queries * query_seconds + fitting)


def _new_auto_queries(clip: Clip, model: Classifier, settings: Settings, tables: Path) -> int:
    """A guess: `auto` decides as it goes, and another class or seed asks a few questions of its own."""
    if windows := windows_of(clip, model, settings.segment_seconds):
        allowed = allowance(windows, settings)
        return len(windows) + allowed.windows * allowed.queries
    querier = querier_for(clip, model, settings, tables)
    usual = usual_queries(querier.segments, settings)
    return max(usual - len(querier.table), usual // 5)
