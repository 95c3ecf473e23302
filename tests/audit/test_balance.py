"""The verdict, its remedies and the proof of a cure, on folders whose faults are known."""

import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

from core.api import EarmarkError, audit, balance, load_audio, load_model
from core.audit.picture import range_line
from core.report.audit.balanced import notes_in
from tests.audit.conftest import CUES, LENGTH, RATE, babble, beep_level
from tests.audit.test_general import with_margins


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("kind", ["hum", "noise floor", "loudness"])
def test_a_balanced_folder_no_longer_gives_its_labels_away(planted, tmp_path, kind):
    folder = planted.folder(kind)
    before, found = contents(folder), audit(folder)
    result = balance(folder, found, tmp_path / "new")
    assert found.grade == "trouble"
    # A model that had relied on the cue now finds it in both classes alike.
    has_it = [
        np.mean(
            [
                CUES[kind][1](load_audio(path).samples[None])[0] > 1
                for path in (result.folder / label).iterdir()
            ]
        )
        for label in ("plain", "marked")
    ]
    assert abs(has_it[0] - has_it[1]) < 0.3
    assert found.findings[0].factor not in [each.factor for each in audit(result.folder).findings]
    assert contents(folder) == before and result.challenge == tmp_path / "new-challenge"
    challenge, kept = pd.read_csv(result.challenge / "changes.csv"), result.to_frame().query("file != ''")
    assert not {*challenge["original"]} & {*kept["original"]}
    for name in challenge.query("label == 'plain'")["file"]:
        assert CUES[kind][1](load_audio(result.challenge / name).samples[None])[0] > 1


def test_a_sound_that_the_model_relies_on_is_given_to_every_class(earmark, planted, tmp_path):
    folder = planted.folder("snippet", count=12)
    audit(folder, planted.model("snippet")).save(saved := tmp_path / "audit.json")
    command = ("balance", folder, "--audit", saved, "--out")
    assert earmark(*command, tmp_path / "new", "--only", "snippet", "--json").json()["left_out"] == 0
    levels = [beep_level(load_audio(path).samples[None])[0] for path in (tmp_path / "new").glob("*/*.flac")]
    assert len(levels) > 18 and min(levels) > 0.008
    for options, message in [
        ([tmp_path / "new"], "already there"),
        ([folder / "new"], "among the original clips"),
        ([tmp_path / "other", "--only", "hum"], "no finding of the kind 'hum'"),
    ]:
        assert (run := earmark(*command, *options)).code == 2 and message in run.err


def test_bad_files_come_first_and_are_left_out_and_speakers_stay_in_one_split(earmark, tmp_path):
    rng, folder = np.random.default_rng(0), tmp_path / "clips"
    for split, speakers in {"train": "abc", "test": "de"}.items():
        (folder / split).mkdir(parents=True)
        for name in (
            f"{label}_{who}_{take}.wav" for label in ("yes", "no") for who in speakers for take in "12"
        ):
            soundfile.write(folder / split / name, babble(rng), RATE)
    for take in "34":
        soundfile.write(folder / "train" / f"no_a_{take}.wav", np.zeros(LENGTH), RATE)
    soundfile.write(folder / "test" / "no_a_5.wav", babble(rng), RATE)
    shutil.copy(folder / "train" / "yes_b_1.wav", folder / "train" / "no_b_9.wav")
    saved, names = tmp_path / "audit.json", ("--names", "{label}_{speaker}_*")
    found = earmark("audit", folder, *names, "--out", saved, "--json").json()
    assert [each["kind"] for each in found["bad_files"]] == ["silent", "conflicting labels", "leak"]
    assert (found["grade"], found["silent"]) == ("trouble", ["train/no_a_3.wav", "train/no_a_4.wav"])
    assert len(found["duplicates"]) == 1  # one silence is no copy of another
    assert (
        earmark("balance", folder, "--audit", saved, "--out", tmp_path / "new", "--json").json()["left_out"]
        == 4
    )
    assert (tmp_path / "new" / "train" / "no" / "no_a_5.flac").exists()
    again = earmark("audit", tmp_path / "new", "--json").json()
    assert (again["bad_files"], again["clips"]) == ([], 20)
    assert [
        row["clips"] for row in earmark("audit", folder, *names, "--clips", 6, "--json").json()["per_class"]
    ] == [3, 3]
    assert "No file's name fits" in earmark("audit", folder, "--names", "{label}--*").err


def test_two_sources_are_one_cause_that_only_new_recordings_can_remove(planted, tmp_path):
    folder = planted.folder("loudness", count=10)
    for path in (folder / "marked").iterdir():
        soundfile.write(path, load_audio(path).at_rate(2 * RATE).samples, 2 * RATE, "FLOAT")
    (cause,) = (found := audit(folder)).to_dict()["findings"]
    assert cause["kind"] == "rate" and "level" in [each["kind"] for each in cause["twins"]]
    result = balance(folder, found, tmp_path / "new")
    assert "Only new recordings" in result.notes[0]
    assert {load_audio(path).rate for path in result.folder.glob("*/*.flac")} == {RATE}


@pytest.mark.parametrize(("hz", "is_mended"), [(0, True), (45, False)])
def test_balancing_says_when_its_edits_leave_a_giveaway(tmp_path, hz, is_mended):
    """The class is louder, which an edit can undo. It may also be ring-modulated, which none can."""
    rng, folder = np.random.default_rng(0), tmp_path / "clips"
    for label in ("plain", "marked"):
        (folder / label).mkdir(parents=True)
        for number in range(16):
            clip = with_margins(babble(rng), rng)
            gain = 4 * np.cos(2 * np.pi * hz * np.arange(len(clip)) / RATE) if label == "marked" else 1
            soundfile.write(folder / label / f"{number}.wav", gain * clip, RATE, "FLOAT")
    result = balance(folder, audit(folder), tmp_path / "new")
    assert notes_in(result.folder) == result.notes
    assert [("“marked” can still" in e, "Only new recordings" in e) for e in result.notes] == [
        (True, True)
    ] * (not is_mended)


def test_a_mild_edit_that_wrecks_a_class_is_no_clean_bill_and_its_cure_shows(tmp_path):
    rng, folder = np.random.default_rng(0), tmp_path / "clips"
    for label, hz in {"low": 300, "high": 2000}.items():
        (folder / label).mkdir(parents=True)
        for number in range(9):
            tone = 0.1 * np.sin(2 * np.pi * hz * np.arange(RATE // 2) / RATE)
            soundfile.write(folder / label / f"{number}.wav", tone + rng.normal(0, 0.02, len(tone)), RATE)

    def hearing(*, is_brittle):
        def model(waveforms):
            is_high = np.abs(np.fft.rfft(waveforms)).argmax(axis=1) * RATE / waveforms.shape[1] > 1000
            is_lost = is_brittle & ~waveforms[:, :400].any(axis=1)
            return np.c_[np.zeros(len(waveforms)), np.where(is_high & ~is_lost, 5, -5)]

        return load_model(model, labels=["low", "high"], sample_rate=RATE)

    old = audit(folder, hearing(is_brittle=True))
    (row,) = (each for each in old.to_dict()["findings"] if each["grade"] != "nothing found")
    assert (old.grade, row["label"], row["edit"], row["before"], row["after"]) == (
        "doubt",
        "high",
        "pad",
        1,
        0,
    )
    done = balance(folder, old, tmp_path / "new").to_frame().query("file != ''")["done"]
    assert (done == "0.1 s of silence at each end").sum() == (done == "copied").sum() == 16
    new = audit(folder, hearing(is_brittle=False), baseline=old)
    assert new.grade == "nothing found" and not new.compare(old).fails
    assert "the accuracy of the worst group, 0% → 100%" in " ".join(new.compare(old).as_lines())


def test_a_giveaway_that_could_not_be_tested_leaves_a_doubt(planted):
    folder = planted.folder("snippet", count=8, share=0)
    for path in (folder / "marked").iterdir():
        soundfile.write(path, load_audio(path).samples, RATE, "PCM_24")
    result = audit(folder, planted.model("snippet"))
    assert result.grade == "doubt" and any(
        "the file's format" in each for each in result.to_dict()["not_checked"]
    )
    with pytest.raises(EarmarkError, match="at least one clip"):
        audit(folder, sample=0)


def test_evidence_names_the_range_that_equal_medians_would_hide():
    line = range_line([1.0, 1.001, 1.002] * 3, [0.5, 0.6, 1.001, 1.4, 1.5], "s")
    assert line == "It is 0.8 to 1.2 s in 100% of the class's clips, and in 20% of the others."
