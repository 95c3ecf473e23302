"""What `player.js` is given: the timeline, and each version's sound and score."""

import base64
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...audio.clip import Clip
from ...audio.codec import encode_audio
from ...explain.versions import Version
from ..palette import IMPORTANCE
from ..wording import percent
from .spectrogram import spectrogram_png
from .timeline import envelope, timeline
from .view import View

SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
STYLE = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
# Resampling can raise a peak a little, and noise can raise it more.
_HEADROOM = 0.9

# (identity, render, media type) -> URL. The identity is plain data that determines the content.
Publish = Callable[[Any, Callable[[], bytes], str], str]


def player_data(view: View, publish: Publish) -> dict[str, Any]:
    clip, rate = view.clip, view.versions[0].segments.rate
    picture = publish([clip.digest, rate], lambda: spectrogram_png(clip.at_rate(rate)), "image/png")
    return {
        "clip": clip.digest,
        "seconds": clip.seconds,
        "figure": json.loads(timeline(view, picture).to_json()),
        "colour": IMPORTANCE,
        "target": view.target,
        "versions": [_describe(version, view, publish) for version in view.versions],
    }


def data_url(identity: Any, render: Callable[[], bytes], media_type: str) -> str:
    """Publishes into the page itself, for reports."""
    return f"data:{media_type};base64,{base64.b64encode(render()).decode()}"


def playback_wav(clip: Clip, version: Version) -> bytes:
    """Every version of a clip gets the same gain, so that a quiet remainder sounds quiet."""
    gain = _HEADROOM / max(_HEADROOM, float(np.abs(envelope(clip)[1:]).max()))
    masked = version.render(clip)
    return encode_audio(gain * masked.samples, masked.rate)


def _describe(version: Version, view: View, publish: Publish) -> dict[str, Any]:
    score = view.scores.get(version.key)
    return {
        "key": version.key,
        "title": version.title,
        "url": publish(
            [view.clip.digest, version.to_dict()], partial(playback_wav, view.clip, version), "audio/wav"
        ),
        "masked": [[region.start, region.end] for region in version.masked],
        "score": score,
        "scoreText": "" if score is None else percent(score),
    }
