"""Published models that are known by their inputs and outputs, and how their makers' own code calls them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .feeding import Ends


@dataclass(frozen=True)
class Published:
    """A model that `fits` a graph. Without a `name`, the graph only has its input, so the rest is assumed.

    Attributes
    ----------
    reading
        Fields of its ModelSpec. The hop and the longest input keep their share of another window.
    not_scores
        The widths of its other outputs.
    finish
        What its makers do to the scores.
    lead_seconds
        How much of the sound before each step it hears again.
    rates
        The only rates that it can take, if that is known.
    """

    name: str
    fits: Callable[[Ends], bool]
    reading: Mapping[str, Any] = field(default_factory=dict)
    not_scores: tuple[int, ...] = ()
    finish: Callable[[np.ndarray], np.ndarray] = lambda scores: scores
    lead_seconds: float = 0.0
    rates: tuple[int, ...] = ()


def _windows(
    rate: int, seconds: float, hop: float | None, padding: str = "zeros", **more: Any
) -> dict[str, Any]:
    return {"sample_rate": rate, "window_seconds": seconds, "hop_seconds": hop, "padding": padding, **more}


def _is_yamnet(ends: Ends) -> bool:
    return ends.sizes in ((15_600,), (None,)) and 521 in ends.widths


def _is_birdnet_3(ends: Ends) -> bool:
    is_like = (
        any(each.name == "predictions" for each in ends.graph.outputs) or max(ends.widths, default=0) > 10_000
    )
    return (
        ends.sizes in ((None,), (96_000,))
        and len(ends.graph.outputs) == 2
        and 1280 in ends.widths
        and is_like
    )


def _is_silero(ends: Ends, **states: tuple[int, int]) -> bool:
    return ends.sizes == (None,) and {each.name: each.shape[::2] for each in ends.states} == states


def _has_steps(ends: Ends, scale: float, zero: int, within: float) -> bool:
    steps = ends.sound.steps
    return bool(steps and abs(steps[0] / scale - 1) < within and steps[1] == zero)


_YAMNET, _YAMNET_WIDTHS = _windows(16_000, 0.975, 0.48), (521, 1024, 64)
_BIRDNET = _windows(48_000, 3.0, 3.0, activation="sigmoid", pooling="max")
_SILERO = _windows(
    16_000, 0.032, None, labels=("speech",), activation="sigmoid", probabilities=True, pooling="max"
)
_KEYWORDS = ("Down", "Go", "Left", "No", "Off", "On", "Right", "Stop", "Up", "Yes", "Silence", "Unknown")

PUBLISHED = (
    Published(
        "YAMNet with a head of its own",
        lambda ends: _is_yamnet(ends) and bool(ends.widths - {1, *_YAMNET_WIDTHS}),
        _YAMNET,
        not_scores=_YAMNET_WIDTHS,
    ),
    Published("YAMNet", _is_yamnet, _YAMNET | {"pooling": "max"}),
    Published("", lambda ends: ends.sizes == (15_600,), {"sample_rate": 16_000}),
    Published("BirdNET", lambda ends: ends.sizes == (144_000,) and 6522 in ends.widths, _BIRDNET),
    Published("", lambda ends: ends.sizes == (144_000,), _BIRDNET),
    Published(
        "BirdNET 3.0",
        _is_birdnet_3,
        _windows(32_000, 3.0, 3.0, activation="sigmoid", probabilities=True, pooling="max"),
        not_scores=(1280,),
        finish=np.nan_to_num,  # its first files give NaN for silence
    ),
    Published(
        "Perch 2",
        lambda ends: ends.sizes == (160_000,) and 1536 in ends.widths and len(ends.graph.outputs) > 2,
        _windows(32_000, 5.0, 5.0, "centre", activation="sigmoid", probabilities=False, pooling="max")
        | {"features": "waveform:level=centred-peak,gain=0.25"},
        not_scores=(1536, 128),
        finish=lambda logits: 0.97 * logits - 10,
    ),
    Published(
        "Silero VAD",
        lambda ends: _is_silero(ends, state=(2, 128)),
        _SILERO,
        lead_seconds=0.004,
        rates=(8000, 16_000),
    ),
    Published(
        "Silero VAD", lambda ends: _is_silero(ends, h=(2, 64), c=(2, 64)), _SILERO, rates=(8000, 16_000)
    ),
    Published(
        "AASIST or RawNet2",
        lambda ends: ends.sizes == (64_600,) and 2 in ends.widths,
        _windows(16_000, 4.0375, None, "repeat", activation="softmax", max_seconds=4.0375),
    ),
    Published(
        "DNSMOS",
        lambda ends: ends.sizes == (144_160,) and ends.widths == {3},
        _windows(
            16_000, 9.01, 1.0, "repeat", labels=("SIG", "BAK", "OVRL"), activation="none", pooling="mean"
        ),
    ),
    Published("", lambda ends: ends.sizes == (44_032,), {"sample_rate": 44_100}),  # Teachable Machine's
    Published(
        "MLPerf Tiny's keyword model",
        # Other models have its shapes and other features, so it is known by its quantization.
        lambda ends: ends.sizes == (49, 10) and ends.widths == {12} and _has_steps(ends, 0.5847029, 83, 1e-6),
        _windows(16_000, 1.0, 0.25, pooling="max", labels=_KEYWORDS, features="tf-mfcc:level=max"),
    ),
    Published(
        "micro_speech",
        lambda ends: ends.sizes == (1960,) and _has_steps(ends, 26 / 255, -128, 0.05),
        _windows(16_000, 1.0, 0.25, pooling="max", features="micro:hop_length=320"),
    ),
    Published(
        "Smart Turn",
        lambda ends: ends.sizes == (80, 800) and ends.widths == {1} and ends.sound.name == "input_features",
        _windows(16_000, 8.0, None, "left", labels=("complete",), features="whisper:level=standard"),
    ),
)
UNKNOWN = Published("", lambda ends: True)


def recognize(ends: Ends, rate: int | None) -> Published:
    """The model that a graph is. A mere likeness gives way to a `rate` that says otherwise."""
    likely = (each for each in PUBLISHED if each.name or rate in (None, each.reading["sample_rate"]))
    return next((each for each in likely if each.fits(ends)), UNKNOWN)
