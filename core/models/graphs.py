"""An ONNX or TFLite file as its makers ship it, read as a Classifier."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import EarmarkError
from .classifier import Classifier
from .labels import lists_beside
from .outputs import (
    Layout,
    Run,
    Trial,
    find_scores,
    named_outputs,
    read_scores,
    tried_classifier,
    try_model,
    warn_of_assumptions,
)
from .runtimes import Graph, Input, open_graph
from .sliding import stepping, with_windows
from .spec import DEFAULT_RATE, ModelSpec

_RATE = re.compile(r"^(sr|fs)$|rate", re.IGNORECASE)
_MASK = re.compile("mask", re.IGNORECASE)
_LENGTH = re.compile(r"(^|_)(lens?|lengths?)($|_)", re.IGNORECASE)
_STATE = re.compile(r"^[hc]\d?($|_)|state|hidden|cache|memory", re.IGNORECASE)
_FEWEST_SAMPLES = 128  # a shorter input is more likely a row of features
_AASIST_SAMPLES, _BIRDNET_SAMPLES, _YAMNET_SAMPLES = 64_600, 144_000, 15_600
_BIRDNET_CLASSES, _YAMNET_CLASSES = 6522, 521


def load_graph(spec: ModelSpec, path: Path) -> Classifier:
    graph = open_graph(path)
    feeder = _Feeder.of(graph, path.name, spec.sample_rate or graph.sample_rate or DEFAULT_RATE)
    spec, context = _as_silero(spec.completed(sample_rate=graph.sample_rate), feeder)
    fixed = feeder.samples
    chosen = round(spec.window_seconds * feeder.rate) if spec.window_seconds else None
    trial = try_model(feeder.run, feeder.rate, fixed or (chosen and chosen + context), spec.max_seconds)
    if not isinstance(trial, Trial):
        return _untried(spec, feeder, path.name, trial)

    lists = [*(("the file", names) for names in graph.class_lists), *lists_beside(path)]
    counts = {len(spec.labels)} if spec.labels else {len(names) for _, names in lists}
    spec, layout = find_scores(spec, trial, counts, takes_any_length=not (fixed or chosen))
    scores = layout.scores(trial.outputs)
    spec = _with_labels(spec, lists, scores.shape[2])
    spec = _as_published(spec, fixed, scores.shape[2], layout).assuming(sample_rate=DEFAULT_RATE)
    spec = read_scores(spec, trial, layout)
    if fixed:
        spec = _with_fixed_window(spec, fixed, path.name)
    if feeder.states and spec.window_seconds:
        if spec.hop_seconds not in (None, spec.window_seconds) or spec.padding == "repeat":
            raise EarmarkError(
                f"{path.name} carries its state from one window to the next, so its windows must follow each "
                "other. Leave out --hop-seconds and --padding."
            )
        spec = spec.completed(hop_seconds=spec.window_seconds, padding="zeros")
    model = with_windows(spec, lambda waveforms: layout.scores(feeder.run(waveforms)), layout.has_frames)
    if model.sliding and feeder.states:
        forward = stepping(lambda: feeder.stepper(layout), model.sliding.window, context)
        step = model.sliding.window // scores.shape[1]
        model = replace(model, forward=forward, sliding=None, frame_samples=step)
    return tried_classifier(model, trial, layout)


def _with_labels(spec: ModelSpec, lists: list[tuple[str, tuple[str, ...]]], classes: int) -> ModelSpec:
    if spec.labels is not None:
        return spec
    fitting = [(where, names) for where, names in lists if len(names) == classes]
    if not fitting:
        misfits = (f"{where} lists {len(names):,}" for where, names in lists if len(names) > 2 or classes > 1)
        if misfit := next(misfits, None):
            return spec.warning(f"The model has {classes:,} classes but {misfit}, so they are only numbered.")
        return spec
    where, names = fitting[0]
    is_sure = where == "the file" or all(other == names for _, other in fitting)
    return replace(
        spec.completed(labels=names) if is_sure else spec.assuming(labels=names), labels_from=where
    )


def _as_published(spec: ModelSpec, samples: int | None, classes: int, layout: Layout) -> ModelSpec:
    """Recognize a published model by its shapes, and read it as its makers' own code does."""
    if classes == _YAMNET_CLASSES and (samples == _YAMNET_SAMPLES or (not samples and layout.has_frames)):
        spec = replace(spec, known_as="YAMNet").completed(sample_rate=16_000)
        return spec.completed(
            window_seconds=None if samples else 0.975, hop_seconds=0.48, padding="zeros", pooling="max"
        )
    if samples == _BIRDNET_SAMPLES and (classes == _BIRDNET_CLASSES or spec.sample_rate is None):
        # A classifier trained on top of BirdNET has its input, but classes of its own.
        fill = replace(spec, known_as="BirdNET").completed if classes == _BIRDNET_CLASSES else spec.assuming
        spec = fill(sample_rate=48_000, activation="sigmoid", padding="zeros", pooling="max")
        return spec.completed(hop_seconds=samples / (spec.sample_rate or 1))
    if samples == _AASIST_SAMPLES and classes == 2:
        spec = replace(spec, known_as="AASIST or RawNet2").completed(sample_rate=16_000, activation="softmax")
        if spec.pooling or spec.hop_seconds:
            return spec.completed(padding="repeat")
        return spec.completed(padding="repeat", max_seconds=samples / (spec.sample_rate or 1))
    return spec


def _as_silero(spec: ModelSpec, feeder: "_Feeder") -> tuple[ModelSpec, int]:
    """Complete the spec if the model is Silero VAD, and say how many samples each step hears again."""
    states = {each.name: (each.shape[0], each.shape[-1]) for each in feeder.states if len(each.shape) == 3}
    if feeder.samples or states not in ({"state": (2, 128)}, {"h": (2, 64), "c": (2, 64)}):
        return spec, 0
    if feeder.rate not in (8000, 16_000):
        raise EarmarkError(f"Silero VAD takes 8000 or 16000 Hz, not {feeder.rate}. Leave out --sample-rate.")
    spec = replace(spec, known_as="Silero VAD").completed(
        labels=("speech",),
        sample_rate=feeder.rate,
        activation="sigmoid",
        probabilities=True,
        window_seconds=0.032,
        pooling="max",
    )
    return spec, feeder.rate // 250 if "state" in states else 0


def _with_fixed_window(spec: ModelSpec, samples: int, name: str) -> ModelSpec:
    assert spec.sample_rate
    seconds = samples / spec.sample_rate
    if spec.window_seconds and round(spec.window_seconds * spec.sample_rate) != samples:
        raise EarmarkError(
            f"{name} takes exactly {samples:,} samples, which is {seconds:g} s. Leave out --window-seconds."
        )
    if samples < _FEWEST_SAMPLES:
        spec = spec.warning(
            f"{name} takes only {samples} values, which are more likely features than sound. "
            "If so, compute them in a Python file, as in examples/spectrogram_cnn.py."
        )
    return replace(spec, window_seconds=seconds)


def _untried(spec: ModelSpec, feeder: "_Feeder", name: str, error: BaseException) -> Classifier:
    """Wrap a graph that refused the trial sounds, since it may still take the length of the user's clips."""
    cause = " ".join(str(error).split())[:300]
    if (
        feeder.samples
        or len(feeder.graph.inputs) > 1
        or len(feeder.audio.shape) - feeder.audio.shape.count(1) > 2
    ):
        raise _not_a_waveform_model(name, feeder.graph, f" A trial call failed: {cause}")
    spec = spec.assuming(sample_rate=DEFAULT_RATE, activation="softmax", probabilities=False).warning(
        f"{name} failed on trial sounds, so its first output is taken for its scores. "
        f"If it takes one length only, give that (--window-seconds). ({cause})"
    )
    return Classifier(
        warn_of_assumptions(replace(spec, pooling=None)),
        lambda waveforms: next(iter(feeder.run(waveforms).values())).reshape(len(waveforms), -1),
    )


def _not_a_waveform_model(name: str, graph: Graph, cause: str = "") -> EarmarkError:
    return EarmarkError(
        f"{name} must take a waveform, but takes {', '.join(map(str, graph.inputs))}. "
        f"If it needs features, compute them in a Python file, as in examples/spectrogram_cnn.py.{cause}"
    )


@dataclass
class _Feeder:
    """Gives a graph each of its inputs: the waveforms, and any rate, mask, length and state.

    `rows` is how many waveforms it takes at once, or None for any number.
    """

    graph: Graph
    audio: Input
    time_axis: int
    states: list[Input]
    rate: int
    rows: int | None

    @classmethod
    def of(cls, graph: Graph, name: str, rate: int) -> "_Feeder":
        rest = graph.inputs if len(graph.inputs) == 1 else [e for e in graph.inputs if not _is_setting(e)]
        waveforms = [each for each in rest if _time_axis(each) is not None]
        if not waveforms:
            raise _not_a_waveform_model(name, graph)
        audio = max(waveforms, key=lambda each: (not _STATE.search(each.name), _longest(each)))
        axis = _time_axis(audio)
        assert axis is not None
        feeder = cls(
            graph, audio, axis, [e for e in rest if e is not audio], rate, audio.shape[0] if axis else 1
        )
        if feeder.rows is None and not feeder._keeps_rows_apart():
            feeder.rows = 1
        return feeder

    @property
    def samples(self) -> int | None:
        return self.audio.shape[self.time_axis]

    def run(self, waveforms: np.ndarray) -> dict[str, np.ndarray]:
        return self._stepping()(waveforms)

    def stepper(self, layout: Layout) -> Any:
        step = self._stepping()
        return lambda windows: layout.scores(step(windows))

    def _stepping(self) -> Run:
        """A function that starts with no state, and carries it from each of its calls to the next."""
        carried: dict[int, dict[str, np.ndarray]] = {}

        def step(waveforms: np.ndarray) -> dict[str, np.ndarray]:
            size, parts = self.rows or len(waveforms), []
            for first in range(0, len(waveforms), size):
                part = waveforms[first : first + size]
                feeds = self._feeds(
                    np.pad(part, ((0, size - len(part)), (0, 0))) if len(part) < size else part
                )
                outputs = self.graph.run(feeds | carried.get(first, {}))
                carried[first] = self._take_state(outputs, feeds)
                arrays = named_outputs(outputs, size).items()
                # Taken alone, a waveform's outputs need no batch axis.
                parts.append(
                    {
                        name: each[None] if self.rows == 1 else each[: len(part)]
                        for name, each in arrays
                        if each.ndim or self.rows == 1
                    }
                )
            return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

        return step

    def _keeps_rows_apart(self) -> bool:
        """Whether the graph takes batches. A free first axis does not promise a row for each waveform."""
        if self.states:
            return all(None in each.shape for each in self.states)
        try:
            outputs = self.graph.run(self._feeds(np.zeros((3, self.samples or self.rate), np.float32)))
        except Exception:
            return False
        return any(each.shape[:1] == (3,) for each in named_outputs(outputs, 3).values())

    def _feeds(self, waveforms: np.ndarray) -> dict[str, np.ndarray]:
        rows, samples = waveforms.shape
        shape = [rows, *[1] * (len(self.audio.shape) - 1)]
        shape[self.time_axis] = samples
        if self.audio.dtype == "int16":
            waveforms = np.clip(np.round(waveforms * 2**15), -(2**15), 2**15 - 1)
        feeds = {self.audio.name: np.ascontiguousarray(waveforms, self.audio.dtype).reshape(shape)}
        for each in self.graph.inputs:
            if each is self.audio:
                continue
            sizes, value = [size or rows for size in each.shape], 0
            if each in self.states:
                pass
            elif _MASK.search(each.name):
                sizes[-1], value = each.shape[-1] or samples, int("pad" not in each.name.lower())
            elif _LENGTH.search(each.name):
                value = 1 if each.dtype.startswith("float") else samples  # a fraction, in SpeechBrain
            else:
                value = self.rate
            feeds[each.name] = np.full(sizes, value, each.dtype)
        return feeds

    def _take_state(self, outputs: dict[str, Any], feeds: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Take each state's next value out of the outputs: the one of its shape with the nearest name."""
        taken = {}
        for state in self.states:
            names = [name for name, each in outputs.items() if np.shape(each) == feeds[state.name].shape]
            if not names:
                raise ValueError(f"no output gives the next value of its input {state.name!r}")
            if len(names) > 1:
                names.sort(key=lambda name: -SequenceMatcher(None, name, state.name).ratio())
            taken[state.name] = outputs.pop(names[0])
        return taken


def _is_setting(each: Input) -> bool:
    is_small = len(each.shape) <= 1 or each.shape[1:] == (1,)
    return bool(
        _MASK.search(each.name) or (is_small and (_RATE.search(each.name) or _LENGTH.search(each.name)))
    )


def _time_axis(each: Input) -> int | None:
    """An input's time axis, or None if it has more than batch, channel and time, and so is no waveform."""
    if not each.shape or not (each.dtype.startswith("float") or each.dtype == "int16"):
        return None
    if len(each.shape) == 1:
        return 0
    if each.shape[1:] == (None, None):
        return 2
    wide = [axis for axis, size in enumerate(each.shape) if axis and size != 1]
    return wide[0] if len(wide) == 1 else None


def _longest(each: Input) -> float:
    return max(size or math.inf for size in each.shape[1:] or each.shape)
