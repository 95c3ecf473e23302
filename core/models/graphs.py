"""An ONNX or TFLite file as its makers ship it, read as a Classifier.

How to call it is taken from the user, then its metadata, then the files beside it, then the published model
that it is, and last from trial calls.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import EarmarkError
from .classifier import Classifier, Memory
from .companions import said_beside
from .feeding import TENTH_AT_22_KHZ, Ends, Feeder
from .front_ends import WAVEFORM, FrontEnd
from .labels import ClassList, lists_beside, with_labels
from .outputs import (
    Layout,
    Trial,
    are_plain_numbers,
    find_scores,
    read_scores,
    tried_classifier,
    try_model,
    warn_of_assumptions,
)
from .published import Published, recognize
from .runtimes import open_graph
from .sliding import Steps, with_state, with_windows
from .spec import DEFAULT_RATE, ModelSpec
from .wrapper import needs_wrapper


def load_graph(spec: ModelSpec, path: Path) -> Classifier:
    graph = open_graph(path)
    ends = Ends.of(graph)
    spec = replace(spec, device=graph.device).completed(sample_rate=graph.sample_rate)
    published = recognize(ends, spec.sample_rate)
    spec, front, frames = _with_front_end(spec, path, ends, published)
    spec, samples = _with_window(spec, path.name, front, frames, published, has_state=ends.has_state)
    rate = spec.sample_rate
    assert rate
    feeder, steps = Feeder(ends, rate, front.bands_first), None
    if ends.has_state and spec.window_seconds:
        steps = _steps(spec, path.name, front, frames, published)
        samples = steps.samples + steps.overlap

    def features(waveforms: np.ndarray) -> np.ndarray:
        return front.compute(waveforms, rate, {})

    def run(waveforms: np.ndarray) -> dict[str, np.ndarray]:
        return feeder.run([features(waveforms)], {})

    try:
        feeder.find_rows(features(np.zeros((1, samples or rate), np.float32)))
    except Exception as error:
        raise EarmarkError(f"The front end {front} cannot be computed: {error}") from error
    trial = try_model(run, rate, samples, spec.max_seconds)
    if not isinstance(trial, Trial):
        cause = " ".join(str(trial).split())[:300]
        if samples or len(graph.inputs) > 1 or len(ends.sizes) > 1 or len(graph.outputs) > 1:
            advice = "" if samples else " If it takes one length only, give that (--window-seconds)."
            raise needs_wrapper(path, ends, f"failed on a trial sound ({cause}).{advice}")
        return _untried(spec, path.name, run, cause)

    lists: list[ClassList] = [*(("the file", names) for names in graph.class_lists), *lists_beside(path)]
    spec, layout = _read_outputs(spec, ends, published, trial, lists, takes_any_length=not samples)
    spec = with_labels(spec, lists, path)

    def score_steps(waveforms: np.ndarray, memory: Memory) -> np.ndarray:
        assert steps
        values = list(steps.cut(front.compute(waveforms, rate, memory)))
        scores = layout.scores(feeder.run(values, memory))
        return scores.reshape(len(waveforms), -1, scores.shape[2])

    if steps:
        model = with_state(spec, score_steps, steps, layout.scores(trial.outputs).shape[1])
    else:
        model = with_windows(spec, lambda each: published.finish(layout.scores(run(each))), layout.has_frames)
    model = tried_classifier(model, trial, layout)
    scale, _ = next(each for each in graph.outputs if each.name == layout.name).steps or (0.0, 0)
    return replace(
        model,
        device=(graph.device or "cpu").partition(":")[0],
        features=None if front.name == WAVEFORM else features,
        step=max(model.step, scale * bool(spec.probabilities)) / (spec.smoothing or 1),
        is_padded=model.is_padded or (front.name != WAVEFORM and not front.kind.first_frame),
    )


def _with_front_end(
    spec: ModelSpec, path: Path, ends: Ends, published: Published
) -> tuple[ModelSpec, FrontEnd, int | None]:
    """Settle the front end and the rate. The number is the input's frames or samples, if it is fixed."""
    said = said_beside(path, ends.sizes)
    known = said.pop("features", None) or published.reading.get("features")
    knows_rate = bool(said.get("sample_rate") or (spec.sample_rate and "sample_rate" not in spec.assumptions))
    if not (spec.features or known or published.reading or ends.takes_waveform(knows_rate=knows_rate)):
        other = said.get("extractor")
        raise needs_wrapper(
            path, ends, f"takes the features of {other}, which Earmark lacks." if other else ""
        )
    said.pop("extractor", None)
    front = FrontEnd.parse(spec.features or known or WAVEFORM).over(known and FrontEnd.parse(known))
    if front.name == WAVEFORM and ends.may_take_waveform:
        frames = ends.sizes[-1]
    elif front.name != WAVEFORM and len(ends.sizes) in (1, 2) and ends.sound.takes_floats:
        front, frames = front.fitted(ends.sizes)
    else:
        raise needs_wrapper(path, ends, f"cannot take {front.kind.title}.")
    spec = replace(spec, known_as=said.pop("known_as", published.name)).completed(**said)
    if spec.features or known:
        spec = replace(spec, features=str(front))
    fill = spec.completed if published.name else spec.assuming
    if rate := published.reading.get("sample_rate"):
        spec = fill(sample_rate=rate)
    spec = spec.completed(sample_rate=front.kind.rate)
    if not spec.sample_rate and front.name != WAVEFORM:
        raise EarmarkError(f"Give the rate at which {path.name}'s features were computed (--sample-rate).")
    if not spec.sample_rate and frames and not frames % TENTH_AT_22_KHZ:
        raise EarmarkError(
            f"{path.name} takes {frames:,} samples, which is {frames / 22_050:g} s at 22,050 Hz or "
            f"{frames / 44_100:g} s at 44,100 Hz. Give its rate (--sample-rate)."
        )
    if published.rates and spec.sample_rate not in published.rates:
        rates = " or ".join(map(str, published.rates))
        raise EarmarkError(
            f"{published.name} takes {rates} Hz, not {spec.sample_rate}. Leave out --sample-rate."
        )
    return spec.assuming(sample_rate=DEFAULT_RATE), front, frames


def _with_window(
    spec: ModelSpec, name: str, front: FrontEnd, frames: int | None, published: Published, *, has_state: bool
) -> tuple[ModelSpec, int | None]:
    """Settle the window, and all else that the model's makers say. The number is its length in samples."""
    rate, reading = spec.sample_rate, dict(published.reading)
    assert rate
    samples = chosen = round(spec.window_seconds * rate) if spec.window_seconds else None
    if frames and front.name != WAVEFORM and not front.kind.first_frame:
        spec = spec.completed(max_seconds=None if chosen else frames / 100)  # AST's frames are 10 ms apart
    elif frames:
        fixed = (
            front.stride(frames) if has_state or front.name == WAVEFORM else front.samples_for(frames, rate)
        )
        if chosen and chosen != fixed and (has_state or front.frames_in(chosen) != frames):
            taken = f"exactly {frames:,} samples" if front.name == WAVEFORM else f"{frames:,} frames"
            raise EarmarkError(
                f"{name} takes {taken}, which is {fixed / rate:g} s. Leave out --window-seconds."
            )
        spec = replace(spec, window_seconds=(samples := chosen or fixed) / rate)
    if usual := reading.get("window_seconds"):
        spec = spec.completed(window_seconds=usual)
        assert spec.window_seconds
        samples = round(spec.window_seconds * rate)
        if reading.pop("max_seconds", None) and not (spec.pooling or spec.hop_seconds):
            reading["max_seconds"] = spec.window_seconds
        if hop := reading.pop("hop_seconds"):
            spec = spec.completed(hop_seconds=hop * (spec.window_seconds / usual))
    reading.pop("features", None)
    return (spec.completed if published.name else spec.assuming)(**reading), samples


def _steps(spec: ModelSpec, name: str, front: FrontEnd, frames: int | None, published: Published) -> Steps:
    """How a graph with state moves along the sound."""
    assert spec.sample_rate and spec.window_seconds
    if not front.streams or (front.name != WAVEFORM and not frames):
        raise EarmarkError(
            f"{name} carries its state from one step to the next, and {front} cannot be computed step by "
            "step. Wrap it in a Python file."
        )
    if front.name == WAVEFORM:
        step, lead = (
            round(spec.window_seconds * spec.sample_rate),
            round(published.lead_seconds * spec.sample_rate),
        )
        return Steps(step, lead, lead)
    assert frames and front.kind.first_frame
    return Steps(
        front.stride(frames), front.kind.first_frame(front.settings) - front.stride(1), frames=frames
    )


def _read_outputs(
    spec: ModelSpec,
    ends: Ends,
    published: Published,
    trial: Trial,
    lists: list[ClassList],
    *,
    takes_any_length: bool,
) -> tuple[ModelSpec, Layout]:
    own = [name for name, each in trial.outputs.items() if each.shape[-1] not in (1, *published.not_scores)]
    if published.not_scores and len(own) == 1 and len(spec.labels or ()) not in published.not_scores:
        spec = spec.completed(output=own[0])
    counts = {len(spec.labels)} if spec.labels else {len(names) for _, names in lists}
    spec, layout = find_scores(spec, trial, counts, takes_any_length=takes_any_length)
    scores = layout.scores(trial.outputs)
    is_lone_logit = scores.shape[2] == 1 and len(spec.labels or ()) == 2
    if spec.probabilities is None and not is_lone_logit and are_plain_numbers(trial, layout):
        spec = spec.assuming(activation="none")
    # Only an output with no negative value can be probabilities, and reading the operators takes time.
    if spec.probabilities is None and spec.activation != "none" and not (scores < 0).any():
        spec = spec.completed(
            probabilities=ends.graph.last_operator(layout.name) in ("sigmoid", "softmax") or None
        )
    return read_scores(spec, trial, layout), layout


def _untried(
    spec: ModelSpec, name: str, run: Callable[[np.ndarray], dict[str, np.ndarray]], cause: str
) -> Classifier:
    """Wrap a graph that refused the trial sounds, since it may still take the length of the user's clips."""
    spec = spec.assuming(activation="softmax", probabilities=False).warning(
        f"{name} failed on trial sounds. If it takes one length only, give that (--window-seconds). ({cause})"
    )

    def forward(waveforms: np.ndarray) -> np.ndarray:
        scores = next(iter(run(waveforms).values())).reshape(len(waveforms), -1)
        if "probabilities" in spec.assumptions and scores.min() >= 0 and scores.max() <= 1:
            raise ValueError(
                "its scores may be probabilities. Say what they are (--probabilities or --logits)."
            )
        return scores

    return Classifier(warn_of_assumptions(replace(spec, pooling=None)), forward)
