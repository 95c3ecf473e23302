"""Events: the stretches that a curve points to, each put to the model masked and alone.

They are the one source of the verdict, the cards, the shading and the exports. A curve only suggests
where to look. Every figure and role here is the model's own answer for the whole clip under that mask.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..edits.masks import Fill
from ..edits.segments import Segments
from ..models.target import Target

Role = Literal["necessary and enough", "necessary", "enough", "helps", "against"]
# The model's outputs (masks, classes) for the clip with only the True segments kept.
Ask = Callable[[Sequence[np.ndarray]], np.ndarray]

MOST_EVENTS = 10
_MOST_DIPS = 2
_PEAK_SHARE, _FLOOR_SHARE = 0.4, 0.1
_EVEN = 0.8  # the curve's lower quartile, as a share of its peak
_NOTABLE_SHARE = 0.1  # of the range that the masks move the score through
NOTABLE_PROBABILITY, _LARGE_LOG_ODDS = 0.05, 1.0
_FAINT_SHARE = 0.25
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Event:
    """A stretch of a clip, in seconds, with the model's answers `without` it and with it `alone`.

    Those are probabilities, or for a plain number are in its own units. An event is `necessary` if the model
    gives its answer for the clip and no longer does without it. It is `enough` if the model gives that answer
    for the event alone, and not for the fill alone. Otherwise it `helps` the score, or counts `against` it.
    `low_hz` and `high_hz` are its band, where that is known.
    """

    start: float
    end: float
    role: Role
    without: float
    alone: float
    low_hz: float | None = None
    high_hz: float | None = None


@dataclass(frozen=True)
class Masking:
    """The `fill` under which the events were tested, and the model's answers for them all together.

    `without` and `alone` leave out the events that count against the target, and are None if none is left.
    """

    fill: Fill
    without: float | None = None
    alone: float | None = None


@dataclass(frozen=True)
class Check:
    """The target's mean score for the curve's top parts, and for as much chosen at random."""

    top: float
    random: float


@dataclass(frozen=True)
class Trust:
    """How `auto`'s curve stood up to tests. `stability` says how well two halves of its probes agree.

    `deletion` masks the top parts, and `insertion` keeps only them. `noise_seed` names the events' fill.
    """

    stability: float | None
    deletion: Check | None
    insertion: Check | None
    noise_seed: int

    @property
    def beats_random(self) -> bool | None:
        if self.deletion is None or self.insertion is None:
            return None
        return self.deletion.top < self.deletion.random or self.insertion.top > self.insertion.random


@dataclass(frozen=True, eq=False)
class Findings:
    """The `events` that the model bore out, with its `logits` for the whole clip."""

    events: tuple[Event, ...]
    masking: Masking
    logits: np.ndarray


def rounding_error(score: float, *, is_number: bool) -> float:
    """How far a score can move through rounding alone. A plain number may be in any unit, however small."""
    return _ROUNDING * max(abs(score), 0 if is_number else 1)


def runs_of(chosen: np.ndarray) -> list[slice]:
    """Each unbroken run of True."""
    changes = np.flatnonzero(np.diff(chosen, prepend=False, append=False))
    return [slice(*ends) for ends in changes.reshape(-1, 2).tolist()]


def peak_runs(curve: np.ndarray, most: int = 5) -> list[slice]:
    """The few heaviest runs of high values, in order of time."""
    if is_even(curve) or most < 1:
        return []
    runs = runs_of(curve > _PEAK_SHARE * np.abs(curve).max())
    return [runs[index] for index in sorted(np.argsort([curve[run].sum() for run in runs])[-most:])]


def is_even(curve: np.ndarray) -> bool:
    """Nearly all of the curve is about as high as its peak."""
    return bool(np.quantile(curve, 0.25) >= _EVEN * curve.max() > 0)


def candidates(curve: np.ndarray, most: int = MOST_EVENTS) -> list[slice]:
    """The peaks and the deepest dips. On a curve that is high everywhere, the peaks above that level."""
    low = np.quantile(curve, _FLOOR_SHARE)
    floor = np.quantile(curve, 0.25) if is_even(curve) or low > _PEAK_SHARE * curve.max() > 0 else 0
    heights = (curve - floor).clip(0 if floor else None) / (np.abs(curve).max() or 1)
    peaks = peak_runs(heights.round(9), most)
    return peaks + peak_runs((-curve).clip(0), min(_MOST_DIPS, most - len(peaks)))


def most_events(queries: int) -> int:
    """How many stretches `find_events` can test with so many queries, beside the clip and the fill."""
    return int(np.clip((queries - 2) // 2, 0, MOST_EVENTS))


def find_events(
    runs: Sequence[slice],
    segments: Segments,
    target: Target,
    ask: Ask,
    fill: Fill,
    dips: Sequence[slice] = (),
) -> Findings:
    """Tests each run of segments, and keeps those that the model's answers bear out, strongest first.

    Runs that are among the curve's `dips` are borne out only if they count against the target.
    """
    everything = np.ones(len(segments), bool)
    if not runs:
        return Findings((), Masking(fill), ask([everything])[0])
    inside = np.zeros((len(runs), len(segments)), bool)
    for row, run in zip(inside, runs, strict=True):
        row[run] = True

    outputs = ask([everything, ~everything, *~inside, *inside])
    (whole, blank), without, alone = np.split(outputs, [2, 2 + len(runs)])
    scale = Scale(target, float(np.ptp(target.score(outputs))))
    roles = [role_of(scale, whole, blank, *pair) for pair in zip(without, alone, strict=True)]
    roles = [
        None if run in dips and role != "against" else role for run, role in zip(runs, roles, strict=True)
    ]
    if any("enough" in (role or "") for role in roles):
        pairs = zip(roles, without, alone, strict=True)
        roles = [
            None if role == "helps" and _is_bystander(scale, whole, *pair) else role for role, *pair in pairs
        ]
    if len(runs) > 1 and not any(roles) and scale.exceeds(whole, ask([~inside.max(axis=0)])[0]):
        roles = [None if run in dips else "helps" for run in runs]  # as when any two of three will do
    edges, ranked = segments.edges.tolist(), []
    for run, role, *pair in zip(runs, roles, without, alone, strict=True):
        if role:
            fall, rise = (
                target.score(whole) - target.score(pair[0]),
                np.diff(target.score([blank, pair[1]]))[0],
            )
            weakness = (True, fall) if role == "against" else (False, -fall - max(rise, 0))
            ranked.append(
                (weakness, Event(edges[run.start], edges[run.stop], role, *map(target.value, pair)))
            )
    events, masking = tuple(event for _, event in sorted(ranked, key=lambda each: each[0])), Masking(fill)
    supporting = segments.covered_by(each for each in events if each.role != "against")
    if supporting.any():
        masking = Masking(fill, *map(target.value, ask([~supporting, supporting])))
    return Findings(events, masking, whole)


@dataclass(frozen=True)
class Scale:
    """What counts as a change. `spread` is the range of the scores under all the masks tried."""

    target: Target
    spread: float

    def exceeds(self, higher: np.ndarray, lower: np.ndarray) -> bool:
        """Plainly, or by a good share of the spread and by enough to matter."""
        high, low = self.target.score([higher, lower])
        shown = {self.target.format(self.target.value_at(score)) for score in (high, low)}
        matters = len(shown) > 1 or high - low > _LARGE_LOG_ODDS
        return self.plainly_exceeds(higher, lower) or (self._is_large(high, low) and bool(matters))

    def plainly_exceeds(self, higher: np.ndarray, lower: np.ndarray) -> bool:
        """By points of probability. In log-odds, a fall from 90% to 60% is small beside a blank clip's."""
        if self.target.kind == "number":
            return self._is_large(self.target.value(higher), self.target.value(lower))
        return self.target.value(higher) - self.target.value(lower) > NOTABLE_PROBABILITY

    def _is_large(self, high: float, low: float) -> bool:
        rounding = rounding_error(high, is_number=self.target.kind == "number")
        return bool(high - low > max(_NOTABLE_SHARE * self.spread, rounding))


def _is_bystander(scale: Scale, whole: np.ndarray, without: np.ndarray, alone: np.ndarray) -> bool:
    """It is not missed and is far from enough, so beside a real cause it is no event."""
    is_faint = scale.target.value(alone) < _FAINT_SHARE * scale.target.value(whole)
    return is_faint and not scale.exceeds(whole, without)


def role_of(
    scale: Scale, whole: np.ndarray, blank: np.ndarray, without: np.ndarray, alone: np.ndarray
) -> Role | None:
    """None if the stretch makes no notable difference."""
    says, score = scale.target.says, scale.target.score
    is_enough = says(whole) and says(alone) and not says(blank)
    if says(whole) and not says(without):
        return "necessary and enough" if is_enough else "necessary"
    if is_enough:
        return "enough"
    if scale.exceeds(without, whole):
        return "against"
    is_redundant = score(without) <= score(whole) and scale.plainly_exceeds(alone, blank)
    return "helps" if scale.exceeds(whole, without) or is_redundant else None
