"""Masked versions of a clip, to listen to and to score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..audio.clip import Clip
from ..audio.regions import Region
from ..edits.effects import Effect
from ..edits.lifting import Lift, lift_of
from ..edits.masks import SILENCE, Fill, Masked
from ..edits.segments import Segments
from .events import Event, Masking
from .explanation import Explanation
from .masks import fill_numbered, mask_from_text, random_mask


@dataclass(frozen=True)
class Version:
    """A card of the player. `key` says which kind it is, and `value` is the model's answer, once known.

    A recognizer's card also has the `transcript` of its sound. An `effect` is applied after the mask.
    """

    key: str
    title: str
    masked: Masked
    value: float | None = None
    transcript: str | None = None
    effect: Effect | None = None

    def render(self, clip: Clip) -> Clip:
        masked = self.masked.render(clip)
        return self.effect.render(masked) if self.effect else masked


def original(segments: Segments, value: float | None = None) -> Version:
    return Version("original", "Original", Masked(segments), value)


def important_versions(result: Explanation, share: float | None = None) -> list[Version]:
    """The supporting events in their context, and the rest. A `share` takes the curve's top instead."""
    masking = result.masking or Masking(SILENCE)
    if share is None and result.frequency and result.masking:
        what = "those sounds" if result.supporting[1:] else "that sound"
        only, rest = _lifted(result, result.supporting)
        return [
            Version("important", f"Only {what}", only, masking.alone),
            Version("removed", f"Without {what}", rest, masking.without),
        ]
    grid, title = result.masking_segments, "Only the important parts"
    if share is not None:
        top = heard = result.most_important(share)
        alone = without = None
    else:
        top, heard = (
            grid.covered_by(result.supporting),
            grid.covered_by([*result.supporting, *result.context]),
        )
        alone, without = masking.with_context if result.context else masking.alone, masking.without
        title = "Important parts in context" if result.context else title
    versions = [
        Version("important", title, _masked(result, ~heard), alone),
        Version("removed", "Important parts removed", _masked(result, top), without),
    ] * bool(top.any())
    if share is None and result.explained.kind == "number" and (lowering := result.opposing):
        alone = lowering[0].without if len(lowering) == 1 else None
        versions.append(
            Version("raised", "Without what lowers it", _masked(result, grid.covered_by(lowering)), alone)
        )
    return versions


def event_versions(result: Explanation, event: Event, name: str) -> list[Version]:
    inside = result.masking_segments.covered_by([event])
    only, rest = _masked(result, ~inside), _masked(result, inside)
    if event.low_hz is not None:
        only, rest = _lifted(result, [event])
    return [
        Version("event-alone", f"Only {name}", only, event.alone),
        Version("event-removed", f"Without {name}", rest, event.without),
    ]


def box_versions(boxes: Sequence[Region], segments: Segments) -> list[Version]:
    """What lies in the boxes that someone drew, and all else."""
    what = "your boxes" if boxes[1:] else "your box"
    only, rest = (Masked(segments, lift=Lift(solo, boxes=tuple(boxes))) for solo in (True, False))
    versions = [Version("box-alone", f"Only {what}", only), Version("box-removed", f"Without {what}", rest)]
    return versions if boxes else []


def without_spans(
    spans: Sequence[Region], segments: Segments, fill: Fill = SILENCE, noise_std: float | None = None
) -> Version:
    """Every segment that a span touches is masked."""
    touched = tuple(segments.regions(segments.covered_by(spans)))
    return Version("spans", "Your mask", Masked(segments, touched, fill, noise_std))


def masks_heard(result: Explanation) -> int:
    return len(result.masks) if result.settings.explainer.adaptive else result.settings.queries


def query_version(result: Explanation, index: int) -> Version:
    """One of the masks that the model heard for this result, counted from 0."""
    if result.masks:
        mask = mask_from_text(result.masks[index], result.masking_segments, result.settings)
    else:
        mask = random_mask(result.segments, result.settings, index)
    return Version("query", f"Mask {index + 1:,} of {masks_heard(result):,}", mask)


def fill_of(result: Explanation) -> Fill:
    """The fill under which its events were tested, or would be."""
    if result.masking:
        return result.masking.fill
    return fill_numbered(result.settings, result.trust.noise_seed if result.trust else 0)


def _lifted(result: Explanation, events: Sequence[Event]) -> list[Masked]:
    """Only these events, and all but them."""
    assert result.frequency
    sounds = dict(zip(result.events, result.frequency.sounds, strict=True))
    chosen = [(each, sounds[each]) for each in events]
    return [Masked(result.segments, lift=lift_of(chosen, solo)) for solo in (True, False)]


def _masked(result: Explanation, hidden: np.ndarray) -> Masked:
    grid = result.segments if len(hidden) == len(result.segments) else result.masking_segments
    return Masked(grid, tuple(grid.regions(hidden)), fill_of(result), result.settings.noise_std)
