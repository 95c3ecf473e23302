"""Events: the stretches that a curve points to, each put to the model masked and alone.

They are the one source of the verdict, the cards, the shading and the exports. A curve only suggests
where to look. Every figure and role here is the model's own answer for the whole clip under that mask.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..audio.regions import Region
from ..edits.masks import Fill
from ..edits.segments import Segments
from ..models.target import Target

Role = Literal["necessary and enough", "necessary", "enough", "helps", "against"]
# The model's outputs (masks, classes) for the clip with only the True segments kept.
Ask = Callable[[Sequence[np.ndarray]], np.ndarray]

MOST_PEAKS = 10
THROUGHOUT = 0.9  # events that cover this much of a clip single out no moment
_MARGINS = (0.1, 0.3, 1.0)  # seconds of context around each event, before the whole clip is taken
CONTEXT_QUERIES = len(_MARGINS)
_MOST_DIPS = 2
_PEAK_SHARE, _FLOOR_SHARE = 0.4, 0.1
_EVEN = 0.8  # the curve's lower quartile, as a share of its peak
_NOTABLE_SHARE = 0.1  # of the range that the masks move the score through
NOTABLE_PROBABILITY, _LARGE_LOG_ODDS = 0.05, 1.0
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Event:
    """A stretch of a clip, in seconds, with the model's answers `without` it and with it `alone`.

    Those are probabilities, or for a plain number are in its own units. An event is `necessary` if the model
    gives its answer for the clip and no longer does without it. It is `enough` if the model gives that answer
    for the event alone, and not for the fill alone. Otherwise it `helps` the score, by itself or with
    the others, or counts `against` it. `low_hz` and `high_hz` are its band, where that is known.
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

    Those are for the clip `without` the events, for the events `alone`, and for them `with_context`. They
    leave out the events that count against the target, and are None if none is left. `removes` says whether
    masking the events takes the answer away, and is None if the model does not give one.
    """

    fill: Fill
    without: float | None = None
    alone: float | None = None
    with_context: float | None = None
    removes: bool | None = None


@dataclass(frozen=True)
class Check:
    """The target's score for the events' mask, and for the same mask moved by half the clip."""

    top: float
    random: float


@dataclass(frozen=True)
class Trust:
    """How `auto`'s answer stood up to tests.

    `stability` is 1, less the share of the score's range by which it moves when the clip is delayed by 1 ms.
    `deletion` masks the events, and `insertion` keeps only them. `noise_seed` names their fill.
    """

    stability: float | None
    deletion: Check | None
    insertion: Check | None
    noise_seed: int


@dataclass(frozen=True, eq=False)
class Findings:
    """The `events` that the model bore out, with its `logits` for the whole clip."""

    events: tuple[Event, ...]
    masking: Masking
    logits: np.ndarray
    context: tuple[Region, ...] = ()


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


def candidates(curve: np.ndarray, most: int = MOST_PEAKS) -> list[slice]:
    """The peaks and the deepest dips. On a curve that is high everywhere, the peaks above that level."""
    low = np.quantile(curve, _FLOOR_SHARE)
    floor = np.quantile(curve, 0.25) if is_even(curve) or low > _PEAK_SHARE * curve.max() > 0 else 0
    heights = (curve - floor).clip(0 if floor else None) / (np.abs(curve).max() or 1)
    peaks = peak_runs(heights.round(9), most)
    return peaks + peak_runs((-curve).clip(0), min(_MOST_DIPS, most - len(peaks)))


def mask_of(runs: Sequence[slice], cells: int) -> np.ndarray:
    inside = np.zeros(cells, bool)
    for run in runs:
        inside[run] = True
    return inside


def completed(
    chosen: np.ndarray, curve: np.ndarray, target: Target, ask: Ask, queries: int = 8
) -> np.ndarray:
    """Add to the `chosen` segments the least of the curve's next highest whose masking takes the answer away.

    They stay as they are if the model gives no answer, or gives it for the blank clip too.
    """
    whole, blank, without = target.says(ask([np.ones_like(chosen), np.zeros_like(chosen), ~chosen]))
    if not whole or blank or not without:
        return chosen
    levels = np.unique(curve[~chosen])
    enough, too_little = 0, len(levels)
    for _ in range(queries):
        if too_little - enough > 1:
            middle = (enough + too_little) // 2
            is_left = target.says(ask([~chosen & (curve < levels[middle])]))[0]
            enough, too_little = (enough, middle) if is_left else (middle, too_little)
    return chosen | (curve >= levels[enough])


def curve_events(
    curve: np.ndarray, segments: Segments, target: Target, ask: Ask, fill: Fill, most: int = MOST_PEAKS
) -> Findings:
    """Test the peaks and dips of any curve, and as much more of it as the answer needs."""
    runs = candidates(curve, most)
    dips = [run for run in runs if curve[run].mean() < 0]
    peaks = mask_of([run for run in runs if run not in dips], len(curve))
    peaks = completed(peaks, curve, target, ask) if peaks.any() else peaks
    return find_events(
        runs_of(peaks), segments, target, ask, fill, [run for run in dips if not peaks[run].any()]
    )


def find_events(
    runs: Sequence[slice],
    segments: Segments,
    target: Target,
    ask: Ask,
    fill: Fill,
    dips: Sequence[slice] = (),
) -> Findings:
    """Test each run of segments, and keep those that the model's answers bear out, strongest first.

    One of the `dips` is borne out only if it counts against the target.
    """
    everything, tested = np.ones(len(segments), bool), [*runs, *dips]
    if not tested:
        return Findings((), Masking(fill), ask([everything])[0])
    whole, blank = ask([everything, ~everything])
    pairs = [ask([~(inside := mask_of([run], len(segments))), inside]) for run in tested]
    # A number's blank clip may lie far from anything real, and would dwarf every other change.
    tried = (
        [whole, *(pair[0] for pair in pairs)]
        if target.kind == "number"
        else [whole, blank, *np.concatenate(pairs)]
    )
    scale = Scale(target, float(np.ptp(target.score(tried))))
    roles = [role_of(scale, whole, blank, *pair) for pair in pairs]
    roles[len(runs) :] = [role if role == "against" else None for role in roles[len(runs) :]]
    inside = mask_of(
        [run for run, role in zip(runs, roles, strict=False) if role not in (None, "against")], len(segments)
    )
    if (inside != (all_runs := mask_of(runs, len(segments)))).any():
        # Stretches that do nothing one by one may do so together, as when any two of three will do.
        some, every = ask([~inside, ~all_runs])
        if scale.exceeds(some, every) or target.says(some) > target.says(every):
            inside = all_runs
            roles[: len(runs)] = [
                "helps" if role in (None, "against") else role for role in roles[: len(runs)]
            ]
    edges, ranked = segments.edges, []
    for run, role, pair in zip(tested, roles, pairs, strict=True):
        if role:
            fall, rise = target.score([whole, pair[1]]) - target.score([pair[0], blank])
            event = Event(float(edges[run.start]), float(edges[run.stop]), role, *map(target.value, pair))
            # A number has no answer that evidence could be for, so what lowers it ranks with what raises it.
            weakness = (
                (False, -abs(fall))
                if target.kind == "number"
                else (True, fall)
                if role == "against"
                else (False, -fall - max(rise, 0))
            )
            ranked.append((weakness, event))
    events = tuple(event for _, event in sorted(ranked, key=lambda each: each[0]))
    if not inside.any():
        return Findings(events, Masking(fill), whole)
    without, alone = ask([~inside, inside])
    context, with_context = np.zeros_like(inside), alone
    if target.says(whole) and not target.says(alone):
        context, with_context = _context(inside, segments, target, ask, whole)
    removes = not target.says(without) if target.says(whole) else None
    masking = Masking(fill, target.value(without), target.value(alone), target.value(with_context), removes)
    return Findings(events, masking, whole, tuple(segments.regions(context)))


def _context(
    inside: np.ndarray, segments: Segments, target: Target, ask: Ask, whole: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The narrowest margin around the events with which the model gives its answer, and that answer."""
    for margin in _MARGINS:
        reach = math.ceil(margin / segments.seconds)
        wider = mask_of(
            [slice(max(0, run.start - reach), run.stop + reach) for run in runs_of(inside)], len(inside)
        )
        if target.says(answer := ask([wider])[0]):
            return wider & ~inside, answer
    return ~inside, whole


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
