"""What passes between the asker, the edits and the models."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ..audio.clip import Clip


class Change(Protocol):
    """Any edit, as the asker sees it."""

    @property
    def key(self) -> str:
        """A name for all that decides how it sounds. It is empty if the edit changes nothing."""

    def render(self, clip: Clip) -> Clip:
        """The edited clip, which is what is scored, played and exported."""


@dataclass(frozen=True)
class _Untouched:
    key: str = ""

    def render(self, clip: Clip) -> Clip:
        return clip


UNTOUCHED: Change = _Untouched()


@dataclass(frozen=True, eq=False)
class Answer:
    """A model's answer for one sound: a classifier's logits in `rows`, or a recognizer's `text`.

    `rows` has the shape (1, classes), unless the best of several windows decides and the classes compete.
    Then it has a row for each window, since which is best depends on the target.
    """

    rows: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    text: str | None = None


class Ears(Protocol):
    """One kind of model, as the asker calls it. It is built anew for each run, and may remember within it."""

    @property
    def key(self) -> str | None:
        """A name that changes with the model's files and with how they are read. None if it has no files."""

    @property
    def rate(self) -> int: ...

    @property
    def batch_seconds(self) -> float:
        """How much audio it gains from hearing at once."""

    @property
    def work(self) -> float:
        """How many samples have gone through the network so far."""

    def work_for(self, samples: int) -> float:
        """How many samples go through the network for a new clip of that length."""

    def hear(self, sounds: Sequence[Clip], *, half: bool = False, afresh: bool = False) -> list[Answer]:
        """Answer for each sound, in 16 bits if `half` and the model can. `afresh` forbids any memory."""
