"""What is measured of each file: things that should say nothing of its label, and a fingerprint."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import av
import numpy as np
from scipy.ndimage import median_filter, minimum_filter1d, uniform_filter1d, zoom

from ...audio.clip import Clip
from ...audio.codec import decode_audio
from ...errors import EarmarkError
from ...progress import Progress
from ..model.classes import LONGEST_SECONDS
from ..model.contrast import pause_shape
from ..model.parts import FRAME_SECONDS, Parts
from ..model.spectra import decibels, mel_bands
from ..model.traits import TRAITS

_BACKGROUND_BANDS = 48
_PRINT_BANDS, _PRINT_STEPS, _PRINT_RANGE_DB = 16, 33, 35
PRINT_SIZE = (_PRINT_BANDS - 1) * (_PRINT_STEPS - 1)
_LONG_ENOUGH, _ELSEWHERE = 1.0, 0.32  # seconds: of sound, and from a moment to the rest of it
_SILENT_RUN = 0.005  # seconds of exact zeros


@dataclass(frozen=True)
class Check:
    """`wording` puts a measure in words. `least_auc` is higher where a class's own sound can move it."""

    about: str
    wording: str = ""
    least_auc: float = 0.7


BACKGROUND, STRAY = "background", "stray sound"
CHECKS = {
    BACKGROUND: Check("the background alone", least_auc=0.75),
    STRAY: Check("how its strongest moments stand out", least_auc=0.8),
    "length": Check("the length", "{:.2f} s"),
    "level": Check("the level", "{:.0f} dB of full scale"),
    "leading silence": Check("the silence at the start", "{:.2f} s"),
    "trailing silence": Check("the silence at the end", "{:.2f} s"),
    "digital silence": Check("the share of exact zeros", "{:.1%}"),
    "clipping": Check("the share of clipped samples", "{:.2%}"),
    "reverberation": Check("how fast sounds die away", "{:.0f} dB in 64 ms", 0.9),
    "rate": Check("the sample rate"),
    "codec": Check("the file's format"),
}


@dataclass(frozen=True)
class Measured:
    """`digest` names the samples, and `fingerprint` the recording in any format or at any gain.

    Only a clip in the sample has `values`, by check. `stray_at` has the time of each stray value.
    """

    digest: str
    fingerprint: str
    values: dict[str, float | str | list[float] | None]
    stray_at: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()


def measure_files(
    files: Sequence[tuple[str, bytes]], rate: int, in_full: bool, progress: Progress
) -> list[Measured | str]:
    """For a file that cannot be read, the message. Unless `in_full`, only fingerprints are taken."""
    rows: list[Measured | str] = []
    for name, data in files:
        progress("Measuring", len(rows), len(files))
        try:
            rows.append(_measured(decode_audio(data, name=name), data, rate, in_full))
        except EarmarkError as error:
            rows.append(str(error))
    return rows


def as_measured(clip: Clip, rate: int) -> Clip:
    return replace(clip, samples=clip.between(0, LONGEST_SECONDS)).at_rate(rate)


def _measured(whole: Clip, data: bytes, rate: int, in_full: bool) -> Measured:
    parts = Parts(as_measured(whole, rate))
    if not in_full:
        return Measured(whole.digest, _fingerprint(parts), {}, notes=whole.notes)
    strays, times = _strays(parts)
    values: dict[str, float | str | list[float] | None] = {
        BACKGROUND: _background(parts) if parts.has_background else None,
        STRAY: strays if whole.seconds - parts.edge_seconds >= _LONG_ENOUGH else None,
        "length": whole.seconds,
        "level": TRAITS["loudness"].measure(parts),
        "leading silence": TRAITS["lead"].measure(parts),
        "trailing silence": TRAITS["tail"].measure(parts) if whole.seconds <= LONGEST_SECONDS else None,
        "digital silence": _digital_silence(whole),
        "clipping": 10 ** (TRAITS["clipping"].measure(Parts(whole)) / 10),
        "reverberation": -TRAITS["room"].measure(parts),
        "rate": f"{whole.rate:,} Hz",
        "codec": _format_of(data),
    }
    return Measured(whole.digest, _fingerprint(parts), values, times, whole.notes)


def _background(parts: Parts) -> list[float]:
    """Its level comes first. Gauder et al. (2026) likewise ask what the non-speech parts say of the label."""
    shape = decibels(mel_bands(10 ** (pause_shape(parts) / 10), parts.clip.rate, _BACKGROUND_BANDS))
    whole = [parts.pause_level, parts.unsteadiness, TRAITS["hum"].measure(parts)]
    return np.r_[whole, shape].round(2).tolist()


def _strays(parts: Parts) -> tuple[list[float], tuple[float, ...]]:
    """For narrow lines and broad bands: by how many decibels the strongest moment beats the rest, and when.

    A class's own sound comes again and again, which leaves no such gap. A clip of one word has no rest.
    """
    fine, broad = (decibels(mel_bands(parts.powers, parts.clip.rate, count) + 1e-5) for count in (64, 12))
    lines = uniform_filter1d(fine - median_filter(fine, (1, 9)), 3, axis=0)[:, fine.shape[1] // 5 :]
    tracks = np.hstack([lines, minimum_filter1d(lines, 6, axis=0), minimum_filter1d(broad, 5, axis=0)])
    times = (np.arange(len(tracks)) + 1) * FRAME_SECONDS / 2
    peaks = times[tracks.argmax(axis=0)]
    rest = np.where(np.abs(times[:, None] - peaks) > _ELSEWHERE, tracks, tracks.min(axis=0))
    return (tracks.max(axis=0) - rest.max(axis=0)).round(1).tolist(), tuple(peaks.round(2).tolist())


def _digital_silence(clip: Clip) -> float:
    run = max(1, round(_SILENT_RUN * clip.rate))
    return 1 - float(np.logical_or.reduceat(clip.samples != 0, np.arange(0, len(clip.samples), run)).mean())


def _format_of(data: bytes) -> str:
    with av.open(io.BytesIO(data), "r", metadata_errors="ignore") as media:
        stream = media.streams.audio[0]
        channels = {1: "mono", 2: "stereo"}.get(stream.channels, f"{stream.channels} channels")
        return f"{stream.codec_context.codec.canonical_name}, {channels}"


def _fingerprint(parts: Parts) -> str:
    """How the balance of neighbouring bands changes from step to step of the clip's audible span."""
    lead, sound, _ = map(len, parts.edges)
    hop = parts.powers.shape[1] - 1
    frames = parts.powers[min(lead // hop, len(parts.powers) - 1) :][: max(1, sound // hop)]
    bands = mel_bands(frames, parts.clip.rate, _PRINT_BANDS + 4)[:, :_PRINT_BANDS]  # codecs cut the top
    energy = np.cumsum(np.pad(bands, ((1, 0), (0, _PRINT_BANDS - bands.shape[1]))), axis=0)
    steps = decibels(
        np.diff(zoom(energy, ((_PRINT_STEPS + 1) / len(energy), 1), order=1, mode="nearest"), axis=0).clip(0)
    )
    change = np.diff(np.diff(np.maximum(steps, steps.max() - _PRINT_RANGE_DB), axis=0), axis=1)
    scaled = 127 * change / (np.abs(change).max() or 1)
    return base64.b64encode(scaled.round().astype(np.int8).tobytes()).decode()
