"""Working out from a few trial calls which of a model's outputs is its scores, and what kind they are."""

import re
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import EarmarkError
from .classifier import Classifier, as_array, without_gradients
from .companions import AUDIOSET_SIZES
from .sources import short_name
from .spec import ModelSpec
from .target import log_sum_exp, sigmoid

# float32 (batch, samples) -> every output by name, each with the batch as its first axis
Run = Callable[[np.ndarray], dict[str, np.ndarray]]

_SCORES = re.compile(r"logit|score|prob|pred|class|clipwise", re.IGNORECASE)
_NOT_SCORES = re.compile(r"emb|hidden|feat|spec|mel|latent|state|attention|pooler|loss", re.IGNORECASE)
_CLASSES = re.compile(r"logit|prob|class", re.IGNORECASE)
_NUMBERS = re.compile(
    r"embed|hidden_state|latent|(^|[^a-z])(mos|snr|pitch|valence|arousal)($|[^a-z])", re.IGNORECASE
)
_EMBEDDING_WIDTH = 64  # an unnamed output at least this wide is more likely an embedding than a narrower one
_TRIAL_SECONDS = (1, 5)
_OVERDRIVE = 30
_QUANTIZED_STEPS = 256
_OPTIONS = {
    "sample_rate": "the sample rate (--sample-rate)",
    "hop_seconds": "how far its window moves (--hop-seconds)",
    "padding": "how a short clip is filled (--padding)",
    "output": "which output is its scores (--output)",
    "probabilities": "whether it gives probabilities (--probabilities or --logits)",
    "activation": "whether its classes exclude each other (--activation)",
    "pooling": "how its scores are pooled over time (--pooling)",
}
_LONE_OUTPUT = "that its one output is a logit, and not a plain number (--activation none)"
_NOT_LOGITS = "that its outputs are plain numbers, since they are unlike logits (--activation)"


def named_outputs(returned: Any, batch: int) -> dict[str, np.ndarray]:
    """The arrays in whatever a function returned. Those without names are numbered, and a lone one is "0"."""
    if hasattr(returned, "_asdict"):
        returned = returned._asdict()
    elif not isinstance(returned, Mapping) and hasattr(returned, "logits"):
        returned = {"logits": returned.logits}
    elif isinstance(returned, tuple | list) and _are_outputs(returned, batch):
        returned = dict(enumerate(returned))
    if not isinstance(returned, Mapping):
        return {"0": np.asarray(as_array(returned), dtype=np.float64)}
    arrays = {str(name): as_array(value) for name, value in returned.items() if _is_array(value)}
    return {name: value for name, value in arrays.items() if value.dtype.kind in "fiub"}


def _are_outputs(values: tuple[Any, ...] | list[Any], batch: int) -> bool:
    """Whether a sequence holds several outputs, and not one row for each waveform."""
    shapes = [tuple(value.shape) for value in values if hasattr(value, "shape")]
    are_rows = len(values) == len(shapes) == batch and len(set(shapes)) == 1
    if are_rows and (len(shapes[0]) < 2 or isinstance(values, list)):
        return False
    return any(shape[:1] == (batch,) for shape in shapes)


def _is_array(value: Any) -> bool:
    return hasattr(value, "shape") or (
        isinstance(value, list) and bool(value) and not hasattr(value[0], "shape")
    )


@dataclass(frozen=True)
class Layout:
    """Where the scores are among a model's outputs. Without a `class_axis`, there is one class."""

    name: str
    class_axis: int | None
    has_frames: bool

    def scores(self, outputs: Mapping[str, np.ndarray]) -> np.ndarray:
        """Pick out the scores, with the shape (batch, frames, classes)."""
        array = outputs[self.name]
        array = array[..., None] if self.class_axis is None else np.moveaxis(array, self.class_axis, -1)
        return array.reshape(len(array), -1, array.shape[-1])


@dataclass(frozen=True)
class Trial:
    """A model's `outputs` for a few made-up `sounds`."""

    run: Run
    sounds: np.ndarray
    outputs: dict[str, np.ndarray]

    def again(self, sounds: np.ndarray) -> dict[str, np.ndarray]:
        """The model's outputs for other sounds, or an empty dict if it refuses them."""
        outputs = _attempt(self.run, sounds)
        return {} if isinstance(outputs, BaseException) else outputs

    def is_repeatable(self, layout: Layout) -> bool:
        """Whether a sound gets the same scores a second time, and in a different batch."""
        again = self.again(self.sounds[:0:-1].copy())
        first = layout.scores(self.outputs)[:0:-1]
        return layout.name in again and np.allclose(layout.scores(again), first, 1e-4, 1e-4, equal_nan=True)


def try_model(
    run: Run, rate: int, samples: int | None = None, longest: float | None = None
) -> Trial | BaseException:
    """Call a model with made-up sounds, of exactly `samples` if given. If it refuses all, give its error."""
    lengths = [samples] if samples else [round(min(each, longest or each) * rate) for each in _TRIAL_SECONDS]
    for length in dict.fromkeys(lengths):
        outputs = _attempt(run, sounds := _trial_sounds(length))
        if not isinstance(outputs, BaseException):
            return Trial(run, sounds, outputs)
    assert isinstance(outputs, BaseException)
    return outputs


def _attempt(run: Run, sounds: np.ndarray) -> dict[str, np.ndarray] | BaseException:
    try:
        with without_gradients(), warnings.catch_warnings(action="ignore"):
            outputs = run(sounds)
    except (Exception, SystemExit) as error:
        return error
    outputs = {
        name: each for name, each in outputs.items() if each.shape[:1] == sounds.shape[:1] and each.size
    }
    return outputs or ValueError("no output has a row for each waveform")


def _trial_sounds(samples: int) -> np.ndarray:
    """Faint noise, loud noise, a rising whistle, a buzz that comes and goes, and clicks."""
    noise, time = np.random.default_rng(0).uniform(-1, 1, samples), np.arange(samples)
    whistle = np.sin(time * (0.05 + 0.3 * time / samples))
    buzz = (time % 128 / 64 - 1) * np.sin(time / 1300) ** 2
    return np.array([noise / 1000, noise, whistle / 3, buzz / 3, noise * (time % 4000 < 100)], np.float32)


def find_scores(
    spec: ModelSpec, trial: Trial, class_counts: Collection[int], *, takes_any_length: bool
) -> tuple[ModelSpec, Layout]:
    """Find which output holds the scores. `class_counts` are the lengths of its possible lists of labels."""
    longer = trial.again(np.tile(trial.sounds[:1], 2)) if takes_any_length else {}
    layouts = {
        name: layout
        for name, array in trial.outputs.items()
        if (layout := _layout(name, array, longer.get(name, array), class_counts))
    }
    names, model = list(trial.outputs), short_name(spec.source)
    listed = ", ".join(f"{name!r} {array.shape[1:] or (1,)}" for name, array in trial.outputs.items())
    if spec.output is not None:
        is_number = spec.output not in names and spec.output.isdecimal() and int(spec.output) < len(names)
        if (name := names[int(spec.output)] if is_number else spec.output) not in names:
            raise EarmarkError(f"The model {model} has no output {spec.output!r}. Its outputs are {listed}.")
        layouts = {name: layouts[name]} if name in layouts else {}
    if not layouts:
        raise EarmarkError(
            f"The model {model} must give scores of shape (classes) or (frames, classes) for each waveform, "
            f"but gives {listed}."
        )

    def is_audioset(name: str) -> bool:
        return layouts[name].scores(trial.outputs).shape[2] in AUDIOSET_SIZES

    def merits(name: str) -> tuple[bool, ...]:
        scores = layouts[name].scores(trial.outputs)
        return (
            scores.shape[2] in class_counts,
            scores.dtype.kind == "f",
            not _NOT_SCORES.search(name),
            bool(_SCORES.search(name)),
            scores.shape[2] < _EMBEDDING_WIDTH or is_audioset(name) or _is_within_unit(scores),
        )

    best, *others = sorted(layouts, key=merits, reverse=True)
    if rivals := [
        name
        for name in others
        if (merits(name), is_audioset(name)) == (merits(best), is_audioset(best))
        and not _are_twins(layouts[best].scores(trial.outputs), layouts[name].scores(trial.outputs))
    ]:
        raise EarmarkError(
            f"Both {best!r} and {rivals[0]!r} could be the scores of {model}. Name one (--output). "
            f"Its outputs are {listed}."
        )
    is_sure = (
        not others or merits(best)[:4] != merits(others[0])[:4] or is_audioset(best) > is_audioset(others[0])
    )
    if not is_sure:
        spec = spec.assuming(output=best)
    elif best != names[0] or spec.output:
        spec = replace(spec, output=best)
    layout = layouts[best]
    classes = layout.scores(trial.outputs).shape[2]
    if layout.has_frames and not longer and classes not in class_counts:
        if found := _by_time(trial, layout):
            return spec, found
        frames = layout.scores(trial.outputs).shape[1]
        spec = spec.warning(
            f"The output of {model} is read as {frames} frames of {classes} classes. "
            "If it is the other way round, give its labels (--labels)."
        )
    return spec, layout


def _are_twins(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two outputs are one answer, as logits and as probabilities."""
    forms = (lambda each: each, sigmoid, lambda each: np.exp(each - log_sum_exp(each)[..., None]))
    return one.shape == other.shape and any(
        np.allclose(form(a), b, atol=0.01) for form in forms for a, b in ((one, other), (other, one))
    )


def _by_time(trial: Trial, layout: Layout) -> Layout | None:
    """Of two axes of fixed size, time is the one whose halves follow the two halves of the sound."""
    before, is_early = trial.outputs[layout.name], np.linspace(-1, 1, trial.sounds.shape[1]) < 0
    changed = [trial.again(trial.sounds * kept).get(layout.name) for kept in (is_early, ~is_early)]
    if changed[0] is None or changed[1] is None:
        return None
    late, early = (np.abs(each - before.astype(float)).sum(axis=0).squeeze() for each in changed)
    lateness = (late - early) / (late + early + 1e-12)
    axes = [axis for axis in range(1, before.ndim) if before.shape[axis] > 1]
    for time, along in enumerate((lateness.mean(axis=1), lateness.mean(axis=0))):
        if along[-1] - along[0] > 1:  # of at most 2
            return replace(layout, class_axis=axes[1 - time])
    return None


def _layout(name: str, array: np.ndarray, longer: np.ndarray, class_counts: Collection[int]) -> Layout | None:
    """Find an output's class axis.

    An axis that grows with the sound is time. If two do not grow, the number of labels decides between them,
    or else the last one holds the classes.
    """
    longer = longer if longer.ndim == array.ndim else array
    axes = [axis for axis in range(1, array.ndim) if longer.shape[axis] > 1]
    steady = [axis for axis in axes if longer.shape[axis] == array.shape[axis]]
    if len(axes) > 2 or len(axes) - len(steady) > 1:
        return None
    matching = [axis for axis in steady if array.shape[axis] in class_counts]
    class_axis = (matching or steady)[-1] if steady else None
    return Layout(name, class_axis, has_frames=any(axis != class_axis for axis in axes))


def read_scores(spec: ModelSpec, trial: Trial, layout: Layout) -> ModelSpec:
    """Fills in whether the scores are probabilities, and whether their classes exclude each other."""
    scores = layout.scores(trial.outputs)
    classes = scores.shape[2]
    spec = replace(spec, columns=classes)
    if spec.activation == "none":
        return spec.completed(probabilities=False)
    if spec.probabilities is None:
        if "logit" in layout.name.lower() or not looks_like_probabilities(trial, layout):
            spec = spec.completed(probabilities=False)
        elif adds_up_to_one(scores) or classes in AUDIOSET_SIZES or _SCORES.search(layout.name):
            spec = spec.completed(probabilities=True)
        else:
            spec = spec.assuming(probabilities=True)
    if classes == 1:
        is_plain = spec.probabilities or len(spec.labels or ()) == 2 or "logit" in layout.name.lower()
        return spec.completed(activation="softmax") if is_plain else spec.assuming(activation="softmax")
    if spec.probabilities:
        if spec.activation == "softmax" and not adds_up_to_one(scores):
            return spec.warning(
                f"The probabilities of {short_name(spec.source)} do not add up to 1, so softmax alters them. "
                "If several classes can be right at once, use --activation sigmoid."
            )
        return spec.completed(activation="softmax" if adds_up_to_one(scores) else "sigmoid")
    if np.allclose(log_sum_exp(scores), 0, atol=1e-3):
        return spec.completed(activation="softmax")
    return spec.assuming(activation="sigmoid" if classes in AUDIOSET_SIZES else "softmax")


def are_plain_numbers(trial: Trial, layout: Layout) -> bool:
    """Whether an output cannot be logits of classes, which fall below 0 for a class that is not heard."""
    scores = layout.scores(trial.outputs)
    if _CLASSES.search(layout.name) or _NUMBERS.search(layout.name):
        return not _CLASSES.search(layout.name)
    # A lone logit may well stay above 0 for a few sounds, so it must look like a rating or be far too large.
    is_telling = scores.shape[2] > 1 or (scores.min() > 0.5 and scores.max() < 5.5) or scores.max() > 100
    return bool(is_telling and scores.min() >= 0 and not _is_within_unit(scores))


def looks_like_probabilities(trial: Trial, layout: Layout) -> bool:
    """Whether the scores stay between 0 and 1 even for far too loud a sound, as small logits seldom do."""
    if not _is_within_unit(layout.scores(trial.outputs)):
        return False
    overdriven = trial.again(trial.sounds * _OVERDRIVE)
    return layout.name not in overdriven or _is_within_unit(layout.scores(overdriven))


def _is_within_unit(scores: np.ndarray) -> bool:
    finite = scores[~np.isnan(scores)]
    return bool(finite.size and finite.min() >= -1e-6 and 0 < finite.max() <= 1 + 1e-6)


def adds_up_to_one(scores: np.ndarray) -> bool:
    totals = scores.sum(axis=2)
    allowed = 0.002 + min(0.1, quantization_step(scores) * scores.shape[2] / 2)
    return scores.shape[2] > 1 and bool((np.abs(totals[~np.isnan(totals)] - 1) < allowed).all())


def quantization_step(scores: np.ndarray) -> float:
    """The step of 1/256 in an 8-bit model's probabilities, or 0. A few round values are no proof of one."""
    steps = np.unique(scores) * _QUANTIZED_STEPS
    return 1 / _QUANTIZED_STEPS if (steps == steps.round()).all() and (steps % 4).any() else 0.0


def tried_classifier(
    model: Classifier, trial: Trial, layout: Layout, *, but: Collection[str] = ()
) -> Classifier:
    """The model with what its trial showed, and a warning of what is assumed `but` for those fields."""
    step = quantization_step(layout.scores(trial.outputs)) if model.spec.probabilities else 0.0
    spec = warn_of_assumptions(model.spec, but=but)
    return replace(
        model, spec=spec, step=step, is_repeatable=not model.sliding or trial.is_repeatable(layout)
    )


def warn_of_assumptions(spec: ModelSpec, *, but: Collection[str] = ()) -> ModelSpec:
    options = _OPTIONS | ({"activation": _LONE_OUTPUT} if spec.columns == 1 else {})
    options |= {"activation": _NOT_LOGITS} if spec.activation == "none" else {}
    assumed = [words for name, words in options.items() if name in spec.assumptions and name not in but]
    if not assumed:
        return spec
    listed = assumed[0] if len(assumed) == 1 else f"{', '.join(assumed[:-1])} and {assumed[-1]}"
    return spec.warning(
        f"{short_name(spec.source)} does not say how to read it, so Earmark assumed {listed}. {spec.reading}"
    )
