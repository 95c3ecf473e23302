"""What a sentence costs in the studio, and how much may be spent."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..errors import EarmarkError
from ..text.duration import estimate_seconds

_BUDGET = re.compile(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)")
_MINUTES = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1 / 60),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 1.0),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 60.0),
}


@dataclass(frozen=True)
class Cost:
    """Each of `speakers` reads every sentence, and loses `overhead` seconds on prompts and retakes."""

    overhead: float = 0.0
    speakers: int = 1

    def __post_init__(self) -> None:
        if not 0 <= self.overhead < math.inf:
            raise EarmarkError(f"The overhead must be 0 seconds or more, not {self.overhead}.")
        if self.speakers < 1:
            raise EarmarkError(f"There must be at least 1 speaker, not {self.speakers}.")

    def seconds(self, speech: np.ndarray) -> np.ndarray:
        """Studio seconds for sentences that take `speech` seconds to say once."""
        return (np.asarray(speech, dtype=float) + self.overhead) * self.speakers


@dataclass(frozen=True)
class Budget:
    amount: float
    unit: Literal["minutes", "sentences"]

    def __post_init__(self) -> None:
        if not 0 < self.amount < math.inf:
            raise EarmarkError(f"A budget must be above zero, not {self.amount:g} {self.unit}.")


def parse_budget(text: str) -> Budget:
    """ "200" is sentences; "30min", "90s" and "1.5h" are studio time."""
    if match := _BUDGET.fullmatch(text.strip().lower()):
        amount, unit = float(match[1]), match[2]
        if unit in _MINUTES:
            return Budget(amount * _MINUTES[unit], "minutes")
        if unit in ("", "sentence", "sentences") and amount.is_integer():
            return Budget(amount, "sentences")
    raise EarmarkError(f"Cannot read the budget {text!r}. Give sentences (200) or studio time (30min, 1.5h).")


def speech_seconds(
    texts: Sequence[str], durations: Sequence[float | None] | np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Seconds to say each text, and which were estimated because the duration was None, NaN or 0."""
    seconds = np.array([None] * len(texts) if durations is None else durations, dtype=float)
    estimated = ~(np.isfinite(seconds) & (seconds > 0))
    seconds[estimated] = [estimate_seconds(texts[index]) for index in np.flatnonzero(estimated).tolist()]
    return seconds, estimated
