"""`core.api.explain` on arrays, lists, tables and folders."""

import pickle

import numpy as np
import pandas as pd
import pytest
import soundfile

from core.api import EarmarkError, Explanation, explain, load_audio
from core.explain.batch import BATCHES
from tests.explain.test_auto import ANY_CUE, CUE, RATE, scene

MODEL = f"""
import numpy as np
from pathlib import Path
def model(waveforms):
    with Path(__file__).with_name("calls.log").open("a") as log:
        log.write(".")
    tone = np.abs(np.fft.rfft(waveforms.reshape(len(waveforms), -1, 400)))
    return 8.0 * (tone[..., 50].max(axis=1) > 30) - 4
model.sample_rate, model.labels = {RATE}, ["=beep"]
"""


def beep_at(start):
    return scene((start, start + 0.1, CUE, 0.3), seconds=2).samples


@pytest.fixture
def clips(tmp_path):
    (tmp_path / "clips" / "more").mkdir(parents=True)
    for name, start in (("a", 0.5), ("more/c", 1.5)):
        soundfile.write(tmp_path / "clips" / f"{name}.wav", beep_at(start), RATE)
    (tmp_path / "clips" / "b.wav").write_text("not sound")
    (tmp_path / "mine.py").write_text(MODEL)
    return tmp_path / "clips"


def test_an_array_needs_its_rate():
    for samples in (beep_at(1), beep_at(1).tolist(), pd.Series(beep_at(1))):
        assert explain(samples, ANY_CUE, rate=RATE).events[0].start == 1
    with pytest.raises(EarmarkError, match="needs its sample rate"):
        explain(beep_at(1), ANY_CUE)


def test_a_result_is_short_to_print_and_has_tables_and_a_player():
    result = explain(beep_at(1), ANY_CUE, rate=RATE)
    assert repr(result) == "<Explanation of “0” (98%) in clip: 1–1.1 s necessary and enough>"
    assert result.to_frame().set_index("start")["importance"].idxmax() == 1
    assert result.events_frame()["role"].tolist() == ["necessary and enough"]
    assert result._repr_html_().startswith("<iframe srcdoc=")
    assert "is not at hand" in pickle.loads(pickle.dumps(result))._repr_html_()


def test_a_saved_result_finds_its_clip_again_and_never_overwrites_it(clips, tmp_path):
    explain(clips / "a.wav", ANY_CUE).save(tmp_path / "a.json")
    Explanation.load(tmp_path / "a.json").save(tmp_path / "rest.wav")
    assert np.abs(soundfile.read(tmp_path / "rest.wav")[0]).max() < 0.02
    with pytest.raises(EarmarkError, match="is also an input"):
        Explanation.load(tmp_path / "a.json").save(clips / "a.wav")


def test_many_clips_in_any_form(clips):
    files = [clips / "a.wav", str(clips / "b.wav"), clips / "more" / "c.wav"]
    for many in (clips, files, pd.DataFrame({"File": files})):
        results = explain(many, ANY_CUE)
        assert [each.events[0].start for each in results] == [0.5, 1.5]
        assert results.to_frame()["error"].dropna().str.contains("cannot be read as audio").tolist() == [True]
    arrays = explain([beep_at(0.2), beep_at(1.2)], ANY_CUE, rate=RATE)
    assert (len(arrays), arrays[1].clip_name, arrays[1].events[0].start) == (2, "clip 2", 1.2)
    assert len(repr(arrays)) < 100


def test_the_command_goes_past_a_bad_file_resumes_and_is_saved(earmark, clips, tmp_path):
    command = ["explain", clips, "--model", tmp_path / "mine.py:model", "--json"]
    run = earmark(*command, "--out", tmp_path / "all.csv", "--out", tmp_path / "out" / "{name}.txt")
    assert run.code == 0 and "b.wav was skipped" in run.err
    assert [each["events"][0]["start"] for each in run.json()["results"]] == [0.5, 1.5]
    table = pd.read_csv(tmp_path / "all.csv")
    assert (table["target"][0], table["start"][1], table["error"].count()) == ("'=beep", 1.5, 1)
    assert (tmp_path / "out" / "c.txt").read_text() == "1.500000\t1.600000\t=beep\n"
    calls = (tmp_path / "calls.log").read_text()
    assert earmark(*command).json() == run.json()
    assert len((tmp_path / "calls.log").read_text()) == len(calls) + 2 * 2  # each clip's two checks
    assert [len(BATCHES.load(path).results) for path in BATCHES.paths()] == [2]
    assert "{name}.html" in earmark(*command, "--out", tmp_path / "one.html").err


def test_an_entry_that_is_no_clip_stops_nothing(clips):
    table = pd.DataFrame({"path": [clips / "a.wav", None, clips / "a.wav"]})
    for results in (
        explain(table, ANY_CUE),
        explain([beep_at(1), np.nan * beep_at(1), beep_at(1)], ANY_CUE, rate=RATE),
    ):
        assert (len(results), [each.file for each in results.failed]) == (2, ["clip 2"])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [("out.flac", {}, "saved as .wav"), ("out.txt", {"share": 20}, "from 0 to 1")],
)
def test_an_export_that_cannot_be_is_refused(tmp_path, name, options, message):
    with pytest.raises(EarmarkError, match=message):
        explain(beep_at(1), ANY_CUE, rate=RATE, stretch=(0.5, 1.5)).save(tmp_path / name, **options)


def test_no_export_overwrites_an_input(earmark, clips, tmp_path):
    (names := tmp_path / "names.txt").write_text("beep")
    (clips / "a-2.wav").write_bytes((clips / "a.wav").read_bytes())
    for arguments in (
        [clips / "a.wav", "--labels", names, "--out", names],
        [clips, "--out", clips / "{name}-2.wav"],
    ):
        assert "is also an input" in earmark("explain", *arguments, "--model", tmp_path / "mine.py:model").err
    with pytest.raises(EarmarkError, match="is also an input"):
        explain(load_audio(clips / "a.wav"), ANY_CUE).save(clips / "a.wav")


def test_a_batch_is_scored_against_each_clips_own_truth(earmark, clips, tmp_path):
    (tmp_path / "all.csv").write_text("file,start,end\na.wav,0.5,0.6\nc.wav,1.5,1.6\n")
    (tmp_path / "one.txt").write_text("0.5\t0.6\tbeep\n")
    command = [
        "explain",
        clips,
        "--model",
        tmp_path / "mine.py:model",
        "--out",
        tmp_path / "summary.csv",
        "--truth",
    ]
    assert earmark(*command, tmp_path / "all.csv").out.count("AUC 1.00") == 2
    assert pd.read_csv(tmp_path / "summary.csv")["auc"].dropna().tolist() == [1, 1]
    assert "names no recordings" in earmark(*command, tmp_path / "one.txt").err
