"""The clips in use, decoded once for as long as their files stay the same."""

import gc
import threading
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

from ..storage.files import digest_of
from .clip import Clip
from .codec import AudioStream, load_audio
from .regions import Region

BYTES_HELD = 64 * 2**20
_LARGE_SAMPLES = 30_000_000  # half an hour at 16 kHz, or ten minutes at 48 kHz


@dataclass(frozen=True)
class Recording:
    """What a page needs to know of a file. One that `is_large` is not read, and goes by its path."""

    name: str
    digest: str
    seconds: float
    is_large: bool = False


class _RecentClips:
    """Keeps the latest clips, up to `BYTES_HELD` but at least one, and finds any that are still in use."""

    def __init__(self) -> None:
        self._alive: WeakValueDictionary[Hashable, Clip] = WeakValueDictionary()
        self._held: deque[Clip] = deque()
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Clip]) -> Clip:
        if (clip := self._alive.get(key)) is None:
            self._collect_dropped()
            clip = make()
        with self._lock:
            self._alive[key] = clip
            self._held = deque([*(each for each in self._held if each is not clip), clip])
            while len(self._held) > 1 and sum(each.samples.nbytes for each in self._held) > BYTES_HELD:
                self._held.popleft()
        return clip

    def _collect_dropped(self) -> None:
        """Free the clips that finished page runs hold in cycles. Python collects by count, never by size."""
        with self._lock:
            dropped = sum(each.samples.nbytes for each in self._alive.values() if each not in self._held)
        if dropped > BYTES_HELD / 2:
            gc.collect()


# There are two caches, so that a long recording and its resampled copy do not push each other out.
_decoded, _resampled = _RecentClips(), _RecentClips()


def recent_clip(path: str | Path, rate: int | None = None, stretch: Region | None = None) -> Clip:
    """Load a clip or a stretch of it through the cache, and resample it if a rate is given."""
    path = Path(path)
    stat = path.stat() if path.exists() else None
    key = (path, stretch, stat and (stat.st_mtime_ns, stat.st_size))
    clip = _decoded.get(key, lambda: load_audio(path, stretch))
    if not rate or rate == clip.rate:
        return clip
    return _resampled.get((key, rate), lambda: clip.at_rate(rate))


def recording_at(path: Path) -> Recording:
    stream = AudioStream(path)
    if stream.seconds * stream.rate > _LARGE_SAMPLES:
        return Recording(stream.name, digest_of([str(path), stream.seconds]), stream.seconds, is_large=True)
    clip = recent_clip(path)
    return Recording(clip.name, clip.digest, clip.seconds)
