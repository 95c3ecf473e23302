"""The paper's random masks."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from .settings import Settings

# The untouched clip is scored a few times, which shows whether the model repeats itself.
UNTOUCHED_REPEATS = 3


@dataclass(frozen=True, eq=False)
class Query:
    """One waveform to score. `kept` is its mask, and `noise_seed` decides any noise that fills the gaps."""

    kept: np.ndarray
    noise_seed: int = 0

    @property
    def key(self) -> tuple[bytes, int]:
        return np.packbits(self.kept).tobytes(), self.noise_seed

    def to_text(self) -> str:
        return f"{self.key[0].hex()}:{self.noise_seed:x}"

    @classmethod
    def from_text(cls, text: str, segments: int) -> "Query":
        bits, seed = text.split(":")
        return cls.from_key((bytes.fromhex(bits), int(seed, 16)), segments)

    @classmethod
    def from_key(cls, key: tuple[bytes, int], segments: int) -> "Query":
        return cls(np.unpackbits(np.frombuffer(key[0], np.uint8), count=segments).astype(bool), key[1])


def draw_mask(segments: int, p: float, d: int, rng: np.random.Generator) -> np.ndarray:
    """Mask `d` segments from each new random start, until at least ⌈segments · p⌉ are masked."""
    wanted = math.ceil(round(segments * p, 9))  # or 10 × 0.3 could round up to 4
    turn = rng.permutation(segments)  # when each start is drawn
    masked_at = turn.copy()
    for back in range(1, min(d, segments)):
        np.minimum(masked_at[back:], turn[:-back], out=masked_at[back:])
    return masked_at > np.partition(masked_at, wanted - 1)[wanted - 1]


def random_query(segments: int, settings: Settings, index: int) -> Query:
    """Depends on its index alone, so a short run is the start of a longer one, in any batch size."""
    grid = list(product(settings.p, settings.d))
    rng = np.random.default_rng([settings.seed, index])
    return Query(draw_mask(segments, *grid[index % len(grid)], rng), int(rng.integers(2**62)))


def planned_queries(segments: int, settings: Settings) -> list[Query]:
    """The untouched clip's repeats, then the random masks."""
    untouched = [Query(np.ones(segments, bool), repeat) for repeat in range(UNTOUCHED_REPEATS)]
    return untouched + [random_query(segments, settings, index) for index in range(settings.queries)]
