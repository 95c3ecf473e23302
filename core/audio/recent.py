"""The few clips in use, decoded once for as long as their files stay the same."""

from functools import lru_cache
from pathlib import Path

from .clip import Clip
from .codec import load_audio


def recent_clip(path: str | Path, rate: int | None = None) -> Clip:
    """As `load_audio`, and resampled if a rate is given."""
    path = Path(path)
    stat = path.stat() if path.exists() else None
    clip = _decoded(path, stat and (stat.st_mtime_ns, stat.st_size))
    return _resampled(clip, rate) if rate else clip


@lru_cache(maxsize=4)
def _decoded(path: Path, stamp: object) -> Clip:
    return load_audio(path)


@lru_cache(maxsize=4)
def _resampled(clip: Clip, rate: int) -> Clip:
    return clip.at_rate(rate)
