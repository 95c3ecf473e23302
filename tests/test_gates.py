"""A gate that cannot compare must not pass. These go through the commands and the API alone."""

import json
import shutil

import numpy as np
import pytest
import soundfile

from core.api import Audit, EarmarkError, Edit, Stress, audit, load_model, stress
from tests.audit.conftest import planted  # noqa: F401
from tests.stress import stand_ins
from tests.stress.stand_ins import RATE, deaf, detector, frail, keen, sturdy, write_clips, write_recordings

STURDY, DETECTOR, KEEN = (f"{stand_ins.__file__}:{name}" for name in ("sturdy", "detector", "keen"))


@pytest.fixture
def clips(tmp_path):
    return write_clips(tmp_path / "clips")


def named(function, labels=sturdy.labels):
    function.labels = labels
    return function


def constant(labels=sturdy.labels):
    return named(lambda waveforms: np.tile([1.0, 0.0], (len(waveforms), 1)), labels)


def rename(folder):
    """Also reverses their order."""
    for number, path in enumerate(sorted(folder.rglob("*.wav"))):
        path.rename(path.with_name(f"take{99 - number}.wav"))


def said(comparison):
    return " ".join(comparison.as_lines()) if comparison.fails else "It passes."


@pytest.mark.parametrize("fault", ["raises", "gives NaN"])
def test_an_audit_fails_a_model_that_cannot_answer_for_a_class(clips, fault):
    def broken(waveforms):
        if (scores := sturdy(waveforms))[0, 1] and fault == "raises":
            raise ValueError("a high tone")
        return np.where(scores[:, 1:], np.nan, scores)

    old = audit(clips, sturdy)
    assert "get no answer, 0% → 50%" in said(audit(clips, named(broken), baseline=old).compare(old))


def test_an_audit_fails_a_model_that_cannot_answer_for_edited_clips(clips):
    def brittle(waveforms):
        if is_loaded and np.abs(np.abs(waveforms).max(axis=1) - 0.1).max() > 1e-3:
            raise ValueError("another level")
        return sturdy(waveforms)

    is_loaded = False  # loading tries it on other sounds
    old, model = audit(clips, sturdy), load_model(named(brittle))
    is_loaded = True
    assert "failed on the edited clips" in said(audit(clips, model, baseline=old).compare(old))


def test_an_audit_pairs_renamed_clips(clips):
    old = audit(clips, sturdy)
    rename(clips)
    assert "fails: the recall of “high”, 100% → 0%" in said(
        audit(clips, constant(), baseline=old).compare(old)
    )
    assert audit(clips, sturdy, baseline=old).compare(old).as_lines() == ["It passes against the baseline."]


def test_a_constant_model_fails_on_too_few_clips_for_a_test(tmp_path):
    old = audit(folder := write_clips(tmp_path / "few", count=3), sturdy)
    assert "every clip the same answer" in said(audit(folder, constant(), baseline=old).compare(old))


@pytest.mark.parametrize("model", [None, sturdy])
def test_an_audit_fails_when_a_class_is_gone(clips, model):
    old = audit(clips, model)
    shutil.rmtree(clips / "high")
    assert "make a new baseline" in said(audit(clips, model).compare(old))


def test_a_leak_is_known_by_its_sound_and_needs_splits_to_be_seen(tmp_path):
    for split in ("train", "test"):
        write_clips(tmp_path / "data" / split)
    old = audit(tmp_path / "data")
    rename(tmp_path / "data")
    assert old.leaking_copies and not audit(tmp_path / "data").compare(old).changes
    assert "named their splits" in said(audit(tmp_path / "data" / "train").compare(old))


def test_renaming_files_changes_no_finding_and_loses_no_mark(planted):  # noqa: F811
    folder, model = planted.folder("snippet", count=10), planted.model("snippet")
    before = audit(folder, model), audit(folder)
    marked = before[0].with_marks({before[0].findings[0].suspect.key: "expected"})
    rename(folder)
    for old, new in zip(before, (audit(folder, model), audit(folder)), strict=True):
        assert len(old.to_frame()) and old.to_frame().equals(new.to_frame())
    retest = audit(folder, model, retest=Audit._of(marked))
    assert retest.findings[0].effect == before[0].findings[0].effect and retest.marks == marked.marks


def test_a_sample_follows_the_sound(clips, tmp_path):
    table = write_recordings(tmp_path / "read")

    def sampled():
        tests = (
            stress(clips, sturdy, edits="gain=6", sample=4).clips,
            stress(table.parent, recognizer=keen, edits="gain=6", sample=2).recordings,
        )
        return [{each.digest for each in test} for test in tests]

    before, old = sampled(), stress(clips, sturdy, edits="gain=6", sample=6)
    rename(tmp_path)
    assert sampled() == before
    write_clips(clips / "more", size=0.2)
    again = stress(clips, sturdy, baseline=old)
    assert {each.digest for each in again.clips} == {each.digest for each in old.clips}


def test_a_recognizers_gate_finds_recordings_of_which_some_were_renamed(tmp_path):
    folder = write_recordings(tmp_path / "read").parent
    (folder / "list.csv").unlink()
    old = stress(folder, recognizer=keen, edits="gain=-6")
    for number in range(1, 6):
        (folder / f"r{number}.wav").rename(folder / f"take{number}.wav")
    assert "fails: WER under" in said(stress(folder, recognizer=deaf, baseline=old).compare(old))


def test_a_recognizer_is_not_compared_on_only_the_recordings_that_it_agrees_on(tmp_path):
    folder = write_recordings(tmp_path / "read").parent
    (folder / "list.csv").unlink()
    old, new = (
        stress(folder, recognizer=each, edits="gain=6") for each in (keen, lambda _: "red green blue gold")
    )
    assert "Only 2 of the baseline's 6 clips" in said(new.compare(old))


@pytest.mark.parametrize("pattern", ["*/*.wav", "low/*.wav"])
def test_stress_fails_a_constant_model_without_labels(clips, pattern):
    def graded(waveforms):
        return sturdy(waveforms) + [[0.1, 0]] * waveforms.std(axis=1, keepdims=True)

    old = stress(files := sorted(clips.glob(pattern)), named(graded), edits="gain=-6")
    assert "Label the clips" in said(stress(files, constant(), baseline=old).compare(old))
    assert not stress(files, graded, baseline=old).compare(old).fails


def test_stress_fails_a_model_that_knows_none_of_the_classes(clips):
    old, model = stress(clips, sturdy, edits="gain=6"), named(lambda x: sturdy(x), ("cat", "dog"))
    assert "--map" in said(stress(clips, model, baseline=old).compare(old))
    mapped = stress(clips, model, baseline=old, classes={"low": "cat", "high": "dog"})
    assert not mapped.compare(old).fails


def test_stress_fails_under_other_noise(clips, tmp_path):
    soundfile.write(noise := tmp_path / "noise.wav", np.random.default_rng(0).normal(0, 0.1, 8000), RATE)
    old = stress(clips, sturdy, edits="noise=20", noise=noise)
    soundfile.write(noise, stand_ins.tone(50, 0.1), RATE)
    assert "other noise" in said(stress(clips, sturdy, baseline=old).compare(old))


@pytest.mark.parametrize("command", [("stress", "--edit", "gain=6"), ("audit", "--negatives", "low")])
@pytest.mark.parametrize(
    ("before", "after", "step"),
    [
        ((), ("--threshold", 0.01), "--threshold 0.5"),
        (("--threshold", 0.01), (), "--threshold 0.01"),
        (("--pooling", "mean"), ("--pooling", "max"), "--pooling mean"),
    ],
)
def test_two_readings_are_not_compared(earmark, clips, tmp_path, command, before, after, step):
    run = (*command, clips, "--model", DETECTOR, "--window-seconds", 0.25)
    old = tmp_path / "old.json"
    assert earmark(*run, *before, "--out", old).code == 0
    gate = earmark(*run, *after, "--baseline", old)
    assert gate.code == 1 and f"Make a new baseline, or pass {step}." in gate.out
    assert earmark(*run, *step.split(), "--baseline", old).code == 0


@pytest.mark.parametrize("command", [("stress", "--edit", "gain=6"), ("audit",)])
def test_a_report_says_how_its_model_was_read(earmark, clips, tmp_path, command):
    options = ("--window-seconds", 0.25, "--pooling", "max", "--threshold", 0.3)
    run = earmark(*command, clips, "--model", DETECTOR, *options, "--out", report := tmp_path / "r.html")
    for text in (run.out, report.read_text(encoding="utf-8")):
        assert all(part in text for part in ("windows of 0.25 s", "the highest", "threshold is 0.3"))


def test_a_retest_inherits_no_threshold(planted):  # noqa: F811
    folder, hiss = planted.folder("noise floor", count=5), planted.model("noise floor")
    model = load_model(lambda x: hiss(x)[:, 1:], labels=["marked"], sample_rate=8000)
    again = audit(folder, model, retest=audit(folder, model, threshold=0.2, negatives="plain"))
    assert again.threshold == 0.5 and "Its threshold is 0.2" in " ".join(again.notes)


@pytest.mark.parametrize("error", [KeyError, EOFError, SystemExit])
def test_a_crash_exits_3(earmark, clips, monkeypatch, error):
    def crash(*_, **__):
        raise error

    monkeypatch.setattr(type(clips), "resolve", crash)
    run = earmark("audit", clips)
    monkeypatch.undo()
    assert run.code == 3 and "Traceback" in run.err


@pytest.mark.parametrize(
    ("options", "damage"),
    [
        (("audit", "--model", STURDY), lambda old: old.update(answers=[])),
        (("audit",), lambda old: old.update(clips={})),
        (("stress", "--model", STURDY, "--edit", "gain=6"), lambda old: old["clips"][0].update(edited=[])),
        (("stress", "--model", STURDY, "--edit", "gain=6"), lambda old: old.update(seed=-1)),
        (("stress", "--recognizer", KEEN, "--edit", "gain=6"), lambda old: old.update(clips=[])),
    ],
)
def test_a_damaged_baseline_exits_2(earmark, clips, tmp_path, options, damage):
    earmark(*options, clips, "--out", path := tmp_path / "old.json")
    damage(old := json.loads(path.read_bytes()))
    path.write_text(json.dumps(old))
    run = earmark(*options, clips, "--baseline", path)
    assert run.code == 2 and "is damaged" in run.err


def test_a_failed_regression_set_leaves_nothing_and_can_be_tried_again(tmp_path):
    table = write_recordings(tmp_path / "read")
    result = stress(table, recognizer=deaf, edits="gain=-6")
    away = table.with_name("r4.wav").rename(tmp_path / "away.wav")
    with pytest.raises(EarmarkError):
        result.save_regression_set(tmp_path / "out" / "set")
    assert not list((tmp_path / "out").iterdir())
    away.rename(table.with_name("r4.wav"))
    result.save_regression_set(tmp_path / "out" / "set")
    assert str(tmp_path) not in (tmp_path / "out" / "set" / "baseline.json").read_text(encoding="utf-8")


def test_a_baseline_holds_no_sound_and_no_absolute_path_and_moves_with_its_project(tmp_path):
    clips = write_clips((project := tmp_path / "project") / "clips")
    street = write_clips(project / "street", size=0.3) / "low"
    (clips / "low" / "empty.wav").touch()
    model = f"{shutil.copy(stand_ins.__file__, project / 'mine.py')}:detector"
    hush = Edit("hush", lambda clip, level, rng: clip.samples / level, levels=(8,))
    for path in (clips / "high").iterdir():
        soundfile.write(path, np.tile(soundfile.read(path)[0], 2), RATE)
    results = {
        "audit": audit(clips, model, negatives=street),
        "data": audit(clips),
        "own": stress(clips, frail, edits=hush),
        "stress": stress(clips, model, edits="noise=10", noise=street),
    }
    assert results["audit"].mistakes and results["data"].findings[0].gallery and results["own"].sounds
    for name, result in results.items():
        result.save(path := project / "baselines" / f"{name}.json")
        text = path.read_text(encoding="utf-8")
        assert str(tmp_path) not in text and "ZkxhQ" not in text  # how FLAC starts in base 64
    moved = project.rename(tmp_path / "moved")
    for name, run in (("audit", audit), ("stress", stress)):
        old = moved / "baselines" / f"{name}.json"
        assert not run(moved / "clips", detector, baseline=old).compare(old).fails
    test = Stress.load(old)
    assert len(test.before_and_after(test.clips[0], 0)) == 2


def test_what_a_reader_notices_reaches_both_audits_and_the_stress_test(clips):
    soundfile.write(path := clips / "low" / "cut.flac", np.random.default_rng(0).normal(0, 0.1, 48_000), RATE)
    path.write_bytes(path.read_bytes()[:40_000])
    for result in (audit(clips), audit(clips, sturdy), stress(clips, sturdy, edits="gain=6")):
        assert any("low/cut.flac" in note and "damaged" in note for note in result.notes)


def test_copies_of_a_clip_narrow_no_interval():
    once, often = (
        stress([stand_ins.tone(2000, 0.1)] * n, frail, rate=RATE, edits="gain=-12") for n in (1, 9)
    )
    assert often.to_frame()["low"][0] == pytest.approx(once.to_frame()["low"][0])
