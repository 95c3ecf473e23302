"""A stream gives the very timeline that the whole recording does."""

import numpy as np
import pytest
import soundfile

from core.api import Clip, load_model, scan
from core.ask.windows import Timeline
from core.audio.codec import load_audio
from core.errors import Cancelled
from core.explain.detections import detections
from core.models.classifier import Classifier
from core.models.target import Target
from tests.asking import streamed_timeline, timeline_of
from tests.scan.beeper import save_summer

RATE = 1000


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
        for got, wanted in zip(
            vars(streamed_timeline(model, samples, block)).values(), vars(whole).values(), strict=True
        ):
            np.testing.assert_allclose(got, wanted, atol=1e-6)
        assert sum(calls) == windows


def test_a_models_state_is_carried_through_the_stream(tmp_path):
    model = load_model(save_summer(tmp_path), activation="none", sample_rate=RATE)
    found = streamed_timeline(model, np.full(400 * RATE + 100, 0.5, np.float32), 3000)
    sums = 0.5 * np.arange(1, 573) - 150
    assert found.logits[:, 0].tolist() == sums.tolist()
    assert found.starts == pytest.approx(0.7 * np.arange(572)) and found.ends[-1] == 400.1


def test_a_stopped_scan_goes_on_with_the_models_state_and_agrees_with_explain(tmp_path, monkeypatch):
    soundfile.write(path := tmp_path / "a.wav", np.full(500 * RATE, 0.25), RATE)
    model, seconds, run = load_model(save_summer(tmp_path), sample_rate=RATE), [], Classifier.run
    monkeypatch.setattr(
        Classifier,
        "run",
        lambda self, batch, **more: seconds.append(batch.size / RATE) or run(self, batch, **more),
    )

    def stop(stage, done, total):
        if sum(seconds) > 240:
            raise Cancelled

    with pytest.raises(Cancelled):
        scan(path, model, explained=0, progress=stop)
    (found,) = scan(path, model, explained=0).detections
    assert sum(seconds) < 510
    (whole,) = detections(timeline_of(model, load_audio(path)), Target("detector", 0, ""))
    assert (found["start"], found["end"]) == (whole.start, whole.end) == (419.3, 500)


def test_windows_that_overlap_are_one_detection_even_with_a_quiet_one_between():
    starts, logits = np.arange(8) * 0.48, np.array([1, -1, 2, -1, -1, 1, -1, -1.0])[:, None]
    found = detections(Timeline(starts, starts + 0.975, logits), Target("detector", 0, "dog"))
    assert [(each.start, each.best.start, each.windows) for each in found] == [(0, 0.96, 2), (2.4, 2.4, 1)]


@pytest.mark.parametrize(("hop", "logits", "count"), [(0.5, [1, -1, 1], 2), (1, [1, 1, -1, 1], 2)])
def test_windows_that_only_touch_are_joined_unless_a_quiet_one_lies_between(hop, logits, count):
    starts = np.arange(len(logits)) * hop
    timeline = Timeline(starts, starts + 1, np.array(logits, float)[:, None])
    assert len(detections(timeline, Target("detector", 0, "dog"))) == count
