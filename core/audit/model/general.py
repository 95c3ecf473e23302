"""Tests that need no list of shortcuts. They exchange backgrounds, edges or long-term spectra.

Nothing in the clips suggests them, so they need no second half to be tested on, and run on small classes too.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...audio.clip import MIN_SAMPLES, Clip
from .contrast import Contrast, background_spectrum, pause_shape, shape, sound_shape
from .pairs import Pair, are_of_one_length, refitted
from .parts import Parts
from .result import ALONE, BACKGROUND, EDGES, REMOVAL, SPECTRUM, TRANSPLANT, Source, Suspect
from .spectra import filtered, in_hertz, mel_bands

Tests = dict[str, Iterator[Pair]]

_GAIN_DB = (-50, 15)  # a greater boost would only raise noise
_MOST_CUT = 0.5  # of the sound, in the control for trimming
_LEAST_EDGE_SECONDS, _NOTABLE_EDGE_SECONDS = 0.05, 0.2
_TELLS, _TELLS_CLEARLY = 0.8, 0.85  # AUCs
_OWN_SOUND_DB = 4.0  # between the shapes of the pauses and of the sound
_NOTABLE_DB = 5.0


@dataclass(frozen=True)
class General:
    """`amount` is how much of the class's difference a clip has, and `least` the gap in it that counts.

    `sign` is -1 if the class lacks what the others have. `reason` is why it is suspicious, if it is.
    """

    about: dict[int, str]
    sign: Callable[[Contrast], float]
    tests: Callable[[Contrast], Tests]
    amount: Callable[[Contrast, Parts], float]
    least: float
    reason: Callable[[Contrast], str]
    alone: Callable[[Parts], np.ndarray] | None = None


def general_suspects(label: str, contrast: Contrast) -> Iterator[Suspect]:
    sources = tuple(Source(each.clip.name) for each in contrast.own)
    for kind, general in GENERAL.items():
        sign = 1 if general.sign(contrast) >= 0 else -1
        yield Suspect(label, kind, general.about[sign], sources, kind, sign)


def _exchanges(contrast: Contrast, give: Callable[[Parts, Parts], Clip]) -> Iterator[Pair]:
    """Each of the others gets it from a clip of the class, and as its control from another of the others."""
    strangers = [*contrast.others[1:], contrast.others[0]]
    for host, donor, stranger in zip(contrast.others, contrast.own, strangers, strict=False):
        yield Pair(give(host, donor), give(host, stranger))


def _background_alone(parts: Parts) -> np.ndarray:
    return parts.level * parts.background(len(parts.clip.samples))


def _background_tests(contrast: Contrast) -> Tests:
    def give(host: Parts, donor: Parts) -> Clip:
        return replace(
            host.clip, samples=host.clip.samples + host.level * donor.background(len(host.clip.samples))
        )

    own, others = ([each for each in side if each.has_background] for side in (contrast.own, contrast.others))
    alone = (
        Pair(
            replace(one.clip, samples=_background_alone(one)),
            replace(other.clip, samples=_background_alone(other)),
        )
        for one, other in zip(own, others, strict=False)
    )
    return {TRANSPLANT: _exchanges(Contrast(own, contrast.others), give), BACKGROUND: alone}


def _background_reason(contrast: Contrast) -> str:
    own, others = ([each for each in side if each.has_background] for side in (contrast.own, contrast.others))
    if 2 * len(own) < len(contrast.own) or 2 * len(others) < len(contrast.others):
        return ""
    louder = own if contrast.gap(lambda each: each.background_level) >= 0 else others
    if np.median(list(map(_unlikeness, louder))) < _OWN_SOUND_DB:
        return ""
    if (auc := Contrast(own, others).pause_separation(background_spectrum)) < _TELLS:
        return ""
    return f"The pauses alone tell the class from the others (AUC {auc:.2f})."


def _unlikeness(parts: Parts) -> float:
    """Of the background and the sound. The lulls in rain are still rain."""
    spectra = 10 ** (np.array([shape(parts.background_spectrum), sound_shape(parts)]) / 10)
    return float(np.diff(10 * np.log10(mel_bands(spectra, parts.clip.rate, 24)), axis=0).std())


def _edges_alone(parts: Parts) -> np.ndarray:
    lead, _, tail = parts.edges
    return np.resize(np.r_[lead, tail], len(parts.clip.samples))


def _edge_tests(contrast: Contrast) -> Tests:
    keeps_length = are_of_one_length(each.clip for each in (*contrast.own, *contrast.others))
    own = [each for each in contrast.own if each.edge_seconds >= _LEAST_EDGE_SECONDS]

    def give(host: Parts, donor: Parts) -> Clip:
        (lead, _, tail), gain = donor.edges, host.level / donor.level
        return refitted(host.clip, np.r_[gain * lead, host.edges[1], gain * tail], keeps_length=keeps_length)

    def middle(parts: Parts, most: float) -> slice:
        """Of the sound, and as long as both edges if it can be."""
        lead, sound, tail = map(len, parts.edges)
        start = lead + (sound - (length := min(lead + tail, max(1, round(most * sound))))) // 2
        return slice(start, start + length)

    def trimmed(parts: Parts) -> Pair:
        fit = partial(refitted, parts.clip, keeps_length=keeps_length, fill="wrap")
        return Pair(fit(np.delete(parts.clip.samples, middle(parts, _MOST_CUT))), fit(parts.edges[1]))

    def alone(parts: Parts) -> Pair:
        control = np.resize(parts.clip.samples[middle(parts, 1)], max(len(parts.clip.samples), MIN_SAMPLES))
        return Pair(replace(parts.clip, samples=_edges_alone(parts)), replace(parts.clip, samples=control))

    return {TRANSPLANT: _exchanges(contrast, give), REMOVAL: map(trimmed, own), ALONE: map(alone, own)}


def _edge_reason(contrast: Contrast) -> str:
    gap, auc = (each(lambda parts: parts.edge_seconds) for each in (contrast.gap, contrast.separation))
    if abs(gap) < _NOTABLE_EDGE_SECONDS or max(auc, 1 - auc) < _TELLS:
        return ""
    amount = f"{abs(gap):.1f} s {'more' if gap > 0 else 'less'}"
    return f"It is no part of the sound, and the class's clips have {amount} of it than the others."


def _spectrum_tests(contrast: Contrast) -> Tests:
    """The control is a filter made in the same way, between two halves of the others."""
    chance = Contrast(contrast.others[::2], contrast.others[1::2]).of_sound / 2

    def given(host: Parts, change: np.ndarray) -> Clip:
        gains = 10 ** (change.clip(*_GAIN_DB) / 20)
        clip = host.clip
        passed = filtered(clip.samples, clip.rate, lambda hz: np.interp(hz, contrast.hertz, gains))
        return replace(clip, samples=host.at_level(passed))

    return {
        TRANSPLANT: (Pair(given(host, contrast.of_sound), given(host, chance)) for host in contrast.others)
    }


def _ruggedness(side: Sequence[Parts]) -> float:
    """A filter leaves notches, peaks or cliffs in a spectrum that is otherwise smooth."""
    return float(np.abs(np.diff(np.median(list(map(pause_shape, side)), axis=0)[::4])).sum())


def _spectrum_reason(contrast: Contrast) -> str:
    """A microphone or a filter colours the pauses as it does the sound. A voice or a bark does not."""
    if not contrast.has_deep_pauses:
        return ""
    sound, pauses = (each - np.median(each) for each in (contrast.of_sound, contrast.of_pauses))
    shared = np.where(sound * pauses > 0, np.minimum(np.abs(sound), np.abs(pauses)), 0)
    if shared.max() < _NOTABLE_DB or np.corrcoef(sound, pauses)[0, 1] < 0.6:
        return ""
    if contrast.pause_separation(pause_shape) < _TELLS_CLEARLY:
        return ""
    most = shared.argmax()
    return (
        "The pauses are coloured as the sound is, which a microphone or a filter would do: near "
        f"{in_hertz(contrast.hertz[most])}, both are at least {shared[most]:.0f} dB "
        f"{'stronger' if sound[most] > 0 else 'weaker'} than in other classes."
    )


GENERAL = {
    BACKGROUND: General(
        {1: "something in the background", -1: "the lack of something in other classes' backgrounds"},
        lambda contrast: contrast.gap(lambda each: each.background_level),
        _background_tests,
        Contrast.background_amount,
        3,
        _background_reason,
        _background_alone,
    ),
    EDGES: General(
        {1: "the silence before and after the sound", -1: "what comes before and after the sound"},
        lambda contrast: contrast.gap(lambda each: each.edge_seconds),
        _edge_tests,
        lambda _, parts: parts.edge_seconds,
        _NOTABLE_EDGE_SECONDS,
        _edge_reason,
        _edges_alone,
    ),
    SPECTRUM: General(
        dict.fromkeys((1, -1), "the long-term spectrum"),
        lambda contrast: _ruggedness(contrast.own) - _ruggedness(contrast.others),
        _spectrum_tests,
        Contrast.spectrum_amount,
        1,
        _spectrum_reason,
    ),
}
