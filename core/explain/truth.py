"""Scoring importance against annotated regions, as Bolaños et al. do, and scoring events against them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..audio.labels import Truth, choose_labels, label_names, labels_for_class, plain_label
from ..audio.regions import Region, merged
from ..edits.segments import Segments, Span

INSIDE, OUTSIDE, IGNORED = 1, 0, -1
_COVERED_SHARE = 0.9  # 90 ms of a 100 ms segment
_ROUNDING_SECONDS = 1e-7
_MATCHING_IOU = 0.5


def segment_labels(truth: Sequence[Region], segments: Segments) -> np.ndarray:
    """INSIDE if over 90% of a full segment's length is annotated, OUTSIDE if none is, else IGNORED."""
    edges, covered = segments.edges, np.zeros(len(segments))
    for region in merged(truth):
        covered += np.diff(np.clip(edges, region.start, region.end))
    is_inside = covered > _COVERED_SHARE * segments.seconds + _ROUNDING_SECONDS
    return np.select([is_inside, covered < _ROUNDING_SECONDS], [INSIDE, OUTSIDE], IGNORED)


def roc_auc(labels: np.ndarray, importance: np.ndarray) -> float | None:
    """The chance that a segment inside outranks one outside. None if either kind is absent."""
    inside, outside = importance[labels == INSIDE], np.sort(importance[labels == OUTSIDE])
    if not (len(inside) and len(outside)):
        return None
    beaten, beaten_or_tied = outside.searchsorted(inside, "left"), outside.searchsorted(inside, "right")
    return float(np.mean(beaten + beaten_or_tied) / 2 / len(outside))


def time_iou(found: Sequence[Span], truth: Sequence[Span]) -> float:
    """The time that both cover, over the time that either does. Finding nothing scores 0."""
    either = _covered([*found, *truth])
    return (_covered(found) + _covered(truth) - either) / either if either else 0.0


def event_f1(found: Sequence[Span], truth: Sequence[Region]) -> float:
    """An event is right if its IoU with a true one is over a half, which only one can be."""
    true = merged(truth)
    hits = sum(any(time_iou([event], [each]) > _MATCHING_IOU for event in found) for each in true)
    return 2 * hits / (len(found) + len(true) or 1)


def _covered(spans: Sequence[Span]) -> float:
    return sum(each.end - each.start for each in merged([Region(span.start, span.end) for span in spans]))


def truth_warnings(truth: Sequence[Region], segments: Segments) -> list[str]:
    end, labels = segments.edges[-1], segment_labels(truth, segments)
    warnings = []
    if late := sum(region.end > end + segments.seconds for region in truth):
        warnings.append(
            f"{late} of {len(truth)} marked regions reach beyond the {end:.2f} s explained. "
            "Check that the times are in seconds and belong to this clip."
        )
    if INSIDE not in labels:
        warnings.append("There is no AUC: no whole segment lies inside the marked regions.")
    elif OUTSIDE not in labels:
        warnings.append("There is no AUC: the marked regions leave no segment outside them.")
    return warnings


def classes_named(truth: Truth, classes: Sequence[str]) -> list[int]:
    """The model's classes that the truth has labels for. BirdNET's go by either half of their name."""
    labels = {plain_label(label) for label in label_names(truth.regions)} - {""}
    return [index for index, name in enumerate(classes) if labels & _names_of(name)]


def truth_for(truth: Truth, wanted: Sequence[str], target: int, classes: Sequence[str]) -> Truth:
    """The regions labelled as `wanted`, or else those that could be about the class `target`.

    Labels that name only other classes of the model are no truth for this one.
    """
    labels = label_names(truth.regions)
    wanted = wanted or [label for label in labels if plain_label(label) in _names_of(classes[target])]
    if not wanted and (others := classes_named(truth, classes)):
        note = (
            f"The ground truth marks “{classes[others[0]]}”, not “{classes[target]}”, so there is no AUC. "
            "Explain that class, or pick the labels that count."
        )
        return Truth((), [*truth.notes, note])
    if not wanted and len(labels) == 1 and plain_label(labels[0]) not in plain_label(classes[target]):
        note = f"The ground truth is labelled “{labels[0]}”, and is taken to mark “{classes[target]}”."
        return Truth(truth.regions, [*truth.notes, note])
    return choose_labels(truth, wanted)


def within(truth: Truth, stretch: Region) -> Truth:
    """What falls in a stretch of the recording, in seconds from that stretch's start."""
    regions = [
        replace(
            each,
            start=max(each.start, stretch.start) - stretch.start,
            end=min(each.end, stretch.end) - stretch.start,
        )
        for each in truth.regions
        if each.start < stretch.end and each.end > stretch.start
    ]
    outside = ["None of the ground truth lies in this stretch, so there is no AUC."]
    return Truth(regions, [*truth.notes, *(outside if truth.regions and not regions else [])])


def _names_of(name: str) -> set[str]:
    """AudioSet lists a class's synonyms, as in `Beep, bleep`."""
    return labels_for_class(name) | {plain_label(each) for each in name.split(", ")}
