"""The figures of an audit, on a model whose every answer is known: a clip's first samples are its scores."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from core.api import EarmarkError, load_model
from core.api.audit import audit
from core.audio.codec import load_audio
from core.audit.model.classes import LEFT_OUT, match_classes
from core.audit.model.result import NONE
from core.models.spec import ModelSpec
from core.report.audit import model as report

LABELS = ["Dog", "Chicken, rooster", "Cattle"]
SOURCE = f"""
def model(waveforms):
    return abs(waveforms[:, :3]).clip(0, 1)
model.labels, model.multi_label, model.probabilities = {LABELS}, True, True
"""
SCORES = {
    "dog": [(0.9, 0, 0), (0.6, 0.8, 0), (0.3, 0.1, 0), (0.2, 0.7, 0)],
    "rooster": [(0, 0.5, 0), (0.1, 0.4, 0.9)],
    "negatives": [(0.7, 0, 0), (0.35, 0, 0), (0, 0, 0.9)],
}


def samples(scores):
    return np.r_[scores, np.full(4000, 0.01)].astype("float32")


def write(folder, classes):
    for label, rows in classes.items():
        (folder / label).mkdir(parents=True)
        for number, scores in enumerate(rows):
            soundfile.write(folder / label / f"{number}.wav", samples(scores), 16_000, "FLOAT")
    return folder


@pytest.fixture
def detector(tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)
    return f"{tmp_path / 'mine.py'}:model"


def counts(rows):
    return {row["label"]: (row["recall"], row["misses"], row["false_accepts"], row["others"]) for row in rows}


def test_a_clip_is_right_if_its_class_fires_and_a_negative_if_none_does(earmark, detector, tmp_path):
    command = ["audit", write(tmp_path / "clips", SCORES), "--model", detector]
    found = earmark(*command, "--json").json()
    assert counts(found["per_class"]) == {"Dog": (0.5, 2, 1, 5), "Chicken, rooster": (0.5, 1, 2, 7)}
    assert (found["accuracy"], found["threshold"], found["skipped"]) == (5 / 9, 0.5, [])
    assert found["confusion"]["Dog"] == {NONE: 1, "Chicken, rooster": 1, "Dog": 2}
    assert counts(json.loads(Path(found["file"]).read_bytes())["per_class"]) == counts(found["per_class"])
    lower = earmark(*command, "--threshold", 0.25, "--json").json()
    assert counts(lower["per_class"]) == {"Dog": (0.75, 1, 2, 5), "Chicken, rooster": (1, 0, 2, 7)}
    said = earmark(*command).out
    assert "own class fires for 3 of 6 clips" in said and "for 1 of 3 negatives" in said


def test_a_detector_that_never_fires_gets_nothing_right(detector, tmp_path):
    quiet = {"dog": [(0.2, 0.01, 0)] * 6, "rooster": [(0.01, 0.1, 0)] * 6}
    result = audit(write(tmp_path, quiet), detector)
    assert result.accuracy == 0
    assert "fires for any clip: the highest score is 20%" in result.notes[0]


@pytest.mark.parametrize("activation", ["sigmoid", "softmax"])
def test_clips_of_one_class_get_no_advice_on_how_to_read_the_model(detector, tmp_path, activation):
    folder = write(tmp_path / "clips", {"dog": [(0.6, 0.1, 0.1), *[(0.1, 0.8, 0.1)] * 11]})
    result = audit(folder, load_model(detector, activation=activation))
    assert (result.accuracy, result.notes) == (1 / 12, list(result.model.warnings))
    assert "cannot show false accepts" in report.accuracy_line(result)


def test_a_detector_s_swapped_labels_are_named(detector, tmp_path):
    swapped = {"dog": [(0, 0.9, 0)] * 6, "rooster": [(0.9, 0, 0)] * 5 + [(0.2, 0, 0)]}
    assert "would make it 92% accurate" in audit(write(tmp_path, swapped), detector).notes[0]


def test_classes_are_mapped_and_negatives_named_by_flags(earmark, detector, tmp_path):
    folder = write(tmp_path / "clips", {"puppy": SCORES["dog"], "rain": [(0.9, 0, 0)], "cat": [(0, 0, 0)]})
    elsewhere = write(tmp_path / "street", {"a": SCORES["negatives"]})
    options = ["--map", "Puppy=dog", "--negatives", "rain", "--negatives", elsewhere, "--json"]
    found = earmark("audit", folder, "--model", detector, *options).json()
    assert (counts(found["per_class"]), found["negatives"]) == ({"Dog": (0.5, 2, 2, 4)}, 4)
    assert found["skipped"] == [{"name": "cat/0.wav", "reason": "The model has no class 'cat'."}]
    assert any("matches cat, so those clips are left out" in each for each in found["warnings"])


def test_a_clip_s_second_label_is_no_false_accept(detector, tmp_path):
    folder = write(tmp_path / "clips", {"all": [(0.9, 0.9, 0), (0.9, 0.8, 0), (0, 0.9, 0)]})
    (folder / "metadata.csv").write_text("file,label\n0.wav,dog|rooster\n1.wav,dog\n2.wav,rooster")
    assert [(row.false_accepts, row.others) for row in audit(folder, detector).per_class] == [(1, 1), (0, 1)]


@pytest.mark.parametrize(
    ("model", "outputs", "folder", "expected"),
    [
        (
            ["Turdus merula_Eurasian Blackbird", "b"],
            2,
            "eurasian-blackbird",
            ["Turdus merula_Eurasian Blackbird"],
        ),
        (["Bird song", "Bird call", "Dog"], 3, "bird dog", [LEFT_OUT, "Dog"]),
        (["no cough", "Dog"], 2, "cough dog", [LEFT_OUT, "Dog"]),
        (["Noise", "Dog"], 2, "noise dog", ["Noise", "Dog"]),
        (["jarvis"], 1, "jarvis music speech", ["jarvis", NONE, NONE]),
        (["hey_jarvis"], 1, "jarvis music", ["hey_jarvis", NONE]),
        (None, 1, "jarvis negative", ["jarvis", NONE]),
        (None, 2, "cat dog background", ["cat", "dog", NONE]),
    ],
)
def test_a_detector_s_classes_are_matched(model, outputs, folder, expected):
    spec = ModelSpec("mine", model, activation="sigmoid")
    assert (
        list(match_classes(spec, outputs, folder.split(), {}, as_detector=True).classes.values()) == expected
    )


def test_a_shortcut_is_found_with_one_class_and_its_negatives(planted):
    folder, two = planted.folder("snippet"), planted.model("snippet")
    model = load_model(lambda x: two(x)[:, 1], labels=["marked"], sample_rate=8000)
    result = audit(folder, model, negatives="plain", threshold=0.4)
    assert [each.suspect.kind for each in result.findings] == ["snippet"]
    assert (result.labels, result.too_few, result.accuracy) == (["marked"], [], 1)
    again = audit(folder, model, retest=result, threshold=0.4)
    assert (again.threshold, again.per_class, len(again.findings)) == (0.4, result.per_class, 1)


def test_a_folder_a_table_and_arrays_give_the_same_audit(detector, tmp_path):
    paths = sorted(write(tmp_path / "clips", SCORES).glob("*/*.wav"))
    labels = [path.parent.name for path in paths]
    table = pd.DataFrame({"Path": paths, "Label": labels, "site": [f"site {path.stem}" for path in paths]})
    arrays = [soundfile.read(path)[0] for path in paths]
    whole, listed = audit(tmp_path / "clips", detector), audit(table, detector)
    assert (
        listed.per_class == audit(arrays, detector, labels=labels, rate=16_000).per_class == whole.per_class
    )
    assert list(report.summary(listed)["breakdown"]) == ["site"]
    assert list(whole.classes_frame()["misses"]) == [1, 2] and whole.answers_frame()["is_right"].sum() == 5
    assert len(repr(whole)) < 150 and "effect" in whole.to_frame() and "<iframe" in whole._repr_html_()
    for options, message in [
        ({}, "need classes"),
        ({"labels": ["a"]}, "9 clips and 1 labels"),
        ({"labels": labels}, "sample rate"),
    ]:
        with pytest.raises(EarmarkError, match=message):
            audit(arrays, detector, **options)


def test_a_long_negative_is_scanned_whatever_its_length_and_its_alarms_are_counted(tmp_path, monkeypatch):
    def model(waveforms):
        return 20 * (np.abs(waveforms).max(axis=1, keepdims=True) - 0.3)

    noise = np.random.default_rng(0).normal(0, 0.01, 300 * 8000)
    for second, level in ((50, 0.4), (121, 0.4), (250, 0.5)):  # the second is heard in two units
        noise[second * 8000 :][:800] += level
    for name, samples in {"bang/short.wav": noise[399_000:407_000], "street/long.wav": noise}.items():
        (tmp_path / "clips" / name).parent.mkdir(parents=True)
        soundfile.write(tmp_path / "clips" / name, samples, 8000)
    digest = load_audio(tmp_path / "clips/street/long.wav").digest
    monkeypatch.setattr("core.audio.codec.MAX_SECONDS", 100)
    result = audit(
        tmp_path / "clips", load_model(model, labels=["bang"], sample_rate=8000), negatives="street"
    )
    assert result.per_class[0].false_accepts_on_negatives == 1 and not result.skipped
    assert "In 5 min of long negatives, it raises 3 false alarms, or 36 an hour." in report.accuracy_line(
        result
    )
    (wrong,) = result.wrong
    assert wrong.digest == digest and wrong.scanned.surest.start <= 250 < wrong.scanned.surest.end
    (sound,) = result.mistakes
    assert (
        sound.clip().between(sound.marked.start, sound.marked.end).max() > 20 * sound.clip().samples.std() / 2
    )
