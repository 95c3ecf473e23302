"""Asking a classifier about recordings of any length, as streams. Memory does not grow with the length."""

import io
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any, Generic, TypeVar

import numpy as np
from msgspec import msgpack

from ..audio.clip import MIN_SAMPLES, Clip
from ..errors import Cancelled, EarmarkError
from ..models.classifier import Classifier
from ..progress import Progress
from ..units import HOPELESS, Failed, Pool, Unit, run_units
from .asker import Asker
from .windows import ClassifierEars, Piece, Timeline

T = TypeVar("T")

_NO_MEMORY = msgpack.encode({})


@dataclass
class Stream(Generic[T]):
    """A recording on its way through a model. `blocks` are its samples at the model's rate.

    `identity` is plain data that names it and what is kept of it. Once it has been heard, `parts` has what
    was kept of each part of its timeline, unless there is an `error`.
    """

    blocks: Iterable[np.ndarray]
    identity: Any
    parts: list[T] = field(default_factory=list)
    error: EarmarkError | None = None
    memory: bytes = _NO_MEMORY


def hear_streams(
    asker: Asker, streams: Iterable[Stream[T]], keep: Callable[[Timeline], T], kind: Any, pool: Pool
) -> None:
    """Hear each stream once, in units that are saved as they come. `kind` is the type that `keep` gives.

    A unit of a model with state needs the memory that the last one left. So its streams are heard side by
    side, with one unit of each at a time. A stream that fails spoils no other, unless the first ten all do.
    """
    model, owners, failures, has_heard = asker.model, deque[Stream[T]](), 0, False
    assert isinstance(model, Classifier)

    def units(stream: Stream[T]) -> Iterator[Unit[tuple[T, bytes]]]:
        try:
            for piece in ClassifierEars(model).pieces(stream.blocks):
                if stream.error:
                    return
                length = model.sample_rate if model.stream else max(MIN_SAMPLES, piece.spans[0][1])
                work = partial(_kept, model, piece, stream.memory, keep)
                place = [stream.identity, piece.first, len(piece.samples), piece.is_last]
                owners.append(stream)
                yield asker.unit(tuple[kind, bytes], work, place, _sweep(length, model.sample_rate))
        except Cancelled:
            raise
        except EarmarkError as error:
            stream.error = error

    chains = map(units, streams)
    for batch in _abreast(chains, pool) if model.stream else [chain.from_iterable(chains)]:
        for done in run_units(batch, pool):
            stream = owners.popleft()
            if isinstance(done, Failed):
                stream.error, failures = done.error, failures + (not stream.error)
                if failures > HOPELESS and not has_heard:
                    raise done.error
            else:
                part, stream.memory = done
                stream.parts.append(part)
                has_heard = True


def _abreast(chains: Iterator[Iterator[T]], pool: Pool) -> Iterator[list[T]]:
    """Rounds with the next of each of as many chains as the pool is wide."""
    going: list[Iterator[T]] = []
    while going := going + list(islice(chains, pool.width - len(going))):
        drawn = {each: unit for each in going if (unit := next(each, None))}
        going = list(drawn)
        yield list(drawn.values())


def _kept(
    model: Classifier, piece: Piece, packed: bytes, keep: Callable[[Timeline], T], progress: Progress
) -> tuple[T, bytes]:
    memory = msgpack.decode(packed, ext_hook=lambda _, data: np.load(io.BytesIO(data)))
    return keep(ClassifierEars(model).timeline_of(piece, memory)), msgpack.encode(memory, enc_hook=_packed)


def _packed(array: np.ndarray) -> msgpack.Ext:
    np.save(file := io.BytesIO(), array, allow_pickle=False)
    return msgpack.Ext(0, file.getvalue())


@lru_cache(maxsize=1)
def _sweep(samples: int, rate: int) -> Clip:
    """A rising tone, by whose answer a changed model is noticed. A recording may start with silence."""
    return Clip(0.3 * np.sin(np.pi * np.arange(samples) ** 2 / samples / 8), rate)
