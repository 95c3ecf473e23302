import json
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy.special
import scipy.stats
import soundfile

from core.api import EarmarkError, Edit, Stress, load_audio, load_model, stress
from core.ask.asker import Asker
from core.audio.clip import Clip
from core.corpora.clip_set import ClipSource
from core.errors import Cancelled
from core.explain.request import ExplainRequest
from core.jobs.inventory import inventory
from core.models.spec import ModelSpec
from core.models.target import TargetChoice
from core.report.stress import wording
from core.requests import Context
from core.stats import paired_p
from core.stress.baseline import Paired, _changes
from core.stress.conditions import EditChoice
from core.stress.files import RECORDED, load_stress, mark_expected
from core.stress.request import StressRequest
from core.stress.result import Share
from core.stress.run import stress_clips
from core.stress.smallest import SmallestChange
from core.units import IN_PROCESS
from tests.asking import logits_of
from tests.stress import stand_ins
from tests.stress.stand_ins import PITCHES, RATE, detector, frail, sturdy, tone, write_clips

ROOT = Path(__file__).parents[2]
FRAIL, STURDY, METER = (f"{stand_ins.__file__}:{name}" for name in ("frail", "sturdy", "meter"))
OWN_EDIT = """
from core.api import Edit
hush = Edit("hush", lambda clip, level, rng: clip.samples / level, levels=(2, 4))
def bare(clip, level, rng): return clip.samples
"""


@pytest.fixture
def clips(tmp_path):
    return write_clips(tmp_path / "clips")


def rows_of(result):
    return {(row["edit"], row["level"]): row for row in result["conditions"]}


def test_the_command_finds_the_known_weakness_and_its_class(earmark, clips, tmp_path):
    outs = [word for suffix in ("html", "csv") for word in ("--out", tmp_path / f"out.{suffix}")]
    run = earmark("stress", clips, "--model", FRAIL, "--json", *outs)
    rows = rows_of(result := run.json())
    assert run.code == 0 and len({edit for edit, _ in rows}) == 12
    # A peak of 0.1 falls below 0.04 at 7.96 dB.
    assert [rows["gain", level]["flipped"] for level in (6, -6, -12, -24)] == [0, 0, 0.5, 0.5]
    assert [rows["clipping", level]["flips"] for level in (6, 12)] == [0, 6]
    assert {each["label"]: each["flips"] for each in rows["gain", -12]["per_class"]} == {"high": 6, "low": 0}
    shares = [row["flipped"] for row in result["conditions"]]
    assert shares == sorted(shares, reverse=True) and rows["gain", -12]["broken"] == 6
    assert "Of the “high” clips, 6 of 6 do" in result["verdict"]
    assert "<audio" in (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "high/high0.wav,high,gain,-12.0,high,low" in (tmp_path / "out.csv").read_text(encoding="utf-8")
    assert "Stress test" in {item.heading for item in inventory("local")}


@pytest.mark.parametrize(("count", "clips"), [(0, 5), (4, 5), (5, 5), (37, 200)])
def test_intervals_are_wilsons(count, clips):
    expected = scipy.stats.binomtest(count, clips).proportion_ci(method="wilson")
    assert Share(count, clips).interval == pytest.approx(tuple(expected), abs=1e-6)


def test_five_unlabelled_arrays_are_enough_and_it_says_how_little_they_show():
    result = stress([tone(2000 + 4 * n, 0.1) for n in range(5)], sturdy, rate=RATE, edits=["gain", "noise"])
    assert not result.to_frame()["flipped"].any() and list(result.classes) == ["high"]
    assert "could still flip 43%" in wording.verdict(result)[1]


def test_clips_in_memory_are_tried_by_class():
    clips = [(Clip(tone(hz + 8 * n, 0.1), RATE), name) for name, hz in PITCHES.items() for n in range(3)]
    found = stress_clips(Asker(load_model(frail)), clips, ["gain=-6,-12"], Context())
    broken = [{name: each.broken for name, each in found.by_class(column).items()} for column in (0, 1)]
    assert broken == [{"low": 0, "high": 0}, {"low": 0, "high": 3}]


def test_a_detectors_misses_are_rescued_by_gain(clips):
    result = stress(clips, detector, edits="gain=-6,6")
    louder = result.to_frame().set_index("level").loc[6]
    assert (louder["flips"], louder["rescued"], louder["broken"]) == (6, 6, 0)
    assert "Wrong answers fall from 6 to 0 under “6 dB louder”" in wording.verdict(result)[1]
    unlabelled = stress(clips / "high", detector, edits="gain=6").flips_frame()
    assert {*zip(unlabelled["before"], unlabelled["after"], strict=True)} == {("nothing", "high")}
    assert stress(clips, detector, edits="gain=6", threshold=0.999).flips_frame().empty


def test_what_is_played_is_what_the_model_heard(clips, tmp_path):
    soundfile.write(tmp_path / "whine.wav", tone(3000, 0.5), RATE)
    heard = set()

    def listening(waveforms):
        heard.update(each.tobytes() for each in waveforms)
        return sturdy(waveforms)

    listening.labels = sturdy.labels
    stress(clips, listening, edits="noise=-6", noise=tmp_path / "whine.wav", seed=3).save(tmp_path / "s.json")
    flips = (result := Stress.load(tmp_path / "s.json")).failures
    assert {tried.label for tried, _ in flips} == {"low"}
    assert {each.samples.tobytes() for each in result.before_and_after(*flips[0])} <= heard
    soundfile.write(flips[0][0].file, tone(300, 0.1), RATE)
    with pytest.raises(EarmarkError, match="has changed"):
        result.before_and_after(*flips[0])


def test_a_python_edit_runs_from_the_command_and_its_flips_can_be_heard_without_it(earmark, clips, tmp_path):
    (file := tmp_path / "mine.py").write_text(OWN_EDIT)
    command = ("stress", clips, "--model", FRAIL, "--json")
    run = earmark(*command, "--edit", f"{file}:hush", "--out", tmp_path / "old.json")
    assert {key: row["flips"] for key, row in rows_of(run.json()).items()} == {("hush", 2): 0, ("hush", 4): 6}
    assert "is not an Edit" in earmark(*command, "--edit", f"{file}:bare").err
    assert "only a command can name" in earmark(*command, "--baseline", tmp_path / "old.json").err
    file.write_text(OWN_EDIT.replace("/ level", "* level"))
    assert not earmark(*command, "--edit", f"{file}:hush").json()["conditions"][0]["flips"]
    result = Stress.load(run.json()["file"])
    assert result.before_and_after(*result.failures[0])[1].samples.max() == pytest.approx(0.025, abs=1e-3)


def test_a_stopped_run_goes_on_and_its_units_can_travel(clips):
    class Counting:
        is_local, width, started, finish_one = False, 1, 0, IN_PROCESS.finish_one

        def start(self, work):
            self.started += 1
            pickle.dumps(work.args[1:])  # all but the model, which travels by name
            return work

    def stop(stage, done, total):
        if done == 5:
            raise Cancelled("Cancelled.")

    own = Edit("hush", lambda clip, level, rng: clip.samples / level, (4,))
    request = StressRequest(ClipSource(str(clips)), ModelSpec(FRAIL), EditChoice(("gain", own)))
    with pytest.raises(Cancelled):
        request.run(Context(progress=stop, pool=Counting()))
    assert len(request.run(Context(pool=(pool := Counting()))).clips) == 12
    assert pool.started == 7


def test_bad_files_failing_conditions_and_an_unsteady_model_are_named(clips):
    (clips / "high" / "broken.wav").write_text("not audio")
    rng = np.random.default_rng(0)

    def fussy(waveforms):
        if waveforms.shape[1] > RATE * 4.1:
            raise ValueError("too long")
        return rng.standard_normal((len(waveforms), 2))

    result = stress(clips, fussy, edits="pad=0.1,2")
    assert list(result.skipped) == ["high/broken.wav"]
    assert [each.flipped.clips for each in result.outcomes] == [12, 0]
    assert all(part in " ".join(result.notes) for part in ("too long", "own chance", "No class"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name either"),
        (["--model", FRAIL, "--edit", "gian"], "There is no edit 'gian'"),
        (["--model", FRAIL, "--edit", "gain=loud"], "levels as numbers"),
        (["--model", FRAIL, "--edit", "speed=-100"], "from -50 to 100"),
        (["--model", FRAIL, "--budget", "20%"], "does not apply to a classifier"),
        (["--recognizer", FRAIL, "--pooling", "max"], "--pooling is for a classifier"),
        (["--recognizer", FRAIL, "--map", "a=b"], "(--map) does not apply to a recognizer"),
        (["--model", FRAIL, "--activation", "none", "--baseline", RECORDED / "mood.json"], "plain numbers"),
        (
            ["--model", FRAIL, "--baseline", RECORDED.parent / "clever-hans/audit.json"],
            "not 'earmark.stress'",
        ),
    ],
)
def test_a_mistake_exits_2_with_its_cause(earmark, clips, arguments, message):
    run = earmark("stress", clips, *arguments)
    assert run.code == 2 and message in run.err


def test_the_estimate_counts_the_passes_of_a_sample(earmark, clips):
    plan = earmark(
        "stress", clips, "--model", FRAIL, "--edit", "pad", "--clips", 4, "--estimate", "--json"
    ).json()
    assert (plan["clips"], plan["passes"]) == (4, 20) and plan["seconds"] > 0
    assert [len(each) for each in stress(clips, frail, edits="pad", sample=4).classes.values()] == [2, 2]


def test_the_gate_fails_a_new_weakness_unless_it_is_expected(earmark, clips, tmp_path):
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    first = earmark(
        "stress", clips, "--model", STURDY, "--edit", "gain", "--edit", "pad", "--out", old, "--json"
    )
    shutil.move(clips, moved := tmp_path / "moved")

    def gate(model, baseline, *more):
        run = earmark("stress", moved, "--model", model, "--baseline", baseline, "--json", *more)
        return run.code, {state: [each["subject"] for each in run.json()[state]] for state in ("new", "gone")}

    subjects = [f"wrong answers under “{level} dB quieter”" for level in (12, 24)]
    assert gate(STURDY, old) == (0, {"new": [], "gone": []})
    assert gate(FRAIL, old, "--out", new) == (1, {"new": subjects, "gone": []})
    assert gate(STURDY, new)[0] == 0 and set(subjects) <= set(gate(STURDY, new)[1]["gone"])
    assert gate(FRAIL, old, "--expected", "gain") == (0, {"new": subjects, "gone": []})
    assert gate(FRAIL, old, "--out", tmp_path / "why.html")[0] == 1
    assert f"New, fails: {subjects[0]}" in (tmp_path / "why.html").read_text(encoding="utf-8")
    mark_expected(old, "gain", is_expected=True)
    assert gate(FRAIL, old)[0] == 0
    old.write_text(json.dumps(first.json()))
    assert "saved with --out" in earmark("stress", moved, "--model", FRAIL, "--baseline", old).err


def test_a_baselines_conditions_are_repeated_exactly():
    conditions = EditChoice().resolve().conditions
    assert EditChoice().or_those_of(conditions, ()).resolve().conditions == conditions


def test_a_model_that_never_flips_because_it_is_always_wrong_fails(clips):
    def stuck(waveforms):
        return np.tile([1.0, 0.0], (len(waveforms), 1))

    stuck.labels = sturdy.labels
    old = stress(clips, sturdy, edits="gain=6")
    comparison = stress(clips, stuck, baseline=old).compare(old)
    assert "New, fails: wrong answers on the untouched clips, 0% → 50%." in [
        c.line for c in comparison.changes
    ]
    with pytest.raises(EarmarkError, match="none of these clips"):
        stress(tone(700, 0.1), stuck, rate=RATE, edits="gain=6").compare(old)


def test_a_model_that_crashes_on_some_clips_fails_the_gate(clips):
    def crashing(waveforms):
        if sturdy(waveforms)[:, 1].any():
            raise ValueError("a high tone")
        return sturdy(waveforms)

    crashing.labels = sturdy.labels
    old = stress(clips, sturdy, edits="gain=6")
    comparison = stress(clips, crashing, baseline=old).compare(old)
    assert [each.line for each in comparison.changes] == [
        "New, fails: untouched clips that get no answer, 0% → 50%."
    ]
    shutil.rmtree(clips / "high")
    without = stress(clips, sturdy, baseline=old).compare(old)
    assert not without.changes and "0 of the baseline's 6 clips of “high”" in without.obstacles[0]


def test_a_change_that_got_no_answer_is_not_called_harmless(clips):
    def one_length(waveforms):
        return sturdy(waveforms.reshape(len(waveforms), 4000))

    with pytest.raises(EarmarkError, match="nothing could be tested"):
        stress(clips, one_length, edits="pad")
    result = stress(clips, one_length, edits=["gain=6", "pad=2"])
    assert "no answer at all under 2 s of silence" in wording.verdict(result)[1]


def test_copies_and_silent_clips_are_named_and_copies_count_once_in_the_gate():
    sounds = [tone(2000, 0.1)] * 6 + [np.zeros(4000)]
    old, new = (stress(sounds, each, rate=RATE, edits="gain=-12") for each in (sturdy, frail))
    assert all(
        part in " ".join(new.notes) for part in ("5 of the 7 clips are exact", "1 of the 7 clips is silent")
    )
    assert not new.compare(old).changes and "under 5 different clips" in new.compare(old).obstacles[0]


def test_a_glaring_loss_in_a_tiny_test_fails_unless_the_models_differ_both_ways():
    conditions = EditChoice(("gain=-6,6",)).resolve().conditions

    def judged(before, after):
        errors = (np.c_[np.array(each).T, np.zeros(4)] for each in (before, after))
        changes = _changes(Paired("flips", conditions, *errors, np.ones(4), [""] * 4), set())
        return [(each.state, each.fails) for each in changes]

    none, every = [0] * 4, [1] * 4
    assert judged([none, every], [every, none]) == [("new", True), ("gone", False)]
    assert judged([none, [1, 1, 0, 0]], [every, [0, 0, 1, 1]]) == [("new", False)]


def test_equal_models_seldom_show_a_loss_among_many_conditions_and_a_worse_one_does():
    rng, groups = np.random.default_rng(0), [np.arange(60), np.arange(30), np.arange(30, 60)]

    def has_loss(extra):
        chances = np.full((2, 60, 36), 0.2)
        chances[1, :, 0] += extra
        before, after = (rng.random(chances.shape) < chances).astype(np.float32)
        return paired_p(after - before, groups).min() <= 0.05

    assert sum(has_loss(0) for _ in range(100)) <= 10
    assert sum(has_loss(0.5) for _ in range(20)) >= 18


def test_a_plain_number_is_told_by_how_far_it_moves(earmark, clips, tmp_path):
    command = ("stress", clips, "--model", METER, "--edit", "gain=-24,6", "--json")
    result = earmark(*command, "--out", tmp_path / "r.html", "--out", tmp_path / "old.json").json()
    rows = [[row[key] for key in ("level", "change", "low", "high")] for row in result["conditions"]]
    assert np.allclose(rows, [[-24] * 4, [6] * 4], atol=1e-3)
    assert "“level” falls by 24: 24 dB quieter" in result["verdict"]
    assert "<audio" in (tmp_path / "r.html").read_text(encoding="utf-8")
    said = earmark(*command[:-1], "--edit", "clipping=6").out.splitlines()
    assert said[0] == "“level” falls by 24: 24 dB quieter." and "could be chance" not in said[1]
    assert said[2].startswith("Other edits, each at its worst: clipped 6 dB below the peak (-")
    assert earmark(*command, "--target", "length").json()["conditions"][0]["change"] == 0
    assert earmark(*command, "--baseline", tmp_path / "old.json").code == 2


def test_a_sound_late_in_a_long_clip_is_heard_and_played(tmp_path):
    samples = np.r_[np.zeros(70 * RATE), tone(2000, 0.2, RATE), np.zeros(9 * RATE)]
    model = load_model(detector, window_seconds=1, hop_seconds=1, pooling="max")
    result = stress(samples, model, rate=RATE, edits="gain=-6")
    ((tried, column),) = result.failures
    # Its logit is the peak's decibels above 0.15.
    assert tried.untouched.probability == pytest.approx(
        scipy.special.expit(20 * np.log10(0.2 / 0.15)), abs=1e-3
    )
    played = [
        (each.seconds, round(float(each.samples.max()), 2)) for each in result.before_and_after(tried, column)
    ]
    assert played == [(30, 0.2), (30, 0.1)]
    assert "only the first 30 s" in result.compare(replace(result, longest=30)).obstacles[0]


def test_the_choice_among_noises_follows_their_sound(clips, tmp_path):
    (noises := tmp_path / "noises").mkdir()

    def flipped(names):
        for name, hertz in zip(names, (200, 3000), strict=True):
            soundfile.write(noises / f"{name}.wav", tone(hertz, 0.5), RATE)
        return set(stress(clips, sturdy, edits="noise=-6", noise=noises).flips_frame()["clip"])

    assert flipped("ab") == flipped("ba") != set()


def test_a_mark_leaves_a_tests_date_alone(earmark, clips):
    path = Path(earmark("stress", clips, "--model", FRAIL, "--edit", "gain=-12", "--json").json()["file"])
    os.utime(path, (1e9, 1e9))
    mark_expected(path, "gain", is_expected=True)
    assert load_stress(path).expected == ("gain",) and path.stat().st_mtime == 1e9


def test_a_report_says_so_when_its_clips_have_moved(clips, tmp_path):
    result = stress(clips, frail, edits="gain=-12")
    clips.rename(tmp_path / "elsewhere")
    result.save(report := tmp_path / "report.html")
    text = report.read_text(encoding="utf-8")
    assert "Some audio is missing" in text and ".wav has been moved" in text and str(tmp_path) not in text


@pytest.mark.parametrize(
    ("sizes", "words"),
    [([0.9], "the clip is"), ([0.9, 0.1], "1 of the 2 clips is"), ([0.9, 0.8, 0.1], "2 of the 3 clips are")],
)
def test_a_note_counts_its_clips_in_plain_grammar(sizes, words):
    result = stress([tone(2000, each) for each in sizes], sturdy, rate=RATE, edits="gain=6")
    assert f"At 6 dB louder, {words} clipped at full scale, as in a recorder." in result.notes


def test_the_command_imports_neither_torch_nor_scikit_learn(clips):
    command = [sys.executable, "-X", "importtime", "-m", "core", "stress", clips, "--edit", "gain=6"]
    run = subprocess.run([*command, "--model", FRAIL], capture_output=True, text=True, check=True, cwd=ROOT)
    assert {"numpy", "torch", "sklearn"} & set(run.stderr.split()) == {"numpy"}


def test_the_smallest_change_is_found_to_within_a_step(tmp_path):
    soundfile.write(path := tmp_path / "clip.wav", tone(2000, 0.1), RATE)

    def smallest(model):
        about = ExplainRequest(path, load_model(model), target=TargetChoice("high"))
        return SmallestChange(about).run(Context())

    flips, rescues = smallest(frail), smallest(detector)
    assert flips.is_said and flips.flips[0].edit == "gain" and -8.8 <= flips.flips[0].level <= -7.96
    # A peak of 0.1 passes 0.15 at 3.52 dB.
    gain = next(each for each in rescues.flips if each.edit == "gain")
    assert not rescues.is_said and 3.52 <= gain.level <= 4.3
    after = rescues.before_and_after(load_audio(path), gain)[1]
    assert rescues.target.value(logits_of(load_model(detector), after)) == pytest.approx(
        gain.probability, abs=1e-5
    )
    assert "makes the model say “high”" in wording.smallest_verdict(rescues)[0]


@pytest.mark.parametrize("name", ["mood-cough", "mood"])
def test_the_examples_are_of_todays_clips_models_and_edits(name):
    """If this fails, run python -m recipes.stress_examples classifiers."""
    example, model = load_stress(RECORDED / f"{name}.json"), load_model(name)
    tried, column = example.failures[0]
    watched = TargetChoice(tried.watched).resolve(model.spec, np.zeros(4))
    heard = [watched.value(logits_of(model, clip)) for clip in example.before_and_after(tried, column)]
    assert heard == pytest.approx([tried.untouched.probability, tried.edited[column].probability], abs=0.02)
