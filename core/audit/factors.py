"""Factors: what clips can have more or less of. The data audit measures them, the model audit gives them, and
balancing evens them out. Levels are relative to the clip's own, so they pass between loud and quiet clips.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.signal import find_peaks

from ..audio.clip import Clip
from ..audio.loudness import levels, sounding_level
from ..audio.spectrogram import hz_at
from ..edits.effects import EDITS
from .data.result import TELLS
from .model import motion
from .model.parts import Parts, known_median
from .model.result import BACKGROUND, EDGES, SPECTRUM
from .model.spectra import decibels, filtered, frame_powers, frequencies, mel_bands, per_clip

Measure = Callable[[Parts], float | np.ndarray]

TELLS_CLEARLY = 0.9  # the bar where a class's own sound can move a measure
_LONG_FRAME = 0.256
_NOTHING_DB = -70.0
_TONE_ABOVE_NEIGHBOURS, _MOST_TONES = 12.0, 12
_ALWAYS = 0.05  # a quantile over time. Any higher, and a monotonous voice passes for a hum
_MIDDLE_HZ, _LOWS_BELOW_HZ = (400, 2000), 200
_STEADY_DB = 2.5
_DECAY_FRAMES, _DECAY_RANGE_DB = 4, 30
_CHANCE_PEAKS = 3  # samples
_ROOMS = (0.2, 0.35, 0.5, 0.7, 1.0, 1.5)  # seconds of reverberation
_BANDS, _GAIN_DB = 64, (-50, 15)  # a greater boost would only raise noise


@dataclass(frozen=True)
class Factor:
    """Something that clips have more or less of, with a `name` to use in a sentence.

    `measure` is a clip's amount in `unit`, or a spectrum if there is no unit, or NaN if the clip has no such
    thing. A gap under `least` is too small to give. `outside` is the same measure taken where the class's own
    sound is not, and tells a class at an AUC of `bar`. Without it, a factor is part of the sound itself.

    `give(host, donor)` is the host with the donor's amount, if that `can_go` the donor's way. A spectrum is
    given by `shift(host, change)` instead. The factor is `present` on one side of a gap, and lacking on the
    other. `describe` is given the class's clips and their gap, and `alone` plays the factor by itself.
    """

    kind: str
    name: str
    unit: str
    measure: Measure
    outside: Measure | None
    least: float
    give: Callable[[Parts, Parts], np.ndarray] | None
    describe: Callable[[Sequence[Parts], float], str]
    remedy: str
    can_go: tuple[int, ...] = (1, -1)
    present: int = 1
    bar: float = TELLS
    alone: Callable[[Parts], np.ndarray] | None = None
    shift: Callable[[Parts, np.ndarray], np.ndarray] | None = None

    def to_hear(self, clip: Clip) -> Clip:
        """The clip, or if the factor is too faint to hear in it, the factor alone."""
        name = f"Only the {self.kind} of {Path(clip.name).name}"
        return replace(clip, samples=self.alone(Parts(clip)), name=name) if self.alone else clip


def _with_pauses(measure: Measure) -> Measure:
    return lambda parts: measure(parts) if parts.has_pauses else np.nan


def _mixed(host: Parts, bed: np.ndarray) -> np.ndarray:
    """The host over a bed of sound. That lowers its level, as it did the donor's, so the new one sets it."""
    level = sounding_level(Clip(host.clip.samples + bed, host.clip.rate))
    return host.clip.samples + bed * min(1, level / host.level)


def _low(powers: np.ndarray, share: float) -> np.ndarray:
    """Each bin's quantile over time. Sorting is several times as fast as np.quantile."""
    ordered, (part, whole) = np.sort(powers.T), np.modf(share * (len(powers) - 1))
    return (1 - part) * ordered[:, int(whole)] + part * ordered[:, min(int(whole) + 1, len(powers) - 1)]


@per_clip
def _tones(clip: Clip) -> list[tuple[float, float]]:
    """The frequency and power of what stays above its neighbours throughout the clip, strongest first."""
    steady = _low(frame_powers(clip, _LONG_FRAME), _ALWAYS) / sounding_level(clip) ** 2
    level, hertz = decibels(steady), frequencies(clip, len(steady))
    bar = np.maximum(median_filter(level, 25) + _TONE_ABOVE_NEIGHBOURS, _NOTHING_DB)
    lobes = [
        slice(peak - 1, peak + 2) for peak in find_peaks(level, height=bar, distance=3)[0] if hertz[peak] > 20
    ]
    tones = [
        (float(np.average(hertz[lobe], weights=steady[lobe])), float(steady[lobe].sum())) for lobe in lobes
    ]
    if (parts := Parts(clip)).has_background:  # a hum goes on through the pauses, and a steady voice does not
        held = 3 * uniform_filter1d(parts.powers[parts.pauses].mean(axis=0), 3)
        tones = [
            (hz, power)
            for hz, power in tones
            if np.interp(hz, frequencies(clip, len(held)), held) > power / 2
        ]
    return sorted(tones, key=lambda tone: -tone[1])[:_MOST_TONES]


def _hum_level(parts: Parts) -> float:
    return max(_NOTHING_DB, float(decibels(sum(power for _, power in _tones(parts.clip)))))


def _hum_for(host: Parts, donor: Parts) -> np.ndarray:
    time = np.arange(len(host.clip.samples)) / host.clip.rate
    hum = np.zeros(len(time))
    for number, (hz, power) in enumerate(_tones(donor.clip)):
        hum += np.sqrt(2 * power) * np.sin(2 * np.pi * hz * time + number**2)  # in phase, they would click
    return hum * host.level


def _give_hum(host: Parts, donor: Parts) -> np.ndarray:
    """The host with the donor's hum. It only adds: a notch would leave a trace of its own."""
    return _mixed(host, _hum_for(host, donor))


def _describe_hum(clips: Sequence[Parts], gap: float) -> str:
    if gap < 0:
        return "the lack of a steady tone that other classes have"
    pitches = sorted(tones[0][0] for each in clips if (tones := _tones(each.clip)))
    return f"a steady tone or hum, strongest near {pitches[len(pitches) // 2]:.0f} Hz"


def _floor(parts: Parts) -> np.ndarray:
    """The steady noise's spectrum: that of the pauses, or without any, of the whole clip."""
    return median_filter(parts.powers[parts.pauses if parts.has_background else slice(None)].mean(axis=0), 5)


def _floor_level(parts: Parts) -> float:
    if parts.unsteadiness >= _STEADY_DB:
        return np.nan  # music or voices are no floor
    floor = _floor(parts)
    by_pitch = np.geomspace(4, len(floor) - 1, 40).astype(int)
    return max(_NOTHING_DB, float(decibels(np.median(floor[by_pitch]) * len(floor))))


def _noise_for(host: Parts, spectrum: np.ndarray) -> np.ndarray:
    clip = host.clip
    white = np.random.default_rng(0).standard_normal(len(clip.samples)) * host.level
    gains = np.sqrt(spectrum * len(spectrum))
    return filtered(white, clip.rate, lambda hz: np.interp(hz, frequencies(clip, len(gains)), gains))


def _give_floor(host: Parts, donor: Parts) -> np.ndarray:
    return _mixed(host, _noise_for(host, np.maximum(_floor(donor) - _floor(host), 0)))


def _shape(parts: Parts, *, of_pauses: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies, and the long-term spectrum in decibels above its middle."""
    level = parts.pause_spectrum if of_pauses else decibels(parts.powers.mean(axis=0))
    hertz = frequencies(parts.clip, len(level))
    middle = level[hertz.searchsorted(_MIDDLE_HZ[0]) - 1 : hertz.searchsorted(_MIDDLE_HZ[1])].mean()
    return hertz, np.maximum(level - middle, _NOTHING_DB)


def _highs(parts: Parts, *, of_pauses: bool = False) -> float:
    hertz, level = _shape(parts, of_pauses=of_pauses)
    return float(level[hertz > parts.clip.rate / 4].mean())


def _lows(parts: Parts, *, of_pauses: bool = False) -> float:
    hertz, level = _shape(parts, of_pauses=of_pauses)
    return float(level[hertz < _LOWS_BELOW_HZ].mean())


def _give_band(host: Parts, donor: Parts, *, highs: bool) -> np.ndarray:
    """The host cut to the donor's treble or bass. What a filter took away cannot be put back."""
    hertz, own = _shape(host)
    cut = uniform_filter1d(_shape(donor)[1] - own, 15 if highs else 1).clip(max=0)
    cut *= hertz > _MIDDLE_HZ[1] if highs else hertz < _MIDDLE_HZ[0]
    return filtered(host.clip.samples, host.clip.rate, lambda hz: 10 ** (np.interp(hz, hertz, cut) / 20))


def _loudness(parts: Parts) -> float:
    return float(decibels(parts.level**2))


def _edge_seconds(parts: Parts, *, end: int) -> float:
    return len(parts.edges[end]) / parts.clip.rate


def _give_edge(host: Parts, donor: Parts, *, end: int) -> np.ndarray:
    """The host with as much silence as the donor at one `end`: 0 for the start, or 2 for the end."""
    way = 1 - end
    more = len(donor.edges[end]) - len(host.edges[end])
    added = donor.edges[end][::way][: max(0, more)] * (host.level / donor.level)
    return np.concatenate([added, host.clip.samples[::way][max(0, -more) :]])[::way]


def _give_edges(host: Parts, donor: Parts) -> np.ndarray:
    (lead, _, tail), gain = donor.edges, host.level / donor.level
    return np.r_[gain * lead, host.edges[1], gain * tail]


def _zeros(parts: Parts) -> float:
    """The percentage of the clip that holds nothing at all."""
    return 100 * float(np.mean(levels(parts.clip.samples, max(2, parts.clip.rate // 200)) < 1e-7))


def _fill_zeros(host: Parts, donor: Parts) -> np.ndarray:
    return host.clip.samples + (not _zeros(donor)) * _noise_for(host, np.full(2, 10 ** (-60 / 10) / 2))


def _bands(spectrum: np.ndarray, rate: int) -> np.ndarray:
    powers = 10 ** (np.maximum(spectrum, spectrum.max() + _NOTHING_DB) / 10)
    return decibels(
        mel_bands(powers, rate, _BANDS) / mel_bands(np.ones_like(powers), rate, _BANDS).clip(1e-3)
    )


def _colour(parts: Parts, *, of_pauses: bool = False) -> np.ndarray:
    """The spectrum of the sound or of the pauses, about its middle, which a filter at either end leaves."""
    bands = _bands(parts.pause_spectrum if of_pauses else parts.sound_spectrum, parts.clip.rate)
    return bands - bands[len(bands) // 6 : 2 * len(bands) // 3].mean()


def _coloured(host: Parts, change: np.ndarray) -> np.ndarray:
    clip, gains = host.clip, 10 ** (change.clip(*_GAIN_DB) / 20)
    centres = hz_at(np.linspace(0, 1, len(gains) + 2)[1:-1], clip.rate)
    return host.at_level(filtered(clip.samples, clip.rate, lambda hz: np.interp(hz, centres, gains)))


def _background(parts: Parts) -> np.ndarray | float:
    """The spectrum of the parts without speech, which Gauder et al. (2026) also ask about the label."""
    if not parts.has_background:
        return np.nan
    return np.maximum(_bands(parts.background_spectrum, parts.clip.rate), -100)


def _background_for(host: Parts, donor: Parts) -> np.ndarray:
    return host.level * donor.background(len(host.clip.samples))


def _slowness(parts: Parts) -> float:
    """How slowly sounds die away: minus the decibels that a band can fall in 64 ms, which a room limits."""
    bands = decibels(mel_bands(parts.powers, parts.clip.rate, 6))
    bands = np.maximum(bands, bands.max(axis=0) - _DECAY_RANGE_DB)
    falls = bands[:-_DECAY_FRAMES] - bands[_DECAY_FRAMES:]
    count = max(1, np.sum(bands > bands.min(axis=0) + 10) // 10)
    return -float(np.sort(falls, axis=None)[-count:].mean()) if falls.size else 0.0


def _give_room(host: Parts, donor: Parts) -> np.ndarray:
    wanted, given = _slowness(donor) - 1, host
    for seconds in _ROOMS:
        if _slowness(given) >= wanted:
            break
        given = Parts(EDITS["reverb"](host.clip, seconds))
    return given.clip.samples


def _flat_shares(parts: Parts) -> tuple[float, float]:
    """The shares of the sound that pile up at its bottom and at its top. An amplifier may clip just one.

    A smooth wave lingers at its peak too, but it spends even longer just short of it.
    """

    def share(side: np.ndarray) -> float:
        at_peak, near = (int(np.sum(side > each * max(side.max(), 0))) for each in (0.995, 0.97))
        return max(0, at_peak - (near - at_peak) - _CHANCE_PEAKS) / len(side)

    return share(-parts.edges[1]), share(parts.edges[1])


def _clipped(parts: Parts) -> float:
    return 100 * sum(_flat_shares(parts))


def _give_clipping(host: Parts, donor: Parts) -> np.ndarray:
    low, high = _flat_shares(donor)
    return host.at_level(host.clip.samples.clip(*np.quantile(host.edges[1], [low, 1 - high])))


def _describe_length(clips: Sequence[Parts], gap: float) -> str:
    seconds = np.median([each.clip.seconds for each in clips])
    return f"the clip's length, {seconds:.1f} s where others have {seconds - gap:.1f} s"


def _sized(template: str, more: str, less: str) -> Callable[[Sequence[Parts], float], str]:
    return lambda _, gap: template.format(abs(gap), more if gap > 0 else less)


def _either(more: str, less: str) -> Callable[[Sequence[Parts], float], str]:
    return _sized("{1}", more, less)


def _length(parts: Parts) -> float:
    return parts.clip.seconds


def _give_length(host: Parts, donor: Parts) -> np.ndarray:
    return np.resize(host.clip.samples, max(len(host.clip.samples), len(donor.clip.samples)))


def _silence(kind: str, where: str, end: int) -> Factor:
    return Factor(
        kind,
        f"the silence at the {where}",
        "s",
        measure := partial(_edge_seconds, end=end),
        measure,
        0.12,
        partial(_give_edge, end=end),
        _sized(f"{{:.1f}} s {{}} silence at the {where}", "more", "less"),
        f"Give every class the same range of silence at the {where}.",
    )


def _band(name: str, measure: Callable[..., float], *, highs: bool) -> Factor:
    return Factor(
        "bandwidth",
        f"the {name}",
        "dB beside the middle pitches",
        measure,
        _with_pauses(partial(measure, of_pauses=True)),
        10,
        partial(_give_band, highs=highs),
        _either(f"stronger {name}", f"weaker {name}"),
        f"Cut the {name} of the clips that have more, or record every class with the same equipment.",
        can_go=(-1,),
        present=-1,
    )


# Of two factors that account for each other, the earlier one is named. So the narrower come first.
FACTORS = {
    "hum": Factor(
        "hum",
        "a hum",
        "dB beside the sound",
        _hum_level,
        _with_pauses(_hum_level),
        10,
        _give_hum,
        _describe_hum,
        "Give the hum to clips of every class alike, or record without it.",
        can_go=(1,),
        alone=lambda parts: _hum_for(parts, parts),
    ),
    "floor": Factor(
        "noise floor",
        "the steady background noise",
        "dB beside the sound",
        _floor_level,
        _with_pauses(_floor_level),
        5,
        _give_floor,
        _either("steady background noise, such as hiss", "the lack of other classes' background noise"),
        "Add the same noise to the quieter clips.",
        can_go=(1,),
        alone=lambda parts: _noise_for(parts, _floor(parts)),
    ),
    "clipping": Factor(
        "clipping",
        "clipped peaks",
        "% of the samples",
        _clipped,
        _clipped,
        0.1,
        _give_clipping,
        _either("clipped peaks", "the lack of the clipped peaks that other classes have"),
        "Clip every class as much, or record again at a lower gain.",
        can_go=(1,),
    ),
    "echo": Factor(
        "reverberation",
        "an echo",
        "times the sound",
        motion.echo_gain,
        motion.echo_gain,
        0.15,
        motion.give_echo,
        motion.describe_echo,
        "Give every class the same echo.",
        can_go=(1,),
    ),
    "highs": _band("treble", _highs, highs=True),
    "lows": _band("bass", _lows, highs=False),
    "loudness": Factor(
        "loudness",
        "the recording level",
        "dB of full scale",
        _loudness,
        _with_pauses(lambda parts: _loudness(parts) + parts.pause_level),
        3,
        lambda host, donor: host.clip.samples * (donor.level / host.level),
        _sized("a recording that is {:.0f} dB {}", "louder", "quieter"),
        "Give every class the same range of levels.",
    ),
    "wavering": Factor(
        "wavering",
        "rapid dips in level",
        "dB",
        motion.wavering,
        motion.wavering,
        2,
        motion.give_wavering,
        _either("rapid dips in level", "the lack of the rapid dips in level that other classes have"),
        "Give every class the same dips, or mend the link that made them.",
        can_go=(1,),
    ),
    "lead": _silence("leading silence", "start", 0),
    "tail": _silence("trailing silence", "end", 2),
    EDGES: Factor(
        EDGES,
        "the silence around the sound",
        "s",
        lambda parts: parts.edge_seconds,
        lambda parts: parts.edge_seconds,
        0.2,
        _give_edges,
        _either("the silence before and after the sound", "the lack of silence around the sound"),
        "Give every class the same range of silence around its sound.",
    ),
    "length": Factor(
        "length",
        "the length",
        "s",
        _length,
        _length,
        0.4,
        _give_length,
        _describe_length,
        "Bring the clips of every class to the same length.",
        can_go=(1,),
    ),
    "zeros": Factor(
        "digital silence",
        "stretches of exact zeros",
        "% of the clip",
        _zeros,
        _zeros,
        2,
        _fill_zeros,
        _either("stretches of exact zeros", "the lack of the exact zeros that other classes have"),
        "Fill the exact zeros with a faint noise.",
        can_go=(-1,),
    ),
    "room": Factor(
        "reverberation",
        "how fast sounds die away",
        "dB in 64 ms",
        _slowness,
        _with_pauses(_slowness),
        4,
        _give_room,
        _sized("sounds that die away {1}", "slowly, as in an echoing room", "quickly, with no echo"),
        "Give every class as much reverberation, or record them all in the same rooms.",
        can_go=(1,),
        bar=TELLS_CLEARLY,
    ),
    BACKGROUND: Factor(
        BACKGROUND,
        "the background alone",
        "",
        _background,
        _with_pauses(_background),
        3,
        lambda host, donor: _mixed(host, _background_for(host, donor)),
        _either("something in the background", "the lack of something in other classes' backgrounds"),
        "Mix the louder backgrounds into the other clips, or record every class in the same places.",
        can_go=(1,),
        alone=lambda parts: _background_for(parts, parts),
    ),
    SPECTRUM: Factor(
        SPECTRUM,
        "the tone colour of the recording",
        "",
        _colour,
        _with_pauses(partial(_colour, of_pauses=True)),
        2,
        None,
        lambda *_: "the tone colour of the recording",
        "Filter clips of every class alike, or record them all with the same microphones.",
        can_go=(1,),
        shift=_coloured,
    ),
    "pitch": Factor(
        "pitch",
        "the pitch",
        "semitones",
        motion.semitones,
        None,
        2,
        motion.give_pitch,
        motion.describe_pitch,
        "If the pitch should not matter, record every class across the same range of voices.",
    ),
    "speed": Factor(
        "speed",
        "the pace",
        "octaves",
        motion.speed,
        None,
        0.2,
        motion.give_speed,
        _sized("a {1} pace", "faster", "slower"),
        "If the pace should not matter, record every class at the same range of paces.",
    ),
}


def side_of(key: str, own: Sequence[Parts], others: Sequence[Parts]) -> int:
    """1 if the class has more of a factor than the others, and otherwise -1."""
    factor = FACTORS[key]
    measure = factor.measure if factor.unit else _SIZES[key]
    ours, theirs = (known_median(float(measure(each)) for each in side) for side in (own, others))
    return -1 if ours < theirs else 1


# A filter leaves notches, peaks or cliffs in a spectrum that is otherwise smooth.
_SIZES: dict[str, Measure] = {
    BACKGROUND: lambda parts: parts.background_level,
    SPECTRUM: lambda parts: np.abs(np.diff((_colour(parts) + _colour(parts, of_pauses=True))[::2])).sum(),
}
