"""How a classifier hears a sound of any length: cut into windows, scored in batches, and pooled again."""

import hashlib
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from ..audio.clip import Clip
from ..errors import EarmarkError
from ..models.classifier import Classifier, Memory, Sliding
from ..progress import Progress, no_progress
from .answer import Answer

LONGEST_HEARD_WHOLE = 60.0
ROUNDING_SECONDS = 1e-6
# A model that takes longer input would drown a short sound in it.
_LONGEST_WINDOW, USUAL_WINDOW = 15.0, 5.0
# Seconds of audio in a batch. More only spills out of a CPU's cache.
_BATCH_SECONDS = {"cpu": 40, "mps": 160, "cuda": 1280}
_LARGEST_BATCH = 512
_REMEMBERED_BYTES = 64 * 2**20
_PIECE_SECONDS = 120  # of a stream: what is saved at once, and so the most that a crash can lose
_ENTRY_BYTES = 250  # what Python adds to each remembered window


@dataclass(frozen=True, eq=False)
class Timeline:
    """What a model says of each window or frame: `logits` (windows, classes), with times in seconds."""

    starts: np.ndarray
    ends: np.ndarray
    logits: np.ndarray

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def overlaps(self) -> bool:
        """Whether a window starts before the last one has ended."""
        return len(self) > 1 and bool(self.starts[1] < self.ends[0] - ROUNDING_SECONDS)


@dataclass(frozen=True, eq=False)
class Piece:
    """A part of a recording, or all of it: its `samples` from the `first`, and their windows."""

    first: int
    samples: np.ndarray
    spans: list[tuple[int, int]]
    is_last: bool = True


def is_long(model: Classifier, samples: int) -> bool:
    """Whether a clip is more than the model takes at once, or more than is explained in one piece."""
    longest = round((model.spec.max_seconds or LONGEST_HEARD_WHOLE) * model.sample_rate)
    return samples > longest and not model.spec.drops_the_rest


class ClassifierEars:
    """A classifier's ears. They remember each window, so a mask costs only the windows that it changed."""

    def __init__(self, model: Classifier, progress: Progress = no_progress) -> None:
        self.model, self.key, self.rate, self.work = model, model.spec.key, model.sample_rate, 0.0
        self.batch_seconds: float = _BATCH_SECONDS.get(model.device, _BATCH_SECONDS["cpu"])
        self._progress = progress
        self._remembered: OrderedDict[bytes, np.ndarray] = OrderedDict()
        self._remembered_bytes = self._classes = 0

    def work_for(self, samples: int) -> float:
        return sum(self.model.work(stop - start) for start, stop in self._spans(samples))

    def hear(self, sounds: Sequence[Clip], *, half: bool = False, afresh: bool = False) -> list[Answer]:
        answers = []
        pieces = list(map(self._whole, sounds))
        for sound, (frames, _, _) in zip(sounds, self._frames(pieces, half, afresh), strict=True):
            rows = self.model.pooled(frames, self._pooling(len(sound.samples)))
            if rows.shape[1] != (self._classes or rows.shape[1]):
                raise EarmarkError("The model's number of outputs changes from one clip to another.")
            self._classes = rows.shape[1]
            answers.append(Answer(rows))
        return answers

    def timeline(self, clip: Clip) -> Timeline | None:
        """Each window or frame before pooling. None if the model hears the clip as one."""
        return self.timeline_of(self._whole(clip)) if self._pooling(len(clip.samples)) else None

    def pieces(self, blocks: Iterable[np.ndarray]) -> Iterator[Piece]:
        """Cut a stream so that each window of the whole recording is in exactly one piece."""
        model, size = self.model, _PIECE_SECONDS * self.rate
        longest = round((model.spec.max_seconds or LONGEST_HEARD_WHOLE) * self.rate)
        # The end of a recording moves only the windows that start within this much of it.
        unsettled = 2 * (model.sliding.window if model.sliding else longest) + 1
        first, held, count = 0, list[np.ndarray](), 0
        for block in blocks:
            held.append(block)
            count += len(block)
            while count > size + unsettled:
                samples, spans = np.concatenate(held), self._stream_spans(count)
                own = [span for span in spans if span[0] < size]
                yield Piece(first, samples[: own[-1][1]], own, is_last=False)
                used = spans[len(own)][0]
                first, held, count = first + used, [samples[used:]], count - used
        if count:
            yield Piece(first, np.concatenate(held), self._stream_spans(count))

    def timeline_of(self, piece: Piece, memory: Memory | None = None) -> Timeline:
        """Each window or frame of a piece, in the recording's time.

        The pieces of a stream come with a `memory`, in which a model with state carries that to the next.
        """
        model = self.model
        if model.stream and memory is not None:
            going_on = replace(model, forward=partial(model.stream, memory=memory, is_last=piece.is_last))
            outputs, done = going_on.run(piece.samples[None]), memory.get("samples", 0)
            memory["samples"] = done + outputs.shape[1] * model.frame_samples
            frames, starts, ends = self._timed(list(outputs), [(done - piece.first, 0)], len(piece.samples))
        else:
            ((frames, starts, ends),) = self._frames([piece], half=False, afresh=memory is not None)
        starts, ends = ((piece.first + each) / self.rate for each in (starts, ends))
        return Timeline(starts, ends, model.pooled(frames, None))

    def _whole(self, clip: Clip) -> Piece:
        return Piece(0, clip.samples, self._spans(len(clip.samples)))

    def _stream_spans(self, samples: int) -> list[tuple[int, int]]:
        """The windows of a whole stream, even for a model whose makers keep only a clip's start or end."""
        if self.model.stream:
            return list(pairwise([*range(0, samples, _PIECE_SECONDS * self.rate), samples]))
        spec, is_cut = self.model.spec, self.model.spec.padding and not self.model.spec.hop_seconds
        window = round((spec.window_seconds or spec.max_seconds or 0) * self.rate)
        if is_cut and samples > window:
            return [(at, at + window) for at in Sliding(window, window // 2, "repeat").starts(samples)]
        return self._spans(samples)

    def _pooling(self, samples: int) -> str | None:
        """The model's own pooling, or else for a long recording its best window."""
        return self.model.spec.pooling or ("max" if is_long(self.model, samples) else None)

    def _spans(self, samples: int) -> list[tuple[int, int]]:
        """The stretches that the network is given. The model's own window may run past the end."""
        model, spec = self.model, self.model.spec
        if not (sliding := model.sliding):
            if spec.drops_the_rest:
                return [(0, min(samples, model.work(samples)))]
            if model.frame_samples or not is_long(model, samples):
                return [(0, samples)]
            longest = spec.max_seconds or spec.window_seconds or LONGEST_HEARD_WHOLE
            if spec.pooling:  # it has frames, which no window need repeat
                *edges, _ = range(0, samples, round(longest * self.rate))
                return list(pairwise([*edges, (edges[-1] + samples) // 2, samples]))  # so that none is tiny
            # In whole tenths of a second, since some models take only whole frames.
            tenths = int(10 * (longest if longest <= _LONGEST_WINDOW else USUAL_WINDOW)) or 10 * longest
            window, hop = (round(each * self.rate / 10) for each in (tenths, tenths // 2 or tenths))
            sliding = Sliding(window, hop, "repeat")
        return [(start, start + sliding.window) for start in sliding.starts(samples)]

    def _frames(
        self, pieces: Sequence[Piece], half: bool, afresh: bool
    ) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each piece, the model's own outputs (frames, classes), with each frame's start and end."""
        windows = [self._window(each.samples, *span) for each in pieces for span in each.spans]
        scored = iter(self._recalled(windows, half, afresh))
        return [self._timed([next(scored) for _ in e.spans], e.spans, len(e.samples)) for e in pieces]

    def _timed(
        self, outputs: Sequence[np.ndarray], spans: Sequence[tuple[int, int]], samples: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Join the windows' frames. A model does not say when they are, so they share their window evenly."""
        counts, (firsts, lasts) = np.array(list(map(len, outputs))), np.array(spans).T
        lengths = np.broadcast_to(self.model.frame_samples or (lasts - firsts) / counts, len(spans))
        within = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        starts = firsts.repeat(counts) + within * lengths.repeat(counts)
        ends, is_heard = np.minimum(starts + lengths.repeat(counts), samples), starts < samples
        return np.concatenate(outputs)[is_heard], starts[is_heard], ends[is_heard]

    def _window(self, samples: np.ndarray, start: int, stop: int) -> np.ndarray:
        if stop <= len(samples):
            return samples[start:stop]
        assert self.model.sliding
        return self.model.sliding.filled(samples[start:])

    def _recalled(self, windows: Sequence[np.ndarray], half: bool, afresh: bool) -> list[np.ndarray]:
        if afresh or not self.model.is_repeatable:
            return self._scored(windows, half)
        known = self._remembered
        keys = [hashlib.sha256(window.data).digest() + bytes([half]) for window in windows]
        new = {key: window for key, window in zip(keys, windows, strict=True) if key not in known}
        for key, outputs in zip(new, self._scored(list(new.values()), half), strict=True):
            known[key] = outputs
            self._remembered_bytes += outputs.nbytes + _ENTRY_BYTES
        rows = [known[key] for key in keys]
        for key in keys:
            known.move_to_end(key)
        while self._remembered_bytes > _REMEMBERED_BYTES:
            self._remembered_bytes -= known.popitem(last=False)[1].nbytes + _ENTRY_BYTES
        return rows

    def _scored(self, windows: Sequence[np.ndarray], half: bool) -> list[np.ndarray]:
        """Score windows in batches of one length. Running out of memory halves the batch."""
        by_length, scored = defaultdict(list), dict[int, np.ndarray]()
        for number, window in enumerate(windows):
            by_length[len(window)].append(number)
        for length, waiting in by_length.items():
            seconds = self.model.work(length) / self.rate
            while waiting:
                if len(windows) * seconds > 2 * LONGEST_HEARD_WHOLE + 2 * self.batch_seconds:
                    self._progress("Scanning the recording", len(scored), len(windows))
                batch = waiting[: int(np.clip(self.batch_seconds / seconds, 1, _LARGEST_BATCH))]
                try:
                    outputs = self.model.run(np.stack([windows[number] for number in batch]), half=half)
                except MemoryError:
                    if len(batch) == 1:
                        raise EarmarkError(
                            f"The model runs out of memory on a single clip of {length / self.rate:.0f} s. "
                            "Use a shorter one."
                        ) from None
                    self.batch_seconds = len(batch) * seconds / 2
                    continue
                scored.update(zip(batch, map(np.copy, outputs), strict=True))
                self.work += len(batch) * self.model.work(length)
                del waiting[: len(batch)]
        return [scored[number] for number in range(len(windows))]
