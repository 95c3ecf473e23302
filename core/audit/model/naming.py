"""What a group of snippets sounds like, so that it can be told from another, and whether they are copies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import fft, signal
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d, uniform_filter1d

from ...audio.clip import Clip
from ...audio.loudness import sounding
from ...audio.regions import Region
from .spectra import FAINTEST_POWER, FRAME_SECONDS, decibels, filtered, frame_powers, frequencies, per_clip
from .timbre import Timbre, timbre_of

Snippet = tuple[Clip, Region]

_MOST = 0.6  # of the snippets, for a word to be used of them all
_TONE_FRAMES, _TONE_SHARE, _TONE_STEP = 6, 0.5, 0.12
_NEAR, _SAME, _GLIDE = 0.15, 0.03, 1.15  # of a frequency
_CLICK_SECONDS = 0.05
_PITCH_HZ, _PITCHED = (60, 2000), 0.6
_LINE_DB, _ABOVE_VOICES_HZ = 10, 800
_BELOW_THE_EDGE = 0.95  # of the highest frequency, where resampling leaves a line of its own
_FEWEST_AGREEING = 4  # three harmonics of voices agree too often
_APART_DB, _APART_SECONDS, _SAME_SECONDS = 30, 0.08, 0.03
_LESSER = 0.25  # of the time for which a clip sounds
_COPIES = 0.7  # correlation


@dataclass(frozen=True)
class _Tone:
    hz: float
    glide: float  # its end over its start


def describe(snippets: Sequence[Snippet]) -> Timbre:
    return as_tone(snippets) or _as_sound(snippets)


def as_tone(snippets: Sequence[Snippet]) -> Timbre | None:
    """The tone that most of them hold, if there is one."""
    if tones := _agreeing_tones(snippets, _NEAR):
        glide, middle = np.median([[each.glide, each.hz] for each in tones], axis=0)
        return timbre_of("rising" if glide > _GLIDE else "falling" if glide < 1 / _GLIDE else "tone", middle)
    return timbre_of("tone", hz) if (hz := _steady_line(snippets)) else None


def _as_sound(snippets: Sequence[Snippet]) -> Timbre:
    powers = [frame_powers(_cut(*each), FRAME_SECONDS) for each in snippets]
    low, high = np.median(
        [_quartiles(each, clip) for each, (clip, _) in zip(powers, snippets, strict=True)], axis=0
    )
    if np.mean([_lasts(each) <= _CLICK_SECONDS for each in powers]) >= _MOST:
        return timbre_of("click", low, high)
    pitches = [pitch for each in snippets if (pitch := pitch_of(_cut(*each)))]
    if len(pitches) >= _MOST * len(snippets):
        return timbre_of("pitched", *np.quantile(pitches, [0.25, 0.75]))
    is_noise = len(pitches) <= (1 - _MOST) * len(snippets)
    return timbre_of("noise" if is_noise else "other", low, high)


def are_copies(snippets: Sequence[Snippet]) -> bool:
    """Whether they share a waveform, a frequency or a time more exactly than a natural sound's takes can."""
    firsts = list({clip.name: (clip, where) for clip, where in reversed(snippets)}.values())
    if len(firsts) < 3:
        return False
    alike = np.median([_correlation(_cut(*one), _cut(*other)) for one, other in pairwise(firsts)])
    is_one_tone = _steady_line(firsts) or _agreeing_tones(firsts, _SAME)
    return bool(alike >= _COPIES or is_one_tone or any(_come_together(firsts, end) for end in (0, -1)))


def _come_together(snippets: Sequence[Snippet], end: int) -> bool:
    """Whether most hold a lesser sound that opens or closes its clip, just as far from that `end`."""
    times = []
    for clip, where in snippets:
        sounds = sounding(clip, within_db=_APART_DB, pause_seconds=_APART_SECONDS)
        lengths = [each.end - each.start for each in sounds]
        is_lesser = bool(sounds) and lengths[end] <= _LESSER * sum(lengths)
        if is_lesser and where.start <= sounds[end].start + lengths[end] / 2 <= where.end:
            times.append(clip.seconds - sounds[end].end if end else sounds[end].start)
    agreeing = [time for time in times if abs(time - np.median(times)) <= _SAME_SECONDS]
    return len(agreeing) >= max(_FEWEST_AGREEING, _MOST * len(snippets))


def describe_within(snippets: Sequence[Snippet], low_hz: float, high_hz: float) -> Timbre:
    """Their timbre in the band that carries their effect: a sneeze, and not the voice beneath it."""

    def passed(clip: Clip) -> Clip:
        return replace(
            clip, samples=filtered(clip.samples, clip.rate, lambda hz: (hz >= low_hz) & (hz <= high_hz))
        )

    # In a narrow band, any harmonic of a voice would pass for a tone.
    return as_tone(snippets) or _as_sound([(passed(clip), where) for clip, where in snippets])


def _cut(clip: Clip, where: Region) -> Clip:
    samples = clip.between(where.start, where.end)
    return Clip(np.pad(samples, (0, max(0, clip.rate // 8 - len(samples), 400 - len(samples)))), clip.rate)


def _frames(clip: Clip, where: Region) -> tuple[np.ndarray, np.ndarray]:
    """The clip's powers, and which of their frames are in the snippet."""
    powers = frame_powers(clip, FRAME_SECONDS)
    times = (np.arange(len(powers)) + 1) * FRAME_SECONDS / 2
    return powers, (times >= where.start) & (times <= where.end)


def _steady_line(snippets: Sequence[Snippet]) -> float | None:
    """The clearest frequency held in a snippet and not around it, if most snippets agree on it."""
    lines = []
    for clip, where in snippets:
        powers, is_inside = _frames(clip, where)
        if min(is_inside.sum(), (~is_inside).sum()) < _TONE_FRAMES:
            return None
        held = minimum_filter1d(powers, _TONE_FRAMES, axis=0) + 1e-6 * powers[is_inside].max()
        inside, rest = (decibels(held[rows].max(axis=0)) for rows in (is_inside, ~is_inside))
        line = np.minimum(inside - median_filter(inside, 21), inside - rest)
        hertz = frequencies(clip, len(line))
        line[(hertz < _ABOVE_VOICES_HZ) | (hertz > _BELOW_THE_EDGE * hertz[-1])] = 0
        if line.max() >= _LINE_DB:
            lines.append(line.argmax())
    near = [peak for peak in lines if abs(peak - np.median(lines)) <= 2]
    return (
        float(np.median(hertz[near])) if len(near) >= max(_FEWEST_AGREEING, _MOST * len(snippets)) else None
    )


def _agreeing_tones(snippets: Sequence[Snippet], within: float) -> list[_Tone]:
    tones = [tone for each in snippets if (tone := _tone(*each))]
    middle = np.median([each.hz for each in tones] or [1])
    near = [each for each in tones if abs(each.hz / middle - 1) <= within]
    return near if len(near) >= _MOST * len(snippets) else []


def _tone(clip: Clip, where: Region) -> _Tone | None:
    """One line that holds most of what the snippet has beyond the rest of its clip."""
    powers, is_inside = _frames(clip, where)
    if is_inside.all() or is_inside.sum() < _TONE_FRAMES:
        return None
    usual = uniform_filter1d(maximum_filter1d(powers[~is_inside].mean(axis=0), 5), 9)
    excess = powers[is_inside] / (usual + 1e-4 * powers[is_inside].mean() + FAINTEST_POWER)
    lobes = 5 * uniform_filter1d(excess, 5, axis=1, mode="constant")
    peaks = excess.argmax(axis=1)
    is_line = lobes.max(axis=1) > _TONE_SHARE * excess.sum(axis=1)
    goes_on = is_line[1:] & is_line[:-1] & (np.abs(np.diff(peaks)) <= np.maximum(1, _TONE_STEP * peaks[1:]))
    longest = max(np.split(np.arange(len(peaks)), np.flatnonzero(~goes_on) + 1), key=len)
    hertz = frequencies(clip, powers.shape[1])[peaks[longest]]
    is_in_range = _ABOVE_VOICES_HZ <= np.median(hertz) <= _BELOW_THE_EDGE * clip.rate / 2
    if len(longest) < _TONE_FRAMES or not is_in_range or not hertz.all():
        return None
    return _Tone(float(np.median(hertz)), float(hertz[-2:].mean() / hertz[:2].mean()))


def _quartiles(powers: np.ndarray, clip: Clip) -> np.ndarray:
    below = np.cumsum(powers.sum(axis=0) + FAINTEST_POWER)
    return frequencies(clip, len(below))[below.searchsorted([0.25 * below[-1], 0.75 * below[-1]]).clip(1)]


def _lasts(powers: np.ndarray) -> float:
    """The time that holds four fifths of the energy."""
    energy = np.cumsum(np.sort(powers.sum(axis=1))[::-1])
    return (int(energy.searchsorted(0.8 * energy[-1])) + 1) * FRAME_SECONDS / 2


@per_clip
def pitch_of(clip: Clip) -> float | None:
    """The pitch in hertz, by autocorrelation, if most of the energy is in frames that have one."""
    powers = frame_powers(clip, 2 * FRAME_SECONDS)
    window = np.hanning(2 * powers.shape[1])[1:-1]
    lags = np.arange(max(2, clip.rate // _PITCH_HZ[1]), clip.rate // _PITCH_HZ[0])
    taper = fft.irfft(np.abs(fft.rfft(window)) ** 2)
    alike = fft.irfft(powers + FAINTEST_POWER) / taper
    alike = alike[:, lags] / alike[:, :1]
    # A rumble is like itself a moment later too, but never falls away in between.
    alike = np.where(np.minimum.accumulate(alike, axis=1) < 0.3, alike, 0)
    best, energy = alike.max(axis=1), powers.sum(axis=1)
    if energy[best > _PITCHED].sum() <= energy.sum() / 2:
        return None
    is_peak = (alike >= 0.9 * best[:, None]) & (alike >= np.roll(alike, -1, axis=1))
    # Weighted by energy, so that a faint hum in long pauses is not taken for the pitch.
    pitches, weights = clip.rate / lags[is_peak.argmax(axis=1)], energy * (best > _PITCHED)
    return float(np.quantile(pitches, 0.5, weights=weights, method="inverted_cdf"))


def _correlation(one: Clip, other: Clip) -> float:
    first, second = np.diff(one.samples), np.diff(other.samples)  # or any two low voices would match
    size = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.abs(signal.correlate(first, second, method="fft")).max() / size) if size else 0.0
