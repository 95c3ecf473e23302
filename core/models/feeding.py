"""Giving a graph each of its inputs: the sound or its features, and any rate, mask, length and state."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any

import numpy as np

from .classifier import Memory
from .front_ends import Sizes
from .outputs import named_outputs
from .runtimes import Graph, Tensor

_RATE = re.compile(r"^(sr|fs)$|rate", re.IGNORECASE)
_MASK = re.compile("mask", re.IGNORECASE)
_LENGTH = re.compile(r"(^|_)(lens?|lengths?)($|_)", re.IGNORECASE)
_STATE = re.compile(r"^[hc]\d?($|_)|state|hidden|cache|memory", re.IGNORECASE)
_SOUND = re.compile(r"audio|wav|pcm|sample|signal|speech|sound|input_values", re.IGNORECASE)
_FEATURES = re.compile(r"feat|mfcc|mel|spec|fbank|embed|fingerprint", re.IGNORECASE)
_FEWEST_SAMPLES, _HALF_A_SECOND, _MOST_FEATURES = 128, 8000, 30_000
_QUARTER_SECOND, TENTH_AT_22_KHZ = 2000, 2205
_LARGEST_BATCH = 64  # a larger first axis, before one of size 1, is time


@dataclass(frozen=True)
class Ends:
    """A graph's inputs by their roles. Those that are neither `sound` nor `states` are settings."""

    graph: Graph
    sound: Tensor
    states: list[Tensor]

    @classmethod
    def of(cls, graph: Graph) -> "Ends":
        rest = [each for each in graph.inputs if not _is_setting(each, graph)] or graph.inputs
        sound = max(rest, key=lambda each: (not _STATE.search(each.name), *_breadth(each)))
        return cls(graph, sound, [each for each in rest if each is not sound])

    @cached_property
    def axes(self) -> tuple[int, ...]:
        """The axes that hold one sound, without those for the batch and the channel."""
        shape = self.sound.shape
        wide = tuple(axis for axis, size in enumerate(shape) if size != 1)
        is_unbatched = len(wide) == 1 or (len(shape) == 2 and (shape[0] or 0) > _LARGEST_BATCH)
        return wide if is_unbatched else tuple(axis for axis in wide if axis)

    @property
    def sizes(self) -> Sizes:
        return tuple(self.sound.shape[axis] for axis in self.axes)

    @property
    def widths(self) -> set[int]:
        """The last size of each output that states it."""
        return {size for each in self.graph.outputs for size in each.shape[-1:] if size}

    @property
    def has_state(self) -> bool:
        return bool(self.states) or self.graph.keeps_state

    @property
    def may_take_waveform(self) -> bool:
        is_flat = len(self.sizes) == 1 or self.sizes == (None, None)  # channels, then time
        return is_flat and (self.sound.takes_floats or self.sound.dtype == "int16")

    def takes_waveform(self, *, knows_rate: bool) -> bool:
        """Whether there is evidence of a waveform. Features in one row have the same shape."""
        sound, samples = self.sound, self.sizes[-1] if self.sizes else 1
        if not self.may_take_waveform or (samples or math.inf) < _FEWEST_SAMPLES:
            return False
        if sound.steps and not 0.5 < -sound.range[0] / sound.range[1] < 2:
            return False  # a waveform swings both ways
        if self.sizes == (None,) or self.graph.sample_rate:
            return True
        if _FEATURES.search(sound.name):
            return False
        is_told_rate = any(_RATE.search(each.name) for each in self.graph.inputs if each is not sound)
        if not samples or is_told_rate or sound.dtype == "int16" or _SOUND.search(sound.name):
            return True
        is_round = not (samples % _QUARTER_SECOND and samples % TENTH_AT_22_KHZ)
        return samples >= _HALF_A_SECOND and (is_round or knows_rate or samples > _MOST_FEATURES)


@dataclass
class Feeder:
    """Feeds a graph waveforms (rows, samples), or features (rows, frames, bands).

    `rows` is how many it takes at once, or None for any number.
    """

    ends: Ends
    rate: int
    bands_first: bool
    rows: int | None = 1

    def find_rows(self, example: np.ndarray) -> None:
        """Try three rows like `example`, since a free first axis does not promise a row for each."""
        ends = self.ends
        self.rows = 1 if 0 in ends.axes or ends.graph.keeps_state else ends.sound.shape[0]
        if self.rows:
            return
        if ends.states:
            self.rows = None if all(None in each.shape for each in ends.states) else 1
            return
        try:
            with ends.graph.resume({}) as call:
                outputs = named_outputs(call(self._feeds(example[[0, 0, 0]])), 3)
        except Exception:
            outputs = {}
        self.rows = None if any(each.shape[:1] == (3,) for each in outputs.values()) else 1

    def run(self, steps: Sequence[np.ndarray], memory: Memory) -> dict[str, np.ndarray]:
        """The outputs (rows × steps, ...) for some steps in turn. The graph's state is kept in `memory`."""
        size = self.rows or len(steps[0])
        parts = [
            self._run([each[at : at + size] for each in steps], size, memory.setdefault(f"row {at}", {}))
            for at in range(0, len(steps[0]), size)
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _run(self, steps: list[np.ndarray], size: int, memory: Memory) -> dict[str, np.ndarray]:
        count, sound, found = len(steps[0]), self.ends.sound.name, []
        steps = steps if count == size else [np.resize(each, (size, *each.shape[1:])) for each in steps]
        feeds = self._feeds(steps[0]) | memory.get("inputs", {})
        sounds, makers = self._as_input(np.concatenate(steps)), None
        with self.ends.graph.resume(memory.setdefault("variables", {})) as call:
            for step in sounds.reshape(len(steps), *feeds[sound].shape):
                feeds[sound] = step
                found.append(outputs := call(feeds))
                for state, name in (makers := makers or self._makers(outputs, feeds)).items():
                    feeds[state] = outputs.pop(name)
        memory["inputs"] = {each.name: feeds[each.name] for each in self.ends.states}
        joined = {}
        for name, first in named_outputs(found[0], size).items():
            every = np.stack([each[name] for each in found])
            if self.rows == 1:  # taken alone, a sound's outputs need no batch axis
                joined[name] = every
            elif first.ndim:
                rows = every.swapaxes(0, 1)[:count]
                joined[name] = rows.reshape(len(rows) * len(steps), *first.shape[1:])
        return joined

    def _as_input(self, values: np.ndarray) -> np.ndarray:
        sound, values = self.ends.sound, values.swapaxes(1, 2) if self.bands_first else values
        if not sound.takes_floats:
            values = np.clip(np.round(values * 2**15), -(2**15), 2**15 - 1)
        return np.ascontiguousarray(values, sound.fed_as)

    def _feeds(self, values: np.ndarray) -> dict[str, np.ndarray]:
        sound, axes, (rows, length) = self.ends.sound, self.ends.axes, values.shape[:2]
        values = self._as_input(values)
        values = values.reshape(rows, -1) if len(axes) == 1 else values
        shape = [rows, *[1] * (len(sound.shape) - 1)]
        for axis, size in zip(axes[::-1], values.shape[:0:-1], strict=False):
            shape[axis] = size
        feeds = {sound.name: values.reshape(shape)}
        for each in self.ends.graph.inputs:
            if each is sound:
                continue
            sizes, value = [size or rows for size in each.shape], 0
            if each in self.ends.states:
                pass
            elif _MASK.search(each.name):
                sizes[-1], value = each.shape[-1] or length, int("pad" not in each.name.lower())
            elif _LENGTH.search(each.name):
                value = 1 if each.takes_floats else length  # a fraction, in SpeechBrain
            else:
                value = self.rate
            feeds[each.name] = np.full(sizes, value, each.fed_as)
        return feeds

    def _makers(self, outputs: Mapping[str, Any], feeds: Mapping[str, np.ndarray]) -> dict[str, str]:
        """For each state, the output with its next value: the one of its shape with the nearest name."""
        makers: dict[str, str] = {}
        for state in self.ends.states:
            shape, spare = feeds[state.name].shape, (each for each in outputs if each not in makers.values())
            names = [name for name in spare if np.shape(outputs[name]) == shape]
            if not names:
                raise ValueError(f"no output gives the next value of its input {state.name!r}")
            makers[state.name] = max(names, key=lambda name: SequenceMatcher(None, name, state.name).ratio())
        return makers


def _is_setting(each: Tensor, graph: Graph) -> bool:
    """Whether an input is a setting. A lone integer that is no state is decode_wav's unnamed rate."""
    is_small = len(each.shape) <= 1 or (each.shape[1:] == (1,) and (each.shape[0] or 1) <= _LARGEST_BATCH)
    is_lone = set(each.shape) <= {1} and each.dtype in {"int32", "int64"} - {
        out.dtype for out in graph.outputs
    }
    return bool(
        is_lone
        or _MASK.search(each.name)
        or (is_small and (_RATE.search(each.name) or _LENGTH.search(each.name)))
    )


def _breadth(each: Tensor) -> tuple[bool, bool, float]:
    """How likely an input is to be the sound: by its name, as one row, and by its length."""
    sizes = [size or math.inf for size in each.shape[1:] or each.shape if size != 1]
    is_named = bool(_SOUND.search(each.name) or _FEATURES.search(each.name))
    return is_named, len(sizes) == 1, max(sizes, default=1)
