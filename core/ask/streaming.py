"""Asking a classifier about a recording of any length, as a stream. Memory does not grow with the length."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from ..audio.clip import MIN_SAMPLES, Clip
from ..models.classifier import Classifier
from ..progress import Progress
from ..units import Failed, Unit, run_units
from .asker import Asker
from .windows import ClassifierEars, Piece, Timeline

T = TypeVar("T")

_WITNESS_SECONDS = 1


def timelines(model: Classifier, blocks: Iterable[np.ndarray]) -> Iterator[Timeline]:
    """A recording's timeline, a part at a time. `blocks` are its samples at the model's rate."""
    if model.stream:
        return _with_state(model, blocks)
    ears = ClassifierEars(model)
    return map(ears.timeline_of, ears.pieces(blocks))


def stream_units(
    asker: Asker, blocks: Iterable[np.ndarray], keep: Callable[[Timeline], T], kind: Any, identity: Any
) -> Iterator[Unit[list[T]]]:
    """Units whose results, joined, have what `keep` makes of each part of the recording's timeline.

    `kind` is the type that it gives, and `identity` names both it and the recording. A model's state can be
    neither saved nor sent, so a model with state hears the whole recording as one unit, in this process.
    """
    model = asker.model
    assert isinstance(model, Classifier)
    if model.stream:
        witness = _sweep(_WITNESS_SECONDS * model.sample_rate, model.sample_rate)
        whole = asker.unit(list[kind], lambda _: list(map(keep, timelines(model, blocks))), identity, witness)
        (done,) = run_units([whole])
        if isinstance(done, Failed):
            raise done.error
        yield Unit(whole.work, load=lambda: done)
        return
    for piece in ClassifierEars(model).pieces(blocks):
        witness = _sweep(max(MIN_SAMPLES, piece.spans[0][1]), model.sample_rate)
        place = [identity, piece.first, len(piece.samples)]
        yield asker.unit(list[kind], partial(_kept, model, piece, keep), place, witness)


def _kept(model: Classifier, piece: Piece, keep: Callable[[Timeline], T], progress: Progress) -> list[T]:
    return [keep(ClassifierEars(model).timeline_of(piece))]


def _with_state(model: Classifier, blocks: Iterable[np.ndarray]) -> Iterator[Timeline]:
    assert model.stream and model.spec.window_seconds
    hear, rate, step = model.stream(), model.sample_rate, round(model.spec.window_seconds * model.sample_rate)
    samples = frames = 0
    for block in chain(blocks, [None]):
        if block is None:  # silence completes the last step, but a front end waits for a whole frame
            block = np.zeros(0 if model.features else -samples % step, np.float32)
        else:
            samples += len(block)
        if len(outputs := hear(block[None])[0]):
            starts = (frames + np.arange(len(outputs))) * model.frame_samples
            frames, is_heard = frames + len(outputs), starts < samples
            ends, logits = np.minimum(starts + model.frame_samples, samples), model.pooled(outputs, None)
            yield Timeline(starts[is_heard] / rate, ends[is_heard] / rate, logits[is_heard])


@lru_cache(maxsize=1)
def _sweep(samples: int, rate: int) -> Clip:
    """A rising tone, by whose answer a changed model is noticed. A recording may start with silence."""
    return Clip(0.3 * np.sin(np.pi * np.arange(samples) ** 2 / samples / 8), rate)
