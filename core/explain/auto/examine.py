"""One examination of a clip that the model hears whole: choose fills, search, check, and judge."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...errors import EarmarkError
from ..diagnosis import is_constant, not_repeatable
from ..fills import SILENCE
from ..peaks import is_even
from ..segments import Segments
from ..settings import Settings
from ..trust import Trust
from .checks import CHECK_QUERIES, against_random, moments
from .oracle import Oracle
from .search import Found, Search, correlation

_FEWEST_FOR_CHECKS = 100
_REPEATS_IF_UNSTEADY = 6
_USELESS_FILL = 0.1  # of what the other fill takes from the score
_SILENCE_AGREES = 0.8
_UNSTABLE = 0.6


@dataclass(frozen=True, eq=False)
class Examination:
    """`curve` is in log-odds, and below 0 for evidence against the class."""

    curve: np.ndarray
    trust: Trust | None = None
    warnings: tuple[str, ...] = ()


def examine(
    oracle: Oracle, segments: Segments, settings: Settings, preview: Callable[[np.ndarray], None]
) -> Examination:
    rng = np.random.default_rng(settings.seed)
    jitter, fills = _jitter(oracle), _fills(oracle, settings.fill, rng)
    spare = CHECK_QUERIES if oracle.budget >= _FEWEST_FOR_CHECKS else 0
    found = Search(oracle, fills, spare, rng, preview).run()
    flat = np.zeros(len(segments))
    if is_constant(np.r_[found.curve, 0] + oracle.untouched()):
        return Examination(flat)
    if np.abs(found.curve - np.median(found.curve)).max() < 2 * jitter:
        why = f"{not_repeatable(jitter)} Nothing stands out from that noise, so the curve is flat."
        return Examination(flat, None, (why,))
    importance, fill = found.curve, _fill_to_hear(found, fills)
    trust = Trust(found.stability, None, None, (), fill)
    if spare and not is_even(importance):
        deletion, insertion = against_random(oracle, importance, fill, rng)
        trust = Trust(
            found.stability, deletion, insertion, tuple(moments(oracle, importance, segments, fill)), fill
        )
    return Examination(importance, trust, _doubts(importance, trust, jitter))


def _jitter(oracle: Oracle) -> float:
    """How much the untouched clip's score varies between calls."""
    if is_constant(np.array([oracle.untouched(0), oracle.untouched(1)])):
        return 0.0
    return float(np.ptp([oracle.untouched(repeat) for repeat in range(_REPEATS_IF_UNSTEADY)]))


def _fills(oracle: Oracle, asked_for: str, rng: np.random.Generator) -> list[int]:
    """A noise seed for each sweep. A fill that itself sounds like the class cannot mask it."""
    noise = rng.integers(_REPEATS_IF_UNSTEADY, 2**62, 2).tolist()
    silence = [SILENCE, SILENCE]
    if asked_for in ("noise", "zeros"):
        return noise if asked_for == "noise" else silence
    by_noise = oracle.untouched() - oracle.blank(noise[0])
    try:
        by_silence = oracle.untouched() - oracle.blank(SILENCE)
    except EarmarkError:
        return noise  # many models divide by the level, or take its log
    if (most := max(by_noise, by_silence)) > 0 and min(by_noise, by_silence) < _USELESS_FILL * most:
        return noise if by_noise > by_silence else silence
    return [noise[0], SILENCE, noise[1], SILENCE]


def _fill_to_hear(found: Found, fills: list[int]) -> int:
    """Silence is kinder to the ear, where it tells the same story."""
    own = found.by_fill.get(SILENCE)
    return SILENCE if own is not None and correlation(own, found.curve) >= _SILENCE_AGREES else fills[0]


def _doubts(importance: np.ndarray, trust: Trust, jitter: float) -> tuple[str, ...]:
    if is_even(importance):
        return ("Nothing stands out: every part of the clip counts about as much as any other.",)
    doubts = {
        not_repeatable(jitter): jitter > 0.1 * np.abs(importance).max(),
        "This curve is not stable: other masks and fills gave quite another. Do not rely on its details.": (
            trust.stability is not None and trust.stability < _UNSTABLE
        ),
        "Nothing stands out: the curve's top parts move the score no more than random ones do.": (
            trust.beats_random is False
        ),
    }
    return tuple(doubt for doubt, applies in doubts.items() if applies)
