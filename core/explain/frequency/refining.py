"""From events in time to sounds in time and frequency.

The events say where to look. `parts` and `bands` find the sound there, and each burst of it is put to the
model as events are: alone, and taken out of the mixture. Only those that the answers confirm get a box.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

from ...ask.windows import USUAL_WINDOW
from ...audio.clip import Clip
from ...audio.regions import Region
from ...audio.spectrogram import Cells, Grid
from ...edits.lifting import Lift, lift_of
from ...edits.masks import SILENCE, Masked
from ...models.target import Target
from ..events import MOST_EVENTS, Event, Masking, Role, Scale, role_of, runs_of
from ..explanation import Explanation, holds_without
from ..task import Task
from .bands import band_of, needed_bands, valley
from .map import FrequencyMap
from .parts import Mixture, Remix, effects_of, membership, random_masks, split

MOST_QUERIES = 150  # for a clip, or for each window of a long recording
_SPLITS, _QUERIES_A_SPLIT = 2, 44
_QUERIES_FOR_ALL_BURSTS = 8  # the blank clip, the bursts together, and the halves of the strongest
_MOST_WINDOWS = 3  # of a long recording
_CONTEXT_FRAMES, _NEAR_FRAMES, _PAUSE_FRAMES = 100, 3, 7
# Three ever wider masks. Each rises from 0 to 1 between these two values of the map, so the last takes all.
_MASKS = ((0.25, 0.65), (0.1, 0.3), (-1.0, 0.0))
_IGNORED_WEIGHT = 0.4
_BURST_FLOOR, _FAINTEST_EVENT = 10 ** (-22 / 10), 10 ** (-20 / 10)
_NOTABLE_ENERGY = 0.02
_MOST_OF_A_CLIP, _MOST_OF_THE_SPECTRUM = 0.6, 0.8
_STANDS_OUT, _BANDS_AROUND = 10 ** (8 / 10), 31
_STAGE = "Finding the sounds"


def with_frequency(task: Task, result: Explanation) -> Explanation:
    """Refined if that was asked for, or if time explains nothing and `auto` has queries to spare."""
    if task.settings.frequency:
        return refined(task, result)
    if not _is_worth_trying(task, result):
        return result
    tried, queries = _attempt(task, result)
    if tried.frequency and not holds_without(tried) and _is_narrower(tried):
        return tried
    passes = result.passes and result.passes + queries
    return replace(result, queries=result.queries + queries, passes=passes)


def refined(task: Task, result: Explanation) -> Explanation:
    """The same curve, with a map, and with a band for each event whose sound the model confirms."""
    return _attempt(task, result)[0]


def _attempt(task: Task, result: Explanation) -> tuple[Explanation, int]:
    """The refined result, and the queries that it took, which count even if no sound was found."""
    clip, target = task.heard, result.explained
    search, grid = _Search(task, target), Grid(clip.rate)
    events = [] if _explains_nothing(result, clip) else result.supporting
    tiles, bursts = list[Cells](), list[Burst]()
    for stretch in _stretches(clip, result) if clip.samples.any() else ():
        tile, sound = search.within(stretch, events)
        tiles.append(tile)
        bursts += bursts_in(sound, clip)
    trial = _Trial(task, result, search.queries, MOST_QUERIES * len(tiles))
    if not (found := trial.confirmed(sorted(bursts, key=lambda each: -each.energy))):
        note = "No sound that could be lifted out of the mixture made a difference, so no event has a band."
        return replace(result, warnings=(*result.warnings, note)), trial.queries
    # An event in time that no sound overlaps stays as it was, without a band.
    unmatched = (
        each
        for each in result.events
        if each.role == "against" or (events and not any(_meet(each, sound) for sound, _ in found))
    )
    listed = [*found, *((each, None) for each in unmatched)]
    supporting = sorted(
        (pair for pair in listed if pair[0].role != "against"), key=lambda pair: pair[0].start
    )
    without, alone = (target.value(trial.answer(lift_of(supporting, solo))) for solo in (False, True))
    with_sounds = replace(
        result,
        events=tuple(event for event, _ in listed),
        masking=replace(result.masking or Masking(SILENCE), without=without, alone=alone),
        frequency=FrequencyMap(grid.rate, tuple(tiles), tuple(sound for _, sound in listed), trial.queries),
    )
    return with_sounds, trial.queries


def frequency_passes(task: Task) -> float:
    """About how many passes over the clip it adds. In a long recording, only a few seconds are searched."""
    share = min(1, USUAL_WINDOW * _MOST_WINDOWS / task.heard.seconds) if task.is_long else 1
    return MOST_QUERIES * share * task.settings.frequency


def _is_worth_trying(task: Task, result: Explanation) -> bool:
    settings, target = task.settings, result.explained
    can_afford = settings.explainer.adaptive and result.queries + MOST_QUERIES <= settings.queries
    is_given = target.kind == "number" or bool(target.says(result.logits))
    return can_afford and is_given and not result.window and _explains_nothing(result, task.heard)


def _explains_nothing(result: Explanation, clip: Clip) -> bool:
    """Whether no moment stands out, or the clip has a steady sound and nearly any moment seems to matter."""
    if result.window or not result.supporting:
        return not result.supporting
    covered = sum(each.end - each.start for each in result.supporting) / clip.seconds
    return (covered >= _MOST_OF_A_CLIP or holds_without(result)) and _has_steady_sound(clip)


def _has_steady_sound(clip: Clip) -> bool:
    """Whether some band stands above those around it most of the time."""
    grid = Grid(clip.rate)
    power = grid.power(clip.samples, grid.frames_over(0, len(clip.samples)))
    usual = np.quantile(power, 0.25, axis=0) / grid.band_weights.sum(axis=1)
    return bool((usual > _STANDS_OUT * median_filter(usual, _BANDS_AROUND, mode="nearest")).any())


def _is_narrower(result: Explanation) -> bool:
    """Whether every sound is narrower than the spectrum. If not, it adds nothing to the result in time."""
    top = _MOST_OF_THE_SPECTRUM * result.segments.rate / 2
    return all((each.high_hz or np.inf) - (each.low_hz or 0) < top for each in result.supporting)


def _meet(one: Event | Region, other: Event | Region) -> bool:
    return one.start < other.end and other.start < one.end


def _stretches(clip: Clip, result: Explanation) -> list[Region]:
    """What the model hears at once: the clip, or in a long recording a window around each strong event."""
    if not result.window:
        return [Region(0, clip.seconds)]
    length, chosen = min(max(result.window.end - result.window.start, 2), clip.seconds), list[Region]()
    for event in (each for each in result.events if each.role != "against"):
        start = float(np.clip((event.start + event.end - length) / 2, 0, clip.seconds - length))
        if not any(_meet(Region(start, start + length), each) for each in chosen):
            chosen.append(Region(start, start + length))
    return chosen[:_MOST_WINDOWS] or [result.window]


@dataclass
class _Search:
    task: Task
    target: Target
    queries: int = 0

    def within(self, stretch: Region, events: Sequence[Event]) -> tuple[Cells, Cells]:
        """The map of a stretch, and the mask of the sound in it, on the whole clip's frames."""
        whole, settings = self.task.heard, self.task.settings
        grid = Grid(whole.rate)
        skipped = round(stretch.start * whole.rate) // grid.hop
        length = round((stretch.end - stretch.start) * whole.rate)
        clip = Clip(whole.samples[skipped * grid.hop :][:length], whole.rate)
        frames = grid.frames_over(0, len(clip.samples))
        times = grid.seconds(frames) + skipped * grid.hop / grid.rate
        is_near = np.zeros(len(frames), bool)
        for event in events:
            is_near |= (
                np.abs(times - times.clip(event.start, event.end)) <= _NEAR_FRAMES * grid.hop / grid.rate
            )
        if is_near.any():
            around = np.flatnonzero(maximum_filter1d(is_near, 2 * _CONTEXT_FRAMES + 1))
            frames, is_near = frames[around[0] : around[-1] + 1], is_near[around[0] : around[-1] + 1]
        mixture, maps, before = Mixture(clip, frames), [], self.queries
        # Each factorization errs in its own way, so their mean is better than either.
        for number in range(_SPLITS):
            rng = np.random.default_rng([settings.seed, number])
            parts, masks = split(mixture, rng), random_masks(_QUERIES_A_SPLIT, rng)
            scores = self._scores(mixture, [parts.shares(each) for each in (np.ones(masks.shape[1]), *masks)])
            effects = effects_of(masks, scores[1:], scores[0], settings)
            maps.append(parts.shares(membership(parts, effects, is_near)))
        shares = np.mean(maps, axis=0)

        def score(kept: np.ndarray) -> float:
            return float(self._scores(mixture, [kept])[0])

        sounds = [_around_events(((shares - a) / (b - a)).clip(0, 1), mixture, is_near) for a, b in _MASKS]
        sounds[-1][is_near] = 1  # a model may hear an event's faintest tail
        sound = self._least_that_removes(sounds, score, scores[0])
        is_sounding = sound.max(axis=1) > 0
        bursts = min(len(runs_of(is_sounding)), MOST_EVENTS)
        left = MOST_QUERIES - (self.queries - before) - _QUERIES_FOR_ALL_BURSTS - 2 * bursts
        is_needed = needed_bands(sound, mixture.power, score, left)
        if sound is sounds[-1] and not is_near.any():  # a steady sound, which is in every part
            shares = (shares + sound) / 2
        shares *= np.where(is_sounding[:, None] & is_needed, 1, _IGNORED_WEIGHT)
        return Cells.of(skipped + frames.start, shares), Cells.of(skipped + frames.start, sound * is_needed)

    def _least_that_removes(
        self, sounds: Sequence[np.ndarray], score: Callable[[np.ndarray], float], whole: float
    ) -> np.ndarray:
        """The first of these ever wider masks whose removal does enough.

        It must lower the answer half as far as removing the widest does, and take it below the threshold if
        removing the widest does.
        """
        before = self.target.value_at(whole)
        after = [self.target.value_at(score(1 - each)) for each in sounds]
        goal = (before + after[-1]) / 2
        if self.target.kind != "number" and after[-1] < self.target.threshold:
            goal = min(goal, self.target.threshold)
        return next((each for each, left in zip(sounds, after, strict=True) if left <= goal), sounds[0])

    def _scores(self, mixture: Mixture, shares: Sequence[np.ndarray]) -> np.ndarray:
        self.task.progress(_STAGE, self.queries % MOST_QUERIES, MOST_QUERIES)
        self.queries += len(shares)
        edits = [Remix(mixture, each) for each in shares]
        return self.target.score(self.task.asker.outputs(mixture.clip, edits, self.target))


@dataclass(frozen=True, eq=False)
class Burst:
    """A run of frames in which a sound is heard, with its `energy_by_band`."""

    sound: Cells
    box: Region
    energy_by_band: np.ndarray

    @property
    def energy(self) -> float:
        return float(self.energy_by_band.sum())


def _burst(first: int, shares: np.ndarray, clip: Clip) -> Burst:
    grid, sound = Grid(clip.rate), Cells.of(first, shares)
    energy = (sound.values**2 * grid.power(clip.samples, sound.frames)).sum(axis=0)
    edges = (np.array([first, first + len(shares)]) - 0.5) * grid.hop / grid.rate
    start, end = edges.clip(0, clip.seconds).round(4).tolist()
    return Burst(sound, Region(start, end, "", *band_of(energy, grid.band_hz)), energy)


def bursts_in(sound: Cells, clip: Clip) -> Iterator[Burst]:
    level = (sound.values**2 * Grid(clip.rate).power(clip.samples, sound.frames)).sum(axis=1)
    for run in runs_of(_is_heard(level, level.max() * _FAINTEST_EVENT)):
        if level[run].sum() > _NOTABLE_ENERGY * level.sum():
            yield _burst(sound.first + run.start, sound.values[run], clip)


def _around_events(sound: np.ndarray, mixture: Mixture, is_near: np.ndarray) -> np.ndarray:
    """Keeps a sound only in the bursts that touch an event. The same sound at other times is not tested."""
    level = (sound**2 * mixture.power).sum(axis=1)
    is_near = is_near if is_near.any() else ~is_near
    kept = np.zeros(len(level), bool)
    for event in runs_of(is_near):
        peak = max(level[event].max(), level[is_near].max() * _FAINTEST_EVENT)
        for run in runs_of(_is_heard(level, peak)):
            kept[run] |= run.start < event.stop and event.start < run.stop
    return sound * kept[:, None]


def _is_heard(level: np.ndarray, peak: float) -> np.ndarray:
    """True for the frames that are loud enough beside the `peak`, and for short pauses between them."""
    return minimum_filter1d(maximum_filter1d(level > _BURST_FLOOR * peak, _PAUSE_FRAMES), _PAUSE_FRAMES)


@dataclass
class _Trial:
    """Puts sounds to the model within the whole clip, in its own precision, exactly as they are played."""

    task: Task
    result: Explanation
    searched: int
    allowed: int
    answers: dict[Lift, np.ndarray] = field(default_factory=dict)

    @property
    def queries(self) -> int:
        return self.searched + len(self.answers)

    def answer(self, lift: Lift) -> np.ndarray:
        if lift not in self.answers:
            task, clip = self.task, self.task.heard
            task.progress(_STAGE, min(self.queries, MOST_QUERIES - 1), MOST_QUERIES)
            self.answers[lift] = task.asker.outputs(clip, [Masked(task.segments, lift=lift)], task.target)[0]
        return self.answers[lift]

    def confirmed(self, bursts: Sequence[Burst]) -> list[tuple[Event, Cells]]:
        """The bursts that make a difference, as events, strongest first. It tries those it can afford."""
        affordable = (self.allowed - self.searched - _QUERIES_FOR_ALL_BURSTS) // 2
        if not (bursts := bursts[: min(MOST_EVENTS, affordable)]):
            return []
        target, whole, blank = self.result.explained, self.result.logits, self.answer(Lift(True))
        tried = [whole, blank, *(answer for each in bursts for answer in self._pair(each))]
        scale = Scale(target, float(np.ptp(target.score(tried))))

        def role(burst: Burst) -> Role | None:
            found = role_of(scale, whole, blank, *self._pair(burst))
            return None if found == "against" else found

        roles = {each: role(each) for each in bursts}
        in_time = tuple(each.sound for each in sorted(bursts, key=lambda each: each.box.start))
        if not any(roles.values()) and scale.exceeds(whole, self.answer(Lift(False, in_time))):
            roles = dict.fromkeys(bursts, "helps")  # as when any two of three will do
        # One box around two bands that are each needed would take in all that lies between them.
        halves = self._halves(bursts[0]) if roles[bursts[0]] else []
        if halves and all("necessary" in (role(each) or "") for each in halves):
            roles = {each: role(each) for each in halves} | roles | {bursts[0]: None}

        def strength(burst: Burst) -> float:
            without, alone = target.score(self._pair(burst))
            return float(max(alone - target.score(blank), 0) - without)

        events = []
        for each in sorted(roles, key=strength, reverse=True):
            if found := roles[each]:
                box, (without, alone) = each.box, map(target.value, self._pair(each))
                events.append(
                    (Event(box.start, box.end, found, without, alone, box.low_hz, box.high_hz), each.sound)
                )
        return events

    def _pair(self, burst: Burst) -> list[np.ndarray]:
        """The outputs without it, and with it alone."""
        return [self.answer(Lift(solo, (burst.sound,))) for solo in (False, True)]

    def _halves(self, burst: Burst) -> list[Burst]:
        """Its low and its high sound, if half an octave or more of near silence lies between them."""
        energy, clip = burst.energy_by_band, self.task.heard
        if not (cut := valley(energy)):
            return []
        sides = [np.isin(np.arange(len(energy)), range(*ends)) for ends in pairwise([0, cut, len(energy)])]
        low, high = (_burst(burst.sound.first, burst.sound.values * side, clip) for side in sides)
        return [low, high] if (high.box.low_hz or 0) > 1.5 * (low.box.high_hz or 0) else []
