"""The gate: whether a scan has more false alarms or less recall than a baseline on the same recordings."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from ..comparison import FEWEST_FOR_A_LOSS, Change, Comparison
from ..stats import BY_CHANCE, paired_p
from ..tables.sheet import first_few
from .counting import CROWDED, Figures, Track, tracks
from .result import Scan

_BLOCK_SECONDS = 10  # alarms this close count as one piece of evidence


@dataclass(frozen=True)
class _Tested:
    """A change, with how much worse each block or labelled stretch got."""

    change: Change
    differences: list[int]


def compare_scans(baseline: Scan, scan: Scan) -> Comparison:
    """What has changed since a baseline. Each has its own threshold, and both the new labels and marks."""
    now = {each.digest: each for each in scan.recordings}
    if lost := [each.name for each in baseline.recordings if each.digest not in now]:
        return _obstacle(f"This scan lacks the baseline's {first_few(lost)}, or the audio has changed.")
    if lost := [label for label in baseline.classes if label not in scan.classes]:
        return _obstacle(f"This scan lacks the baseline's class {first_few(lost)}.")
    old, new = [], []
    for each in baseline.recordings:
        if each.truth.keys() - now[each.digest].truth.keys():
            return _obstacle(f"The baseline has labels for {each.name}, and this scan does not.")
        new.append(replace(now[each.digest], marks=now[each.digest].marks or each.marks))
        old.append(replace(new[-1], scores=each.scores))
    classes = {label: scan.classes[label] for label in baseline.classes}
    before = tracks(replace(baseline, recordings=tuple(old)), every=True)
    after = tracks(replace(scan, recordings=tuple(new), classes=classes), every=True)
    if not (judged := [label for label in classes if after[label].hours]):
        return Comparison([], [], ["Nothing says which alarms are false. Give --truth or --negatives."])
    tested = [each for label in judged for each in _tested(before[label], after[label])]
    added = len(scan.recordings) - len(new)
    notes = [f"{added:,} recordings that the baseline lacks were not compared."] * bool(added)
    crowded = [each for label in judged for each in _crowded(before[label], after[label])]
    if unlabelled := [label for label in judged if not len(after[label].truth)]:
        notes.append(f"Nothing is labelled as {first_few(unlabelled)}, so a loss of recall would not show.")
    obstacles = [
        f"Fewer stretches of “{label}” are found, and under {FEWEST_FOR_A_LOSS} cannot show whether that is "
        "chance. Make a new baseline with more labels."
        for label in judged
        if _figures(after[label]).found < _figures(before[label]).found < FEWEST_FOR_A_LOSS
    ]
    return Comparison([*crowded, *_judged(tested)], notes, obstacles)


def _obstacle(why: str) -> Comparison:
    return Comparison([], [], [f"{why} Give the same recordings and labels, or make a new baseline."])


def _figures(track: Track) -> Figures:
    return track.figures(track.scan.threshold)


def _tested(before: Track, after: Track) -> list[_Tested]:
    (old_alarms, old_found), (new_alarms, new_found) = _outcomes(before), _outcomes(after)
    old, new = (each.total() / after.hours for each in (old_alarms, new_alarms))
    alarms = Change(f"false alarms of “{after.label}”", "changed", old, new, False, unit=" an hour")
    more = [new_alarms[block] - old_alarms[block] for block in old_alarms | new_alarms]
    recall = Change(
        f"recall of “{after.label}”", "changed", _figures(before).recall, _figures(after).recall, False
    )
    fewer = (old_found.astype(int) - new_found).tolist()
    return [each for each in (_Tested(alarms, more), _Tested(recall, fewer)) if sum(each.differences)]


def _outcomes(track: Track) -> tuple[Counter[tuple[int, int]], np.ndarray]:
    """The alarms in each block that are not known to be right, and whether each labelled stretch is found."""
    tally = track.tally(track.scan.threshold)
    starts = tally.spans[~tally.is_right, 0]
    numbers = track.recording_at(starts)
    blocks = np.c_[numbers, (starts - track.offsets[numbers]) // _BLOCK_SECONDS][track.is_counted[numbers]]
    return Counter((int(number), int(block)) for number, block in blocks), tally.is_found


def _judged(tested: list[_Tested]) -> list[Change]:
    """One paired test over all the changes, which allows for their number."""
    if not tested:
        return []
    edges = np.cumsum([0, *(len(each.differences) for each in tested)])
    differences = np.concatenate([each.differences for each in tested])[:, None]
    chances = paired_p(differences, np.split(np.arange(edges[-1]), edges[1:-1]))[:, 0]
    changes = []
    for each, chance in zip(tested, chances.tolist(), strict=True):
        note = "That is better." if sum(each.differences) < 0 else "That could be chance."
        fails = chance < BY_CHANCE
        changes.append(replace(each.change, fails=fails, note="" if fails else note))
    return changes


def _crowded(before: Track, after: Track) -> list[Change]:
    """A failure if the model fires far more of the time, which would pass for one alarm and full recall."""
    old, new = _figures(before).stray, _figures(after).stray
    subject = f"time in which “{after.label}” fires away from any label"
    return [Change(subject, "changed", old, new, True)] if new > old + CROWDED / 2 else []
