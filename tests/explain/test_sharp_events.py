"""How exactly `auto` finds events whose times are known, and what that costs."""

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from core.api import Clip, Region, explain, load_model
from core.edits.masks import CUT, Fill, Masked
from core.edits.segments import Segments
from core.explain.auto.pieces import clearest_change, pieces_of
from core.explain.truth import event_f1, time_iou
from core.explain.versions import event_versions
from tests.asking import logits_of

RATE, CUE, LOUD = 8000, 2500, 500


def scene(spans, seconds=5, rate=RATE, hertz=CUE, seed=0, noise=0.003):
    """Bursts of the cue in quiet noise, and a louder hum that the models ignore."""
    time = np.arange(round(seconds * rate)) / rate
    samples = noise * np.random.default_rng(seed).standard_normal(len(time))
    for start, end in spans:
        samples += 0.2 * np.sin(2 * np.pi * hertz * time) * ((time >= start) & (time < end))
    is_humming = (time > 0.75 * seconds) & (time < 0.9 * seconds)
    return Clip(samples + 0.6 * np.sin(2 * np.pi * LOUD * time) * is_humming, rate)


def cue_power(waveforms, rate=RATE, hertz=CUE):
    return sosfilt(butter(3, [0.8 * hertz, 1.2 * hertz], "band", fs=rate, output="sos"), waveforms) ** 2


RULES = {
    "log energy": lambda power: np.log(power.sum(axis=1) + 0.05) + 1,
    "saturating": lambda power: 8 * np.tanh(power.sum(axis=1) / 1.5) - 4,
    "peak": lambda power: 8.0 * (power.max(axis=1) > 0.02) - 4,
}
SCENES = {
    "200 ms apart": ([(1.03, 1.33), (1.53, 1.81)], 5),
    "a 10 ms click": ([(2.317, 2.327)], 5),
    "any of several": ([(0.42, 0.61), (1.7, 1.85), (2.93, 3.3)], 5),
    "a 2 s song": ([(0.77, 2.77)], 5),
}


def box(rule, **options):
    return load_model(lambda waveforms: RULES[rule](cue_power(waveforms)), sample_rate=RATE, **options)


def iou(result, spans):
    return time_iou(result.supporting, [Region(*span) for span in spans])


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("name", SCENES)
def test_events_are_found_to_their_edges_in_under_60_passes(name, rule):
    spans, seconds = SCENES[name]
    result = explain(scene(spans, seconds), box(rule))
    assert iou(result, spans) >= 0.8
    assert len(result.supporting) == len(spans)
    assert result.passes <= 60 + 5 * len(spans)


@pytest.mark.parametrize("seconds", [60, 90])
def test_two_events_in_a_minute_or_more(seconds):
    spans = [(11.23, 11.5), (39.9, 40.07)]
    quiet = scene(spans, seconds, noise=0.0005)  # or a minute of the noise would itself give the answer
    assert iou(explain(quiet, box("saturating")), spans) >= 0.8


def test_a_bats_calls_get_a_finer_curve_with_no_setting():
    spans = [(start, start + 0.006) for start in (0.11, 0.23, 0.34)]
    model = load_model(
        lambda waveforms: RULES["peak"](cue_power(waveforms, 256_000, 45_000)), sample_rate=256_000
    )
    result = explain(scene(spans, 0.5, 256_000, 45_000), model)
    assert iou(result, spans) >= 0.8
    assert result.segment_seconds <= 0.002
    assert result.auc([Region(*span) for span in spans]) > 0.99


def test_a_model_that_reads_fixed_times_is_not_misled_by_crops():
    """In a crop, those samples are missing or are others. Nor does the sound hint at the edges."""

    def model(waveforms):
        return 100 * (waveforms[:, round(2.13 * RATE) : round(2.61 * RATE)] ** 2).sum(axis=1) / RATE * 10 - 2

    noise = 0.1 * np.random.default_rng(0).standard_normal(5 * RATE)
    for samples in (noise, noise + 3 * scene([(2.8, 3.2)]).samples):
        result = explain(samples, load_model(model, sample_rate=RATE), rate=RATE)
        assert iou(result, [(2.13, 2.61)]) >= 0.8


@pytest.mark.parametrize("how", ["fails", "attribute", "setting"])
def test_a_model_that_needs_the_clips_length_still_works(how):
    lengths = []

    def model(waveforms):
        lengths.append(waveforms.shape[1])
        return RULES["saturating"](cue_power(waveforms.reshape(len(waveforms), 5 * RATE)))

    model.crops = how != "attribute"
    loaded, spans = load_model(model, sample_rate=RATE), [(1.2, 1.55)]
    lengths.clear()
    assert iou(explain(scene(spans), loaded, crops=how != "setting"), spans) >= 0.8
    assert sum(length != 5 * RATE for length in lengths) == (how == "fails")


def test_passes_are_the_audio_that_the_model_heard():
    heard = []
    model = load_model(lambda w: heard.append(w.size) or RULES["peak"](cue_power(w)), sample_rate=RATE)
    heard.clear()
    result = explain(scene([(1.2, 1.55)]), model)
    assert result.passes == pytest.approx(sum(heard) / (5 * RATE), abs=0.01)


def test_a_pause_that_every_fill_imitates_is_found_by_cutting_it_out():
    def model(waveforms):
        """Like a spoofing detector that trusts a clip if it opens with anything but a voice."""
        opening = waveforms[:, : RATE // 10]
        return 4 - 8.0 * (np.abs(np.fft.rfft(opening)[:, LOUD // 10]) > 20)

    time = np.arange(3 * RATE) / RATE
    voice = 0.3 * np.sin(2 * np.pi * LOUD * time) * (time > 0.6)
    clip, model = Clip(voice + scene([], 5).samples[: len(time)], RATE), load_model(model, sample_rate=RATE)
    result = explain(clip, model)
    assert result.masking.fill == CUT
    assert iou(result, [(0, 0.6)]) >= 0.8
    assert "depends on what fills a mask" in result.warnings[0]
    for version in event_versions(result, result.events[0], "it"):
        played = version.masked.render(clip)
        assert played.seconds < 2.6
        assert result.explained.value(logits_of(model, played)) == pytest.approx(version.value)


def test_there_is_no_cap_on_the_number_of_events():
    spans = [(start, start + 0.1) for start in np.arange(0.2, 7, 0.5)]
    result = explain(scene(spans, 10), box("peak"), queries=240)
    assert len(result.events) == 14 and result.masking.removes
    assert all(iou(result, [span]) > 0 for span in [(each.start, each.end) for each in result.events])
    assert {each.role for each in result.events} == {"enough"}


def test_the_background_has_the_spectrum_of_the_quiet_parts():
    hiss = 0.01 * np.random.default_rng(0).standard_normal(4 * RATE)
    rumble = sosfilt(butter(4, 800, fs=RATE, output="sos"), hiss)
    clip = Clip(rumble + scene([(0.5, 3)], 4).samples * (np.arange(4 * RATE) < 3 * RATE), RATE)
    ticks = Segments.of(4 * RATE, RATE, 0.1).ticks
    filled = Masked.keeping(np.zeros(len(ticks), bool), ticks, Fill("background", 7)).render(clip).samples
    assert filled.std() == pytest.approx(rumble.std(), rel=0.3)
    assert cue_power(filled).mean() < 0.01 * filled.var()


def test_pieces_end_where_the_sound_changes():
    samples, ticks = scene([(1.234, 1.456)]).samples, Segments.of(5 * RATE, RATE, 0.1).ticks
    edges = pieces_of(samples, ticks).edges
    assert max(np.abs(edges - true).min() for true in (1234, 1456)) <= 15
    assert clearest_change(samples, ticks, 1210, 1260) == 1234
    assert clearest_change(samples, ticks, 100, 400) is clearest_change(samples, ticks, 1250, 1440) is None


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ([], (0, 0)),
        ([(1, 2), (3, 4)], (1, 1)),
        ([(1, 4)], (2 / 3, 0)),
        ([(1, 1.8), (5, 6)], (0.8 / 3, 0.5)),
    ],
)
def test_iou_and_f1(found, expected):
    found, truth = [Region(*span) for span in found], [Region(1, 2), Region(3, 4)]
    assert (time_iou(found, truth), event_f1(found, truth)) == pytest.approx(expected)


def test_an_event_at_the_clips_very_edge_costs_no_more():
    result = explain(scene([(0, 0.1)]), box("saturating"))
    assert iou(result, [(0, 0.1)]) >= 0.8
    assert result.passes <= 60


def test_an_event_longer_than_a_window_is_named():
    model = load_model(lambda waveforms: 400 * cue_power(waveforms).mean(axis=1) - 6, sample_rate=RATE)
    result = explain(scene([(30, 42)], 70), model)
    assert iou(result, [(30, 42)]) > 0.6
    assert not any("Nothing stands out" in each for each in result.warnings)


def framed(waveforms, hertz=CUE):
    """The power of that tone in each 5 ms, where the cue's is 1."""
    frames = waveforms[:, : waveforms.shape[1] // 40 * 40].reshape(len(waveforms), -1, 40)
    return np.abs(frames @ np.exp(2j * np.pi * hertz * np.arange(40) / RATE) / 4) ** 2


@pytest.mark.parametrize("seed", range(4))
def test_both_of_two_cues_in_noise(seed):
    def model(waveforms):
        return 8 * np.minimum(framed(waveforms).max(axis=1), framed(waveforms, 1500).max(axis=1)) - 4

    spans, hiss = [(0.7, 0.9), (2.9, 3.2)], 0.01 * np.random.default_rng(seed).standard_normal(5 * RATE)
    samples = hiss + scene(spans[:1]).samples + scene(spans[1:], hertz=1500).samples
    assert iou(explain(samples, load_model(model, sample_rate=RATE), rate=RATE), spans) >= 0.8


def test_a_click_is_not_smoothed_away_under_a_mean_in_noise():
    model = load_model(lambda waveforms: np.log(framed(waveforms).mean(axis=1) + 1e-6) + 7, sample_rate=RATE)
    spans, hiss = [(2.317, 2.327)], 0.015 * np.random.default_rng(1).standard_normal(5 * RATE)
    assert iou(explain(scene(spans).samples + hiss, model, rate=RATE), spans) >= 0.8


def test_a_counter_that_takes_quiet_for_a_beat_is_masked_with_noise():
    """It counts the 0.25 s frames that have no treble, so a quiet mask would add beats of its own."""
    frame, beats = RATE // 4, [3, 9, 14, 17]

    def model(waveforms):
        frames = waveforms[:, : waveforms.shape[1] // frame * frame].reshape(len(waveforms), -1, frame)
        count = (np.diff(frames, axis=2).std(axis=2) < 0.02).sum(axis=1, keepdims=True)
        return -4.0 * np.abs(count - np.arange(21))

    frames = 0.2 * np.random.default_rng(0).standard_normal((20, frame))
    frames[beats] = 0.05 * np.sin(2 * np.pi * 80 * np.arange(frame) / RATE)
    result = explain(frames.ravel(), load_model(model, sample_rate=RATE), rate=RATE)
    assert result.target_index == 4
    assert result.masking.fill.name == "noise"
    assert iou(result, [(beat / 4, beat / 4 + 0.25) for beat in beats]) >= 0.8
