"""The paper's random masks, and how results store the masks and fills that they used."""

import math
from itertools import product

import numpy as np

from ..edits.masks import CUT, SILENCE, Fill, Masked
from ..edits.segments import Segments
from .settings import Settings

_CUT_NUMBER = -1


def fill_numbered(settings: Settings, number: int = 0) -> Fill:
    """The fill that a stored `number` stands for in a run with these settings."""
    if not settings.explainer.adaptive:
        return Fill("noise", number) if settings.fill == "noise" else SILENCE
    if number < 0:
        return CUT if number == _CUT_NUMBER else Fill("background", _CUT_NUMBER - 1 - number)
    return Fill("steady", number) if number else SILENCE


def number_of(fill: Fill) -> int:
    return {"cut": _CUT_NUMBER, "background": _CUT_NUMBER - 1 - fill.seed}.get(fill.kind, fill.seed)


def mask_to_text(mask: Masked) -> str:
    """The runs of segments that a mask keeps, as in `0-120,480-500`, and its fill's number."""
    changes = np.flatnonzero(np.diff(mask.kept, prepend=False, append=False)).reshape(-1, 2).tolist()
    return ",".join(f"{start}-{stop}" for start, stop in changes or [[0, 0]]) + f":{number_of(mask.fill):x}"


def mask_from_text(text: str, segments: Segments, settings: Settings) -> Masked:
    """The reverse of `mask_to_text`. Results of the first release give the mask as hexadecimal bits."""
    mask, number = text.split(":")
    if "-" in mask:
        kept = np.zeros(len(segments), bool)
        for run in mask.split(","):
            kept[slice(*map(int, run.split("-")))] = True
    else:
        kept = np.unpackbits(np.frombuffer(bytes.fromhex(mask), np.uint8), count=len(segments)).astype(bool)
    return Masked.keeping(kept, segments, fill_numbered(settings, int(number, 16)), settings.noise_std)


def draw_mask(segments: int, p: float, d: int, rng: np.random.Generator) -> np.ndarray:
    """Mask `d` segments from each new random start, until at least ⌈segments · p⌉ are masked."""
    wanted = math.ceil(round(segments * p, 9))  # or 10 × 0.3 could round up to 4
    turn = rng.permutation(segments)  # when each start is drawn
    masked_at = turn.copy()
    for back in range(1, min(d, segments)):
        np.minimum(masked_at[back:], turn[:-back], out=masked_at[back:])
    return masked_at > np.partition(masked_at, wanted - 1)[wanted - 1]


def random_mask(segments: Segments, settings: Settings, index: int) -> Masked:
    """One of a run's masks. It depends on its index alone, so a short run is the start of a longer one."""
    grid = list(product(settings.p, settings.d))
    rng = np.random.default_rng([settings.seed, index])
    kept, draw = draw_mask(len(segments), *grid[index % len(grid)], rng), int(rng.integers(2**62))
    return Masked.keeping(kept, segments, fill_numbered(settings, draw), settings.noise_std)
