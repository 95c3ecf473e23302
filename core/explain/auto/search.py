"""Which probes to run next, and the curve and stretches that they add up to.

Cheap probes name suspects. All suspects are then masked at once and brought back one piece at a time:
a model notices a sound most when nothing else in the clip already says the same.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from ...edits.masks import CUT, SILENCE, Fill
from ...edits.segments import Segments
from ..events import is_even, runs_of
from .edges import Trimmer
from .evidence import FAINT, from_dropping, from_restoring, scaled, settled
from .pieces import Pieces, pieces_of
from .probes import Oracle, Sweep, correlation, crops, kept_and_dropped, marginal, partners, tipping_points

_WINDOW_SECONDS, _GRAIN_SECONDS, _FEWEST_WINDOWS = 0.5, 0.1, 4
_CROPS_A_WIDTH, _MOST_CROPS = 4, 240
_WINDOWS_A_WIDTH, _MOST_WINDOWS = 3, 60
_SUSPECT = (0.3, 0.08)  # of the first curve's peak: the second is tried if the first confirms nothing
_USUAL_PIECES, _MOST_PIECES, _PIECES_DROPPED, _MOST_ORDERS = 48, 100, 6, 12
_SKIPPED_SHARE = 0.25
# As shares of the score's range, from the untouched clip to the blank one:
_CONFIRMS, _SWEEP_SUFFICES, _NO_EFFECT, _NEEDED = 0.06, 0.3, 0.02, 0.35
_GOOD_FILL = 0.5  # of what the best fill takes from the score
UNSTABLE = 0.6  # a sweep's stability
_RIVALS_RESTORING = 0.4  # of the largest effect of bringing a piece back
_PARTNER = 0.5  # of the score's range
_DIP = 0.4  # of the largest effect
_SHORT_SECONDS, _EVERYWHERE = 0.1, 0.95


@dataclass(frozen=True, eq=False)
class Found:
    """A `curve` for each tick, and the `runs` of ticks that it suggests, strongest first.

    `falls` has what each fill took from the score in place of the suspects. `fill` is the one used.
    """

    curve: np.ndarray
    runs: list[slice]
    fill: Fill
    falls: dict[Fill, float]
    stability: float | None

    @property
    def is_level(self) -> bool:
        """The evidence is everywhere, or so nearly that naming a stretch would say nothing."""
        longest = max((run.stop - run.start for run in self.runs), default=0)
        return is_even(self.curve) or longest > _EVERYWHERE * len(self.curve)


def window_ticks(ticks: Segments) -> int:
    return _rounded(max(1, min(round(_WINDOW_SECONDS / ticks.seconds), len(ticks) // _FEWEST_WINDOWS)), ticks)


def _rounded(width: int, ticks: Segments) -> int:
    """Down to whole tenths of a second if it has any, since some models take only whole frames."""
    grain = max(1, round(_GRAIN_SECONDS / ticks.seconds))
    return width // grain * grain or width


@dataclass(eq=False)
class Search:
    """`fills` gives those that can mask this clip, the most natural first. It is called after the preview."""

    oracle: Oracle
    samples: np.ndarray
    ticks: Segments
    fills: Callable[[], Sequence[Fill]]
    takes_crops: bool
    takes_cuts: bool
    is_quantized: bool
    rng: np.random.Generator
    preview: Callable[[np.ndarray], None]
    _falls: dict[Fill, float] = field(default_factory=dict)

    @cached_property
    def _pieces(self) -> Pieces:
        return pieces_of(self.samples, self.ticks)

    @cached_property
    def _fills(self) -> Sequence[Fill]:
        return self.fills()

    @cached_property
    def _range(self) -> float:
        return max(abs(self.oracle.untouched() - self.oracle.blank(fill)) for fill in self._fills)

    def run(self) -> Found:
        sweep = self._cropped() if self.takes_crops else None
        first = self._pieces.means(sweep.curve()) if sweep else np.zeros(len(self._pieces))
        suspects, is_confirmed = self._suspects(first, _SUSPECT)
        stability = sweep.stability if sweep else None
        is_erratic = stability is not None and stability < UNSTABLE
        if (is_erratic or not is_confirmed) and (sweep is None or self.oracle.left > _USUAL_PIECES):
            whole, second_sweep = self._from_whole_clip()
            stability = second_sweep.stability if second_sweep else None
            if is_even(whole):
                return Found(self._pieces.spread(whole), [], self._fills[0], {}, stability)
            whole = whole - max(0, whole.min())  # what any stretch of the clip gives tells none apart
            agrees = not is_erratic and second_sweep is not None and correlation(first, whole) > 0
            first = whole + agrees * whole.max() * scaled(first)
            # Bisection gives a sparse curve, in which even a low piece is worth suspecting.
            shares = _SUSPECT if second_sweep else _SUSPECT[1:]
            suspects, is_confirmed = self._suspects(first, shares)[0], False
        fill = self._best_fill()
        curve, runs = self._confirmed(first, suspects, fill, skips=is_confirmed)
        return Found(curve, runs, fill, self._falls, stability)

    def _windows(self, per_width: int, most: int) -> tuple[int, int]:
        """Their width and count. They are wider if `most` would not overlap by half."""
        width, most = window_ticks(self.ticks), max(2, most)
        count = min(most, math.ceil(per_width * (len(self.ticks) / width - 1)) + 1)
        overlapping = _rounded(min(2 * len(self.ticks) // (count + 1), len(self.ticks) - 1), self.ticks)
        return max(width, overlapping), count

    def _cropped(self) -> Sweep:
        sweep = crops(self.oracle, *self._windows(_CROPS_A_WIDTH, min(_MOST_CROPS, self.oracle.left // 2)))
        self.preview(sweep.curve())
        return sweep

    def _from_whole_clip(self) -> tuple[np.ndarray, Sweep | None]:
        """A first curve for a model that takes no crops, or whose answers on the whole clip contradict them.

        It comes with its sweep, or with None if the sweep found too little and bisection gave the curve.
        """
        fill, pieces = min(self._fills, key=self.oracle.blank), self._pieces
        width, count = self._windows(_WINDOWS_A_WIDTH, min(_MOST_WINDOWS, self.oracle.left // 4))
        sweep = kept_and_dropped(self.oracle, width, count, fill)
        self.preview(sweep.curve())
        if np.abs(sweep.effects).sum() >= _SWEEP_SUFFICES * self._range:
            return pieces.means(sweep.curve()), sweep
        # Each order grows one stretch from its start, so that sounds keep their surroundings.
        starts = np.linspace(0, len(pieces), _MOST_ORDERS, endpoint=False) + self.rng.integers(len(pieces))
        orders = (
            (start + np.arange(len(pieces)) * (-1) ** number) % len(pieces)
            for number, start in enumerate(starts.astype(int))
        )
        return np.mean([tipping_points(self.oracle, pieces, order, fill) for order in orders], axis=0), None

    def _suspects(self, first: np.ndarray, shares: Sequence[float]) -> tuple[np.ndarray, bool]:
        """The pieces that a first curve points to, and whether masking them all lowers the score."""
        suspects = np.zeros(len(first), bool)
        for share in shares if first.max() > 0 else ():
            suspects = first > share * first.max()
            self._try_fills(~self._pieces.spread(suspects))
            if max(self._falls.values(), default=0) > _CONFIRMS * self._range:
                return suspects, True
        return suspects, False

    def _try_fills(self, kept: np.ndarray) -> None:
        def fall(mask: np.ndarray, fill: Fill) -> float:
            return self.oracle.untouched() - float(self.oracle([mask], fill)[0])

        affordable = max(min(1, self.oracle.left), self.oracle.left // 6)
        self._falls = {fill: fall(kept, fill) for fill in self._fills[:affordable]}
        if self.takes_cuts and kept.any() and affordable > len(self._fills):
            by_cutting = fall(kept, CUT)
            # If the suspects cut out by themselves score as low, it is the length that the model minds.
            is_needed = _GOOD_FILL * by_cutting > max(self._falls.values())
            if not is_needed or fall(~kept, CUT) < _GOOD_FILL * by_cutting:
                self._falls[CUT] = by_cutting

    def _best_fill(self) -> Fill:
        """The most natural one that takes the evidence away. Silence, if it does just the same."""
        best = max(self._falls.values(), default=0)
        if best <= _NO_EFFECT * self._range:
            return self._fills[0]
        fill = next(fill for fill, fall in self._falls.items() if fall >= _GOOD_FILL * best)
        return SILENCE if math.isclose(self._falls.get(SILENCE, 0), self._falls[fill], rel_tol=0.01) else fill

    def _effects(self, context: np.ndarray, tested: np.ndarray, fill: Fill) -> np.ndarray:
        """Of each `tested` piece, and 0 for the others."""
        effects, edges = np.zeros(len(tested)), self._pieces.edges
        parts = [self.oracle.only(edges[at], edges[at + 1]) for at in np.flatnonzero(tested)]
        effects[tested] = marginal(self.oracle, context, parts, fill)
        return effects

    def _confirmed(
        self, first: np.ndarray, suspects: np.ndarray, fill: Fill, *, skips: bool
    ) -> tuple[np.ndarray, list[slice]]:
        """The curve and its runs, from the first curve and from each piece's own effect."""
        pieces, least = self._pieces, _NO_EFFECT * self._range
        without, whole = ~pieces.spread(suspects), np.ones(len(self.ticks), bool)
        usual = min(_USUAL_PIECES, math.ceil(len(pieces) * (1 - _SKIPPED_SHARE * skips)))
        count = min(max(suspects.sum(), usual), _MOST_PIECES, (self.oracle.left - 1) * 3 // 4)
        tested = among_best(np.abs(first) + suspects * np.abs(first).max(), count)
        restored = self._effects(without, tested, fill)
        weighed = from_restoring(pieces, first, restored, tested, least, self.is_quantized)
        own, context = restored, without
        if weighed.kind in ("noisy", "flat"):
            count = min(self.oracle.left, _PIECES_DROPPED if weighed.kind == "noisy" else suspects.sum())
            dropped = self._effects(whole, among_best(weighed.values, count), fill)
            if dropped.max() > max(_NEEDED * self._range, _RIVALS_RESTORING * restored.max()):
                weighed, own, context = from_dropping(weighed, dropped, suspects), dropped, whole

        values, chosen = settled(pieces, weighed, window_ticks(self.ticks))
        if chosen.any() and weighed.kind != "needed":
            added = partners(self.oracle, pieces, chosen, fill, _PARTNER * self._range)
            if added.any():
                values, own = np.where(added, values.max(), values), np.where(added, added, own)
                chosen = chosen | (added > 0)
                context = pieces.spread(chosen)
        inside, is_exact = pieces.spread(chosen), weighed.kind == "exact"
        if is_exact or all(_seconds(run, self.ticks) < _SHORT_SECONDS for run in runs_of(inside)):
            effects = partial(marginal, self.oracle, context, fill=fill)
            trimmer = Trimmer(self.oracle, self.samples, self.ticks, effects, in_steady_sound=is_exact)
            inside = trimmer.trimmed(pieces, chosen, own)
        curve = pieces.spread(values) * np.where(pieces.spread(chosen) & ~inside, FAINT, 1)
        peaks = sorted(runs_of(inside), key=lambda run: -curve[run].max())
        is_dip = (restored < -max(_DIP * np.abs(restored).max(), least)) & ~chosen
        dips = sorted(runs_of(pieces.spread(is_dip)), key=lambda run: curve[run].sum())
        return curve * (np.abs(own).max() or np.abs(first).max()), peaks + dips[: 1 + is_exact]


def among_best(values: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(np.argsort(-values, kind="stable")) < count


def _seconds(run: slice, ticks: Segments) -> float:
    return (run.stop - run.start) * ticks.seconds
