import shutil

import jiwer
import numpy as np
import pandas as pd
import pytest
import soundfile

from core.api import EarmarkError, SpeechStress, load_audio, stress
from core.report.stress import tables, wording
from core.stress.conditions import SPEECH_EDITS, EditChoice
from core.stress.files import RECORDED
from core.stress.recognizers import harshest_first
from tests.stress import stand_ins
from tests.stress.stand_ins import deaf, keen, write_recordings

DEAF, KEEN = (f"{stand_ins.__file__}:{name}" for name in ("deaf", "keen"))
GAINS = ("--edit", "gain=-24,-6,6")


@pytest.fixture
def table(tmp_path):
    return write_recordings(tmp_path / "takes")


def test_wer_by_condition_speaker_and_word_for_two_recognizers(earmark, table, tmp_path):
    outs = [word for suffix in ("html", "csv") for word in ("--out", tmp_path / f"out.{suffix}")]
    result = earmark(
        "stress", table, "--recognizer", DEAF, "--recognizer", KEEN, *GAINS, "--json", *outs
    ).json()
    rows = result["conditions"]
    assert [(row["level"], row["wer"], row["clean_wer"]) for row in rows] == [
        (-24, 1, 0),
        (-6, 0.25, 0),
        (6, 0, 0),
    ]
    assert [row["second"]["difference"] for row in rows] == [-1, -0.25, 0]
    assert rows[1]["low"] == rows[1]["high"] == 0.25 and result["broken_words"] == 24
    assert (result["words"][0]["word"], result["words"][0]["first_under"]) == ("gold", "6 dB quieter")
    assert {each["speaker"]: each["wer"] for each in result["speakers"]} == pytest.approx(
        {"a": 5 / 12, "b": 5 / 12}
    )
    failures = pd.read_csv(tmp_path / "out.csv").query("level == -6")
    assert jiwer.wer(list(failures["reference"]), list(failures["hypothesis"])) == rows[1]["wer"]
    assert "<audio" in (tmp_path / "out.html").read_text(encoding="utf-8")


def test_without_sentences_the_clean_transcript_stands_in(table):
    result = stress(sorted(table.parent.glob("*.wav")), recognizer=deaf, edits="gain=-6")
    assert result.to_frame()["wer"].tolist() == [0.25]
    assert "clean transcripts stand for" in wording.verdict(result)[1]
    assert stress(table.parent, recognizer=keen, baseline=result).compare(result).changes[0].state == "gone"


def test_a_stretch_of_a_file_is_replayed_as_it_was_heard(table):
    rows = pd.DataFrame(
        {"audio": [str(table.with_name("r0.wav"))], "offset": 0.2, "duration": 0.2, "text": "blue gold"}
    )
    result = stress(rows, recognizer=deaf, edits="gain=-6")
    assert [deaf(clip.samples) for clip in result.before_and_after(result.clips[0], 0)] == [
        "blue gold",
        "blue",
    ]


def test_a_budget_is_kept_and_goes_to_the_harshest_levels(tmp_path):
    table, calls = write_recordings(tmp_path / "many", 20), []

    def counted(samples):
        calls.append(samples)
        return deaf(samples)

    edits = ["gain=-24,-6,3,6", "clipping=1,2", "noise=60,50", "shift=1"]
    result = stress(table, recognizer=counted, edits=edits, budget="25%")
    assert len(calls) == 50 and result.share == 0.25  # of 20 recordings, clean and under 9 conditions
    tried = result.to_frame().query("recordings > 0")
    assert set(tried["level"]) == {-24, 6, 2, 50, 1} and set(tried["recordings"]) == {6}
    assert tables.broken_count(result) == 24  # all the words of the six that were made 24 dB quieter
    assert "harshest levels came first" in wording.verdict(result)[1]
    for budget, message in (
        ("5%", "alone take 10%"),
        ("10.1%", "no condition can be tried"),
        ("lots", "Cannot read the budget"),
    ):
        with pytest.raises(EarmarkError, match=message):
            stress(table, recognizer=deaf, edits=edits, budget=budget)


def test_a_budget_tries_every_recording_before_it_repeats_one():
    conditions = EditChoice(("noise", "clipping")).resolve().conditions
    some, more, every = (harshest_first(conditions, np.ones(4), budget, 0) for budget in (4, 9, 24))
    assert some.sum(axis=1).tolist() == [1] * 4 and some.sum(axis=0).tolist() == [0, 0, 2] * 2
    assert more.sum(axis=0).tolist() == [0, 1, 4, 0, 0, 4] and every.all()


def test_a_regression_set_stands_alone_and_gates_case_by_case(earmark, table, tmp_path):
    made, fixed = tmp_path / "made", tmp_path / "fixed.json"
    command = (
        "stress",
        table,
        "--recognizer",
        DEAF,
        "--edit",
        "gain=-6,6",
        "--clips",
        2,
        "--regression-set",
        made,
    )
    assert earmark(*command).code == 0
    assert "already there" in earmark(*command).err
    shutil.rmtree(table.parent)
    folder = made.rename(tmp_path / "set")
    failures = pd.read_csv(folder / "failures.csv")
    assert [deaf(load_audio(folder / name).samples).count(" ") for name in failures["audio"]] == [2, 2]

    def gate(model, baseline, *more):
        run = earmark("stress", folder, "--recognizer", model, "--baseline", baseline, "--json", *more)
        return run.code, len(run.json()["new"]), len(run.json()["gone"]), run.json()["verdict"][:6]

    assert gate(DEAF, folder) == (0, 0, 0, "2 of t")
    assert gate(KEEN, folder, "--out", fixed) == (0, 0, 2, "0 of t")
    assert gate(DEAF, fixed) == (1, 2, 0, "2 of t")
    assert gate(DEAF, fixed, "--expected", "gain")[0] == 0


def test_a_regression_set_keeps_two_readings_of_a_sentence_apart(table, tmp_path):
    for speaker, name in (("ann", "r0.wav"), ("bob", "r4.wav")):
        (folder := tmp_path / "read" / speaker).mkdir(parents=True)
        shutil.copy(table.with_name(name), folder / "one.wav")
    (script := tmp_path / "script.csv").write_text("id,text\none,=red green blue gold")
    stress(tmp_path / "read", recognizer=deaf, texts=script, edits="gain=-6").save_regression_set(
        tmp_path / "set"
    )
    again = stress(tmp_path / "set", recognizer=keen, baseline=tmp_path / "set")
    assert [each.state for each in again.compare(tmp_path / "set").changes] == ["gone", "gone"]


def test_a_full_test_gates_on_its_wer(table):
    old = stress(table, recognizer=keen, edits="gain=-6,6")
    comparison = stress(table, recognizer=deaf, baseline=old).compare(old)
    assert [each.line for each in comparison.changes] == ["New, fails: WER under “6 dB quieter”, 0% → 25%."]


def test_a_recording_that_is_too_short_is_left_out_and_a_crash_fails_the_gate(table):
    def crashing(samples):
        if (text := keen(samples)).startswith("gold"):
            raise ValueError("gold first")
        return text

    soundfile.write(table.with_name("tiny.wav"), np.full(420, 0.1), 96_000)
    old = stress(table.parent, recognizer=keen, edits="gain=6")
    assert len(old.recordings) == 6 and "too short" in " ".join(old.skipped.values())
    (change,) = stress(table.parent, recognizer=crashing, baseline=old).compare(old).changes
    assert change.fails and change.after == pytest.approx(2 / 6)
    with pytest.raises(EarmarkError, match="nothing to compare"):
        stress(table.parent, recognizer=keen, edits="pad", baseline=old)


def test_the_example_is_of_todays_recordings_and_levels():
    """If this fails, run python -m recipes.stress_examples recognizers."""
    example = SpeechStress.load(RECORDED / "recognizer.json")
    assert example.conditions == EditChoice().resolve(SPEECH_EDITS).conditions
    assert len(wording.failure_tiles(example, example, *example.failures[0])) == 2
