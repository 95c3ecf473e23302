"""From events in time to sounds in time and frequency.

The events say where to look. `parts` and `bands` find the sound there, and each burst of it is put to the
model as events are: alone, and taken out of the mixture. Only those that the answers confirm get a box.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...ask.windows import USUAL_WINDOW
from ...audio.clip import Clip
from ...audio.regions import Region
from ...audio.spectrogram import Cells, Grid
from ...edits.lifting import Lift, lift_of
from ...edits.masks import Masked
from ...models.target import Target
from ..events import Event, Masking, Role, Scale, mask_of, role_of, runs_of
from ..explanation import Explanation, holds_without
from ..search import Range
from ..task import Task
from ..versions import fill_of
from .bands import needed_bands, ranges_of, sounding_bands
from .map import FrequencyMap
from .parts import Mixture, Remix, sound_map, split

MOST_QUERIES = 150  # for a clip, or for each window of a long recording
_FACTORIZATIONS, _SPLITS_OF_BANDS = 2, 8
_QUERIES_FOR_ALL_BURSTS = 4  # the blank clip, and the bursts together
_MOST_WINDOWS = 3  # of a long recording
_CONTEXT_FRAMES, _NEAR_FRAMES, _PAUSE_FRAMES = 100, 3, 7
# Three ever wider masks. Each rises from 0 to 1 between these two values of the map, so the last takes all.
_MASKS = ((0.25, 0.65), (0.1, 0.3), (-1.0, 0.0))
_IGNORED_WEIGHT = 0.4
_BURST_FLOOR, _FAINTEST_EVENT = 10 ** (-22 / 10), 10 ** (-20 / 10)
_NOTABLE_ENERGY = 0.02
_MOST_OF_A_CLIP, _WIDEST_HUM_HZ = 0.6, 200
_STANDS_OUT, _BANDS_AROUND = 10 ** (8 / 10), 31
_STAGE = "Finding the sounds"


def with_frequency(task: Task, result: Explanation) -> Explanation:
    """Refined if that was asked for, or if time explains nothing and `auto` has queries to spare."""
    if task.settings.frequency:
        return refined(task, result)
    if not _is_worth_trying(task, result):
        return result
    tried, queries = _attempt(task, result)
    target, alone = result.explained, tried.masking and tried.masking.alone
    is_enough = target.kind == "number" or (alone or 0) >= target.threshold
    if tried.frequency and not holds_without(tried) and _is_a_tone(tried) and is_enough:
        return replace(tried, passes=tried.passes and tried.passes + queries)
    return replace(result, queries=result.queries + queries, passes=result.passes and result.passes + queries)


def refined(task: Task, result: Explanation) -> Explanation:
    """The same curve, with a map, and with a band for each event whose sound the model confirms."""
    return _attempt(task, result)[0]


def _attempt(task: Task, result: Explanation) -> tuple[Explanation, int]:
    """The refined result, and the queries that it took, which count even if no sound was found.

    Sounds must be the whole answer if the events in time were. If not, they are tried once more, as wide as
    they can be, and after that the events stay as they were.
    """
    search = _Search(task, result.explained)
    for takes_all in (False, True):
        found, queries = _with_sounds(task, result, replace(search, takes_all=takes_all))
        if not (found.frequency and holds_without(found) and result.masking and result.masking.removes):
            return found, queries
        if not task.settings.frequency:
            break
    note = "The answer survives the lifting out of every sound that was found, so no event has a band."
    return replace(result, warnings=(*result.warnings, note)), queries


def _with_sounds(task: Task, result: Explanation, search: "_Search") -> tuple[Explanation, int]:
    clip, target, grid = task.heard, result.explained, Grid(task.heard.rate)
    events = [] if _explains_nothing(result, clip) else result.supporting
    tiles, bursts = list[Cells](), list[Burst]()
    for stretch in _stretches(clip, result) if clip.samples.any() else ():
        tile, sounds = search.within(stretch, events)
        tiles.append(tile)
        bursts += (burst for sound in sounds for burst in bursts_in(sound, clip))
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
    without, alone = (trial.answer(lift_of(supporting, solo)) for solo in (False, True))
    removes = not target.says(without) if target.says(result.logits) else None
    with_sounds = replace(
        result,
        events=tuple(event for event, _ in listed),
        masking=Masking(
            fill_of(result), target.value(without), target.value(alone), target.value(alone), removes
        ),
        context=(),
        frequency=FrequencyMap(grid.rate, tuple(tiles), tuple(sound for _, sound in listed), trial.queries),
    )
    return with_sounds, trial.queries


def frequency_passes(task: Task) -> float:
    """About how many passes over the clip it adds. In a long recording, only a few seconds are searched."""
    share = min(1, USUAL_WINDOW * _MOST_WINDOWS / task.heard.seconds) if task.is_long else 1
    return MOST_QUERIES * share * task.settings.frequency


def _is_worth_trying(task: Task, result: Explanation) -> bool:
    settings, target = task.settings, result.explained
    can_afford = settings.explainer.adaptive and result.queries + MOST_QUERIES // 2 <= settings.queries
    is_given = not result.opposing if target.kind == "number" else bool(target.says(result.logits))
    return can_afford and is_given and not result.window and _explains_nothing(result, task.heard)


def _explains_nothing(result: Explanation, clip: Clip) -> bool:
    """Whether no moment stands out, or the clip has a steady sound and nearly any moment seems to matter."""
    if result.window or not result.supporting:
        return not result.supporting
    covered = sum(each.end - each.start for each in result.supporting) / clip.seconds
    moved = result.trust and result.trust.deletion
    whole = float(result.explained.score(result.logits))
    is_anywhere = moved and whole - moved.random > _MOST_OF_A_CLIP * (whole - moved.top)
    return bool(covered >= _MOST_OF_A_CLIP or is_anywhere or holds_without(result)) and _has_steady_sound(
        clip
    )


def _has_steady_sound(clip: Clip) -> bool:
    """Whether some band stands above those around it most of the time."""
    grid = Grid(clip.rate)
    power = grid.power(clip.samples, grid.frames_over(0, len(clip.samples)))
    usual = np.quantile(power, 0.25, axis=0) / grid.band_weights.sum(axis=1)
    return bool((usual > _STANDS_OUT * np.median(_around(usual, _BANDS_AROUND), axis=1)).any())


def _is_a_tone(result: Explanation) -> bool:
    """Whether the strongest sound is narrow. A broad one adds little to the result in time."""
    low, high = result.events[0].low_hz, result.events[0].high_hz
    return low is not None and high is not None and high - low <= max(_WIDEST_HUM_HZ, low)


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
    takes_all: bool = False
    asked: set[str] = field(default_factory=set)

    @property
    def queries(self) -> int:
        return len(self.asked)

    def within(self, stretch: Region, events: Sequence[Event]) -> tuple[Cells, list[Cells]]:
        """The map of a stretch, and the mask of each sound in it, on the whole clip's frames."""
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
            around = np.flatnonzero(_around(is_near, 2 * _CONTEXT_FRAMES + 1).any(axis=1))
            frames, is_near = frames[around[0] : around[-1] + 1], is_near[around[0] : around[-1] + 1]
        mixture, before, target = Mixture(clip, frames), self.queries, self.target
        everything = np.ones_like(mixture.power)
        scores = partial(self._scores, mixture)
        blank, whole = scores([0 * everything, everything]).tolist()
        shares = sound = everything * (is_near[:, None] if is_near.any() else 1)
        # Unasked, only a steady sound is looked for, and that is in every part.
        if settings.frequency and whole > blank:
            span, maps = Range.of(target, blank, whole, step=self.task.model.step), []
            # Each factorization errs in its own way, so their mean is better than either.
            for number in range(_FACTORIZATIONS):
                parts = split(mixture, np.random.default_rng([0, number]))
                maps.append(sound_map(parts, scores, span, is_near))
            shares = np.mean(maps, axis=0)
            sounds = [
                _around_events(((shares - a) / (b - a)).clip(0, 1), mixture, is_near) for a, b in _MASKS
            ]
            sounds[-1][is_near] = 1  # a model may hear an event's faintest tail
            sounds = sounds[-1:] if self.takes_all else sounds
            sound = self._least_that_removes(sounds, lambda kept: float(scores([kept])[0]), whole)
        (without,) = scores([1 - sound]).tolist()
        is_needed = np.ones(sound.shape[1], bool)
        if whole > without and not self.task.is_constant(np.array([whole, without])):
            is_needed = needed_bands(
                (sound**2 * mixture.power).sum(axis=0),
                lambda masks: scores([1 - sound * ~each for each in masks]),
                Range.of(target, without, whole, step=self.task.model.step),
                _SPLITS_OF_BANDS,
                lambda: MOST_QUERIES - (self.queries - before) - 30,
            )
        shares = shares * np.where((sound.max(axis=1) > 0)[:, None] & is_needed, 1, _IGNORED_WEIGHT)
        bands = (mask_of([each], len(is_needed)) for each in ranges_of(is_needed, grid.band_hz))
        first = skipped + frames.start
        return Cells.of(first, shares), [
            Cells.of(first, _around_events(sound * is_needed * each, mixture, is_near)) for each in bands
        ]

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
        edits = [Remix(mixture, each) for each in shares]
        self.asked |= {f"{mixture.clip.digest} {each.key}" for each in edits}
        return self.target.score(self.task.asker.outputs(mixture.clip, edits, self.target))


@dataclass(frozen=True, eq=False)
class Burst:
    """A run of frames in which a sound is heard. Its `box` holds all of its mask."""

    sound: Cells
    box: Region
    energy: float


def _burst(first: int, shares: np.ndarray, clip: Clip) -> Burst:
    grid, frames = Grid(clip.rate), range(first, first + len(shares))
    energy = (shares**2 * grid.power(clip.samples, frames)).sum(axis=0)
    bands = sounding_bands(energy)
    edges = (np.array([frames.start, frames.stop]) - 0.5) * grid.hop / grid.rate
    start, end = edges.clip(0, clip.seconds).round(4).tolist()
    # A band reaches to its neighbours' centres.
    low, high = grid.band_hz[np.clip([bands.start - 1, bands.stop], 0, len(energy) - 1)].tolist()
    box = Region(start, end, "", float(math.floor(low)), float(math.ceil(high)))
    return Burst(Cells.of(first, shares * mask_of([bands], len(energy))), box, float(energy[bands].sum()))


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


def _around(values: np.ndarray, width: int) -> np.ndarray:
    """A row for each value, with its neighbours on both sides. `width` is odd."""
    return sliding_window_view(np.pad(values, width // 2, "edge"), width)


def _is_heard(level: np.ndarray, peak: float) -> np.ndarray:
    """True for the frames that are loud enough beside the `peak`, and for short pauses between them."""
    is_near = np.any(_around(level > _BURST_FLOOR * peak, _PAUSE_FRAMES), axis=1)
    return np.all(_around(is_near, _PAUSE_FRAMES), axis=1)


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
        if not (bursts := bursts[:affordable]):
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
