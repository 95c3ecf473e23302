"""What a group of snippets sounds like, as data from which its words are made."""

from dataclasses import dataclass
from typing import Literal

from .spectra import in_hertz

Shape = Literal["tone", "rising", "falling", "pitched", "click", "noise", "other", "unalike"]

_WORDS: dict[Shape, str] = {
    "tone": "a tone {span}",
    "rising": "a rising tone {span}",
    "falling": "a falling tone {span}",
    "pitched": "a sound pitched {span}",
    "click": "a click or thump, {mostly}{span}",
    "noise": "a burst of noise, {mostly}{span}",
    "other": "a short sound, {mostly}{span}",
    "unalike": "short sounds that are not much alike",
}


@dataclass(frozen=True)
class Timbre:
    """A `shape` between two frequencies, which are to two figures so that like sounds are equal."""

    shape: Shape
    low_hz: float = 0
    high_hz: float = 0

    @property
    def words(self) -> str:
        low, high = in_hertz(self.low_hz), in_hertz(self.high_hz)
        span = f"near {low}" if low == high else f"from {low} to {high}"
        return _WORDS[self.shape].format(span=span, mostly="mostly " * (low != high))


UNALIKE = Timbre("unalike")


def timbre_of(shape: Shape, low_hz: float, high_hz: float | None = None) -> Timbre:
    return Timbre(shape, *(float(f"{hz:.2g}") for hz in (low_hz, high_hz or low_hz)))
