"""Traits of whole clips, which no time mask can localize: how to measure, pass on and suspect each.

Levels are relative to the clip's own, so a trait passes between loud and quiet clips unchanged.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.signal import find_peaks

from ...audio.clip import Clip
from ...audio.loudness import sounding_level
from ...edits.effects import EDITS
from . import motion
from .contrast import Contrast
from .parts import Parts
from .result import Source, Suspect
from .spectra import decibels, filtered, frame_powers, frequencies, mel_bands, per_clip

_LONG_FRAME = 0.256
_NOTHING_DB = -70.0
_TONE_ABOVE_NEIGHBOURS, _MOST_TONES, _NOTCH_HZ = 12.0, 12, 10
_QUIET_FRAMES = 0.1
_ALWAYS = 0.05  # a quantile over time. Any higher, and a monotonous voice passes for a hum
_MIDDLE_HZ, _LOWS_BELOW_HZ = (400, 2000), 200
_NOTABLE_CUT_DB = 10
_UNDER_DB = -8  # beside the sound. A louder hum or noise is the sound itself
_STEADY_DB, _NOTABLE_DIPS_DB = 2.5, 2
_DECAY_FRAMES, _DECAY_RANGE_DB = 4, 30
_CHANCE_PEAKS = 3  # samples
_ROOMS = (0.2, 0.35, 0.5, 0.7, 1.0, 1.5)  # seconds of reverberation
MEASURED = 40  # clips of the class, and of the others
MOST_TRAITS = 4  # tested for a class
_UNUSUAL, _ENOUGH = 0.85, 0.35  # so many of the class lie beyond so many of the others
_FEWEST_DONORS, _MOST_DONORS = 3, 8


@dataclass(frozen=True)
class Trait:
    """`give(host, donor)` is the host with the donor's amount of the trait, if the amount `can_go` that way.

    A class is suspected only if its `measure` differs from the others' by `least`. `describe` is given the
    class's clips that have it, and by how much they differ. The trait is `present` on one side of that gap,
    and lacking on the other. Given the clips where it is present and those where it is not, `reason` says why
    relying on it is suspicious, if it is. A trait is not named for clips that it does not `fit`.
    Its measure is NaN for a clip that has no such thing.

    A trait that `is_of_the_sound` may well be the class's own, so it is suspected last. It is only given to
    other clips: taking it from the class's would damage them, which could lose the class by itself.
    """

    kind: str
    measure: Callable[[Parts], float]
    least: float
    give: Callable[[Parts, Parts], np.ndarray]
    describe: Callable[[Sequence[Parts], float], str]
    reason: Callable[[Contrast], str]
    can_go: tuple[int, ...] = (1, -1)
    present: int = 1
    alone: Callable[[Parts], np.ndarray] | None = None
    fits: Callable[[Parts], bool] = lambda _: True
    is_of_the_sound: bool = False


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
    own = np.array([hz for hz, _ in _tones(host.clip)])
    stopped = filtered(
        host.clip.samples, host.clip.rate, lambda hz: (np.abs(hz[:, None] - own) > _NOTCH_HZ).all(axis=1)
    )
    return stopped + _hum_for(host, donor)


def _describe_hum(clips: Sequence[Parts], gap: float) -> str:
    if gap < 0:
        return "the lack of a steady tone that other classes have"
    pitches = sorted(tones[0][0] for each in clips if (tones := _tones(each.clip)))
    return f"a steady tone or hum, strongest near {pitches[len(pitches) // 2]:.0f} Hz"


def _under_the_sound(measure: Callable[[Parts], float], contrast: Contrast) -> str:
    level = float(np.median(list(map(measure, contrast.own))))
    if level > _UNDER_DB or np.median([each.pause_level for each in contrast.own]) > _UNDER_DB:
        return ""
    return f"Where it is present, it goes on through the pauses, {-level:.0f} dB under the sound."


def _floor(parts: Parts) -> np.ndarray:
    """The steady noise's spectrum. Noise power in a bin is exponential, so a low quantile gives its mean."""
    return median_filter(_low(parts.powers, _QUIET_FRAMES) / -np.log(1 - _QUIET_FRAMES), 5)


def _floor_level(parts: Parts) -> float:
    floor = _floor(parts)
    by_pitch = np.geomspace(4, len(floor) - 1, 40).astype(int)
    return max(_NOTHING_DB, float(decibels(np.median(floor[by_pitch]) * len(floor))))


def _noise_for(host: Parts, spectrum: np.ndarray) -> np.ndarray:
    clip = host.clip
    white = np.random.default_rng(0).standard_normal(len(clip.samples)) * host.level
    gains = np.sqrt(spectrum * len(spectrum))
    return filtered(white, clip.rate, lambda hz: np.interp(hz, frequencies(clip, len(gains)), gains))


def _give_floor(host: Parts, donor: Parts) -> np.ndarray:
    return host.clip.samples + _noise_for(host, np.maximum(_floor(donor) - _floor(host), 0))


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
    """It only cuts: what a filter took away cannot be put back."""
    hertz, own = _shape(host)
    cut = uniform_filter1d(_shape(donor)[1] - own, 15 if highs else 1).clip(max=0)
    cut *= hertz > _MIDDLE_HZ[1] if highs else hertz < _MIDDLE_HZ[0]
    return filtered(host.clip.samples, host.clip.rate, lambda hz: 10 ** (np.interp(hz, hertz, cut) / 20))


def _describe_highs(clips: Sequence[Parts], gap: float) -> str:
    corner = clips[0].clip.rate / 4000
    return f"{abs(gap):.0f} dB {'more' if gap > 0 else 'less'} treble, above {corner:.3g} kHz"


def _band_reason(measure: Callable[..., float], contrast: Contrast) -> str:
    in_pauses = partial(measure, of_pauses=True)
    if not contrast.has_deep_pauses or contrast.gap(in_pauses) > -0.7 * _NOTABLE_CUT_DB:
        return ""
    if contrast.separation(in_pauses) > 0.15:
        return ""
    return "The pauses differ in the same way, which a microphone, a filter or a codec would do."


def _loudness(parts: Parts) -> float:
    return float(decibels(parts.level**2))


def _gain_reason(contrast: Contrast) -> str:
    in_pauses = contrast.gap(lambda each: _loudness(each) + each.pause_level)
    if not contrast.has_deep_pauses or not 0.6 < in_pauses / (contrast.gap(_loudness) or np.inf) < 1.4:
        return ""
    return "The pauses differ by about as much, so it is the recording's gain and not only a louder source."


def _edge_seconds(parts: Parts, *, end: int) -> float:
    return len(parts.edges[end]) / parts.clip.rate


def _give_edge(host: Parts, donor: Parts, *, end: int) -> np.ndarray:
    """`end` is 0 for the start and 2 for the end, which is the start of the clip reversed."""
    way = 1 - end
    more = len(donor.edges[end]) - len(host.edges[end])
    added = donor.edges[end][::way][: max(0, more)] * (host.level / donor.level)
    return np.concatenate([added, host.clip.samples[::way][max(0, -more) :]])[::way]


def _slowness(parts: Parts) -> float:
    """Less the decibels by which its bands can fall in 64 ms. A room lets nothing stop dead."""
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


def _room_reason(contrast: Contrast) -> str:
    if not contrast.has_deep_pauses or contrast.separation(_slowness) < 0.95:
        return ""
    return "Nearly every clip on one side rings longer than any on the other, as if from another room."


def _flat_shares(parts: Parts) -> tuple[float, float]:
    """The shares of the sound that pile up at its bottom and at its top. An amplifier may clip just one.

    A smooth wave lingers at its peak too, but it spends even longer just short of it.
    """

    def share(side: np.ndarray) -> float:
        at_peak, near = (int(np.sum(side > each * max(side.max(), 0))) for each in (0.995, 0.97))
        return max(0, at_peak - (near - at_peak) - _CHANCE_PEAKS) / len(side)

    return share(-parts.edges[1]), share(parts.edges[1])


def _clipped_share(parts: Parts) -> float:
    """In decibels."""
    return float(decibels(max(sum(_flat_shares(parts)), 1e-4)))


def _give_clipping(host: Parts, donor: Parts) -> np.ndarray:
    low, high = _flat_shares(donor)
    return host.at_level(host.clip.samples.clip(*np.quantile(host.edges[1], [low, 1 - high])))


def _wavering_reason(contrast: Contrast) -> str:
    gap = contrast.gap(motion.wavering)
    if not (gap >= _NOTABLE_DIPS_DB and contrast.gap(partial(motion.wavering, of_sound=True)) >= gap / 4):
        return ""
    return "The level dips in the pauses as it does in the sound, which a faulty link or an effect would do."


def _describe_length(clips: Sequence[Parts], gap: float) -> str:
    seconds = np.median([each.clip.seconds for each in clips])
    return f"the clip's length, {seconds:.1f} s where others have {seconds / 2**gap:.1f} s"


def _sized(template: str, more: str, less: str) -> Callable[[Sequence[Parts], float], str]:
    return lambda _, gap: template.format(abs(gap), more if gap > 0 else less)


def _silence(kind: str, where: str, end: int) -> Trait:
    return Trait(
        kind,
        partial(_edge_seconds, end=end),
        0.12,
        partial(_give_edge, end=end),
        _sized(f"{{:.1f}} s {{}} silence at the {where}", "more", "less"),
        lambda _: "Silence is no part of the sound.",
    )


TRAITS = {
    "hum": Trait(
        "hum",
        _hum_level,
        10,
        _give_hum,
        _describe_hum,
        partial(_under_the_sound, _hum_level),
        alone=lambda parts: _hum_for(parts, parts),
    ),
    "floor": Trait(
        "noise floor",
        _floor_level,
        5,
        _give_floor,
        _sized("a noise floor {:.0f} dB {}", "higher", "lower"),
        partial(_under_the_sound, _floor_level),
        can_go=(1,),
        alone=lambda parts: _noise_for(parts, _floor(parts)),
        fits=lambda parts: parts.unsteadiness < _STEADY_DB,
    ),
    "highs": Trait(
        "bandwidth",
        _highs,
        _NOTABLE_CUT_DB,
        partial(_give_band, highs=True),
        _describe_highs,
        partial(_band_reason, _highs),
        can_go=(-1,),
        present=-1,
    ),
    "lows": Trait(
        "bandwidth",
        _lows,
        _NOTABLE_CUT_DB,
        partial(_give_band, highs=False),
        _sized(f"{{:.0f}} dB {{}} bass, below {_LOWS_BELOW_HZ} Hz", "more", "less"),
        partial(_band_reason, _lows),
        can_go=(-1,),
        present=-1,
    ),
    "loudness": Trait(
        "loudness",
        _loudness,
        3,
        lambda host, donor: host.clip.samples * (donor.level / host.level),
        _sized("being {:.0f} dB {}", "louder", "quieter"),
        _gain_reason,
    ),
    "lead": _silence("leading silence", "start", 0),
    "tail": _silence("trailing silence", "end", 2),
    "room": Trait(
        "reverberation",
        _slowness,
        4,
        _give_room,
        _sized("sounds that die away {1}", "slowly, as in an echoing room", "quickly, with no echo"),
        _room_reason,
        can_go=(1,),
    ),
    "echo": Trait(
        "reverberation",
        motion.echo_gain,
        0.15,
        motion.give_echo,
        motion.describe_echo,
        lambda _: "An exact copy of the sound comes from a wall or a phone line, and not from the source.",
        can_go=(1,),
    ),
    "clipping": Trait(
        "clipping",
        _clipped_share,
        10,
        _give_clipping,
        _sized("{1}", "clipped peaks", "the lack of the clipped peaks that other classes have"),
        lambda _: "Clipping comes from a recorder that was turned up too far.",
        can_go=(1,),
    ),
    "wavering": Trait(
        "wavering",
        motion.wavering,
        2,
        motion.give_wavering,
        _sized("{1}", "rapid dips in level", "the lack of the rapid dips in level that other classes have"),
        _wavering_reason,
        can_go=(1,),
    ),
    "pitch": Trait(
        "pitch",
        motion.semitones,
        2,
        motion.give_pitch,
        motion.describe_pitch,
        lambda _: "",
        is_of_the_sound=True,
    ),
    "speed": Trait(
        "speed",
        motion.speed,
        0.2,
        motion.give_speed,
        _sized("a {1} pace", "faster", "slower"),
        lambda _: "",
        is_of_the_sound=True,
    ),
    "length": Trait(
        "length",
        lambda parts: float(np.log2(parts.clip.seconds)),
        0.4,
        lambda host, donor: np.resize(
            host.clip.samples, max(len(host.clip.samples), len(donor.clip.samples))
        ),
        _describe_length,
        lambda _: "The same sound, repeated, should get the same answer.",
        can_go=(1,),
    ),
}


def trait_suspects(
    label: str,
    own: Sequence[str],
    others: Sequence[str],
    parts_of: Callable[[str], Parts],
    measures_of: Callable[[str], dict[str, float]],
) -> list[Suspect]:
    """The traits in which a class differs most from the others. The clips are given by name."""
    found = sorted(
        _differences(label, own, others, parts_of, measures_of),
        key=lambda each: (TRAITS[each[1].trait].is_of_the_sound, -each[0]),
    )
    return [suspect for _, suspect in found[:MOST_TRAITS]]


def _differences(
    label: str,
    own: Sequence[str],
    others: Sequence[str],
    parts_of: Callable[[str], Parts],
    measures_of: Callable[[str], dict[str, float]],
) -> Iterator[tuple[float, Suspect]]:
    for key, trait in TRAITS.items():
        for sign in (1, -1):
            ours, theirs = (
                sign * np.array([measures_of(name)[key] for name in names]) for names in (own, others)
            )
            if len(theirs := theirs[np.isfinite(theirs)]) < _FEWEST_DONORS:
                continue
            unusual = np.sum(ours > max(np.quantile(theirs, _UNUSUAL), np.median(theirs) + trait.least))
            if unusual < max(_FEWEST_DONORS, _ENOUGH * len(own)):
                continue
            # Spread over the unusual clips, so that the effect is not that of the most extreme alone.
            rows = np.argsort(-ours, kind="stable")[
                np.unique(np.linspace(0, unusual - 1, _MOST_DONORS).astype(int))
            ]
            donors, gap = (
                [parts_of(own[row]) for row in rows],
                float(np.median(ours[rows]) - np.median(theirs)),
            )
            if sign != trait.present or 2 * sum(map(trait.fits, donors)) > len(donors):
                sources = tuple(Source(own[row]) for row in rows)
                about = trait.describe(donors, sign * gap)
                yield unusual * gap / trait.least, Suspect(label, trait.kind, about, sources, key, sign)
