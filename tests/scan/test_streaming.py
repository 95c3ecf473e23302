"""A stream gives the very timeline that the whole recording does."""

import numpy as np
import pytest

from core.api import Clip, load_model
from core.ask.streaming import timelines
from core.ask.windows import Timeline
from core.explain.detections import detections
from core.models.target import Target
from tests.asking import timeline_of
from tests.models.stand_ins import save_onnx

RATE = 1000


def streamed(model, samples, block):
    parts = list(timelines(model, np.split(samples, range(block, len(samples), block))))
    return [np.concatenate([vars(each)[name] for each in parts]) for name in ("starts", "ends", "logits")]


@pytest.mark.parametrize("seconds", [61.3, 130, 250.77, 400])
@pytest.mark.parametrize(
    "options",
    [
        {"window_seconds": 0.975, "hop_seconds": 0.48},
        {"window_seconds": 3, "hop_seconds": 3},
        {"window_seconds": 9, "hop_seconds": 1, "padding": "repeat"},
        {"max_seconds": 10},
        {},
        {"max_seconds": 30, "frames": 10},
    ],
)
def test_a_stream_has_the_whole_recordings_windows_and_scores_each_once(options, seconds):
    calls, options = [], dict(options)
    has_frames = options.pop("frames", None)

    def network(waveforms):
        calls.append(len(waveforms))
        if has_frames:
            return np.stack([waveforms[:, ::100], -waveforms[:, ::100], 0 * waveforms[:, ::100]], axis=2)
        return np.c_[waveforms[:, 0], waveforms[:, -1], waveforms.mean(axis=1)]

    model = load_model(network, labels=list("abc"), sample_rate=RATE, activation="sigmoid", **options)
    samples = np.random.default_rng(0).uniform(-1, 1, round(seconds * RATE)).astype(np.float32)
    calls.clear()
    whole, windows = timeline_of(model, Clip(samples, RATE)), sum(calls)
    for block in (777, 200_000):
        calls.clear()
        for got, wanted in zip(streamed(model, samples, block), vars(whole).values(), strict=True):
            np.testing.assert_allclose(got, wanted, atol=1e-6)
        assert sum(calls) == windows


def test_a_models_state_is_carried_through_the_stream(tmp_path):
    body = "now = ReduceMax(audio, one) hn = Add(now, h) logits = Identity(hn)"
    ends = "(float[B, 8000] audio, float[B, 1] h) => (float[] logits, float[] hn)"
    path = save_onnx(tmp_path / "net.onnx", f"{ends} {{ {body} }}", one=[1])
    model = load_model(path, activation="none", sample_rate=16_000)
    starts, ends, logits = streamed(model, np.full(8000 * 5 + 100, 0.5, np.float32), 3000)
    assert logits[:, 0].tolist() == [0.5, 1, 1.5, 2, 2.5, 3]
    assert (starts[-1], ends[-1]) == (2.5, 2.5 + 100 / 16_000)


def test_windows_that_overlap_are_one_detection_even_with_a_quiet_one_between():
    starts, logits = np.arange(8) * 0.48, np.array([1, -1, 2, -1, -1, 1, -1, -1.0])[:, None]
    found = detections(Timeline(starts, starts + 0.975, logits), Target("detector", 0, "dog"))
    assert [(each.start, each.best.start, each.windows) for each in found] == [(0, 0.96, 2), (2.4, 2.4, 1)]


@pytest.mark.parametrize(("hop", "logits", "count"), [(0.5, [1, -1, 1], 2), (1, [1, 1, -1, 1], 2)])
def test_windows_that_only_touch_are_joined_unless_a_quiet_one_lies_between(hop, logits, count):
    starts = np.arange(len(logits)) * hop
    timeline = Timeline(starts, starts + 1, np.array(logits, float)[:, None])
    assert len(detections(timeline, Target("detector", 0, "dog"))) == count
