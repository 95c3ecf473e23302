"""Masking one clip for `auto`: which fill to use, how noisy the model is, and what has been asked so far."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...audio.clip import Clip
from ...edits.masks import CUT, SILENCE, Fill, Masked
from ...errors import Cancelled, EarmarkError
from ..explanation import Explanation
from ..masks import mask_to_text
from ..search import Range
from ..settings import AUTO, Settings
from ..task import Task
from .pieces import pieces_of

# The noise of a fill is always the same, so that no seed can move an event.
BACKGROUND, _NOISE = Fill("background", 7), Fill("steady", 7)
_CLEAR_OF_NOISE = 20
_FEWEST_SPLITS, _SPLITS_A_SECOND, _BESIDES_SPLITS = 13, 2.5, 14


def most_splits(seconds: float) -> float:
    return max(_FEWEST_SPLITS, _SPLITS_A_SECOND * seconds)


def usual_queries(seconds: float, settings: Settings) -> int:
    return min(round(2 * most_splits(seconds) + _BESIDES_SPLITS), settings.queries)


@dataclass(frozen=True)
class _Delayed:
    """The edit that measures a model's noise: the clip comes 1 ms later."""

    key: str = "1 ms later"

    def render(self, clip: Clip) -> Clip:
        return replace(
            clip, samples=np.pad(clip.samples, (clip.rate // 1000, 0), "edge")[: len(clip.samples)]
        )


class Masker:
    """Puts masks of a clip's ticks to the model, and counts them. Unless a `fill` is given, it picks one.

    `whole` is the untouched clip's score, and `everything` the mask that keeps it all.
    """

    def __init__(self, task: Task, fill: Fill | None = None) -> None:
        self.task, self.ticks, self.is_half = task, task.segments.ticks, False
        self.everything = np.ones(len(self.ticks), bool)
        self.pieces = pieces_of(task.heard.samples, self.ticks)
        self._named = fill or {AUTO: None, "noise": _NOISE, "zeros": SILENCE}[task.settings.fill]
        self._asked, self._unmasked = dict[tuple[str, bool], Masked](), 0
        self.whole = float(task.target.score(self.ask([self.everything], SILENCE)[0]))

    @property
    def queries(self) -> int:
        return len(self._asked) + self._unmasked

    @property
    def left(self) -> int:
        return self.task.settings.queries - self.queries

    def ask(self, masks: Sequence[np.ndarray], fill: Fill | None = None, *, half: bool = False) -> np.ndarray:
        task, edits = self.task, [self.task.mask(kept, fill or self.fill) for kept in masks]
        usual = usual_queries(task.heard.seconds, task.settings)
        task.progress("Querying the model", self.queries, max(usual, self.queries + len(edits)))
        try:
            outputs = task.asker.outputs(task.heard, edits, task.target, half=half)
        except EarmarkError:
            self._unmasked += 1
            raise
        self._asked |= {(each.key, half): each for each in edits}
        return outputs

    def rough(self, masks: Sequence[np.ndarray]) -> np.ndarray:
        """Scores for a search, which are in 16 bits once `try_half` has found that good enough."""
        return self.task.target.score(self.ask(masks, half=self.is_half))

    def try_half(self) -> None:
        ends = [self.task.mask(kept, self.fill) for kept in (self.everything, ~self.everything)]
        self.is_half = self.fill != CUT and self.task.asker.half_agrees(
            self.task.heard, ends, self.task.target
        )

    def repeated(self, times: int) -> np.ndarray:
        self._unmasked += times - 1
        return self.task.repeated(times)

    @cached_property
    def noise(self) -> float:
        """How far the score moves when nothing that matters has changed."""
        task, self._unmasked = self.task, self._unmasked + 1
        later = task.asker.outputs(task.heard, [_Delayed()], task.target)
        return abs(float(task.target.score(later)[0]) - self.whole)

    @property
    def fill(self) -> Fill:
        return self._fill_and_blank[0]

    @property
    def blank(self) -> float:
        """The score with all of the clip masked."""
        return self._fill_and_blank[1]

    @property
    def warnings(self) -> tuple[str, ...]:
        if self._named or self.fill in (BACKGROUND, SILENCE):
            return ()
        how = "cut parts out" if self.fill == CUT else "are white noise"
        return (
            f"The answer depends on what fills a mask. "
            f"Silence and the clip's background do not work here, so the masks {how}.",
        )

    @cached_property
    def _fill_and_blank(self) -> tuple[Fill, float]:
        """The most natural fill that takes the answer away.

        A fill must not be the evidence: silence is a cue to some models, and a steady background to others.
        """
        task, blanks, failures = self.task, dict[Fill, np.ndarray](), []
        may_cut = task.settings.crops and task.model.takes_crops
        is_said = task.target.says(task.target.best(task.untouched))
        for fills in [[self._named]] if self._named else [[BACKGROUND, SILENCE], [CUT] * may_cut, [_NOISE]]:
            for fill in fills:
                try:
                    blanks[fill] = self._blank_under(fill)
                except Cancelled:
                    raise
                except EarmarkError as error:  # many models divide by the level, or take only one length
                    failures.append(error)
            if usable := {
                fill: each for fill, each in blanks.items() if not (is_said and task.target.says(each))
            }:
                break
        if not blanks:
            raise failures[-1]
        falls = {
            fill: self.whole - float(task.target.score(each)) for fill, each in (usable or blanks).items()
        }
        span = Range.of(task.target, self.whole - max(falls.values()), self.whole)

        def is_good(fall: float) -> bool:
            """It does half of what the best fill does, or takes the answer away by far more than noise."""
            is_clear = usable and is_said and not task.model.step and fall > _CLEAR_OF_NOISE * self.noise
            return bool(is_clear or (span.low < span.high and span.share(self.whole - fall) <= 0.5))

        fill = next((fill for fill, fall in falls.items() if is_good(fall)), next(iter(falls)))
        # Silence is simpler to speak of, if it does just the same.
        fill = SILENCE if math.isclose(falls.get(SILENCE, math.inf), falls[fill], rel_tol=0.01) else fill
        return fill, self.whole - falls[fill]

    def _blank_under(self, fill: Fill) -> np.ndarray:
        """Cutting cannot leave nothing, so the clip's lower-scoring half stands in for that."""
        if fill != CUT:
            return self.ask([~self.everything], fill)[0]
        size = len(self.ticks)
        first = np.arange(size) < (self.pieces.best_cut(0, size) or size // 2)
        return min(self.ask([first, ~first], CUT), key=lambda each: float(self.task.target.score(each)))

    def result(self, curve: np.ndarray) -> Explanation:
        """A result with this curve of the ticks, and the cost so far."""
        task, importance = self.task, self.task.segments.means(curve, self.ticks)
        # Saved answers cost nothing now, but the figure should not depend on what was asked before.
        passes = self.queries if task.asker.reused else round(task.asker.passes(task.heard), 2)
        return replace(
            task.flat_result(self.queries, half=self.is_half),
            importance=importance,
            signed=importance,
            passes=passes,
            tick_length=self.ticks.length,
            masks=tuple(dict.fromkeys(mask_to_text(each) for each in self._asked.values() if each.spans)),
        )
