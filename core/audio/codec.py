"""Audio files to Clips, whole or as a stream of blocks, and samples to audio files."""

import io
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Literal

import av
import numpy as np
import soundfile
import soxr

from ..errors import EarmarkError
from ..storage.text import printable
from .clip import Clip
from .mixing import Mix, mix_for
from .regions import Region

AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".ogg", ".mp3", ".m4a", ".webm", ".opus", ".aac", ".aiff", ".mp4"),
    *(".aif", ".aifc", ".caf", ".au", ".sph", ".w64", ".oga", ".mka", ".mov", ".wv", ".amr", ".awb"),
    *(
        ".3gp",
        ".3ga",
        ".m4b",
        ".weba",
        ".mkv",
        ".avi",
        ".wma",
        ".ape",
        ".tta",
        ".ac3",
        ".mp2",
        ".bwf",
        ".rf64",
    ),
)
MAX_SECONDS = 3600  # of what is held at once. A stream has no limit
MAX_SAMPLES = 200_000_000  # in one channel. Only above 55 kHz is this the tighter limit
# Only containers that hold their own audio: FFmpeg's playlist formats would open other files and URLs.
_CONTAINERS = (
    "wav,w64,flac,ogg,mp3,mov,matroska,webm,aac,aiff,caf,au,nistsphere,wv,amr,avi,asf,ape,tta,ac3,eac3"
)
_UNTIMED = ("aac", "mp3", "ac3", "eac3")  # bare packets, whose times and duration FFmpeg only estimates
_BLOCK_SAMPLES = 2**17
_HEAD_BLOCKS, _SPOTS = 16, 8  # what is looked at, of a long file, to choose its mix
_JITTER_SECONDS = 0.03  # by which packets' times may run ahead of their sound without being a gap
_RUN_UP_SECONDS = 1.0  # a lossy decoder needs some earlier packets after a seek
_AMR_PAUSE_BYTES = 6  # in a pause, AMR has only tiny packets, which FFmpeg does not decode
_ADVICE = "Export it again as wav, flac, ogg, mp3, m4a or webm."
_SIZE_ORDERS: dict[bytes, Literal["little", "big"]] = {b"RIFF": "little", b"FORM": "big"}  # WAV and AIFF
_XING_SIZE = re.compile(rb"\xff.{12,37}(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", re.DOTALL)
_UNKNOWN_SIZE = 0x7F00_0000  # a program that writes to a pipe states this much or more
_SLACK_BYTES, _SLACK_SECONDS = 256, 0.2  # headers and encoders' padding are often a little off

Block = tuple[int, np.ndarray]  # a rate, and samples of shape (samples,) or (samples, channels)
Media = av.container.InputContainer


def load_audio(path: str | Path, stretch: Region | None = None, channel: int | None = None) -> Clip:
    """Read an audio file of any common format, rate, depth or channel count as a mono Clip.

    Parameters
    ----------
    path : str or Path
        The file.
    stretch : Region, optional
        Read only this part, of a recording of any length.
    channel : int, optional
        Read only this channel, counted from 1. By default, the channels are mixed.
    """
    return AudioStream(Path(path), stretch=stretch, channel=channel).clip()


def stated_seconds(path: Path) -> float:
    """A file's length by its header, which is 0 if it cannot be read."""
    try:
        return AudioStream(path).seconds
    except EarmarkError:
        return 0


def decode_audio(data: bytes, *, name: str) -> Clip:
    """Decode the bytes of an audio file, as `load_audio` would read the file."""
    return AudioStream(data, name=name).clip()


def encode_audio(samples: np.ndarray, rate: int, *, container: str = "WAV", subtype: str = "PCM_16") -> bytes:
    """Encode samples at their own level. Integer formats clip peaks above 1, which would otherwise wrap."""
    buffer = io.BytesIO()
    bounded = samples if subtype == "FLOAT" else np.clip(samples, -1, 1)
    soundfile.write(buffer, bounded, rate, format=container, subtype=subtype)
    return buffer.getvalue()


@dataclass
class _Reading:
    """One pass through a file: the `seconds` that it has reached, and the faults on the way."""

    seconds: float = 0.0
    gap_seconds: float = 0.0
    error: av.FFmpegError | None = None
    has_sound_after_error: bool = False


class AudioStream:
    """A recording, or a `stretch` of it, as blocks of mono samples. Memory does not grow with its length.

    `rate` and `seconds` are as the file's header states them, and `seconds` is 0 if it states none.
    `notes` has what was noticed, and is complete once the last block has been read. With `seeks`, even a
    lossy file is entered just before the stretch, which is quick but may change the samples' last bits.
    """

    def __init__(
        self,
        source: Path | bytes,
        *,
        name: str = "",
        stretch: Region | None = None,
        channel: int | None = None,
        seeks: bool = False,
    ) -> None:
        self._source, self._stretch, self._channel = source, stretch, channel
        self.name = printable(name or getattr(source, "name", "clip"))
        self.notes: tuple[str, ...] = ()
        with self._opened() as (file, media):
            stream = media.streams.audio[0]
            if not stream.channels:
                raise ValueError("FFmpeg guessed the format from the name alone")
            self.rate, self.channels = stream.rate, stream.channels
            self.seconds = (media.duration or 0) / av.time_base
            is_lossless = stream.codec.lossless or stream.codec.name.startswith("pcm_")
            self._seeks = seeks or (is_lossless and stream.time_base == Fraction(1, stream.rate or 1))
            self._holds_floats = is_lossless and stream.format.name.startswith(("flt", "dbl"))
            self._stated_seconds, self._is_cut_off = _exact_seconds(media), _is_shorter_than_stated(file)
        if channel is not None and not 1 <= channel <= self.channels:
            raise EarmarkError(
                f"{self.name} has no channel {channel}. It has {self.channels}, counted from 1."
            )

    def blocks(self, rate: int) -> Iterator[np.ndarray]:
        """Consecutive blocks of a few seconds, as float32 at `rate`."""
        for own_rate, run in groupby(self._mono(), key=lambda block: block[0]):
            if own_rate == rate:
                yield from (samples for _, samples in run)
                continue
            resampler = soxr.ResampleStream(own_rate, rate, 1)
            yield from filter(len, (resampler.resample_chunk(samples) for _, samples in run))
            yield from filter(len, [resampler.resample_chunk(np.zeros(0, np.float32), last=True)])

    def clip(self) -> Clip:
        """All the blocks as one Clip. Files that were joined end to end are brought to their highest rate."""
        start, end = (self._stretch.start, self._stretch.end) if self._stretch else (0.0, math.inf)
        _refuse_if_long(min(end, self.seconds) - start, self.rate, self.name)
        blocks, rate, seconds = list[Block](), 0, 0.0
        for block in self._mono():
            blocks.append(block)
            rate, seconds = max(rate, block[0]), seconds + len(block[1]) / block[0]
            _refuse_if_long(round(seconds, 6), rate, self.name)
        name = f"{self.name}, {start:.2f}–{start + seconds:.2f} s" if self._stretch else self.name
        return Clip(_joined(blocks, rate), rate or self.rate, name, self.notes)

    def _mono(self) -> Iterator[Block]:
        reading, mix = _Reading(), Mix()
        # A lossy decoder's last bits depend on where it starts. So a stretch of a file that can also be read
        # whole is decoded from the beginning, and is the very same sound either way.
        blocks = self._read(reading, self._stretch, seeks=self._seeks or self.seconds > MAX_SECONDS)
        if self._holds_floats or (self.channels > 1 and not self._channel):
            head = list(islice(self._read(_Reading()) if self._stretch else blocks, _HEAD_BLOCKS))
            blocks = blocks if self._stretch else chain(head, blocks)
            mix = mix_for((samples for _, samples in self._sampled(head)), may_scale=self._holds_floats)
        yield from ((rate, mix.apply(samples)) for rate, samples in blocks)
        self.notes = (*self._faults(reading), *mix.notes(self.name))

    def _sampled(self, head: list[Block]) -> Iterable[Block]:
        """The blocks that decide the mix, which are the same whichever stretch is read."""
        if len(head) < _HEAD_BLOCKS:
            return head
        spots = [Region(at, at + 2) for at in np.linspace(0, self.seconds, _SPOTS + 2)[1:-1] if at]
        blocks = [*head, *(block for spot in spots for block in self._read(_Reading(), spot, seeks=True))]
        return blocks if any(samples.any() for _, samples in blocks) else self._read(_Reading())

    def _read(
        self, reading: _Reading, stretch: Region | None = None, *, seeks: bool = False
    ) -> Iterator[Block]:
        start, end = (stretch.start, stretch.end) if stretch else (0.0, math.inf)
        with self._opened() as (_, media):
            for rate, samples in _timed_blocks(media, reading, start - _RUN_UP_SECONDS if seeks else 0):
                first = round(reading.seconds * rate) - len(samples)
                low, high = (
                    max(0, round(min(time, reading.seconds) * rate) - first) for time in (start, end)
                )
                if len(kept := samples[low:high]):
                    yield rate, kept[:, [min(self._channel, kept.shape[1]) - 1]] if self._channel else kept
                if reading.seconds >= end:
                    return

    def _faults(self, reading: _Reading) -> Iterator[str]:
        name, seconds, stretch = self.name, reading.seconds, self._stretch
        if reading.error and not seconds:
            raise self._unreadable() from reading.error
        if stretch and seconds <= stretch.start:
            raise EarmarkError(f"{name} ends at {seconds or self.seconds:.2f} s, before {stretch.start:g} s.")
        is_short = self._is_cut_off or seconds + _SLACK_SECONDS < self._stated_seconds
        if reading.has_sound_after_error:
            yield f"{name} is damaged. Some of it was skipped, so what follows may come a little early."
        elif (reading.error or is_short) and not (stretch and seconds >= stretch.end):
            yield f"{name} is damaged or cut off. Only its first {seconds:.2f} s could be read."
        if reading.gap_seconds:
            yield f"{name} holds no sound for {reading.gap_seconds:.2f} s of its time. Silence was put there."

    @contextmanager
    def _opened(self) -> Iterator[tuple[io.BufferedIOBase, Media]]:
        source = self._source
        try:
            file = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
        except OSError as error:
            raise EarmarkError(
                f"Cannot open the audio file {printable(str(source))}: {error.strerror}. Check the path."
            ) from error
        options = {"format_whitelist": _CONTAINERS}
        try:
            with file, av.open(file, "r", options=options, metadata_errors="ignore") as media:
                if not media.streams.audio:
                    raise EarmarkError(f"{self.name} has no sound track. {_ADVICE}")
                if media.streams.audio[0].codec_context is None:
                    raise EarmarkError(
                        f"{self.name} is compressed in a way that Earmark cannot decode. {_ADVICE}"
                    )
                yield file, media
        except (av.FFmpegError, OSError, ValueError) as error:
            raise self._unreadable() from error

    def _unreadable(self) -> EarmarkError:
        return EarmarkError(
            f"{self.name} cannot be read as audio: it is empty, damaged or something else. {_ADVICE}"
        )


def _timed_blocks(media: Media, reading: _Reading, seek_to: float) -> Iterator[Block]:
    """Blocks of shape (samples, channels), with silence wherever the packets' times leave a gap.

    `reading.seconds` is kept at the end of the latest block.
    """
    stream = media.streams.audio[0]
    frames, unit = _frames(media, reading), float(stream.time_base or 0)
    first = list(islice(frames, 1))
    origin = first[0][0] or 0 if first and first[0][1] else 0
    if is_adrift := seek_to > 0:
        media.seek(origin + int(seek_to / unit), stream=stream)
        first, frames = [], _frames(media, reading)
    queue, kind = av.AudioFifo(), (stream.rate, "", stream.layout.nb_channels)

    def queued() -> Iterator[Block]:
        if frame := queue.read():
            for block in av.AudioResampler(format="flt").resample(frame):
                reading.seconds += block.samples / block.rate
                yield block.rate, block.to_ndarray().reshape(block.samples, -1)

    has_times = media.format.name not in _UNTIMED
    for ticks, frame in chain(first, frames):
        rate, _, channels = kind
        due = reading.seconds + queue.samples / rate
        time = due if ticks is None else (ticks - origin) * unit
        if is_adrift:
            reading.seconds, due, is_adrift = time, time, False
        if has_times and time - due > (0 if frame is None else _JITTER_SECONDS):
            yield from queued()
            reading.gap_seconds += time - due
            for left in range(round((time - due) * rate), 0, -_BLOCK_SAMPLES):
                reading.seconds += min(left, _BLOCK_SAMPLES) / rate
                yield rate, np.zeros((min(left, _BLOCK_SAMPLES), channels), np.float32)
        if frame is None:
            continue
        if (own := (frame.rate, frame.format.name, frame.layout.nb_channels)) != kind:
            yield from queued()
            queue, kind = av.AudioFifo(), own
        frame.pts = None
        queue.write(frame)
        if queue.samples >= _BLOCK_SAMPLES:
            yield from queued()
    yield from queued()


def _frames(media: Media, reading: _Reading) -> Iterator[tuple[int | None, av.AudioFrame | None]]:
    """Each decoded frame with the time of its start, and None with the time at which a pause ends."""
    try:
        for packet in media.demux(stream := media.streams.audio[0]):
            try:
                frames = packet.decode()
            except (av.InvalidDataError, av.error.PatchWelcomeError) as error:
                if stream.codec.name.startswith("amr") and packet.size <= _AMR_PAUSE_BYTES:
                    yield (packet.pts or 0) + (packet.duration or 0), None
                elif not bytes(packet).startswith((b"ID3", b"TAG")):  # the tags between joined MP3 files
                    reading.error = reading.error or error
                continue
            reading.has_sound_after_error |= bool(frames and reading.error)
            yield from ((frame.pts, frame) for frame in frames)
    except av.FFmpegError as error:
        reading.error = reading.error or error


def _joined(blocks: list[Block], rate: int) -> np.ndarray:
    parts = []
    for own_rate, run in groupby(blocks, key=lambda block: block[0]):
        samples = np.concatenate([block for _, block in run])
        parts.append(samples if own_rate == rate else soxr.resample(samples, own_rate, rate))
    return parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0, np.float32), *parts])


def _is_shorter_than_stated(file: io.BufferedIOBase) -> bool:
    """Whether a WAV, AIFF or MP3 file is cut off. FFmpeg would take its duration from what is left."""
    return file.seek(0, io.SEEK_END) + _SLACK_BYTES < _stated_bytes(file) < _UNKNOWN_SIZE


def _stated_bytes(file: io.BufferedIOBase) -> int:
    file.seek(0)
    head = file.read(10)
    if order := _SIZE_ORDERS.get(head[:4]):
        return int.from_bytes(head[4:8], order)
    # An ID3 tag gives its length in bytes of seven bits. The MP3's first frame may then hold a Xing header.
    tag = 10 + sum(byte << 7 * place for place, byte in enumerate(head[:5:-1])) if head[:3] == b"ID3" else 0
    file.seek(tag)
    found = _XING_SIZE.match(file.read(64))
    return int.from_bytes(found[1]) if found else 0


def _exact_seconds(media: Media) -> float:
    """The duration in the file's header, or 0 if FFmpeg may only have estimated it from the bit rate."""
    stream = media.streams.audio[0]
    return 0 if media.format.name in _UNTIMED else float((stream.duration or 0) * (stream.time_base or 0))


def _refuse_if_long(seconds: float, rate: int, name: str) -> None:
    if seconds > MAX_SECONDS:
        raise EarmarkError(
            f"{name} is longer than the limit of {MAX_SECONDS // 60} minutes. "
            "Scan it to find the detections, or give the explain command a stretch of it."
        )
    if seconds * rate > MAX_SAMPLES:
        raise EarmarkError(
            f"At {rate:,} Hz, the limit is {MAX_SAMPLES / rate / 60:.0f} minutes, and {name} is longer. "
            "Cut it into parts, or lower its rate."
        )
