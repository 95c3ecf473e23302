"""Where exactly an event begins and ends: its outer pieces are split, and idle halves are dropped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...edits.segments import Segments
from ..events import runs_of
from .pieces import Pieces, clearest_change
from .probes import Oracle

_IDLE, _CARRIES = 0.1, 0.6  # of the effect of the stretch that was split
_FINE_ENOUGH = 0.1  # of an event's length
_NEAR_EDGE_SECONDS, _LONG_SECONDS = 0.02, 0.2
_SPLITS, _SPLITS_AN_EVENT = 4, 6
_HOLE = 0.3  # of the shorter of its neighbours


@dataclass(frozen=True)
class _Part:
    start: int
    stop: int
    effect: float


@dataclass(frozen=True, eq=False)
class Trimmer:
    """Splits an event's pieces, and drops the halves that do nothing. `effects` measures masks.

    With `in_steady_sound`, it also bisects for an edge that the sound itself gives no hint of.
    """

    oracle: Oracle
    samples: np.ndarray
    ticks: Segments
    effects: Callable[[Sequence[np.ndarray]], np.ndarray]
    in_steady_sound: bool

    def trimmed(self, pieces: Pieces, chosen: np.ndarray, own: np.ndarray) -> np.ndarray:
        """A mask of what remains of the `chosen` pieces, whose effects are `own`."""
        kept, edges = pieces.spread(chosen), pieces.edges.tolist()
        parts = [_Part(edges[at], edges[at + 1], own[at]) for at in np.flatnonzero(chosen & (own > 0))]
        splits = _SPLITS + _SPLITS_AN_EVENT * len(runs_of(chosen))
        while parts and splits and self.oracle.left >= 2:
            parts.sort(key=lambda each: each.stop - each.start)
            part = parts.pop()
            if (cut := self._cut(part, kept)) is None:
                continue
            splits -= 1
            spans = (part.start, cut), (cut, part.stop)
            effects = self.effects([self.oracle.only(*span) for span in spans])
            if effects.max() < _IDLE * part.effect:
                continue  # it takes both halves to have any effect
            for span, effect, other in zip(spans, effects, effects[::-1], strict=True):
                if effect >= _IDLE * part.effect:
                    parts.append(_Part(*span, effect))
                elif other > _CARRIES * part.effect:
                    kept[slice(*span)] = False
        return _without_holes(kept)

    def _cut(self, part: _Part, kept: np.ndarray) -> int | None:
        if part.stop - part.start < 2:
            return None
        event = next(run for run in runs_of(kept) if run.start <= part.start < run.stop)
        is_outer = part.start == event.start or part.stop == event.stop
        if not is_outer or part.stop - part.start < _FINE_ENOUGH * (event.stop - event.start):
            return None
        if (change := clearest_change(self.samples, self.ticks, part.start, part.stop)) is not None:
            return change
        # A short sound is left whole, since a model may just miss either half of it.
        is_long = (part.stop - part.start) * self.ticks.seconds > _LONG_SECONDS
        is_loose = self.in_steady_sound and (
            is_long or not all(map(self._is_at_change, (event.start, event.stop)))
        )
        return (part.start + part.stop) // 2 if is_loose else None

    def _is_at_change(self, edge: int) -> bool:
        near = max(2, round(_NEAR_EDGE_SECONDS / self.ticks.seconds))
        stretch = max(0, edge - near), min(len(self.ticks), edge + near)
        return clearest_change(self.samples, self.ticks, *stretch) is not None


def _without_holes(kept: np.ndarray) -> np.ndarray:
    runs = runs_of(kept)
    for before, after in pairwise(runs):
        if after.start - before.stop < _HOLE * min(before.stop - before.start, after.stop - after.start):
            kept[before.stop : after.start] = True
    return kept
