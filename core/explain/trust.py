"""How far to trust a curve: what the model itself said when the curve was put to the test."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Role = Literal["necessary and enough", "necessary", "enough", "helps", "against"]


@dataclass(frozen=True)
class Moment:
    """A stretch in seconds, with the class's log-odds `without` it and with it `alone`."""

    start: float
    end: float
    role: Role
    without: float
    alone: float


@dataclass(frozen=True)
class Check:
    """The class's mean log-odds for the curve's top parts, and for as much chosen at random."""

    top: float
    random: float


@dataclass(frozen=True)
class Trust:
    """`stability` is the correlation to expect with a rerun under another seed.

    `deletion` masks the top parts, and `insertion` keeps only them. `noise_seed` names their fill.
    """

    stability: float | None
    deletion: Check | None
    insertion: Check | None
    moments: tuple[Moment, ...]
    noise_seed: int

    @property
    def beats_random(self) -> bool | None:
        if self.deletion is None or self.insertion is None:
            return None
        return self.deletion.top < self.deletion.random or self.insertion.top > self.insertion.random

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Trust":
        deletion, insertion = (data[name] and Check(**data[name]) for name in ("deletion", "insertion"))
        moments = tuple(Moment(**each) for each in data["moments"])
        return cls(data["stability"], deletion, insertion, moments, data["noise_seed"])
