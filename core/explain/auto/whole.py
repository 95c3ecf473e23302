"""`auto` on a clip that the model hears whole: choose fills, search, test the result, and judge it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from ...edits.masks import CUT, SILENCE, Fill
from ...edits.segments import Segments
from ...errors import Cancelled, EarmarkError
from ..events import Check, Trust, find_events, most_events
from ..explanation import Explanation
from ..masks import mask_to_text, number_of
from ..settings import AUTO, Settings
from ..task import NOT_STABLE, NOTHING_STANDS_OUT, Task, not_repeatable, why_constant, with_findings
from .probes import Oracle, window_starts
from .search import UNSTABLE, Found, Search, among_best, window_ticks

T = TypeVar("T")

_MOST_PER_SECOND, _ALWAYS_ALLOWED = 60, 300
_USUAL_PER_SECOND, _USUAL_BESIDES, _USUAL_SECONDS = 12, 25, 25
_USUAL_PASSES = 50
_PRECISION_TRIALS = 4
_FEWEST_FOR_FILLS, _FEWEST_FOR_CHECKS, _SPARED_FOR_CHECKS, _SPARED_FOR_EVENTS = 40, 100, 26, 6
_SHARE_CHECKED, _RANDOM_PLACES = 0.2, 2
_REPEATS_IF_UNSTEADY = 6
_USELESS_FILL = 0.3  # of what the best fill takes from the score
_DISAGREES, _PLAIN_DIFFERENCE = 0.25, 0.4  # a share of the fall under the fill used, and a probability
_FINER_SECONDS, _MOST_SEGMENTS = (0.02, 0.01, 0.005, 0.002, 0.001), 20_000


@dataclass(frozen=True, eq=False)
class Explained:
    """The result, with the `runs` of its ticks that were worth testing, and the `fill` to test them under."""

    result: Explanation
    runs: list[slice]
    fill: Fill


def usual_queries(seconds: float, settings: Settings) -> int:
    return min(round(_USUAL_PER_SECOND * min(seconds, _USUAL_SECONDS) + _USUAL_BESIDES), settings.queries)


def usual_passes(seconds: float, settings: Settings) -> int:
    return min(usual_queries(seconds, settings), _USUAL_PASSES)


def explain_whole(task: Task, *, cuts: bool = True) -> Explained:
    """A model may fail on some lengths. It is then asked again without cuts, and then without crops."""
    run = _Run(task)
    task.progress("Querying the model", 0, run.usual)
    if task.settings.crops and task.model.takes_crops and run.unless_refused(run.try_a_crop):
        for takes_cuts in (True, False) if cuts and task.settings.fill == AUTO else (False,):
            if explained := run.unless_refused(partial(run.explain, takes_crops=True, takes_cuts=takes_cuts)):
                return explained
    return run.explain(takes_crops=False, takes_cuts=False)


class _Run:
    """One explanation's queries, and what they cost."""

    def __init__(self, task: Task) -> None:
        self.task, self.ticks, seconds = task, task.segments.ticks, task.heard.seconds
        self.rng = np.random.default_rng(task.settings.seed)
        self.usual = usual_queries(seconds, task.settings)
        budget = min(task.settings.queries, max(_ALWAYS_ALLOWED, round(_MOST_PER_SECOND * seconds)))
        self.oracle, self.jitter = Oracle(task, budget), 0.0

    def unless_refused(self, attempt: Callable[[], T]) -> T | None:
        """None if the model fails. A failure that has nothing to do with length comes up again later."""
        try:
            return attempt()
        except Cancelled:
            raise
        except EarmarkError:
            self.oracle.refusals += 1
            return None

    def try_a_crop(self) -> bool:
        self._choose_precision(takes_crops=True)
        self.oracle.untouched()
        return bool(len(self.oracle([self.oracle.only(0, window_ticks(self.ticks))], CUT)))

    def explain(self, *, takes_crops: bool, takes_cuts: bool) -> Explained:
        task, oracle = self.task, self.oracle
        self._choose_precision(takes_crops)
        oracle.untouched()
        has_checks = oracle.budget >= _FEWEST_FOR_CHECKS
        oracle.spare = _SPARED_FOR_CHECKS if has_checks else _SPARED_FOR_EVENTS * task.events
        samples = self.task.heard.samples
        found = Search(
            oracle,
            samples,
            self.ticks,
            self._fills,
            takes_crops,
            takes_cuts,
            bool(task.model.step),
            self.rng,
            self._preview,
        ).run()
        oracle.spare = 0
        trust, flat = None, replace(found, curve=0 * found.curve, runs=[])
        if task.is_constant(np.r_[found.curve, 0] + oracle.untouched()):
            found, warnings = flat, [why_constant(self.task.heard, task.model.spec, even_untouched=True)]
        elif np.abs(found.curve - np.median(found.curve)).max() < 2 * self.jitter:
            why = f"{not_repeatable(self.jitter)} Nothing stands out from that noise, so the curve is flat."
            found, warnings = flat, [why]
        else:
            deletion, insertion = self._against_random(found) if has_checks else (None, None)
            trust = Trust(found.stability, deletion, insertion, number_of(found.fill))
            warnings = [not_repeatable(self.jitter)] if self.jitter > 0.1 * np.abs(found.curve).max() else []
        runs = [] if found.is_level else found.runs
        result = replace(self._so_far(found.curve), trust=trust)
        if task.events:
            tested = runs[: most_events(oracle.left)]
            dips = [run for run in tested if found.curve[run].mean() < 0]
            findings = find_events(
                tested, self.ticks, result.explained, partial(self._exact, found.fill), found.fill, dips
            )
            result = _on_finer_grid(with_findings(result, findings), found.curve)
        warnings += _doubts(result, found) if trust else []
        masks = tuple(mask_to_text(each) for each in oracle.asked.values() if each.spans)
        result = replace(result, queries=oracle.used, passes=self._passes(), masks=masks)
        return Explained(replace(result, warnings=(*result.warnings, *warnings)), runs, found.fill)

    def _choose_precision(self, takes_crops: bool) -> None:
        width = window_ticks(self.ticks)
        masks = (
            self.oracle.only(start, start + width)
            for start in window_starts(len(self.ticks), width, _PRECISION_TRIALS)
        )
        trials = [self.task.mask(kept, CUT if takes_crops else Fill("steady", 1)) for kept in masks]
        self.oracle.half = self.task.asker.half_agrees(self.task.heard, trials, self.task.target)

    def _exact(self, fill: Fill, masks: Sequence[np.ndarray]) -> np.ndarray:
        self.oracle.asked |= {(edit := self.task.mask(kept, fill)).key: edit for kept in masks}
        return self.task.ask(fill)(masks)

    def _passes(self) -> float:
        return round(self.task.asker.passes(self.task.heard), 2)

    def _so_far(self, curve: np.ndarray) -> Explanation:
        flat = self.task.flat_result(self.oracle.used, half=self.oracle.half)
        importance = flat.segments.means(curve, self.ticks)
        return replace(
            flat,
            importance=importance,
            signed=importance,
            passes=self._passes(),
            tick_length=self.ticks.length,
        )

    def _preview(self, curve: np.ndarray) -> None:
        if self.task.preview:
            self.task.preview(self._so_far(curve))

    def _fills(self) -> list[Fill]:
        """The most natural first. A fill that itself sounds like the class cannot mask it."""
        oracle, seed = self.oracle, self.task.settings.seed
        oracle.refusals += 1
        if not self.task.is_constant(self.task.repeated(2)):
            self.jitter = float(np.ptp(self.task.repeated(_REPEATS_IF_UNSTEADY)))
        draw = int(np.random.default_rng(seed).integers(_REPEATS_IF_UNSTEADY, 2**31))
        noise, background = Fill("steady", draw), Fill("background", draw)
        if self.task.settings.fill != AUTO:
            return [noise if self.task.settings.fill == "noise" else SILENCE]
        falls = {}
        for fill in (background, SILENCE, noise)[oracle.budget < _FEWEST_FOR_FILLS :]:
            try:
                falls[fill] = oracle.untouched() - oracle.blank(fill)
            except EarmarkError as error:  # many models divide by the level, or take its log
                if fill == noise or isinstance(error, Cancelled):
                    raise
        most = max(falls.values())
        usable = [fill for fill, fall in falls.items() if most <= 0 or fall >= _USELESS_FILL * most]
        return [fill for fill in usable if fill != noise] or [noise]

    def _against_random(self, found: Found) -> tuple[Check, Check]:
        """Deletion and insertion. Random masks are the curve's own, moved: scattered ones would hurt more."""
        curve = found.curve
        top = among_best(curve, math.ceil(_SHARE_CHECKED * len(curve)))
        shifts = (np.arange(_RANDOM_PLACES) + self.rng.uniform(0.4, 0.6, _RANDOM_PLACES)) / _RANDOM_PLACES
        moved = np.array([np.roll(top, round(shift * len(curve))) for shift in shifts])

        def check(own: np.ndarray, random: np.ndarray) -> Check:
            return Check(*(float(self.oracle(masks, found.fill).mean()) for masks in ([own], random)))

        return check(~top, ~moved), check(top, moved)


def _on_finer_grid(result: Explanation, curve: np.ndarray) -> Explanation:
    """Unless the user chose the segments, they are made short enough to show the strongest event."""
    ticks, strongest = result.masking_segments, next(iter(result.events), None)
    is_chosen = result.settings.segment_seconds != Settings.segment_seconds
    if is_chosen or not strongest or (half := (strongest.end - strongest.start) / 2) > _FINER_SECONDS[0]:
        return result
    seconds = next((each for each in _FINER_SECONDS if each <= half), _FINER_SECONDS[-1])
    each = max(1, round(seconds / ticks.seconds), math.ceil(len(ticks) / _MOST_SEGMENTS))
    segments = Segments(ticks.samples, each * ticks.length, ticks.rate)
    importance = segments.means(curve, ticks)
    return replace(result, segments=segments, importance=importance, signed=importance)


def _doubts(result: Explanation, found: Found) -> list[str]:
    trust, is_level = result.trust, found.is_level
    assert trust
    is_unstable = trust.stability is not None and trust.stability < UNSTABLE and not is_level
    doubts = {
        f"{NOT_STABLE}: two halves of its first queries gave quite different curves. "
        "Another seed may point to other moments.": is_unstable,
        f"{NOTHING_STANDS_OUT}: the curve is nearly level.": is_level,
        f"{NOTHING_STANDS_OUT}: the curve's top parts move the score no more than random ones do.": (
            trust.beats_random is False and not is_level
        ),
    }
    return [doubt for doubt, applies in doubts.items() if applies] + _disagreement(result, found)


def _disagreement(result: Explanation, found: Found) -> list[str]:
    """Where the model keeps its answer under another fill, by a margin that the one used wipes out."""
    target, own = result.explained, found.falls.get(found.fill, 0)
    whole = float(target.score(result.logits))
    for fill, fall in found.falls.items():
        used, other = (target.value_at(whole - each) for each in (own, fall))
        is_plain = target.kind == "number" or other - used > _PLAIN_DIFFERENCE
        if result.supporting and own > 0 and fall < _DISAGREES * own and is_plain:
            otherwise = "With silence in their place" if fill == SILENCE else fill.in_place_of("them")
            return [
                f"The answer depends on what fills a mask. {found.fill.in_place_of('the likeliest parts')}, "
                f"the model gives {target.format(used)}. {otherwise}, it gives {target.format(other)}."
            ]
    return []
