"""Models that listen to known frequencies, in mixtures whose sources are known."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from core.api import Clip, EarmarkError, Explanation, Region, explain, load_model
from core.ask.asker import Asker
from core.audio.spectrogram import Cells, Grid
from core.edits.lifting import Lift
from core.edits.segments import Segments
from core.explain.events import Event
from core.explain.explainer import explain_clip
from core.explain.frequency.refining import with_frequency
from core.explain.settings import Settings
from core.explain.task import Task
from core.explain.versions import original
from core.report.explanation.player import player_data
from core.report.explanation.view import View
from core.report.explanation.words import headline
from tests.asking import logits_of
from tests.explain.boxes import Scoresheet, average_precision, overlap, sdr

RATE = 8000
TIME = np.arange(2 * RATE) / RATE
HISS = 0.002 * np.random.default_rng(0).standard_normal(len(TIME))


def during(start, end):
    return np.clip(np.minimum(TIME - start, end - TIME) / 0.02, 0, 1)


def tone(hz, level, start=0.8, end=1.2):
    return level * np.sin(2 * np.pi * hz * TIME) * during(start, end)


def listener(*sources, heard=None):
    """Says "it" if over half of every one of the sources is there."""

    def model(waveforms):
        if heard is not None:
            heard.extend(np.array(waveforms))
        shares = [waveforms[:, : len(each)] @ each / (each @ each) for each in sources]
        return 10 * np.min(shares, axis=0) - 5

    return load_model(model, labels=["it"], sample_rate=RATE)


def holds(event, hz):
    return event.low_hz <= hz <= event.high_hz


QUIET, LOUD = tone(2500, 0.02), tone(500, 0.5)
BURIED = Clip(QUIET + LOUD + HISS, RATE, "buried")


@pytest.mark.parametrize("method", ["auto", "rf", "lr", "shap"])
def test_a_quiet_tone_under_a_loud_one(method):
    result = explain(BURIED, listener(QUIET), frequency=True, method=method, queries=200)
    (event,) = result.events
    assert holds(event, 2500) and event.high_hz - event.low_hz < 300
    assert (event.start, event.end) == pytest.approx((0.8, 1.2), abs=0.06)
    assert event.role == "necessary and enough" and "near 2.5 kHz" in headline(result)
    alone, rest = result.lifted()
    assert sdr(QUIET, alone.samples) > 15 and sdr(LOUD + HISS, rest.samples) > 30
    sheet = Scoresheet(BURIED)
    assert average_precision(sheet.louder(QUIET), sheet.map_of(result)) > 0.5


def test_a_hum_is_found_unasked():
    hum = tone(120, 0.02, -1, 3)

    def model(waveforms):  # any tenth of a second will do
        return 600 * np.abs(np.fft.rfft(waveforms.reshape(len(waveforms), 20, -1))[..., 12]).max(1) / 400 - 6

    result = explain(Clip(hum + 20 * HISS, RATE), load_model(model, labels=["mains"], sample_rate=RATE))
    assert "depends most on a steady sound near 120 Hz" in headline(result)
    assert result.events[0].without < 0.5 < result.events[0].alone


def test_an_event_that_fills_the_clip_and_has_no_steady_pitch_costs_no_search():
    task = Task(Clip(50 * HISS, RATE), Asker(listener(HISS)), Settings())
    in_time = explain_clip(task.clip, task.model, task.settings, frequency=False)
    filled = replace(in_time, events=(Event(0, 2, "necessary", 0.1, 0.9),))
    assert with_frequency(task, filled) is filled
    humming = replace(task, clip=Clip(50 * HISS + tone(120, 0.1, -1, 3), RATE))
    assert with_frequency(humming, filled) is not filled


@pytest.mark.parametrize("frequency", [False, True])
def test_a_quiet_hum_that_decides_is_the_top_event_and_its_box_holds_all_that_was_scored(frequency):
    hum, loud = tone(100, 0.02, -1, 3), tone(600, 0.3, -1, 3)

    def model(waveforms):
        spectra = np.abs(np.fft.rfft(waveforms.reshape(len(waveforms), -1, 400))) / 200
        return 400 * np.median(spectra[..., 5], axis=1) + 6 * spectra[..., 30].mean(axis=1) - 5

    result = explain(Clip(hum + loud + HISS, RATE), load_model(model, sample_rate=RATE), frequency=frequency)
    top = result.events[0]
    assert holds(top, 100) and top.high_hz < 300 and top.role == "necessary and enough"
    power = np.abs(np.fft.rfft(result.lifted(top)[0].samples * np.hanning(len(TIME)))) ** 2
    assert power[round(2 * top.low_hz) : round(2 * top.high_hz)].sum() > 0.9999 * power.sum()


def test_a_chirp_is_followed_past_a_tone_that_it_crosses():
    chirp = 0.1 * np.sin(2 * np.pi * (1000 * (TIME - 0.5) + 1000 * (TIME - 0.5) ** 2)) * during(0.5, 1.5)
    result = explain(Clip(chirp + tone(2000, 0.1, 0, 2) + HISS, RATE), listener(chirp), frequency=True)
    boxes = [Region(each.start, each.end, "", each.low_hz, each.high_hz) for each in result.events]
    assert sum(overlap(each, Region(0.5, 1.5, "", 1000, 3000)) for each in boxes) > 0.4
    assert sdr(chirp, result.lifted()[0].samples) > 5  # a rectangle around it gives 0 dB


def test_two_bands_that_are_both_needed_get_a_box_each_and_the_loud_one_between_gets_none():
    low, high = tone(300, 0.05), tone(3000, 0.05)
    result = explain(Clip(low + high + tone(1200, 0.5) + HISS, RATE), listener(low, high), frequency=True)
    first, second = sorted(result.events, key=lambda each: each.low_hz)
    assert holds(first, 300) and holds(second, 3000) and first.high_hz < 1000 < 1400 < second.low_hz
    assert first.role == second.role == "necessary"
    assert result.masking.without < 0.5 < result.masking.alone


def test_a_loud_sound_at_another_time_and_a_deaf_model_get_no_box():
    clip = Clip(QUIET + tone(2500, 0.5, 0.1, 0.5) + HISS, RATE)
    (event,) = explain(clip, listener(QUIET), frequency=True).events
    assert event.start > 0.7 and holds(event, 2500)
    deaf = explain(clip, load_model(lambda x: np.ones(len(x)), sample_rate=RATE), frequency=True)
    assert not deaf.events and deaf.frequency is None and "no event has a band" in deaf.warnings[-1]


def test_what_is_played_was_scored_within_the_budget_and_survives_saving(tmp_path):
    heard = []
    explain(BURIED, listener(QUIET, heard=heard))
    in_time, heard = len(heard), []
    result = explain(BURIED, model := listener(QUIET, heard=heard), frequency=True)
    assert 20 < len(heard) - in_time <= result.frequency.queries <= 150
    alone, rest = result.lifted(result.events[0])
    for clip, value in ((alone, result.events[0].alone), (rest, result.events[0].without)):
        assert any(np.array_equal(clip.samples, each) for each in heard)
        assert result.explained.value(logits_of(model, clip)) == pytest.approx(value)
    result.save(tmp_path / "saved.json")
    loaded = View.of(BURIED, Explanation.load(tmp_path / "saved.json"))
    assert np.array_equal(loaded.version("important").masked.render(BURIED).samples, alone.samples)
    damaged = (tmp_path / "saved.json").read_text().replace(result.frequency.tiles[0].data[20:40], "A" * 20)
    (tmp_path / "saved.json").write_text(damaged)
    with pytest.raises(EarmarkError, match="damaged"):
        Explanation.load(tmp_path / "saved.json")


@pytest.mark.parametrize("samples", [np.zeros(2000), np.full(2000, 0.5), BURIED.samples[8000:9700]])
def test_silence_an_offset_and_a_tiny_clip_give_a_plain_number_its_answer(samples):
    model = load_model(lambda x: np.log(x.std(axis=1) + 1e-6), activation="none", sample_rate=RATE)
    result = explain(Clip(samples, RATE), model, frequency=True)
    assert bool(result.frequency) == bool(samples.std())
    assert {each.role for each in result.events} <= {"helps", "against"}


@pytest.mark.parametrize("method", ["auto", "lr"])
def test_a_plain_number_is_explained_alike_in_any_unit(method):
    def events(unit):
        model = load_model(
            lambda x: unit * (x @ QUIET) / (QUIET @ QUIET), activation="none", sample_rate=RATE
        )
        result = explain(BURIED, model, method=method, queries=100)
        return [(each.start, each.end, each.role) for each in result.events]

    assert events(2.0**-40) == events(1) != []


def test_a_long_recording_is_searched_where_its_events_are():
    def model(waveforms):
        frames = waveforms[:, : waveforms.shape[1] // 800 * 800].reshape(len(waveforms), -1, 800)
        return np.abs(np.fft.rfft(frames))[..., 250].max(axis=1) - 4

    samples = np.tile(HISS, 6)
    samples[7 * RATE : 9 * RATE] += QUIET + LOUD
    short = load_model(model, labels=["it"], sample_rate=RATE, max_seconds=2)
    (event,) = explain(Clip(samples, RATE), short, frequency=True).events
    assert (event.start, event.end) == pytest.approx((7.8, 8.2), abs=0.06)
    assert holds(event, 2500) and not holds(event, 500) and event.without < 0.5 < event.alone


@pytest.mark.parametrize("rate", [8000, 44_100, 384_000])
def test_a_mask_that_keeps_everything_changes_nothing(rate):
    clip, grid = Clip(HISS * 100, rate), Grid(rate)
    assert np.array_equal(Lift(False).applied_to(clip), clip.samples)
    whole = Region(0, clip.seconds, "", 0, rate / 2)
    assert np.array_equal(Lift(True, boxes=(whole,)).applied_to(clip), clip.samples)
    frames = grid.frames_over(0, len(HISS))
    ones = Cells.of(frames.start, np.ones((len(frames), len(grid.band_hz))))
    assert Lift(True, (ones,)).applied_to(clip) == pytest.approx(clip.samples, abs=1e-6)


def test_the_edges_of_a_box_neither_click_nor_ring():
    steady = Clip(0.5 * np.cos(2 * np.pi * 500 * TIME), RATE)
    box = Region(0.8, 1.2, "", 0, RATE / 2)
    cut = Lift(True, boxes=(box,)).applied_to(steady)
    spectrum = np.abs(np.fft.rfft(cut)) ** 2
    assert spectrum[2 * 1000 :].sum() < 1e-7 * spectrum.sum()  # a hard cut spreads 3e-4 there
    click = Clip(np.eye(1, len(TIME), RATE)[0], RATE)
    rung = Lift(True, boxes=(Region(0, 2, "", 1000, 2000),)).applied_to(click) ** 2
    assert rung[np.abs(TIME - 1) > 0.03].sum() < 1e-5 * rung.sum()  # a hard edge leaves 3e-3


def test_boxes_that_overlap_take_a_sound_out_once():
    boxes = (Region(0.5, 1.5, "", 300, 800), Region(0.6, 1.4, "", 400, 900))
    assert sdr(QUIET + HISS, Lift(False, boxes=boxes).applied_to(BURIED)) > 20


def test_ultrasound_plays_ten_times_slower():
    clip, made = Clip(np.sin(2 * np.pi * 50_000 * np.arange(38_400) / 384_000) / 2, 384_000), {}

    def publish(identity, render, media_type):
        made[media_type] = render()

    data = player_data(View(clip, [original(Segments.of(38_400, 384_000, 0.005))]), publish)
    played, rate = soundfile.read(io.BytesIO(made["audio/wav"]))
    assert data["slowdown"] == 10 and data["scale"]["top"] == 192_000
    assert np.abs(np.fft.rfft(played)).argmax() * rate / len(played) == 5000


MODEL = """
import numpy as np
def model(waveforms):
    return np.abs(np.fft.rfft(waveforms.reshape(len(waveforms), -1, 800)))[..., 250].max(axis=1) - 4
model.labels, model.sample_rate = ["bird"], 8000
"""


def test_a_folders_boxes_are_read_back_by_crowsetta_and_as_truth(earmark, tmp_path):
    from crowsetta.formats.bbox import AudBBox, Raven

    from core.audio.labels import read_labels

    (tmp_path / "clips").mkdir()
    (tmp_path / "mine.py").write_text(MODEL)
    for name, shift in (("a", 0), ("b", RATE // 2)):
        soundfile.write(tmp_path / "clips" / f"{name}.wav", np.roll(BURIED.samples, shift), RATE)
    table, options = tmp_path / "all.selections.txt", ["--model", f"{tmp_path}/mine.py:model", "--frequency"]
    done = earmark(
        "explain", tmp_path / "clips", *options, "--json", "--out", table, "--out", tmp_path / "{name}.txt"
    )
    (first,), (second,) = (each["events"] for each in json.loads(done.out)["results"])

    def corners(box):
        return box.onset, box.offset, box.low_freq, box.high_freq

    def expected(event, offset=0):
        return pytest.approx(
            (event["start"] + offset, event["end"] + offset, event["low_hz"], event["high_hz"])
        )

    raven = Raven.from_file(table)
    assert [corners(each) for each in raven.to_bbox()] == [expected(first), expected(second, 2)]
    assert raven.df["Alone"].tolist() == pytest.approx([first["alone"], second["alone"]], abs=1e-5)
    (label,) = AudBBox.from_file(tmp_path / "b.txt").to_bbox()
    assert corners(label) == expected(second) and label.label.startswith("bird (necessary and enough: ")
    (truth,) = read_labels(table).for_clip("b.wav").regions
    assert (truth.start, truth.end, *truth.band) == expected(second) and truth.label == "bird"
