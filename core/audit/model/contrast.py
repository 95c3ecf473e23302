"""How a class's clips differ from the others', in the respects that the general tests exchange."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .parts import Parts, known_median, separation
from .spectra import frequencies

_DYNAMIC_DB = 70  # below the strongest bin, beyond which spectra hold only rounding
_DEEP_DB, _MOSTLY = 20, 0.7


@dataclass(frozen=True)
class Contrast:
    """Medians throughout, so that a cue in one of the other classes does not show as its lack in this one."""

    own: Sequence[Parts]
    others: Sequence[Parts]

    def gap(self, measure: Callable[[Parts], float]) -> float:
        return known_median(map(measure, self.own)) - known_median(map(measure, self.others))

    def separation(self, measure: Callable[[Parts], float]) -> float:
        return separation(list(map(measure, self.own)), list(map(measure, self.others)))

    def pause_separation(self, describe: Callable[[Parts], np.ndarray]) -> float:
        """How well these descriptions tell the class, each clip being left out of the means that judge it."""
        own, others = (np.array(list(map(describe, side))) for side in (self.own, self.others))

        def nearer(rows: np.ndarray, rest: np.ndarray) -> np.ndarray:
            fellows = np.array([np.median(np.delete(rows, row, axis=0), axis=0) for row in range(len(rows))])
            return np.square(rows - np.median(rest, axis=0)).sum(axis=1) - np.square(rows - fellows).sum(
                axis=1
            )

        return separation(nearer(own, others).tolist(), (-nearer(others, own)).tolist())

    @property
    def hertz(self) -> np.ndarray:
        return frequencies(self.own[0].clip, len(self.of_sound))

    @cached_property
    def of_sound(self) -> np.ndarray:
        """The class's long-term spectrum less the others', in decibels."""
        return self._difference(sound_shape)

    @cached_property
    def of_pauses(self) -> np.ndarray:
        return self._difference(pause_shape)

    @cached_property
    def of_background(self) -> np.ndarray:
        """As `of_pauses`, with their level left in."""
        return self._difference(background_spectrum)

    @property
    def has_deep_pauses(self) -> bool:
        """Whether, on both sides, the pauses are so far below the sound as to say something of their own."""
        return all(
            np.mean([each.has_background and each.depth >= _DEEP_DB for each in side]) >= _MOSTLY
            for side in (self.own, self.others)
        )

    def spectrum_amount(self, parts: Parts) -> float:
        return _along(sound_shape(parts), self.of_sound)

    def background_amount(self, parts: Parts) -> float:
        return _along(background_spectrum(parts), self.of_background)

    def _difference(self, describe: Callable[[Parts], np.ndarray]) -> np.ndarray:
        own, others = (np.median(list(map(describe, side)), axis=0) for side in (self.own, self.others))
        return own - others


def sound_shape(parts: Parts) -> np.ndarray:
    return shape(parts.sound_spectrum)


def pause_shape(parts: Parts) -> np.ndarray:
    return shape(parts.pause_spectrum)


def background_spectrum(parts: Parts) -> np.ndarray:
    return np.maximum(parts.background_spectrum, -100)


def shape(spectrum: np.ndarray) -> np.ndarray:
    """About its middle by pitch, which a filter at either end leaves where it is."""
    spectrum = np.maximum(spectrum, spectrum.max() - _DYNAMIC_DB)
    return spectrum - spectrum[len(spectrum) // 20 : len(spectrum) // 3].mean()


def _along(spectrum: np.ndarray, direction: np.ndarray) -> float:
    """In decibels. Each octave counts alike."""
    weights = 1 / (np.arange(len(direction)) + 4)
    size = np.sqrt(weights @ direction**2 * weights.sum())
    return float(weights @ (spectrum * direction) / size) if size else 0.0
