"""What `player.js` is given: the timeline, and each version's sound and score."""

import base64
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...audio.clip import Clip
from ...audio.codec import encode_audio
from ...audio.regions import Region
from ...audio.spectrogram import ULTRASONIC_RATE, corner_hz
from ...edits.masks import CUT
from ...explain.versions import Version
from ...storage.documents import to_plain
from ..palette import IMPORTANCE
from .spectrogram import map_png, spectrogram_png
from .timeline import envelope, timeline
from .view import View

SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
STYLE = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
# Resampling can raise a peak a little, and noise can raise it more.
_HEADROOM = 0.9
_TIME_EXPANSION = 10  # as in a bat detector

# (identity, render, media type) -> URL. The identity is plain data that determines the content.
Publish = Callable[[Any, Callable[[], bytes], str], str]


def player_data(view: View, publish: Publish, heard: Sequence[Region] | None = None) -> dict[str, Any]:
    """All that the player shows. If `heard` is given, the sounds are silent outside it."""
    clip, rate = view.clip, view.rate
    picture = publish([clip.digest, rate], lambda: spectrogram_png(clip.at_rate(rate)), "image/png")
    found, overlay = view.result and view.result.frequency, None
    if found and found.rate == rate:
        identity = [clip.digest, to_plain(found.tiles)]
        overlay = publish(identity, lambda: map_png(found, clip.at_rate(rate)), "image/png")
    bands = (
        [each.low_hz, each.high_hz] for each in (view.result.events if view.result else ()) if each.high_hz
    )
    return {
        "clip": clip.digest,
        "seconds": clip.seconds,
        "figure": timeline(view, picture, overlay),
        "scale": {"corner": corner_hz(rate), "top": rate / 2},
        "slowdown": slowdown(rate),
        "band": next(bands, None),
        "boxes": [[each.start, each.end, each.low_hz, each.high_hz] for each in view.drawn_boxes],
        "curves": len(view.curves),
        "colour": IMPORTANCE,
        "target": view.target.name if view.target else "",
        "words": to_plain(view.words),
        "versions": [_describe(version, view, publish, heard) for version in view.versions],
    }


def data_url(identity: Any, render: Callable[[], bytes], media_type: str) -> str:
    """A URL that holds the data itself, for reports."""
    return f"data:{media_type};base64,{base64.b64encode(render()).decode()}"


def slowdown(rate: int) -> float:
    """How many times slower a clip is played, which brings ultrasound down to what people hear."""
    return rate / (rate // _TIME_EXPANSION) if rate > ULTRASONIC_RATE else 1


def playback(clip: Clip, version: Version) -> Clip:
    """A version as it is played. All get the same gain, so that a quiet remainder sounds quiet."""
    gain = _HEADROOM / max(_HEADROOM, float(np.abs(envelope(clip)[1:]).max()))
    heard = version.render(clip)
    return Clip(gain * heard.samples, heard.rate)


def _sound(clip: Clip, version: Version, heard: Sequence[Region] | None) -> bytes:
    played = playback(clip, version)
    rate = round(played.rate / slowdown(played.rate))
    if heard is None:
        return encode_audio(played.samples, rate)
    samples = np.zeros_like(played.samples)
    for each in heard:
        samples[round(each.start * played.rate) : round(each.end * played.rate)] = played.between(
            each.start, each.end
        )
    return encode_audio(samples, rate, container="FLAC")  # in which silence takes no room


def _describe(
    version: Version, view: View, publish: Publish, heard: Sequence[Region] | None
) -> dict[str, Any]:
    value, target = version.value, view.target
    heard = None if version.masked.fill == CUT else heard  # a cut moves what follows it
    render = partial(_sound, view.clip, version, heard)
    identity = [view.clip.digest, to_plain([version.masked, version.effect])]

    def picture() -> bytes:
        return spectrogram_png(version.masked.render(view.clip), view.clip.at_rate(view.rate))

    return {
        "key": version.key,
        "title": version.title,
        "url": publish(identity, render, "audio/wav" if heard is None else "audio/flac"),
        "picture": version.masked.lift and publish([*identity, "picture"], picture, "image/png"),
        "masked": [[region.start, region.end] for region in version.masked.spans],
        "isCut": version.masked.fill == CUT,
        "transcript": version.transcript,
        "score": value if target and target.kind != "number" else None,
        "scoreText": target.format(value) if target and value is not None else "",
    }
