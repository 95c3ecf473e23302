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
_FILLS_DISAGREE, _FEWEST_FOR_A_VOTE = 0.2, 30  # a share of the score's range, and queries
_FEWEST_SPLITS, _SPLITS_A_SECOND, _BESIDES_SPLITS = 10, 2.2, 20
_CROP_SECONDS, _CROP_SHARE = 0.5, 1 / 8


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

    `whole` is the untouched clip's score, and `is_said` whether the model gives the target for it.
    `everything` is the mask that keeps it all.
    """

    def __init__(self, task: Task, fill: Fill | None = None) -> None:
        self.task, self.ticks, self.is_half = task, task.segments.ticks, False
        self.everything = np.ones(len(self.ticks), bool)
        self.pieces = pieces_of(task.heard.samples, self.ticks)
        self._named = fill or {AUTO: None, "noise": _NOISE, "zeros": SILENCE}[task.settings.fill]
        self._may_cut = task.settings.crops and task.model.takes_crops and task.settings.fill == AUTO
        self._asked, self._unmasked = dict[tuple[str, bool], Masked](), 0
        self._failures: list[EarmarkError] = []
        (untouched,) = self.ask([self.everything], SILENCE)
        self.whole, self.is_said = float(task.target.score(untouched)), task.target.says(untouched)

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
        outputs = task.asker.outputs(task.heard, edits, task.target, half=half)
        self._asked |= {(each.key, half): each for each in edits}
        return outputs

    def _unless_refused(self, masks: Sequence[np.ndarray], fill: Fill) -> np.ndarray | None:
        """None if the model fails. Many divide by the level, or take only one length."""
        if fill == CUT and not self._may_cut:
            return None
        try:
            return np.concatenate([self.ask(part, fill) for part in (masks[:1], masks[1:]) if part])
        except Cancelled:
            raise
        except EarmarkError as error:
            self._failures.append(error)
            self._unmasked, self._may_cut = self._unmasked + 1, self._may_cut and fill != CUT
            return None

    def rough(self, masks: Sequence[np.ndarray]) -> np.ndarray:
        """Scores for a search, which are in 16 bits once `try_half` has found that good enough."""
        return self.task.target.score(self.ask(masks, half=self.is_half))

    def crops(self) -> np.ndarray | None:
        """The outputs for a short excerpt around each piece, unless those are refused or are costly."""
        model, size = self.task.model, len(self.ticks)
        if model.is_padded or model.sliding or self.left < 3 * len(self.pieces):
            return None
        reach = min(_CROP_SECONDS / self.ticks.seconds, _CROP_SHARE * size) / 2
        masks = np.abs(np.arange(size) - self.pieces.middles.clip(reach, size - reach)[:, None]) <= reach
        return self._unless_refused(list(masks), CUT)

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
            f"Silence or the clip's background misleads the model, so the masks {how}.",
        )

    @cached_property
    def _fill_and_blank(self) -> tuple[Fill, float]:
        """The most natural fill that takes the answer away.

        A fill must not be the evidence: silence is a cue to some models, and a steady background to others.
        """
        task, is_said, blanks = self.task, self.is_said, dict[Fill, np.ndarray]()
        for fills in [[self._named]] if self._named else [[BACKGROUND, SILENCE], [CUT], [_NOISE]]:
            blanks |= {fill: each for fill in fills if (each := self._blank_under(fill)) is not None}
            if usable := {
                fill: each for fill, each in blanks.items() if not (is_said and task.target.says(each))
            }:
                break
        if not blanks:
            raise self._failures[-1]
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
        if is_said and not self._named and self._is_heard(fill, falls[fill]):
            blank = self._blank_under(_NOISE)
            if blank is not None and not task.target.says(blank):
                return _NOISE, float(task.target.score(blank))
        return fill, self.whole - falls[fill]

    def _is_heard(self, fill: Fill, fall: float) -> bool:
        """Whether the model hears the fill: on the clip's halves, cutting and noise both outvote it.

        A model that counts drum beats takes a quiet stretch for one more, though the blank clip looks fine.
        """

        def apart(*fills: Fill) -> float:
            outputs = [self._unless_refused(self._halves, each) for each in fills]
            scores = [self.task.target.score(each) for each in outputs if each is not None]
            return float(np.abs(scores[0] - scores[1]).mean()) if scores[1:] else 0

        return (
            self.left >= _FEWEST_FOR_A_VOTE
            and apart(fill, CUT) > _FILLS_DISAGREE * fall
            and apart(fill, _NOISE) > _FILLS_DISAGREE * fall
            and 2 * apart(CUT, _NOISE) < apart(fill, CUT) + apart(fill, _NOISE)
        )

    @property
    def _halves(self) -> list[np.ndarray]:
        size = len(self.ticks)
        first = np.arange(size) < (self.pieces.best_cut(0, size) or size // 2)
        return [first, ~first]

    def _blank_under(self, fill: Fill) -> np.ndarray | None:
        """Cutting cannot leave nothing, so the clip's lower-scoring half stands in for that."""
        outputs = self._unless_refused(self._halves if fill == CUT else [~self.everything], fill)
        return None if outputs is None else outputs[self.task.target.score(outputs).argmin()]

    def result(self, curve: np.ndarray) -> Explanation:
        """A result with this curve of the ticks, and the cost so far."""
        task, importance = self.task, self.task.segments.means(curve, self.ticks)
        # Saved answers cost nothing now, but the figure should not depend on what was asked before.
        saved_by_cuts = sum(1 - each.kept.mean() for each in self._asked.values() if each.fill == CUT)
        passes = self.queries - saved_by_cuts if task.asker.reused else task.asker.passes(task.heard)
        return replace(
            task.flat_result(self.queries, half=self.is_half),
            importance=importance,
            signed=importance,
            passes=round(passes, 2),
            tick_length=self.ticks.length,
            masks=tuple(dict.fromkeys(mask_to_text(each) for each in self._asked.values() if each.spans)),
        )
