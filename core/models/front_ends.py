"""Front ends, which turn a waveform into what a graph takes.

One is named with its settings, as in "log-mel:n_mels=40,hop_length=160". Lengths are in samples.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..errors import EarmarkError
from . import micro_features as micro
from .classifier import Memory

# Waveforms (rows, samples) -> features (rows, frames, bands), or waveforms again
Compute = Callable[[np.ndarray], np.ndarray]
Settings = SimpleNamespace  # a front end's own, the `rate` and the `memory`
Sizes = tuple[int | None, ...]

WAVEFORM = "waveform"
_USUAL_BANDS = (10, 12, 13, 16, 20, 24, 26, 30, 32, 39, 40, 48, 50, 60, 64, 80, 96, 100, 128, 256)


def _librosa(s: Settings) -> Compute:
    import librosa

    def one(samples: np.ndarray) -> np.ndarray:
        shared = ("n_mels", "n_fft", "hop_length", "win_length", "center", "power", "fmin", "fmax", "htk")
        mel = librosa.feature.melspectrogram(y=samples, sr=s.rate, **{name: vars(s)[name] for name in shared})
        if s.log == "ln":
            levels = np.log(mel + s.offset)
        else:
            levels = librosa.power_to_db(
                mel, ref=np.max if s.log == "db-max" else 1.0, top_db=s.top_db or None
            )
        return librosa.feature.mfcc(S=levels, n_mfcc=s.n_mfcc) if hasattr(s, "n_mfcc") else levels

    # One at a time, since librosa would measure its decibels from the loudest of the batch.
    return lambda waveforms: np.stack([one(each).T for each in waveforms])


def _tensorflow_mfcc(s: Settings) -> Compute:
    """What tf.signal's stft, linear_to_mel_weight_matrix and mfccs_from_log_mel_spectrograms give."""
    size = s.n_fft or 2 ** math.ceil(math.log2(s.win_length))
    bank = micro.mel_triangles(np.fft.rfftfreq(size, 1 / s.rate), s.fmin, s.fmax, s.n_mels)
    cosines = np.cos(np.pi / s.n_mels * np.outer(np.arange(s.n_mels) + 0.5, np.arange(s.n_mels)[: s.n_mfcc]))

    def compute(waveforms: np.ndarray) -> np.ndarray:
        mel = _magnitudes(waveforms, s.win_length, s.hop_length, size) ** s.power @ bank
        return np.log(mel + s.offset) @ cosines * math.sqrt(2 / s.n_mels)

    return compute


def _whisper(s: Settings) -> Compute:
    """What transformers' extractor gives. That would import torch, and work in float32."""
    from transformers.audio_utils import mel_filter_bank

    bank = mel_filter_bank(s.n_fft // 2 + 1, s.n_mels, 0, 8000, s.rate, "slaney", "slaney")

    def compute(waveforms: np.ndarray) -> np.ndarray:
        filled = np.pad(waveforms, ((0, 0), (0, max(0, s.frames * s.hop_length - waveforms.shape[1]))))
        padded = np.pad(filled, ((0, 0), (s.n_fft // 2,) * 2), "reflect")
        power = _magnitudes(padded, s.n_fft, s.hop_length, s.n_fft)[:, : s.frames] ** 2
        levels = np.log10(np.maximum(power @ bank, 1e-10))
        return np.maximum(levels, levels.max(axis=(1, 2), keepdims=True) - 8) / 4 + 1

    return compute


def _magnitudes(waveforms: np.ndarray, window: int, hop: int, size: int) -> np.ndarray:
    frames = np.lib.stride_tricks.sliding_window_view(waveforms, window, axis=1)[:, ::hop]
    return np.abs(np.fft.rfft(frames * np.hanning(window + 1)[:-1], size))


def _ast(s: Settings) -> Compute:
    from transformers import ASTFeatureExtractor

    extractor = ASTFeatureExtractor(
        sampling_rate=s.rate, num_mel_bins=s.n_mels, max_length=s.frames, mean=s.mean, std=s.std
    )
    return lambda waveforms: extractor(list(waveforms), sampling_rate=s.rate, return_tensors="np")[
        "input_values"
    ]


@dataclass(frozen=True)
class Kind:
    """A row of the table of front ends.

    Attributes
    ----------
    defaults
        Its settings. A tuple lists the choices, with the default first.
    bands
        The setting that says how many values a frame has.
    bands_first
        Whether its library gives (bands, frames).
    first_frame
        How many samples make one frame. None if it fills and cuts its frames itself.
    streams
        Whether a frame depends only on the sound so far, as a graph with state needs.
    rate
        The rate that it was made for, if there is one.
    needs
        The settings that differ from one model to the next and have no default, each with a hint.
    """

    title: str
    begin: Callable[[Settings], Compute]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    bands: str = "n_mels"
    bands_first: bool = False
    first_frame: Callable[[Settings], int] | None = None
    streams: Callable[[Settings], bool] = lambda s: False
    rate: int | None = None
    needs: Mapping[str, str] = field(default_factory=dict)


_LIBROSA = Kind(
    "librosa's log-mel",
    _librosa,
    {"n_mels": 128, "n_fft": 2048, "hop_length": 512, "win_length": None, "center": True, "power": 2.0}
    | {
        "fmin": 0.0,
        "fmax": None,
        "htk": False,
        "log": ("db", "db-max", "ln"),
        "top_db": 80.0,
        "offset": 1e-6,
    },
    bands_first=True,
    first_frame=lambda s: 0 if s.center else s.n_fft,
    streams=lambda s: s.log == "ln" and not s.center,
)
FRONT_ENDS = {
    WAVEFORM: Kind("the waveform", lambda s: lambda waveforms: waveforms, streams=lambda s: True),
    "log-mel": _LIBROSA,
    "mfcc": replace(
        _LIBROSA, title="librosa's MFCC", defaults={"n_mfcc": 20, **_LIBROSA.defaults}, bands="n_mfcc"
    ),
    "tf-mfcc": Kind(
        "TensorFlow's MFCC",
        _tensorflow_mfcc,
        {"n_mfcc": 13, "n_mels": 40, "n_fft": None, "hop_length": 320, "win_length": 480, "power": 1.0}
        | {"fmin": 20.0, "fmax": 4000.0, "offset": 1e-6},
        bands="n_mfcc",
        first_frame=lambda s: s.win_length,
        streams=lambda s: True,
    ),
    "whisper": Kind(
        "Whisper's log-mel",
        _whisper,
        {"n_mels": 80, "n_fft": 400, "hop_length": 160, "frames": 3000},
        bands_first=True,
        first_frame=lambda s: s.hop_length,
        rate=16_000,
    ),
    "ast": Kind(
        "AST's log-mel",
        _ast,
        {"n_mels": 128, "frames": 1024, "mean": -4.2677393, "std": 4.5689974},
        rate=16_000,
    ),
    "micro": Kind(
        "the micro front end",
        lambda s: lambda waveforms: micro.micro_features(waveforms, s.n_mels, s.hop_length, s.rate, s.memory),
        {"n_mels": 40, "hop_length": None},
        first_frame=lambda s: micro.WINDOW,
        streams=lambda s: True,
        rate=micro.RATE,
        needs={"hop_length": "160 for microWakeWord, or 320 for micro_speech"},
    ),
}


def _over(waveforms: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return waveforms / np.where(sizes > 0, sizes, 1)[:, None]


def _centred(waveforms: np.ndarray) -> np.ndarray:
    return waveforms - waveforms.mean(axis=1, keepdims=True)


# How each window's level is set before any front end.
_LEVELS: dict[str, Compute] = {
    "none": lambda waveforms: waveforms,
    "standard": lambda waveforms: _over(_centred(waveforms), np.sqrt(waveforms.var(axis=1) + 1e-7)),
    "max": lambda waveforms: _over(waveforms, waveforms.max(axis=1)),
    "peak": lambda waveforms: _over(waveforms, np.abs(waveforms).max(axis=1)),
    "centred-peak": lambda waveforms: _LEVELS["peak"](_centred(waveforms)),
}


@dataclass(frozen=True)
class FrontEnd:
    """A front end by its `name`, with the settings that were `given` or that a graph's shape implies."""

    name: str
    given: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "FrontEnd":
        name, *pairs = re.split(r"[:,;\s]+", re.sub(r"\s*=\s*", "=", text.lower().strip(":,; \n")))
        if (name := name.replace("_", "-")) not in FRONT_ENDS:
            raise EarmarkError(f"There is no front end {name!r}. The front ends are {', '.join(FRONT_ENDS)}.")
        defaults, given = cls(name).defaults, {}
        for key, _, value in (pair.partition("=") for pair in pairs):
            if (key := key.replace("-", "_")) not in defaults or key in given:
                fault = f"is given {key} twice" if key in given else f"has no setting {key!r}"
                raise EarmarkError(f"The front end {name} {fault}. Its settings are {', '.join(defaults)}.")
            given[key] = _value(key, value, defaults[key])
        return cls(name, given)

    def __str__(self) -> str:
        pairs = (f"{name}={self.given[name]}".lower() for name in self.defaults if name in self.given)
        return f"{self.name}:{','.join(pairs)}".rstrip(":")

    @property
    def kind(self) -> Kind:
        return FRONT_ENDS[self.name]

    @property
    def defaults(self) -> dict[str, Any]:
        laid_out = {} if self.name == WAVEFORM else {"transposed": False}
        return {**self.kind.defaults, **laid_out, "level": tuple(_LEVELS), "gain": 1.0}

    @property
    def settings(self) -> Settings:
        usual = {name: each[0] if isinstance(each, tuple) else each for name, each in self.defaults.items()}
        return Settings(**usual | dict(self.given))

    @property
    def bands_first(self) -> bool:
        """Whether the graph takes (bands, frames)."""
        return self.name != WAVEFORM and self.kind.bands_first != self.settings.transposed

    @property
    def streams(self) -> bool:
        return self.settings.level == "none" and self.kind.streams(self.settings)

    def over(self, known: "FrontEnd | None") -> "FrontEnd":
        """This front end, with its open settings taken from `known`, if that is of its kind."""
        return (
            replace(self, given={**known.given, **self.given}) if known and known.name == self.name else self
        )

    def compute(self, waveforms: np.ndarray, rate: int, memory: Memory) -> np.ndarray:
        """The features of some waveforms. A front end that adapts to the sound goes on from its `memory`."""
        s = Settings(**vars(self.settings), rate=rate, memory=memory)
        is_plain = s.level == "none" and s.gain == 1
        return self.kind.begin(s)(waveforms if is_plain else _LEVELS[s.level](waveforms) * s.gain)

    def fitted(self, sizes: Sizes) -> tuple["FrontEnd", int | None]:
        """Fill in what an input of these sizes implies, and give its number of frames if that is fixed."""
        kind, s = self.kind, self.settings
        for name, hint in kind.needs.items():
            if name not in self.given:
                raise EarmarkError(
                    f"The front end {self.name} needs its {name}: {hint}. {self._example(name)}"
                )
        bands, shape = vars(s)[kind.bands], " × ".join(str(size or "any") for size in sizes)
        is_said = kind.bands in self.given
        if len(sizes) == 1:
            if not sizes[0] or sizes[0] % bands or not (is_said or kind.rate):
                raise EarmarkError(
                    f"The model takes {shape} values in a row. Say how many of them make a frame. "
                    + self._example(kind.bands)
                )
            return self._with(bands, sizes[0] // bands, s.transposed)
        first, second = sizes if kind.bands_first else sizes[::-1]
        ways = [
            (first, second, False),
            (second, first, True),
        ]  # bands, frames, and whether that is transposed
        ways = [way for way in ways if way[2] == self.given.get("transposed", way[2])]
        if is_said:
            ways = [way for way in ways if way[0] == bands] or [way for way in ways if not way[0]]
        else:
            ways = [way for way in ways if way[0]] or ways
            ways = [way for way in ways if way[0] in _USUAL_BANDS] or ways
            ways = [way for way in ways if kind.rate and way[0] == bands] or ways  # made for one size
        if not ways:
            raise EarmarkError(f"The model takes {shape} values, which does not fit {kind.bands}={bands}.")
        if len({way[0] for way in ways}) > 1:
            raise EarmarkError(
                f"The model takes {shape} values. Say which counts the bands. {self._example(kind.bands)}"
            )
        fixed, frames, transposed = ways[0]
        return self._with(fixed or bands, frames, transposed)

    def stride(self, frames: int) -> int:
        """How many samples so many frames move on."""
        return frames * (1 if self.name == WAVEFORM else self.settings.hop_length)

    def frames_in(self, samples: int) -> int:
        first = self.kind.first_frame(self.settings) if self.kind.first_frame else 1
        return 1 + (samples - first) // self.stride(1)

    def samples_for(self, frames: int, rate: int) -> int:
        """The roundest length of sound that gives so many frames."""
        assert self.kind.first_frame
        hop = self.settings.hop_length
        least = self.kind.first_frame(self.settings) + (frames - 1) * hop
        rounded = (math.ceil(max(least, 1) * parts / rate) * rate // parts for parts in (1, 2, 10))
        return next((each for each in rounded if each < least + hop), max(least, 1))

    def _with(self, bands: int, frames: int | None, transposed: bool) -> tuple["FrontEnd", int | None]:
        implied: dict[str, Any] = {self.kind.bands: bands} | ({"transposed": True} if transposed else {})
        if "frames" in self.defaults:
            implied["frames"] = frames = frames or self.settings.frames
        return replace(self, given={**self.given, **implied}), frames

    def _example(self, setting: str) -> str:
        return f"Add {setting}=N to the front end (--features)."


def _value(name: str, text: str, default: Any) -> Any:
    if isinstance(default, bool | tuple):
        choices = {
            str(each).lower(): each for each in (default if isinstance(default, tuple) else (True, False))
        }
        if text not in choices:
            raise EarmarkError(f"The front end's {name} must be {' or '.join(choices)}, not {text!r}.")
        return choices[text]
    is_count = bool(re.match(r"n_|.*_length|frames", name))
    if not re.fullmatch(r"[1-9]\d{0,4}" if is_count else r"-?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?", text):
        raise EarmarkError(f"The front end's {name} must be a {'whole ' * is_count}number, not {text!r}.")
    return int(text) if is_count else float(text)
