"""Changes to a clip that should not change a model's answer, each at a few levels.

An edit keeps the clip's rate, and saturates at full scale as a recorder would, so that what a model hears
can be played. Apply edits at the model's rate: noise that it cannot hear would count towards the level.
"""

import io
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import chain

import av
import numpy as np
import scipy  # which loads scipy.signal only when that is used
import soxr

from ..audio.clip import MIN_SAMPLES, Clip
from ..audio.codec import decode_audio
from ..audio.loudness import sounding, sounding_level
from ..errors import EarmarkError

Change = Callable[[Clip, float, np.random.Generator], np.ndarray]

_OPUS_RATE = 48_000
_PINK_FROM_HZ = 50  # flat below this, or rumble that nobody hears would hold most of the power
_EVEN_REVERB_SECONDS = 1.0  # at this reverberation time, the tail has as much energy as the direct sound
_WIDEBAND_HZ, _MU = 4000, 255
_FRAME_SECONDS, _NOISE_QUANTILE, _ABOVE_NOISE = 0.032, 0.2, 3


@dataclass(frozen=True)
class Edit:
    """A named, seeded change to a clip.

    `change(clip, level, rng)` returns mono samples at `clip.rate`, of any length. `levels` are tried by
    default, mildest first. An edit that goes two ways has a `neutral` level between them, which changes
    nothing. `unit` labels an axis, `wording` puts a level in words, and `limits` are the levels allowed.
    `keeps_time` says that every sound stays where it was. An edit that goes one way changes next to nothing
    at the level `unnoticed`.
    """

    name: str
    change: Change
    levels: tuple[float, ...]
    unit: str = "level"
    wording: Callable[[float], str] | None = None
    neutral: float | None = None
    limits: tuple[float, float] = (-np.inf, np.inf)
    keeps_time: bool = False
    unnoticed: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "levels", tuple(dict.fromkeys(map(float, self.levels))))
        if not self.levels:
            raise EarmarkError(f"The edit “{self.name}” needs at least one level.")
        low, high = self.limits
        for level in self.levels:
            if not (np.isfinite(level) and low <= level <= high):
                raise EarmarkError(
                    f"The levels of “{self.name}” go from {low:g} to {high:g} ({self.unit}), not {level:g}."
                )

    def __call__(self, clip: Clip, level: float, seed: int = 0) -> Clip:
        """The edited clip. A clip and a seed get the same noise or room at every level."""
        rng = np.random.default_rng([seed, zlib.crc32(self.name.encode()), len(clip.samples)])
        samples = np.asarray(self.change(replace(clip, samples=clip.samples.copy()), level, rng))
        if samples.ndim != 1 or samples.dtype.kind != "f" or not np.isfinite(samples).all():
            raise EarmarkError(
                f"The edit “{self.name}” must return finite floats of shape (samples,). "
                f"At level {level:g} it returned {samples.dtype} of shape {samples.shape}."
            )
        full_scale = max(1.0, float(np.abs(clip.samples).max()))
        bounded = samples.clip(-full_scale, full_scale)
        return replace(clip, samples=_fitted(bounded, max(len(bounded), MIN_SAMPLES)))

    def describe(self, level: float) -> str:
        """A phrase such as “12 dB louder”."""
        return self.wording(level) if self.wording else f"{self.name} at {level:g}"

    @property
    def directions(self) -> list[tuple[float, ...]]:
        """The levels of each way that it goes, mildest first."""
        if (neutral := self.neutral) is None:
            return [self.levels]
        by_size = sorted(self.levels, key=lambda level: abs(level - neutral))
        sides = ([each for each in by_size if each < neutral], [each for each in by_size if each >= neutral])
        return [tuple(side) for side in sides if side]

    def at(self, levels: Sequence[float]) -> "Edit":
        """The same edit with other levels, which are put in the order that its own run in."""
        falls = self.neutral is None and self.levels[0] > self.levels[-1]
        return replace(self, levels=tuple(sorted(levels, reverse=falls)))


def _fitted(samples: np.ndarray, length: int) -> np.ndarray:
    return np.pad(samples[:length], (0, max(0, length - len(samples))))


def _rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))


def _gain(clip: Clip, decibels: float, _: np.random.Generator) -> np.ndarray:
    return clip.samples * 10 ** (decibels / 20)


def _with_noise(clip: Clip, noise: np.ndarray, below_db: float) -> np.ndarray:
    return clip.samples + noise * (sounding_level(clip) * 10 ** (-below_db / 20) / (_rms(noise) or 1))


def _pink_noise(clip: Clip, below_db: float, rng: np.random.Generator) -> np.ndarray:
    length = scipy.fft.next_fast_len(len(clip.samples), real=True)
    slope = np.maximum(np.fft.rfftfreq(length, 1 / clip.rate), _PINK_FROM_HZ) ** -0.5
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) * slope, length)
    return _with_noise(clip, noise[: len(clip.samples)], below_db)


def _recorded_noise(
    noises: Sequence[Clip], clip: Clip, below_db: float, rng: np.random.Generator
) -> np.ndarray:
    noise = noises[int(rng.integers(len(noises)))]
    length = int(np.ceil(clip.seconds * noise.rate)) + 1
    # It starts on a sample that sounds, since a stretch of digital silence cannot be brought to any level.
    start = rng.choice(np.flatnonzero(noise.samples))
    stretch = noise.samples.take(np.arange(start, start + length), mode="wrap")
    return _with_noise(
        clip, _fitted(soxr.resample(stretch, noise.rate, clip.rate), len(clip.samples)), below_db
    )


def _reverb(clip: Clip, seconds: float, rng: np.random.Generator) -> np.ndarray:
    """A synthetic room: the direct sound, then noise that falls by 60 dB in so many seconds."""
    time = np.arange(1, max(2, round(seconds * clip.rate))) / clip.rate
    tail = rng.standard_normal(len(time)) * 10 ** (-3 * time / seconds)
    tail *= np.sqrt(seconds / _EVEN_REVERB_SECONDS / np.sum(tail**2))
    heard: np.ndarray = scipy.signal.oaconvolve(clip.samples, np.append(1, tail))[: len(clip.samples)]
    return heard * (_rms(clip.samples) / (_rms(heard) or 1))


def _phone(clip: Clip, high_hz: float, _: np.random.Generator) -> np.ndarray:
    """A phone line. A wide one keeps 50 Hz and up, and a narrow one 300 Hz and up, in 8 bits of mu-law."""
    is_narrow = high_hz <= _WIDEBAND_HZ
    band = (300 if is_narrow else 50, min(high_hz, 0.49 * clip.rate))
    sections = scipy.signal.butter(6, band, "bandpass", fs=clip.rate, output="sos")
    passed: np.ndarray = scipy.signal.sosfiltfilt(sections, clip.samples)
    if not is_narrow:
        return passed
    line = soxr.resample(passed, clip.rate, 2 * _WIDEBAND_HZ).clip(-1, 1)
    steps = np.round(127 * np.log1p(_MU * np.abs(line)) / np.log1p(_MU)) / 127
    line = np.sign(line) * np.expm1(steps * np.log1p(_MU)) / _MU
    return _fitted(soxr.resample(line, 2 * _WIDEBAND_HZ, clip.rate), len(clip.samples))


def _frame(samples: np.ndarray, rate: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], format="flt", layout="mono")
    frame.rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
    return frame


def _opus(clip: Clip, kilobits: float, _: np.random.Generator) -> np.ndarray:
    samples = soxr.resample(clip.samples, clip.rate, _OPUS_RATE)
    file = io.BytesIO()
    with av.open(file, "w", format="ogg") as media:
        stream = media.add_stream("libopus", rate=_OPUS_RATE, layout="mono")
        assert isinstance(stream, av.AudioStream)
        stream.bit_rate = round(kilobits * 1000)
        padded = _fitted(samples, len(samples) + _OPUS_RATE // 50)  # so that the shortest clip fills a packet
        media.mux(list(chain(stream.encode(_frame(padded, _OPUS_RATE)), stream.encode(None))))
    decoded = decode_audio(file.getvalue(), name=clip.name)
    return _fitted(soxr.resample(decoded.samples, decoded.rate, clip.rate), len(clip.samples))


def _resampled(clip: Clip, percent: float, _: np.random.Generator) -> np.ndarray:
    lower = clip.rate * percent / 100
    there = soxr.resample(clip.samples, clip.rate, lower)
    return _fitted(soxr.resample(there, lower, clip.rate), len(clip.samples))


def _clipped(clip: Clip, below_peak_db: float, _: np.random.Generator) -> np.ndarray:
    ceiling = np.abs(clip.samples).max() * 10 ** (-below_peak_db / 20)
    return clip.samples.clip(-ceiling, ceiling)


def _stretched(samples: np.ndarray, rate: int, speed: float) -> np.ndarray:
    """FFmpeg's overlap-add, which keeps the pitch and leaves speech less smeared than a phase vocoder."""
    if speed == 1:
        return samples
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=rate, format="flt", layout="mono", time_base=Fraction(1, rate))
    graph.link_nodes(source, graph.add("atempo", f"{speed:.6f}"), graph.add("abuffersink")).configure()
    graph.push(_frame(_fitted(samples, len(samples) + rate // 4), rate))  # it holds its last window back
    graph.push(None)
    blocks: list[np.ndarray] = []
    while True:
        try:
            frame = graph.pull()
        except av.EOFError:
            return _fitted(np.concatenate(blocks), round(len(samples) / speed))
        assert isinstance(frame, av.AudioFrame)
        blocks.append(frame.to_ndarray()[0])


def _speed(clip: Clip, percent: float, _: np.random.Generator) -> np.ndarray:
    return _stretched(clip.samples, clip.rate, 1 + percent / 100)


def _pitch(clip: Clip, semitones: float, _: np.random.Generator) -> np.ndarray:
    ratio = 2 ** (semitones / 12)
    longer = _stretched(clip.samples, clip.rate, 1 / ratio)
    return _fitted(soxr.resample(longer, clip.rate * ratio, clip.rate), len(clip.samples))


def _trimmed(clip: Clip, below_db: float, _: np.random.Generator) -> np.ndarray:
    spans = sounding(clip, within_db=below_db, pause_seconds=clip.seconds)
    return clip.between(spans[0].start, spans[0].end) if spans else clip.samples


def _padded(clip: Clip, seconds: float, _: np.random.Generator) -> np.ndarray:
    return np.pad(clip.samples, round(seconds * clip.rate))


def _shifted(clip: Clip, milliseconds: float, _: np.random.Generator) -> np.ndarray:
    """The clip, delayed. What falls off the end comes round to the start, so nothing is added or lost."""
    return np.roll(clip.samples, round(milliseconds * clip.rate / 1000))


def _less_noise(clip: Clip, decibels: float, _: np.random.Generator) -> np.ndarray:
    """Spectral subtraction. What each frequency holds in its quietest frames is taken for noise."""
    size = min(round(_FRAME_SECONDS * clip.rate), len(clip.samples))
    transform = scipy.signal.ShortTimeFFT(scipy.signal.windows.hann(size, sym=False), size // 4, clip.rate)
    spectrum = transform.stft(clip.samples)
    power = scipy.ndimage.uniform_filter(np.abs(spectrum) ** 2, 3)
    noise = _ABOVE_NOISE * np.quantile(power, _NOISE_QUANTILE, axis=1, keepdims=True)
    kept = np.maximum(1 - noise / np.maximum(power, 1e-20), 10 ** (-decibels / 10))
    return transform.istft(spectrum * np.sqrt(kept), k1=len(clip.samples))


def _either_way(template: str, more: str, less: str, level: float) -> str:
    return template.format(abs(level), more if level >= 0 else less)


def _pitch_wording(semitones: float) -> str:
    return _either_way("{:g} semitone" + "s" * (abs(semitones) != 1) + " {}", "higher", "lower", semitones)


def _noise_wording(noise: str, below_db: float) -> str:
    if below_db == 0:
        return f"{noise} as loud as the sound"
    return f"{noise} " + _either_way("{:g} dB {} the sound", "below", "above", below_db)


EDITS = {
    edit.name: edit
    for edit in (
        Edit(
            "gain",
            _gain,
            (-6, 6, -12, 12, -24),
            "dB",
            partial(_either_way, "{:g} dB {}", "louder", "quieter"),
            neutral=0,
            limits=(-80, 80),
            keeps_time=True,
        ),
        Edit(
            "noise",
            _pink_noise,
            (30, 20, 10),
            "dB below the sound",
            partial(_noise_wording, "noise"),
            unnoticed=60,
            limits=(-40, 100),
            keeps_time=True,
        ),
        Edit(
            "reverb",
            _reverb,
            (0.2, 0.5, 1),
            "s of reverberation",
            "{:g} s of reverberation".format,
            unnoticed=0.01,
            limits=(0.01, 10),
            keeps_time=True,
        ),
        Edit(
            "phone",
            _phone,
            (7000, 3400),
            "Hz at the top of the band",
            "a phone line up to {:,g} Hz".format,
            unnoticed=8000,
            limits=(1000, 20_000),
            keeps_time=True,
        ),
        Edit(
            "codec",
            _opus,
            (32, 16, 8),
            "kbit/s of Opus",
            "Opus at {:g} kbit/s".format,
            unnoticed=64,
            limits=(6, 256),
            keeps_time=True,
        ),
        Edit(
            "resample",
            _resampled,
            (75, 50),
            "% of the rate",
            "resampled through {:g}% of the rate".format,
            unnoticed=100,
            limits=(5, 400),
            keeps_time=True,
        ),
        Edit(
            "clipping",
            _clipped,
            (6, 12, 20),
            "dB below the peak",
            "clipped {:g} dB below the peak".format,
            unnoticed=0,
            limits=(0, 60),
            keeps_time=True,
        ),
        Edit(
            "speed",
            _speed,
            (-10, 10, -20, 20),
            "% faster",
            partial(_either_way, "{:g}% {}", "faster", "slower"),
            neutral=0,
            limits=(-50, 100),
        ),
        Edit(
            "pitch",
            _pitch,
            (-1, 1, -2, 2),
            "semitones",
            _pitch_wording,
            neutral=0,
            limits=(-12, 12),
            keeps_time=True,
        ),
        Edit(
            "trim",
            _trimmed,
            (40, 30, 20),
            "dB below the loudest moment",
            "edge silence trimmed at {:g} dB".format,
            unnoticed=60,
            limits=(1, 120),
        ),
        Edit(
            "pad",
            _padded,
            (0.1, 0.5, 2),
            "s at each end",
            "{:g} s of silence at each end".format,
            unnoticed=0,
            limits=(0, 30),
        ),
        Edit(
            "shift",
            _shifted,
            (10, 50, 250),
            "ms later",
            partial(_either_way, "shifted {:g} ms {}", "later", "earlier"),
            neutral=0,
            limits=(-60_000, 60_000),
        ),
    )
}
# Less noise may put a misheard word right, but it is no stress for a model.
_NAMED = EDITS | {
    "denoise": Edit("denoise", _less_noise, (12,), "dB", "up to {:g} dB less noise".format, keeps_time=True)
}


@dataclass(frozen=True)
class Effect:
    """One of the built-in edits at one level, as plain data that the asker takes."""

    name: str
    level: float
    seed: int = 0

    def __post_init__(self) -> None:
        if self.name not in _NAMED:
            raise EarmarkError(f"There is no edit “{self.name}”. Choose from {', '.join(_NAMED)}.")

    @property
    def key(self) -> str:
        return f"{self.name} {float(self.level)} {self.seed}"

    @property
    def wording(self) -> str:
        """A phrase such as “6 dB louder”."""
        return _NAMED[self.name].describe(self.level)

    @property
    def keeps_time(self) -> bool:
        return _NAMED[self.name].keeps_time

    def render(self, clip: Clip) -> Clip:
        return _NAMED[self.name](clip, self.level, self.seed)


def own_noise(noises: Sequence[Clip]) -> Edit:
    """`noise`, with a stretch of one of these recordings in place of pink noise."""
    if not (audible := tuple(noise for noise in noises if noise.samples.any())):
        raise EarmarkError("The noise recordings are silent. Give at least one that holds sound.")
    change, wording = partial(_recorded_noise, audible), partial(_noise_wording, "your noise")
    return replace(EDITS["noise"], change=change, wording=wording)
