"""Which stretches of each recording hold each class, from label files and from recordings that hold none."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..audio.labels import LabelSet, Truth, label_names, listing, plain_label
from ..audio.regions import Region
from ..errors import EarmarkError
from ..explain.truth import classes_named
from ..tables.sheet import first_few
from .result import Recording

_SHORTEST = 0.001  # seconds, which a point label is given so that a detection can overlap it


def labelled_classes(found: LabelSet, classes: Sequence[str]) -> dict[int, set[str]]:
    """For each of the model's classes that the files name, the labels that name it."""
    named: dict[int, set[str]] = {}
    for label in _labels(found):
        for index in classes_named(Truth([Region(0, 0, label)]), classes):
            named.setdefault(index, set()).add(label)
    return named


def labels_for(
    found: LabelSet, scanned: Mapping[str, int], classes: Sequence[str], wanted: Sequence[str]
) -> tuple[dict[str, set[str]], list[str]]:
    """The labels that count as each scanned class, and notes. The files say nothing of a class left out."""
    present, named = _labels(found), labelled_classes(found, classes)
    if wanted:
        if missing := set(map(plain_label, wanted)) - set(map(plain_label, present)):
            raise EarmarkError(f"Nothing is labelled {min(missing)!r}. The labels are {listing(present)}.")
        if len(scanned) > 1:
            raise EarmarkError("The labels that count (--truth-label) are for one class. Name it (--target).")
        chosen = {label for label in present if plain_label(label) in map(plain_label, wanted)}
        return dict.fromkeys(scanned, chosen), []
    if not present:
        return {label: set() for label in scanned}, []
    own = {label: named[index] for label, index in scanned.items() if index in named}
    if not named and len(scanned) == len(present) == 1:
        (label,) = scanned
        taken = f"The truth is labelled “{present[0]}”, and is taken to mark “{label}”."
        return {label: set(present)}, [taken] if present[0] else []
    advice = "Name one class (--target), and the labels that count as it (--truth-label)."
    if present == [""]:
        raise EarmarkError("The label files name no class. Name the one that they mark (--target).")
    if not own:
        raise EarmarkError(f"The labels are {listing(present)}, and none names a scanned class. {advice}")
    rest = [label for label in scanned if label not in own]
    return own, [f"No label names {first_few(rest)}, so the labels judge none of those detections."] * bool(
        rest
    )


def with_truth(
    recordings: Sequence[Recording],
    found: LabelSet,
    labels: Mapping[str, set[str]],
    negatives: Collection[Path],
    scanned: Collection[str],
) -> tuple[list[Recording], list[str]]:
    """The recordings with their truth, and notes on what it leaves out."""
    judged, unnamed, late = [], [], 0
    for each in recordings:
        truth: dict[str, list[Region]] = {}
        if Path(each.path) in negatives:
            truth = {label: [] for label in scanned}
        elif (regions := found.regions.get(Path(each.path))) is not None:
            for label, names in labels.items():
                own = [Region(e.start, max(e.end, e.start + _SHORTEST)) for e in regions if e.label in names]
                truth[label] = [region for region in dict.fromkeys(own) if region.start < each.seconds]
                late += len(set(own)) - len(truth[label])
        elif found.regions:
            unnamed.append(each.name)
        judged.append(replace(each, truth=truth))
    notes = [
        f"The labels do not cover {first_few(unnamed)}, so detections there are not judged. Give recordings "
        "that hold none of the classes as negatives."
    ] * bool(unnamed)
    notes += [
        f"{late:,} of the labelled stretches start after their recording ends, and are left out. "
        "Check that the times are in seconds and belong to these recordings."
    ] * bool(late)
    return judged, notes


def _labels(found: LabelSet) -> list[str]:
    return label_names(region for regions in found.regions.values() for region in regions)
