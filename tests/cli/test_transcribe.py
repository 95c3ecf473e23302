import json
import shutil

import numpy as np
import pytest
import soundfile

from core.corpora.sentences import read_results

# Says how many tenths of a second it heard, and logs each call.
RECOGNIZER = """
from pathlib import Path

def hear(samples):
    print("chatter")
    with Path(__file__).with_name("calls").open("a") as log:
        log.write("x" * (len(samples) != 16_000))  # loading makes a trial call, of one second
    return f"heard  {round(len(samples) / 1600)}"

def count(samples):
    return 3

def crash(samples):
    raise KeyError("oops")
"""


@pytest.fixture
def studio(tmp_path):
    (tmp_path / "mine.py").write_text(RECOGNIZER)
    (tmp_path / "script.csv").write_text("id,text\n001,first\nB,second\n")
    record(tmp_path / "takes" / "001.WAV", 0.5, rate=44_100)
    record(tmp_path / "takes" / "b.flac", 1.2)
    return tmp_path


def record(path, seconds, rate=16_000):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, 0.1 * np.sin(np.arange(round(seconds * rate)) / 10), rate)


@pytest.fixture
def transcribe(earmark, studio):
    def run(source, *options, model="hear"):
        return earmark(
            "transcribe", studio / source, "--model", f"{studio}/mine.py:{model}", "--json", *options
        )

    return run


def heard(run, *keys):
    return [tuple(row[key] for key in keys or ("id", "hypothesis")) for row in run.json()["results"]]


def test_recordings_named_by_id_become_a_table_that_rank_and_wer_read(transcribe, studio):
    transcribe("takes", "--texts", studio / "script.csv", "--out", studio / "out.csv")
    results = read_results(studio / "out.csv")
    assert results.pairs == [("first", "heard 5"), ("second", "heard 12")]
    assert results.rows[["id", "duration"]].to_numpy().tolist() == [["001", 0.5], ["B", 1.2]]


def test_a_scripts_purposes_come_back_with_its_results(earmark, transcribe, studio):
    for method, purposes in (("auto", {"ranked", "control"}), ("random", {"seed", "control"})):
        earmark(
            "rank", studio / "script.csv", "--method", method, "--control", 1, "--out", studio / "plan.csv"
        )
        transcribe("takes", "--texts", studio / "plan.csv", "--out", studio / "out.csv")
        groups = earmark("wer", studio / "out.csv", "--by", "purpose", "--json").json()["groups"]
        assert {group["group"] for group in groups} == purposes


def test_transcripts_are_cached_until_the_audio_or_the_recognizer_changes(transcribe, studio):
    def calls(*options):
        (studio / "calls").write_text("")
        assert transcribe("takes", *options).code == 0
        return len((studio / "calls").read_text())

    for number in range(18):
        record(studio / "takes" / "more" / f"{number}.wav", 0.1 + number / 100)
    assert (calls(), calls()) == (20, 8)  # some are asked again, to see that the recognizer is the same
    record(studio / "takes" / "b.flac", 2)
    assert (calls(), calls("--refresh")) == (9, 20)
    shutil.rmtree(studio / "takes" / "more")
    (studio / "mine.py").write_text(RECOGNIZER.replace("heard", "got"))
    assert heard(transcribe("takes")) == [("001", "got 5"), ("b", "got 20")]


def test_a_damaged_cache_entry_is_made_again(transcribe, home):
    first = heard(transcribe("takes"))
    (saved,) = home.glob("transcripts/*.sqlite")
    for damaged in (saved.read_bytes().replace(b"heard", b"herds"), b"{" * 5000):
        saved.write_bytes(damaged)
        assert heard(transcribe("takes")) == first


def test_what_is_left_out_is_named(transcribe, studio):
    record(studio / "takes" / "stray.wav", 1)
    (studio / "takes" / "b.flac").write_text("not audio")
    (studio / "script.csv").write_text("id,text\n001,first\nB,second\nC,third\n")
    run = transcribe("takes", "--texts", studio / "script.csv")
    assert heard(run) == [("001", "heard 5")]
    assert "stray.wav" in run.err
    assert "Left out 'B'" in run.err
    assert "No recording for 1 of the 3 sentences in script.csv: C." in run.err


def test_each_speaker_has_a_folder(transcribe, studio):
    for speaker in ("s1", "s2"):
        record(studio / "all" / speaker / "001.wav", 1)
    run = transcribe("all", "--texts", studio / "script.csv")
    assert heard(run, "id", "speaker") == [("001", "s1"), ("001", "s2")]


def test_a_manifest_cuts_its_segments_and_finds_re_encoded_audio(transcribe, studio):
    entries = [
        {"audio_filepath": "takes/b.wav", "text": "x", "offset": offset, "duration": duration}
        for offset, duration in ((0, 0.3), (0.3, 0.7))
    ]
    (studio / "list.jsonl").write_text("\n".join(map(json.dumps, entries)))
    assert heard(transcribe("list.jsonl")) == [("b@0", "heard 3"), ("b@0.3", "heard 7")]


@pytest.mark.parametrize(
    ("source", "model", "message"),
    [
        ("takes", "count", "must return a str"),
        ("takes", "crash", "failed on 001.WAV with KeyError"),
        ("takes", "absent", "no function"),
        ("script.csv", "hear", "names no audio files"),
    ],
)
def test_mistakes_exit_2(transcribe, source, model, message):
    run = transcribe(source, model=model)
    assert (run.code, run.out) == (2, "")
    assert message in run.err


def test_two_takes_of_one_id_are_refused(transcribe, studio):
    record(studio / "takes" / "001.flac", 1)
    assert "Several recordings share an id" in transcribe("takes", "--texts", studio / "script.csv").err
