"""How a clip moves in time: its pitch, speed, echo and dips in level, and how to give each to another clip.

A measure that a clip does not have, such as the pitch of rain, is NaN.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import fft
from scipy.ndimage import median_filter, uniform_filter1d

from ...audio.clip import MIN_SAMPLES, Clip
from ...audio.loudness import levels
from ...edits.effects import EDITS
from .naming import pitch_of
from .parts import Parts, known_median
from .spectra import decibels, in_hertz, mel_bands, per_clip

_BANDS, _RANGE_DB, _SMOOTHED_FRAMES, _FEWEST_FRAMES = 12, 30, 3, 20
_ECHO_SECONDS = (0.025, 0.6)
_STEP_SECONDS, _AROUND_STEPS, _DEEPEST_DB = 0.005, 51, 40


def semitones(parts: Parts) -> float:
    """The clip's pitch, in semitones above 1 Hz."""
    return 12 * float(np.log2(pitch_of(parts.clip) or np.nan))


def give_pitch(host: Parts, donor: Parts) -> np.ndarray:
    edit = EDITS["pitch"]
    return edit(host.clip, np.nan_to_num(semitones(donor) - semitones(host)).clip(*edit.limits)).samples


def describe_pitch(clips: Sequence[Parts], gap: float) -> str:
    hz = 2 ** (known_median(map(semitones, clips)) / 12)
    return f"a {'higher' if gap > 0 else 'lower'} pitch, around {in_hertz(hz)}"


def speed(parts: Parts) -> float:
    """The pace in octaves: how much the spectrum changes from frame to frame, beside how much it varies."""
    lead, sound, _ = (len(each) // (parts.powers.shape[1] - 1) for each in parts.edges)
    if sound < _FEWEST_FRAMES:
        return np.nan
    powers = mel_bands(parts.powers[lead : lead + sound], parts.clip.rate, _BANDS)
    bands = decibels(uniform_filter1d(powers, _SMOOTHED_FRAMES, axis=0).clip(0))
    bands = np.maximum(bands, bands.max(axis=0) - _RANGE_DB)
    return float(
        np.log2((np.mean(np.diff(bands, axis=0) ** 2) + 1e-9) / (bands.var(axis=0).mean() + 1e-9)) / 2
    )


def give_speed(host: Parts, donor: Parts) -> np.ndarray:
    """The host at the donor's pace, cut or repeated to its own length so that the test is not of that."""
    edit, (lead, sound, tail) = EDITS["speed"], host.edges
    if len(sound) < MIN_SAMPLES:
        return host.clip.samples
    percent = (100 * (2 ** np.nan_to_num(speed(donor) - speed(host)) - 1)).clip(*edit.limits)
    return np.r_[lead, np.resize(edit(replace(host.clip, samples=sound), percent).samples, len(sound)), tail]


@per_clip
def _echo(clip: Clip) -> tuple[int, float]:
    """The delay in samples and the gain of the clearest echo, which is a lone peak in the cepstrum.

    A sound that repeats itself, as an engine does, has many peaks. So the peak must be twice the next.
    The two ends of a beep make a lone peak too, so the sound itself must also recur after that delay.
    """
    size = fft.next_fast_len(2 * len(clip.samples), real=True)
    spectrum = np.abs(fft.rfft(clip.samples, size))
    first, last = (min(round(each * clip.rate), len(clip.samples) - 1) for each in _ECHO_SECONDS)
    gains = 2 * fft.irfft(np.log(spectrum + 1e-6 * spectrum.max() + 1e-12), size)[first : last + 1]
    peak = int(gains.argmax())
    is_lone = gains[peak] > 2 * np.delete(gains, slice(max(0, peak - 8), peak + 9)).max(initial=0)
    delay, samples = first + peak, clip.samples
    recurs = samples[delay:] @ samples[:-delay] > gains[peak] / 3 * (samples @ samples)
    return delay, min(float(gains[peak]), 1) if is_lone and recurs else 0.0


def echo_gain(parts: Parts) -> float:
    return _echo(parts.clip)[1]


def give_echo(host: Parts, donor: Parts) -> np.ndarray:
    (delay, gain), samples = _echo(donor.clip), host.clip.samples
    return (samples + gain * np.pad(samples, (delay, 0))[: len(samples)]) / np.hypot(1, gain)


def describe_echo(clips: Sequence[Parts], gap: float) -> str:
    if gap < 0:
        return "the lack of an echo that other classes have"
    seconds = np.median([_echo(each.clip)[0] / each.clip.rate for each in clips])
    return f"an echo after about {1000 * seconds:.0f} ms"


def _dips(parts: Parts) -> np.ndarray:
    """The decibels by which each 5 ms of the edges differs from the level around it.

    Whatever turns a recording up and down does so to the steady noise at its edges, where no sound hides it.
    """
    step, found = max(2, round(_STEP_SECONDS * parts.clip.rate)), [np.zeros(0)]
    for part in parts.edges[::2]:
        if len(part) >= step * _AROUND_STEPS // 2:
            # The slope holds less rumble, whose level wavers by itself over so short a time.
            level = decibels((levels(np.diff(part, prepend=part[0]), step)[:-1] / parts.level) ** 2)
            found.append(level - median_filter(level, _AROUND_STEPS, mode="mirror"))
    return np.concatenate(found).clip(-_DEEPEST_DB, 6)


def wavering(parts: Parts) -> float:
    """The root mean square of the dips, in decibels."""
    dips = _dips(parts)
    return float(np.sqrt(np.mean(dips.clip(max=0) ** 2))) if len(dips) else np.nan


def give_wavering(host: Parts, donor: Parts) -> np.ndarray:
    if not len(dips := _dips(donor)):
        return host.clip.samples
    steps = np.arange(len(host.clip.samples)) / (_STEP_SECONDS * host.clip.rate)
    gains = np.interp(steps, np.arange(len(dips)), 10 ** (dips / 20), period=len(dips))
    gains *= (dips > -_DEEPEST_DB)[steps.astype(int) % len(dips)]  # so deep a dip is a dropout
    return host.at_level(host.clip.samples * gains)
