"""What is on show, in the dashboard or in a report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from ...audio.clip import Clip
from ...audio.regions import Region
from ...edits.masks import Masked
from ...explain.explanation import Explained, Explanation
from ...explain.request import ExplainRequest, Score
from ...explain.versions import Version, important_versions, original
from ...models.target import Target
from ...requests import Context


@dataclass(frozen=True)
class TimedWord:
    """A word on the timeline, with its `position` in the transcript and a `tip` on what is wrong with it."""

    position: int
    start: float
    end: float
    text: str
    tip: str = ""
    is_chosen: bool = False


@dataclass(frozen=True)
class Account:
    """A result in plain words, as a report gives it."""

    headline: str
    evidence: Sequence[str]
    method: str
    facts: Mapping[str, str]
    detections: Sequence[str] = ()


@dataclass(frozen=True)
class View:
    """A result as it is shown. Its important parts are the events, or else a `share` of the curve.

    `signed` draws evidence for and against, in place of importance. `names` replace the curves' own.
    `words` are a recognizer's, which stand along the timeline. `frequency` is whether that is asked for.
    Without an `account`, a report words the result as a class's.
    """

    clip: Clip
    versions: Sequence[Version]
    result: Explained | None = None
    overlays: Sequence[Explanation] = ()
    truth: Sequence[Region] = ()
    target: Target | None = None
    share: float | None = None
    signed: bool = False
    names: Sequence[str] = ()
    truth_name: str = "Ground truth"
    words: Sequence[TimedWord] = ()
    frequency: bool = False
    account: Account | None = None

    @classmethod
    def of(
        cls, clip: Clip, result: Explanation, *, truth: Sequence[Region] = (), share: float | None = None
    ) -> "View":
        """The original, only its important parts, and the rest."""
        versions = [original(result.segments, result.probability), *important_versions(result, share)]
        view = cls(clip, versions, result, truth=truth, target=result.explained, share=share)
        return replace(view, frequency=result.settings.frequency)

    @property
    def curves(self) -> list[Explained]:
        return [*([self.result] if self.result else []), *self.overlays]

    @property
    def rate(self) -> int:
        return self.versions[0].masked.segments.rate

    @property
    def heard_seconds(self) -> float:
        return float(self.versions[0].masked.segments.edges[-1])

    @property
    def important(self) -> Sequence[Region]:
        removed = self.version("removed")
        if removed and removed.masked.lift and self.result:
            return [Region(e.start, e.end, "", e.low_hz, e.high_hz) for e in self.result.supporting]
        return removed.masked.spans if removed else ()

    @property
    def drawn_boxes(self) -> Sequence[Region]:
        drawn = self.version("box-alone")
        return drawn.masked.lift.boxes if drawn and drawn.masked.lift else ()

    @property
    def is_about_frequency(self) -> bool:
        """Whether the view is about frequency, and so gives the spectrogram most of the room."""
        is_refined = self.result and self.result.frequency
        return bool(self.frequency or is_refined or any(each.band for each in self.truth))

    def version(self, key: str) -> Version | None:
        return next((each for each in self.versions if each.key == key), None)

    def scored(self, score: Callable[[Masked], float | None]) -> "View":
        """This view, with the model's answer on each card that lacks one."""
        versions = [
            replace(each, value=score(each.masked)) if each.value is None else each for each in self.versions
        ]
        return replace(self, versions=versions)


def scored_view(
    request: ExplainRequest, result: Explanation, *, truth: Sequence[Region] = (), share: float | None = None
) -> View:
    """The view with every card's answer. The model is asked, in this process, only about new ones."""
    view = View.of(request.clip(), result, truth=truth, share=share)
    return view.scored(lambda masked: Score(request, masked).run(Context()))
