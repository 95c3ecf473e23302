"""Detections at a threshold, whether each is right, and the figures that follow. No model is asked.

A detection is right if it overlaps a stretch that is labelled or marked as its class, and false if it does
not and its recording's truth is known. A mark outranks the labels. Recall counts the labelled stretches that
a right detection overlaps.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..audio.regions import Region
from ..errors import EarmarkError
from ..explain.detections import joined, stretch_around
from ..models.target import Target, sigmoid
from ..stats import count_interval
from ..storage.workspace import LOCAL_OWNER
from .result import FEW_CLASSES, WINDOW, Mark, Scan, store_marks

THRESHOLDS = (*(np.arange(1, 100) / 100).tolist(), 0.995, 0.998, 0.999, 0.9995, 0.9999, 0.99999)
# Firing through more of the audio than this, a model joins its alarms, and their count says little.
CROWDED = 0.25
FEWEST_EXPECTED = 3  # an hour without an alarm only shows, at 95%, that there are under three an hour
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Detection:
    """Overlapping windows that fire, in seconds of the scan's `recording`. `score` is that of the best.

    `peak` is where that window starts, and `best` is what to explain. `is_right` is None if it is not known.
    """

    recording: int
    start: float
    end: float
    label: str
    score: float
    peak: float
    best: Region
    is_right: bool | None
    is_marked: bool
    group: int | None

    @property
    def region(self) -> Region:
        return Region(self.start, self.end, self.label)


@dataclass(frozen=True)
class Figures:
    """One class at one threshold, over the `hours` for which there are labels or marks.

    `unknown` detections in those hours await a mark. The rate counts none of them, and its 95% interval
    reaches from none being false to all. `stray` is the share of the time that fires away from any truth.
    """

    label: str
    threshold: float
    detections: int
    hours: float
    false_alarms: int
    unknown: int
    labelled: int
    found: int
    stray: float

    @property
    def recall(self) -> float | None:
        return self.found / self.labelled if self.labelled else None

    @property
    def false_alarms_per_hour(self) -> float | None:
        return self.false_alarms / self.hours if self.hours else None

    @property
    def interval(self) -> tuple[float, float] | None:
        low, high = self.false_alarms, self.false_alarms + self.unknown
        return (
            (count_interval(low)[0] / self.hours, count_interval(high)[1] / self.hours)
            if self.hours
            else None
        )


@dataclass(frozen=True, eq=False)
class Tally:
    """The `windows` that fire, with the `first` and `last` of each detection, and the verdicts on those."""

    windows: np.ndarray
    first: np.ndarray
    last: np.ndarray
    is_right: np.ndarray
    is_false: np.ndarray
    is_found: np.ndarray  # for each labelled stretch

    @property
    def spans(self) -> np.ndarray:
        return np.c_[self.windows["start"][self.first], self.windows["end"][self.last]]


class Track:
    """One class through a whole scan. The recordings are laid end to end, and counted all at once."""

    def __init__(self, scan: Scan, label: str, windows: np.ndarray, offsets: np.ndarray) -> None:
        self.scan, self.label, self.windows, self.offsets = scan, label, windows, offsets
        recordings = scan.recordings
        self.truth = self._laid(each.truth.get(label, ()) for each in recordings)
        self._right, self._wrong = (
            self._laid(
                [m for m in each.marks if (m.label, m.is_right) == (label, side)] for each in recordings
            )
            for side in (True, False)
        )
        self.is_labelled = np.array([label in each.truth for each in recordings])
        marked = self.recording_at(np.r_[self._right, self._wrong][:, 0])
        # Once a review of the unlabelled recordings has begun, they all count, even those with no detection.
        self.is_counted = self.is_labelled | (not self.is_labelled[marked].all())
        self.hours = float(np.dot([each.seconds for each in recordings], self.is_counted)) / 3600

    def recording_at(self, times: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.offsets, times, "right") - 1

    def tally(self, threshold: float) -> Tally:
        if not self.scan.floor <= threshold < 1:
            raise EarmarkError(
                f"This scan kept the scores from {self.scan.floor:g} up to 1, so its threshold cannot be "
                f"{threshold:g}. Scan again with that threshold."
            )
        windows = self.windows[Target("detector", 0, "", threshold).says(self.windows["score"][:, None])]
        first, last = joined(windows["start"], windows["end"], overlaps=self.scan.overlaps)
        spans = np.c_[windows["start"][first], windows["end"][last]]
        is_right = _overlap(spans, self._right) | (_overlap(spans, self.truth) & ~_within(spans, self._wrong))
        is_known = self.is_labelled[self.recording_at(spans[:, 0])] | _overlap(spans, self._wrong)
        return Tally(
            windows, first, last, is_right, is_known & ~is_right, _overlap(self.truth, spans[is_right])
        )

    def figures(self, threshold: float) -> Figures:
        tally = self.tally(threshold)
        is_counted = self.is_counted[self.recording_at(tally.spans[:, 0])]
        fired = np.c_[tally.windows["start"], tally.windows["end"]]
        is_stray = ~_overlap(fired, np.r_[self.truth, self._right])
        starts, ends = fired[is_stray & self.is_counted[self.recording_at(fired[:, 0])]].T
        first, last = joined(starts, ends, overlaps=False)
        return Figures(
            self.label,
            threshold,
            len(tally.first),
            self.hours,
            int(tally.is_false.sum()),
            int((is_counted & ~tally.is_right & ~tally.is_false).sum()),
            len(self.truth),
            int(tally.is_found.sum()),
            float((ends[last] - starts[first]).sum()) / (3600 * self.hours or 1),
        )

    @cached_property
    def curve(self) -> list[Figures]:
        """The figures from the highest threshold down, for as long as alarms can be told apart."""
        curve = []
        for threshold in reversed(THRESHOLDS if self.hours else ()):
            if threshold < self.scan.floor or (figures := self.figures(threshold)).stray > CROWDED:
                break
            curve.append(figures)
        return curve

    def suggestion(self, alarms_per_hour: float) -> Figures | None:
        """The lowest threshold that keeps to a rate, as all higher ones do. The unknown count as false.

        None if there is no such threshold, or too little audio to show it.
        """
        allowed, best = alarms_per_hour * self.hours, None
        for figures in self.curve if allowed >= FEWEST_EXPECTED else ():
            if figures.false_alarms + figures.unknown > allowed:
                break
            best = figures
        return best

    def detections(self, threshold: float) -> list[Detection]:
        """The detections at a threshold, in order of time."""
        tally, found = self.tally(threshold), []
        spans, windows = tally.spans, tally.windows
        is_marked = _overlap(spans, np.r_[self._right, self._wrong]).tolist()
        groups = {
            (cause.recording, cause.peak): number
            for number, group in enumerate(self.scan.groups, 1)
            for cause in group.causes
            if cause.label == self.label
        }
        for at, number in enumerate(self.recording_at(spans[:, 0]).tolist()):
            run = windows[tally.first[at] : tally.last[at] + 1]
            best = run[run["score"].argmax()]
            times = np.r_[spans[at], best["start"], best["end"]] - self.offsets[number]
            start, end, peak, peak_end = times.round(6).tolist()
            stretch = stretch_around(peak, peak_end, self.scan.recordings[number].seconds)
            is_right = True if tally.is_right[at] else False if tally.is_false[at] else None
            score, group = round(float(sigmoid(best["score"])), 6), groups.get((number, peak))
            found.append(
                Detection(
                    number, start, end, self.label, score, peak, stretch, is_right, is_marked[at], group
                )
            )
        return found

    def _laid(self, stretches: Iterable[Iterable[Region | Mark]]) -> np.ndarray:
        """Each recording's stretches on the common time axis, as (stretches, 2)."""
        laid = [
            (offset + each.start, offset + min(each.end, recording.seconds))
            for offset, recording, own in zip(self.offsets, self.scan.recordings, stretches, strict=True)
            for each in own
        ]
        return np.array(laid).reshape(-1, 2)


def tracks(scan: Scan, *, every: bool = False) -> dict[str, Track]:
    """A track for each class that was heard or labelled, or for `every` one, as when few were scanned."""
    offsets = np.cumsum([0, *(np.ceil(each.seconds) + 1 for each in scan.recordings[:-1])], dtype=float)
    windows = np.concatenate([each.windows for each in scan.recordings], dtype=WINDOW)
    for name in ("start", "end"):
        windows[name] += offsets.repeat([len(each.windows) for each in scan.recordings])
    windows = windows[np.lexsort((windows["start"], windows["index"]))]
    found, every = {}, every or len(scan.classes) <= FEW_CLASSES
    for label, index in scan.classes.items():
        own = windows[slice(*np.searchsorted(windows["index"], [index, index + 1]))]
        if every or len(own) or any(e.truth.get(label) for e in scan.recordings):
            found[label] = Track(scan, label, own, offsets)
    return found


@dataclass(frozen=True)
class Counted:
    """A scan at one threshold. The `detections` are in order of recording and time."""

    scan: Scan
    threshold: float
    tracks: dict[str, Track]
    detections: list[Detection]
    figures: list[Figures]

    @classmethod
    def of(cls, scan: Scan, threshold: float | None = None, label: str | None = None) -> "Counted":
        """Count a scan, by default at its own threshold and for all its classes."""
        threshold = scan.threshold if threshold is None else threshold
        own = tracks(replace(scan, classes={label: scan.classes[label]}) if label else scan)
        found = [each for track in own.values() for each in track.detections(threshold)]
        figures = [track.figures(threshold) for track in own.values()]
        figures = [e for e in figures if e.detections or e.labelled or len(scan.classes) <= FEW_CLASSES]
        return cls(
            scan,
            threshold,
            own,
            sorted(found, key=lambda each: (each.recording, each.start)),
            sorted(figures, key=lambda each: (-each.false_alarms, -each.detections)),
        )

    @property
    def groups(self) -> dict[int, list[Detection]]:
        """Each group's detections that are not known to be right, with the costliest group first."""
        members = defaultdict(list)
        for each in self.detections:
            if each.group and not each.is_right:
                members[each.group].append(each)
        return dict(sorted(members.items(), key=lambda item: (-len(item[1]), item[0])))


def mark(
    scan: Scan, detections: Sequence[Detection], is_right: bool | None, owner: str = LOCAL_OWNER
) -> None:
    """Store a listener's verdict on some detections. None takes their marks away."""
    for number in {each.recording for each in detections}:
        own = [each.region for each in detections if each.recording == number]
        store_marks(scan.recordings[number], own, is_right, owner)


def _overlap(spans: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each span shares some time with any of the others. To touch at an end is not enough."""
    return _reach(others, spans[:, 1] - _ROUNDING) > spans[:, 0] + _ROUNDING


def _within(spans: np.ndarray, others: np.ndarray) -> np.ndarray:
    return _reach(others, spans[:, 0] + _ROUNDING) >= spans[:, 1] - _ROUNDING


def _reach(spans: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The latest end of the spans that start before each time."""
    starts, ends = spans[np.argsort(spans[:, 0])].T
    return np.maximum.accumulate(np.r_[-np.inf, ends])[np.searchsorted(starts, times)]
