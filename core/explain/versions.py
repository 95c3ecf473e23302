"""Masked versions of a clip, to listen to and to score."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..audio.clip import Clip
from ..audio.regions import Region
from .explanation import Explanation
from .masks import Query, random_query
from .segments import Segments
from .settings import AUTO, Settings


@dataclass(frozen=True, eq=False)
class Version:
    """A query with all that is needed to hear it. `key` says which kind of version it is."""

    key: str
    title: str
    query: Query
    segments: Segments
    fill: str
    noise_std: float | None

    @property
    def masked(self) -> list[Region]:
        return self.segments.regions(~self.query.kept)

    def render(self, clip: Clip) -> Clip:
        """At the model's rate and the clip's own level. A tail that the model never hears stays as it is."""
        whole = clip.at_rate(self.segments.rate)
        if self.query.kept.all():
            return whole
        from .fills import Masker  # imports torch, which the dashboard's first draw should not wait for

        heard, tail = np.split(whole.samples, [self.segments.samples])
        masker = Masker(Clip(heard, whole.rate), self.segments, self.fill, self.noise_std)
        return Clip(np.concatenate([masker([self.query])[0].numpy(), tail]), whole.rate, clip.name)

    def to_dict(self) -> dict[str, Any]:
        """Only what decides the sound."""
        return {
            "query": self.query.to_text(),
            "segments": asdict(self.segments),
            "fill": self.fill,
            "noise_std": self.noise_std,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Version":
        segments = Segments(**data["segments"])
        query = Query.from_text(data["query"], len(segments))
        return cls("", "", query, segments, data["fill"], data["noise_std"])


def original(segments: Segments) -> Version:
    return _version("original", "Original", Query(np.ones(len(segments), bool)), segments, Settings())


def important_versions(result: Explanation, share: float) -> list[Version]:
    """Only the most important `share` of the clip, and the clip without it."""
    top, seed = result.most_important(share), result.trust.noise_seed if result.trust else 0
    return [
        _version("important", "Only the important parts", Query(top, seed), result.segments, result.settings),
        _version("removed", "Important parts removed", Query(~top, seed), result.segments, result.settings),
    ]


def without_spans(spans: Sequence[Region], segments: Segments, settings: Settings) -> Version:
    """Every segment that a span touches is masked."""
    touched = np.any([segments.touched_by(span.start, span.end) for span in spans], axis=0)
    return _version("spans", "Your mask", Query(~touched), segments, settings)


def masks_heard(result: Explanation) -> int:
    return len(result.masks) if result.settings.method == AUTO else result.settings.queries


def query_version(result: Explanation, index: int) -> Version:
    """One of the masks that the model heard for this result, counted from 0."""
    if result.masks:
        query = Query.from_text(result.masks[index], len(result.segments))
    else:
        query = random_query(len(result.segments), result.settings, index)
    title = f"Query {index + 1:,} of {masks_heard(result):,}"
    return _version("query", title, query, result.segments, result.settings)


def _version(key: str, title: str, query: Query, segments: Segments, settings: Settings) -> Version:
    fill = AUTO if settings.method == AUTO else settings.fill
    return Version(key, title, query, segments, fill, settings.noise_std)
