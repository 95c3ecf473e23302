"""The built-in tasks, on small made-up corpora in the real layouts."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from core.audio.clip import Clip
from core.audio.loudness import levels, sounding
from core.audio.regions import Region
from core.benchmark.mixing import BACKGROUND, SECONDS, Mixer, Part, Pool, render
from core.benchmark.plan import Plan
from core.benchmark.selection import build
from core.benchmark.tasks import drums, keyword, soundscapes
from core.corpora.layouts import hits_by_drum, match_segments
from core.corpora.local import RATE, Corpora
from core.models.spec import ModelSpec
from core.progress import no_progress
from core.synthesis.drums import synthesize_kit
from tests.benchmark.conftest import run_benchmark

QUICK = {"queries": 60, "methods": ["lr"], "fills": ["zeros"]}


def write(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE)


def test_levels_and_sounding_stretches_of_a_known_signal():
    samples = np.r_[
        np.zeros(1600), np.ones(1600), np.zeros(640), np.full(960, 0.5), np.zeros(8000), 0.5 * np.ones(320)
    ]
    assert levels(samples, 3200) == pytest.approx([0.5**0.5, (0.25 * 0.3) ** 0.5, 0, 0, 0.5])
    assert sounding(Clip(samples, RATE), within_db=10, pause_seconds=0.1) == [
        Region(0.1, 0.3),
        Region(0.8, 0.82),
    ]
    assert sounding(Clip(samples, RATE), within_db=3, pause_seconds=0.1) == [Region(0.1, 0.2)]
    assert sounding(Clip(np.zeros(999), RATE), within_db=3, pause_seconds=0.1) == []


def test_drums_run_with_no_data_and_no_download(earmark):
    rows = earmark("benchmark", "drums", "--clips", 2, "--queries", 150, "--fill", "noise", "--json").json()[
        "results"
    ]
    assert [(row["method"], row["clips"]) for row in rows] == [
        (name, 2) for name in ("auto", "rf", "lr", "shap", "loudness", "random")
    ]
    assert min(rows[0]["auc"], rows[1]["auc"]) > 0.7


def test_drums_are_told_by_file_or_folder_name():
    names = [
        "kick/Bass Sample 1",
        "kit/Kick-Hard",
        "toms/01",
        "kit/808_Tom_Hi",
        "overheads/2",
        "kit/HatOpen",
        "kit/Clap",
        "custom/3",
    ]
    found = hits_by_drum({name: Path(f"{name}.wav") for name in names})
    assert found == {"kick": names[:2], "snare": [], "tom": names[2:4], "cymbal": names[4:6]}


def test_one_shots_train_a_probe_once_and_test_hits_stay_out_of_it(tmp_path, backbones, monkeypatch):
    for drum, sounds in synthesize_kit(10, np.random.default_rng(0)).items():
        for number, sound in enumerate(sounds):
            write(tmp_path / "kit" / drum / f"{number}.wav", np.pad(sound, (0, RATE)))
            write(tmp_path / "kit" / drum / f"copy of {number}.wav", np.pad(sound, (0, RATE)))
    heard, varied = set(), drums._varied
    monkeypatch.setattr(drums, "_SEQUENCES", {"train": 8, "validation": 2, "test": 2})
    monkeypatch.setattr(
        drums, "_varied", lambda hits, *rest: heard.update(*hits.values()) or varied(hits, *rest)
    )
    plan, shelf = (
        Plan("drums", one_shots=str(tmp_path / "kit"), backbone=str(backbones / "whisper")),
        Corpora(),
    )
    material = build(plan, shelf, no_progress)
    tested = {shelf.sound(part.corpus, part.name).digest for case in material.cases for part in case.parts}
    trained = {shelf.sound(part.corpus, part.name).digest for part in heard}
    assert (len(tested), len(trained), tested & trained) == (8, 32, set())
    case = material.cases[2]
    kicks = [(part.at, part.at + part.seconds) for part in case.parts if part.name.startswith("kick")]
    assert np.allclose([(kick.start, kick.end) for kick in case.truths["3 kicks"]], kicks)
    assert max(part.seconds for part in case.parts) <= 1
    monkeypatch.setattr(drums, "train_on", None)
    assert build(plan, shelf, no_progress).model.spec == material.model.spec


@pytest.fixture
def librispeech(tmp_path, beeps):
    chapter = tmp_path / "corpora" / "LibriSpeech" / "test-clean" / "1" / "2"
    for number in range(3):
        beeps.write(chapter / f"1-2-{number}.flac", 0.5, 0.9)
    (chapter / "1-2.trans.txt").write_text("1-2-0 A BEEP HERE\n1-2-1 BEEP\n1-2-2 BEEPS\n")
    return chapter


def test_any_keyword_is_timed_by_labels_or_else_by_alignment(librispeech, beeps, tmp_path, monkeypatch):
    monkeypatch.setattr(
        keyword, "word_times", lambda clip, text: [Region(0, 0.5, "a"), Region(0.5, 0.8, "beep")]
    )
    given = {"word": "Beep", "model": ModelSpec(beeps.model), "data": [tmp_path / "corpora"], **QUICK}
    aligned = run_benchmark(Plan("keyword", **given))
    assert {clip.name: clip.truth for clip in aligned.clips} == dict.fromkeys(
        ["1-2-0", "1-2-1"], [Region(0.5, 0.8, "beep")]
    )
    (tmp_path / "times.ctm").write_text("1-2-0 1 0 0.5 A\n1-2-0 1 0.5 0.5 BEEP\n")
    labelled = run_benchmark(Plan("keyword", truth=[tmp_path / "times.ctm"], **given))
    assert [clip.truth for clip in labelled.clips] == [[Region(0.5, 1, "BEEP")]]
    assert [(each.name, each.reason) for each in labelled.skipped] == [("1-2-1", "no times in the labels")]
    grid = (
        '"ooTextFile"\n"TextGrid"\n\n0\n2\n<exists>\n1\n"IntervalTier"\n"words"\n0\n2\n1\n0.6\n0.9\n"beep"\n'
    )
    (librispeech / "1-2-1.TextGrid").write_text(
        "File type = " + grid.replace('"TextGrid"', 'Object class = "TextGrid"')
    )
    assert [clip.truth for clip in run_benchmark(Plan("keyword", **given)).clips] == [
        [Region(0.6, 0.9, "beep")]
    ]


@pytest.mark.parametrize(
    ("task", "advice"),
    [
        ("keyword", "earmark fetch librispeech-test-clean"),
        ("dog", "earmark fetch"),
        ("meetings", "ami/"),
        ("birds", "birds/"),
        ("audioset-dog", "audioset/"),
    ],
)
def test_a_task_without_its_audio_says_how_to_get_it(earmark, task, advice):
    result = earmark("benchmark", task)
    assert result.code == 2 and advice in result.err


def test_all_runs_what_it_can_and_names_the_rest(earmark):
    said = earmark("benchmark", "all", "--clips", 1, "--queries", 20, "--method", "rf", "--json").json()
    assert {row["task"] for row in said["results"]} == {"drums"}
    assert sum("Not run" in warning for warning in said["warnings"]) == 10


def test_an_event_sounds_exactly_within_its_regions_and_above_the_background(tmp_path):
    rng = np.random.default_rng(0)
    write(tmp_path / "rain.wav", 0.2 * rng.standard_normal(5 * RATE))
    write(tmp_path / "barks.wav", 0.5 * np.sin(np.arange(5 * RATE)) * (np.arange(5 * RATE) % 8000 < 4000))
    write(tmp_path / "silent.wav", np.zeros(RATE))
    shelf = Corpora()
    mixer = Mixer(
        {BACKGROUND: Pool(str(tmp_path), ["rain"]), "dog": Pool(str(tmp_path), ["barks", "silent"])}, shelf
    )
    for _ in range(30):
        parts, truth = mixer.mix(["dog"], rng)
        background = render(parts[:1], shelf).samples
        event = render(parts, shelf).samples - background
        time = np.arange(SECONDS * RATE) / RATE
        inside = np.any([(time > each.start - 1e-6) & (time < each.end) for each in truth], axis=0)
        assert not event[~inside].any() and np.mean(event[inside] != 0) > 0.9
        assert -0.5 < 20 * np.log10(event[inside].std() / background.std()) < 12.5


def test_real_soundscapes_share_no_recording_with_training(corpora):
    shelf = Corpora([corpora])
    train, test = (soundscapes._pools(split, shelf) for split in ("train", "test"))
    assert [set(train[kind].names) & set(test[kind].names) for kind in train] == [set()] * 5
    assert not any(
        "BY-NC" in shelf.path("music", name).with_suffix(".txt").read_text() for name in train["music"].names
    )


def test_audioset_merges_children_and_keeps_the_top_half(tmp_path, beeps):
    rows = ["segment_id\tstart_time_seconds\tend_time_seconds\tlabel"]
    for number, length in enumerate([0.2, 0.5, 0.3, 0.4]):
        beeps.write(tmp_path / "audioset" / f"Yvideo_id-0{number}.wav", 0.5, 0.5 + length)
        rows += [
            f"video_id-0{number}_30000\t{span}"
            for span in ("0.5\t0.7\t/m/05tny_", "0.6\t0.9\t/m/0bt9lr", "0\t2\t/m/04rlf")
        ]
    (tmp_path / "audioset" / "audioset_eval_strong.tsv").write_text(
        "\n".join([*rows, "elsewhere00_0\t0\t1\t/m/05tny_"])
    )
    model = ModelSpec(beeps.model, labels=("Music", "Dog"), activation="sigmoid")
    run = run_benchmark(Plan("audioset-dog", data=[tmp_path], model=model, **QUICK))
    assert {clip.name: clip.truth for clip in run.clips} == dict.fromkeys(
        ["Yvideo_id-01", "Yvideo_id-03"], [Region(0.5, 0.9, "Dog")]
    )
    assert [each.reason for each in run.skipped] == ["in the lower half by score"] * 2
    assert "1 labelled segments have no audio." in run.notes


def test_audioset_audio_is_found_under_its_usual_names():
    names = ["Yb0RFKhbpFJA_30.000_40.000", "b0RFKhbpFJA_30000", "b0RFKhbpFJA", "Ybcdefghijk", "other"]
    matched = match_segments(names, {"b0RFKhbpFJA_30000": ["first"], "Ybcdefghijk_0": ["second"]})
    assert matched == dict.fromkeys(names[:3], ["first"]) | {"Ybcdefghijk": ["second"]}


def test_meetings_are_cut_into_windows_with_every_speakers_turns(tmp_path, beeps):
    beeps.write(tmp_path / "ami" / "room.wav", 3.5, 5, seconds=13)
    turns = ["3.5 1 <NA> <NA> A", "4.2 0.8 <NA> <NA> B"]
    (tmp_path / "ami" / "all.rttm").write_text(
        "".join(f"SPEAKER room 1 {turn} <NA> <NA>\n" for turn in turns)
    )
    cases = build(
        Plan("meetings", data=[tmp_path], model=ModelSpec(beeps.model)), Corpora([tmp_path]), no_progress
    ).cases
    assert {case.parts[0]: case.truths["speech"] for case in cases} == {
        Part("ami", "room", 0, 4): [Region(3.5, 4, "speech")],
        Part("ami", "room", 4, 8): [Region(0, 1, "speech")],
    }


def test_birds_are_matched_to_birdnets_classes_by_their_common_name(tmp_path, beeps):
    beeps.write(tmp_path / "birds" / "dawn.wav", 0.5, 0.9)
    table = "Selection\tBegin Time (s)\tEnd Time (s)\tCommon Name\n1\t0.5\t0.9\tTawny Owl\n2\t1.6\t2\tToad\n"
    (tmp_path / "birds" / "dawn.Table.1.selections.txt").write_text(table)
    model = ModelSpec(beeps.model, labels=("Pica pica_Magpie", "Strix aluco_Tawny Owl"))
    (clip,) = run_benchmark(Plan("birds", data=[tmp_path], model=model, **QUICK)).clips
    assert (clip.parts, clip.truth) == ([Part("birds", "dawn")], [Region(0.5, 0.9, "Tawny Owl")])
