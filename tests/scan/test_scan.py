"""Scans of recordings in which every alarm is known."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from core import api
from core.audio.labels import read_labels
from core.corpora.clip_reader import read_clips
from core.errors import Cancelled
from core.scan.counting import Counted, mark
from tests.scan.beeper import OPTIONS, SOURCE, record

TRUE = [(10.1, 0.9), (50.1, 0.7), (119.9, 0.8), (200.1, 0.3)]
FALSE = [(30.1, 0.955), (70.1, 0.655), (150.1, 0.555), (250.1, 0.455), (300.1, 0.205)]


@pytest.fixture
def night(tmp_path):
    """Six minutes, in which three of four beeps and three other sounds pass a half."""
    return record(tmp_path / "night.wav", 360, TRUE + FALSE, [start for start, _ in TRUE])


def scan(sources, source=SOURCE, hop=0.5, **options):
    model = api.load_model(source, window_seconds=1, hop_seconds=hop)
    return api.scan(sources, model, **{"target": "beep", "explained": 0} | options)


def test_the_command_counts_what_was_planted(night, earmark):
    found = earmark(
        "scan", night, *OPTIONS, "--truth", night.with_suffix(".txt"), "--alarms-per-hour", 30, "--json"
    ).json()
    assert found["hours"] == pytest.approx(0.1)
    assert [(each["start"], each["end"], each["is_right"]) for each in found["detections"]] == [
        (9.5, 11, True),
        (29.5, 31, False),
        (49.5, 51, True),
        (69.5, 71, False),
        (119, 121, True),
        (149.5, 151, False),
    ]
    assert found["detections"][1] == {
        "file": "night.wav",
        "start": 29.5,
        "end": 31,
        "label": "beep",
        "score": 0.955,
        "is_right": False,
        "group": 1,
    }
    (row,) = found["per_class"]
    # Garwood's limits for a count of 3 are 0.619 and 8.767.
    wanted = {
        "recall": 0.75,
        "false_alarms_per_hour": 30,
        "low": 6.19,
        "high": 87.67,
        "suggested_threshold": 0.46,
    }
    assert {key: row[key] for key in wanted} == pytest.approx(wanted, abs=0.01)
    assert [(each["group"], each["count"]) for each in found["groups"]] == [(1, 3)]


def test_too_little_audio_gives_no_threshold(night, earmark):
    said = earmark(
        "scan", "--negatives", night, *OPTIONS, "--target", "beep", "--alarms-per-hour", 1, "--explained", 0
    ).out
    assert "raises 6 false alarms in 6 min, or 60 an hour" in said
    assert "too little audio to show at most 1 an hour. That takes 3.0 h" in said


def test_a_threshold_at_which_the_model_never_stops_firing_is_not_suggested(tmp_path):
    busy = record(tmp_path / "busy.wav", 360, [(at / 2 + 0.1, 0.305) for at in range(719)], [100])
    found = scan(busy, truth=busy.with_suffix(".txt"), alarms_per_hour=30)
    assert found.per_class[0]["suggested_threshold"] == 0.31
    assert "its alarms run together" in str(found.at(0.2))


def test_moving_the_threshold_asks_nothing_and_a_stopped_scan_goes_on(night, monkeypatch):
    model = api.load_model(SOURCE, window_seconds=1, hop_seconds=0.5)
    windows, run = [], type(model).run
    monkeypatch.setattr(
        type(model), "run", lambda self, batch, **more: windows.append(len(batch)) or run(self, batch, **more)
    )

    def stop(stage, done, total):
        if done >= 5:
            raise Cancelled

    with pytest.raises(Cancelled):
        api.scan(night, model, target="beep", explained=0, progress=stop)
    assert sum(windows) >= 480
    found = api.scan(night, model, target="beep", explained=0)
    assert 719 <= sum(windows) <= 719 + 10  # a few more show that the model has not changed
    windows.clear()
    assert [len(found.at(each).detections) for each in (0.1, 0.5, 0.85)] == [9, 6, 2]
    assert not windows
    with pytest.raises(api.EarmarkError, match=r"kept the scores from 0\.01"):
        _ = found.at(0.001).detections


def test_the_figures_follow_marks_which_outlast_the_threshold_and_the_model(night):
    found = scan(night)
    assert found.per_class[0]["false_alarms_per_hour"] is None
    detections = Counted.of(found).detections
    mark(found, detections[:2], False)
    mark(found, detections[:1], True)
    (row,) = scan(night, hop=0.25).per_class
    assert (row["false_alarms"], row["unknown"], row["recall"]) == (1, 4, None)
    assert (row["false_alarms_per_hour"], row["high"]) == pytest.approx((10, 116.68), abs=0.01)
    assert [each["is_right"] for each in scan(night, threshold=0.85).detections] == [True, False]
    mark(found, detections[:1], False)
    mark(found, detections[1:2], True)
    (row,) = scan(night, truth=night.with_suffix(".txt")).per_class
    assert (row["false_alarms"], row["recall"]) == (3, 0.5)
    mark(found, detections, None)
    assert not scan(night).recordings[0].marks


def test_a_folder_is_judged_file_by_file_and_a_bad_file_spoils_no_other(tmp_path):
    folder = tmp_path / "site"
    record(folder / "a.wav", 18, [(17.6, 0.9)], [17.6])
    record(folder / "deep" / "b.wav", 18, [(0.1, 0.9)])
    (folder / "deep" / "b.txt").write_text("0\t1\twhistle\n")
    record(folder / "c.wav", 36, [(5.1, 0.9)])
    (folder / "d.wav").write_bytes(b"no sound")
    (folder / "e.wav").write_bytes((folder / "c.wav").read_bytes())
    found = scan(folder, truth=folder)
    verdicts = {each["file"]: each["is_right"] for each in found.detections}
    assert verdicts == {"a.wav": True, "c.wav": None, "deep/b.wav": False}
    assert found.per_class[0]["false_alarms_per_hour"] == pytest.approx(100)
    assert list(found.skipped) == ["d.wav", "e.wav"]
    assert "The labels do not cover c.wav" in " ".join(found.notes).replace("“", "").replace("”", "")


def test_labels_that_name_no_class_are_not_guessed_at(night):
    (labels := night.with_suffix(".txt")).write_text("10\t11\tping\n30\t31\tdoor\n")
    with pytest.raises(api.EarmarkError, match="none names a scanned class"):
        scan(night, truth=labels)
    assert [each["is_right"] for each in scan(night, truth=labels, truth_label="ping").detections[:2]] == [
        True,
        False,
    ]


def test_one_channel_at_another_rate(tmp_path):
    samples = np.zeros((44_100 * 6, 2))
    tone = 0.8 * np.sin(2 * np.pi * 500 * np.arange(4410) / 44_100) * np.hanning(4410)
    samples[round(1.1 * 44_100) :][:4410, 0] = samples[round(4.1 * 44_100) :][:4410, 1] = tone
    soundfile.write(path := tmp_path / "two.flac", samples, 44_100)
    assert [[each["start"] for each in scan(path, channel=at).detections] for at in (1, 2)] == [[0.5], [3.5]]


def test_the_exports_agree_and_the_false_alarms_are_a_class_folder(night, tmp_path, earmark):
    names = [tmp_path / name for name in ("all.csv", "all.txt", "all.selections.txt", "all.json")]
    command = ["scan", night, *OPTIONS, "--truth", night.with_suffix(".txt"), "--explained", 0]
    command += ["--clips-out", clips := tmp_path / "clips"]
    assert earmark(*command, *(word for name in names for word in ("--out", name))).code == 0
    starts = [9.5, 29.5, 49.5, 69.5, 119, 149.5]
    assert [
        float(row["start"]) for row in csv.DictReader(names[0].read_text("utf-8-sig").splitlines())
    ] == starts
    for name in names[1:3]:
        assert [each.start for each in read_labels(name).for_clip("night.wav").regions] == starts
    assert [each["start"] for each in api.Scan.load(names[3]).detections] == starts
    assert str(tmp_path) not in names[3].read_text() and SOURCE not in names[3].read_text()
    peaks = sorted(np.abs(soundfile.read(path)[0]).max() for path in clips.glob("not beep/*.wav"))
    assert peaks == pytest.approx([0.555, 0.655, 0.955])
    record(clips / "beep" / "real.wav", 1, [(0.1, 0.9)])
    assert {each.label for each in read_clips(clips, "needed").clips} == {"beep", "not beep"}
    mine = record(clips / "not beep" / "mine.wav", 1, [])
    earmark(*command, "--threshold", 0.9)
    assert len(list(clips.glob("not beep/*"))) == 2 and mine.exists()
    assert earmark(*command, "--out", night.with_suffix(".txt"), "--overwrite").code == 2


def test_the_curve_and_the_hard_negatives_in_python(night, tmp_path):
    found = scan(night, truth=night.with_suffix(".txt"))
    curve = found.curve_frame().set_index("threshold").loc[[0.99, 0.75, 0.5, 0.1]]
    assert curve["recall"].tolist() == [0, 0.5, 0.75, 1]
    assert curve["false_alarms_per_hour"].tolist() == pytest.approx([0, 10, 30, 50])
    assert found.at(0.6).save_negatives(tmp_path / "hard") == 2
    names = sorted(path.name.split("_")[-1] for path in tmp_path.glob("hard/not beep/*"))
    assert names == ["29.50s.wav", "69.50s.wav"]


def test_alarms_are_grouped_by_their_sound_and_confirmed_without_it(tmp_path):
    kinds = [300] * 5 + [3400] * 3
    path = record(tmp_path / "a.wav", 40, [(4 * at + 1.1, 0.9 - at / 50, hz) for at, hz in enumerate(kinds)])
    found = scan([], negatives=path, explained=None)
    assert [each["group"] for each in found.detections] == [1] * 5 + [2] * 3
    low, high = found.groups_by_cost
    assert (low["count"], low["confirmed"], high["confirmed"]) == (5, 5, 3)
    assert "3.4" in high["title"] and high["title"].endswith("also whistle") and "also" not in low["title"]


def test_the_gate_fails_for_more_alarms_or_less_recall_and_not_for_chance(tmp_path, earmark):
    true = [(20 * at + 1.1, 0.605) for at in range(8)]
    false = [(20 * at + 11.1, 0.455 if at else 0.495) for at in range(8)]
    path, baseline = (
        record(tmp_path / "a.wav", 180, true + false, [at for at, _ in true]),
        tmp_path / "old.json",
    )
    command = ["scan", path, *OPTIONS, "--target", "beep", "--explained", 0]
    truth = ["--truth", path.with_suffix(".txt")]
    earmark(*command, *truth, "--out", baseline)
    command += ["--baseline", baseline]
    runs = {each: earmark(*command, *truth, "--threshold", each) for each in (0.5, 0.48, 0.4, 0.7, 0.0005)}
    assert [each.code for each in runs.values()] == [0, 0, 1, 1, 1]
    assert "false alarms of “beep”, 0.0 → 160.0 an hour" in runs[0.4].out
    assert "recall of “beep”, 100% → 0%" in runs[0.7].out
    assert earmark(*command).code == 1  # without its labels
    record(path, 180, true)
    assert "the audio has changed" in earmark(*command, *truth).out


def test_a_loss_among_too_few_labels_is_no_pass(night):
    found = scan(night, truth=night.with_suffix(".txt"))
    assert "under 5 cannot show" in found.at(0.99).compare(found).obstacles[0]
    assert not found.compare(found).fails


def test_scanning_with_a_graph_imports_neither_torch_nor_scikit_learn(tmp_path):
    from tests.models.stand_ins import save_onnx

    graph = "(float[B, 8000] audio) => (float[] logits) { logits = ReduceMax(audio, one) }"
    words = [
        "scan",
        record(tmp_path / "a.wav", 5, [(1, 0.9)]),
        "--model",
        save_onnx(tmp_path / "net.onnx", graph, one=[1]),
    ]
    code = (
        "import sys, atexit; from core.cli.main import main;"
        "atexit.register(lambda: print({'torch', 'sklearn'} & set(sys.modules))); main(sys.argv[1:])"
    )
    said = subprocess.check_output([sys.executable, "-c", code, *words, "--explained", "0"], text=True)
    assert "fires 1 time" in said and said.endswith("set()\n")


def test_a_killed_scan_keeps_its_work_and_the_marks(night, tmp_path):
    (mortal := tmp_path / "mortal.py").write_text(
        f"""{Path(SOURCE.rpartition(":")[0]).read_text()}
import os
plain, heard = model, []
def model(waveforms):
    heard.extend(waveforms)
    if len(heard) > int(os.environ["MOST_WINDOWS"]):
        os.kill(os.getpid(), 9)
    return plain(waveforms)
vars(model).update(vars(plain))
"""
    )
    marked = scan(night)
    mark(marked, Counted.of(marked).detections[1:2], False)
    words = [
        sys.executable,
        "-m",
        "core",
        "scan",
        night,
        "--model",
        f"{mortal}:model",
        *map(str, OPTIONS[2:]),
    ]

    def run(most_windows):
        environment = os.environ | {"MOST_WINDOWS": str(most_windows)}
        return subprocess.run([*words, "--explained", "0", "--json"], env=environment, capture_output=True)

    assert run(600).returncode in (9, -9)
    found = json.loads(run(300).stdout)  # of 719 windows
    assert [each["is_right"] for each in found["detections"]] == [None, False, None, None, None, None]


def test_explains_raven_table_has_every_detection_and_its_csv_the_recordings_time(tmp_path):
    path = record(tmp_path / "a.wav", 62, [(4 * at + 1.1, 0.9 - at / 100) for at in range(15)])
    model = api.load_model(SOURCE, window_seconds=1, hop_seconds=0.5)
    result = api.explain(path, model, target="beep")
    object.__setattr__(result, "events", result.events[:2])
    result.save(table := tmp_path / "a.selections.txt")
    rows = read_labels(table).for_clip("a.wav").regions
    assert all(any(row.start < 4 * at + 1.2 < row.end for row in rows) for at in range(15))
    api.explain(path, model, target="beep", stretch=(40.5, 42)).save(curve := tmp_path / "a.csv")
    assert next(csv.DictReader(curve.read_text("utf-8-sig").splitlines()))["start"] == "40.5"
