"""Suspects that masks can find: the stretches that matter most in a class's clips, grouped by sound."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from ...audio.clip import Clip
from ...audio.regions import Region
from ...explain.events import peak_runs
from ...explain.explainer import explain_clip
from ...explain.settings import Settings
from ...models.classifier import Classifier
from ...progress import Progress
from .classes import AuditedModel
from .halves import Member, own_and_others
from .naming import Snippet, describe
from .parts import Parts
from .result import SNIPPET, Source, Suspect
from .spectra import Likeness
from .timbre import UNALIKE, Timbre

EXPLAINED = 8  # clips of each class
_SUREST = 6  # of those. A shortcut makes the model sure, so these hold it even if few clips do
USUAL_CLIPS = 60
MOST_QUERIES, _QUERIES_A_SECOND = 64, 26  # for one or two of auto's sweeps, without its checks
_SHORTEST, _LONGEST = 0.3, 1.0  # seconds
_SECOND_PEAK = 0.7  # of the first
_ALIKE = 0.85  # cosine distance
MOST_GROUPS = 3


@dataclass(frozen=True)
class Sought:
    """What some snippets have in common, to be looked for in other clips."""

    likeness: Likeness
    vector: np.ndarray
    seconds: float

    @classmethod
    def of(cls, snippets: Sequence[Snippet], likeness: Likeness) -> "Sought":
        vector = np.mean([likeness.of(*each) for each in snippets], axis=0)
        return cls(likeness, vector, float(np.median([where.end - where.start for _, where in snippets])))

    def best_match(self, clip: Clip) -> tuple[float, Region]:
        """How well the clip's best stretch matches, and where that is."""
        times, windows = self.likeness.described(clip)
        count = int(np.clip(np.sum(times - times[0] < self.seconds - 0.1), 1, len(times)))
        matches = np.convolve(windows @ self.vector, np.ones(count) / count, "valid")
        middle = float(times[matches.argmax() :][:count].mean())
        start = max(0.0, min(middle - self.seconds / 2, clip.seconds - self.seconds))
        return float(matches.max()), Region(start, min(start + self.seconds, clip.seconds))

    def match(self, parts: Parts) -> float:
        return self.best_match(parts.clip)[0]


def queries_for(seconds: float) -> int:
    return int(np.clip(_QUERIES_A_SECOND * seconds, 40, MOST_QUERIES))


def to_explain(half: Sequence[Member], label: str) -> list[str]:
    own = [each for each in half if each.label == label]
    surest = sorted(own, key=lambda each: -each.scores[label])[:_SUREST]
    return list(dict.fromkeys(each.name for each in [*surest, *own]))[:EXPLAINED]


def snippets_in(
    model: Classifier, clip: Clip, label: str, seed: int, tables: Path | None, progress: Progress
) -> list[Region]:
    """The highest peak of the clip's curve, and the next if that is nearly as high."""
    settings = Settings(
        queries=queries_for(clip.seconds), seed=seed, segment_seconds=min(0.1, clip.seconds / 4)
    )
    result = explain_clip(clip, model, settings, target=label, tables=tables, progress=progress, events=False)
    curve, edges = result.importance, result.segments.edges.tolist()
    runs = sorted(peak_runs(curve), key=lambda run: -curve[run].max())
    regions = []
    for run in runs[:2]:
        if curve[run].max() >= _SECOND_PEAK * curve.max():
            seconds = min(
                float(np.clip(edges[run.stop] - edges[run.start], _SHORTEST, _LONGEST)), clip.seconds / 3
            )
            middle = np.average(np.array(edges[run]) + result.segment_seconds / 2, weights=curve[run] ** 2)
            start = float(np.clip(middle - seconds / 2, 0, clip.seconds - seconds))
            regions.append(Region(round(start, 3), round(start + seconds, 3)))
    return regions


def likeness_for(audited: AuditedModel, half: Sequence[Member], label: str) -> Likeness:
    """A likeness for which other classes' clips are usual, since the class's own hold what is sought."""
    return Likeness(map(audited.clip, own_and_others(half, label, USUAL_CLIPS)[1]))


def snippet_suspects(
    audited: AuditedModel, sources: Sequence[Source], half: Sequence[Member], label: str
) -> Iterator[Suspect]:
    """The largest groups. Snippets that resemble no other are tested together, since they may yet count."""
    if len(sources) < 2:
        return
    likeness = likeness_for(audited, half, label)
    vectors = np.array([likeness.of(*each) for each in heard(audited, sources)])
    # Between unit vectors, this is twice the cosine distance.
    numbers = fcluster(linkage(vectors, "average", "sqeuclidean"), 2 * _ALIKE, "distance")
    groups = sorted((np.flatnonzero(numbers == each) for each in np.unique(numbers)), key=len, reverse=True)
    fewest = max(2, len({each.name for each in sources}) / MOST_GROUPS)
    named: dict[Timbre, np.ndarray] = {}  # groups that are described alike are twins
    for rows in groups:
        if len({sources[row].name for row in rows.tolist()}) >= fewest and len(named) < MOST_GROUPS:
            timbre = describe(heard(audited, [sources[row] for row in rows.tolist()]))
            named[timbre] = np.union1d(named.get(timbre, rows), rows)
    for timbre, rows in named.items():
        typical_first = tuple(sources[at] for at in rows[np.argsort(-vectors[rows] @ vectors[rows].mean(0))])
        yield Suspect(label, SNIPPET, timbre.words, typical_first, timbre=timbre)
    rest = tuple(each for row, each in enumerate(sources) if not any(row in rows for rows in named.values()))
    if len({each.name for each in rest}) > 1 and len(named) < MOST_GROUPS:
        yield Suspect(label, SNIPPET, UNALIKE.words, rest, timbre=UNALIKE)


def heard(audited: AuditedModel, sources: Sequence[Source]) -> list[Snippet]:
    return [(audited.clip(each.name), each.where) for each in sources if each.where]
