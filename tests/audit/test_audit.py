from dataclasses import replace

import numpy as np
import pytest
import soundfile

from core.api import EarmarkError, load_audio, load_model
from core.api.audit import Audit, audit
from core.audit.model.accuracy import breakdown, columns_of, confusion
from core.audit.model.halves import Member, split_in_halves
from core.audit.model.result import Answer
from core.errors import Cancelled
from core.report.audit import cards
from core.report.audit import model as report

KINDS = ["snippet", "hum", "noise floor", "bandwidth", "loudness", "leading silence"]


def found(result, label="marked"):
    return [each.suspect.kind for each in result.findings if each.suspect.label == label]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_cue_is_its_class_s_top_finding(planted, kind):
    result = audit(planted.folder(kind), planted.model(kind))
    assert result.accuracy == 1
    assert found(result)[0] == kind and result.grade == "trouble"
    assert [row["kind"] for row in result.to_dict()["findings"] if row["grade"] == "trouble"] == [kind]
    best = next(each.best for each in result.findings if each.suspect.kind == kind)
    assert 0.5 < best.low <= best.effect <= best.high <= 1


@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_cue_that_the_model_ignores_is_suspected_and_cleared(planted, kind):
    result = audit(planted.folder(kind), planted.model("hum" if kind == "loudness" else "snippet"))
    assert kind in [each.suspect.kind for each in result.tested]
    assert result.findings == []


def test_the_gallery_holds_a_cue_that_only_half_of_the_class_has(planted):
    folder = planted.folder("snippet", count=24, share=0.5)
    top = audit(folder, planted.model("snippet")).findings[0]
    assert (top.suspect.label, top.suspect.kind) == ("marked", "snippet")
    cuts = [load_audio(folder / s.name).between(s.where.start, s.where.end) for s in top.suspect.sources]
    # The least typical comes last, and for some splits of the clips it is a stray.
    assert len(cuts) > 3 and all(planted.beep_level(cut[None, :2400])[0] > 0.008 for cut in cuts[:-1])
    assert len(top.gallery) >= 3
    assert [sound.probability > 0.5 for sound in top.example] == [True, False]


def test_a_model_that_answers_at_random_has_no_findings(planted):
    rng = np.random.default_rng(0)
    model = planted.model("snippet")

    def noisy(waveforms):
        return rng.normal(0, 0.3, (len(waveforms), 2))

    noisy.__dict__.update(model.__dict__)
    result = audit(planted.folder("hum"), noisy)
    assert result.findings == []


def test_a_model_that_always_gives_one_answer_is_called_no_better_than_that(planted):
    model = load_model(lambda x: np.tile([2, 0], (len(x), 1)), labels=["plain", "marked"], sample_rate=8000)
    (note,) = audit(planted.folder("hum", count=6), model).notes
    assert "no better than always giving one answer, which would get 50% right" in note


def test_too_few_clips_is_not_enough_evidence_and_copies_do_not_count(planted):
    folder = planted.folder("snippet", count=4)
    for path in list(folder.glob("*/*.wav")):
        path.with_stem(f"{path.stem} copy").write_bytes(path.read_bytes())
    result = audit(folder, planted.model("snippet"))
    assert (len(result.answers), result.tested, result.too_few) == (16, [], ["marked", "plain"])
    assert "not enough evidence" in report.headline(result)


def test_unusable_files_are_listed_and_skipped(planted):
    folder = planted.folder("snippet", count=4)
    (folder / "marked" / "a-broken.wav").write_text("not audio")
    soundfile.write(folder / "plain" / "odd-length.wav", np.ones(1234) / 2, 8000)
    (folder / "unknown").mkdir()
    soundfile.write(folder / "unknown" / "x.wav", np.zeros(8000), 8000)
    result = audit(folder, planted.model("snippet"))
    assert len(result.answers) == 8
    assert "cannot be read as audio" in result.skipped["marked/a-broken.wav"]
    assert "failed on a batch" in result.skipped["plain/odd-length.wav"]
    assert result.skipped["unknown/x.wav"] == "The model has no class 'unknown'."


def test_a_wrong_label_order_is_named(planted):
    model = load_model(planted.model("hum"), labels=["marked", "plain"])
    result = audit(planted.folder("hum", count=6), model)
    assert confusion(result.answers).to_numpy().tolist() == [[0, 6], [6, 0]]
    assert "wrong order" in result.notes[0] and "100% accurate" in result.notes[0]


def test_a_wrong_rate_is_named(planted):
    model = load_model(planted.model("hum"), sample_rate=16_000)
    result = audit(planted.folder("hum", count=6), model)
    assert "At 8000 Hz, not 16000, the model gets 100%" in result.notes[0]


def test_classes_are_matched_whatever_their_case_or_else_refused(planted):
    folder, model = planted.folder("hum", count=2), planted.model("hum")
    (folder / "marked").rename(folder / "MARKED")
    assert audit(folder, model).accuracy == 1
    model.labels = ["cat", "dog"]
    with pytest.raises(EarmarkError, match="MARKED, plain, and the model's are cat, dog"):
        audit(folder, model)


def test_a_model_with_one_output_and_no_labels_says_how_it_was_read(planted):
    folder, two = planted.folder("hum", count=2), planted.model("hum")
    (folder / "marked").rename(folder / "yes")
    result = audit(folder, load_model(lambda x: two(x)[:, 1], sample_rate=8000))
    assert result.accuracy == 1
    assert result.notes == ["The model's one output is taken to mean 'yes'."]


def test_a_stopped_audit_goes_on_and_a_damaged_step_is_made_again(planted, home):
    folder, function = planted.folder("snippet"), planted.model("snippet")
    whole, calls = audit(folder, function), function.calls
    model = load_model(function)
    model = replace(model, spec=replace(model.spec, fingerprint="as if from a file"))

    def stop(stage, done, total):
        if stage == "Trying the clips":
            raise Cancelled("Cancelled.")

    with pytest.raises(Cancelled):
        audit(folder, model, progress=stop)
    function.calls = 0
    assert audit(folder, model).tested == whole.tested
    assert function.calls < calls / 2  # the mild edits are still to do, and saved answers are checked
    for saved in home.rglob("tables/*.sqlite"):
        saved.write_bytes(b"damaged")
    again = audit(folder, model)
    assert (again.tested, again.answers) == (whole.tested, whole.answers)


def test_a_model_whose_weights_file_changed_is_audited_afresh(planted, tmp_path):
    """Both sets of weights give the same answer for the first clip."""
    folder = planted.folder("loudness", count=3)
    (tmp_path / "mine.py").write_text(
        "import numpy as np\nfrom pathlib import Path\n"
        "bar = float(Path(__file__).with_name('weights.txt').read_text())\n"
        "def model(x): return np.c_[np.zeros(len(x)), np.where(x.std(axis=1) > bar, 9, -9)]\n"
        "model.labels, model.sample_rate = ['plain', 'marked'], 8000\n"
    )
    for bar, accuracy in (("0.06", 1), ("0.001", 0.5)):
        (tmp_path / "weights.txt").write_text(bar)
        assert audit(folder, f"{tmp_path / 'mine.py'}:model").accuracy == accuracy


def test_a_test_names_its_control_and_what_the_untouched_clips_get(planted):
    folder, two = planted.folder("snippet"), planted.model("snippet")

    def model(waveforms):
        """Any edit makes it less sure, so the control is not the untouched clip."""
        is_edited = np.array([each.tobytes() not in untouched for each in waveforms])
        return np.c_[
            np.zeros(len(waveforms)), np.where(two(waveforms)[:, 1] > 0, 3, np.where(is_edited, -2, -6))
        ]

    untouched = {load_audio(path).samples.tobytes() for path in folder.glob("*/*")}
    top = audit(folder, load_model(model, labels=two.labels, sample_rate=8000)).findings[0]
    (line,) = (each for each in cards.evidence(top) if each.startswith("Pasted"))
    assert "it gives “marked” 95%. The control, another snippet in its place, gives 12%" in line
    assert line.endswith("Untouched, those clips get 0.2%.")


def test_a_saved_audit_is_retested_on_another_model(planted, tmp_path):
    folder = planted.folder("snippet")
    first = audit(folder, planted.model("snippet"))
    first.save(tmp_path / "first.json")
    saved = Audit.load(tmp_path / "first.json")
    assert saved.tested == [replace(each, gallery=(), example=()) for each in first.tested]
    assert (saved.answers, saved.data) == (first.answers, first.data.without_sounds())
    again, mended = (audit(folder, planted.model(kind), retest=saved) for kind in ("snippet", "loudness"))
    assert [each.tests for each in again.findings] == [each.tests for each in first.findings]
    assert mended.findings == []
    assert (
        report.headline(mended).startswith("Retest") and "Anything new" in mended.to_dict()["not_checked"][0]
    )
    with pytest.raises(EarmarkError, match="no findings to retest"):
        audit(folder, planted.model("hum"), retest=mended)
    assert sorted(each.earlier for each in mended.tested) == sorted(each.effect for each in first.findings)
    (folder / first.findings[0].suspect.sources[0].name).unlink()
    with pytest.raises(EarmarkError, match="is missing"):
        audit(folder, planted.model("snippet"), retest=first)


def test_the_report_holds_its_sounds_and_keeps_text_as_text(planted):
    folder, model = planted.folder("noise floor", count=6), planted.model("noise floor")
    model.labels = ["plain", "<b>marked"]
    rows = [
        f"{path.name},{path.parent.name.replace('m', '<b>m')},<i>{int(path.stem[-1]) % 2}"
        for path in folder.glob("*/*")
    ]
    (folder / "metadata.csv").write_text("\n".join(["file,label,<u>site", *rows]))
    result = audit(folder, model)
    page = report.as_html(result.with_marks({result.findings[0].suspect.key: "spurious"})).decode()
    assert "“&lt;b&gt;marked”" in page and "By &lt;u&gt;site" in page and "Marked spurious" in page
    assert not any(tag in page for tag in ("<b>marked", "<u>", "<i>0", "<script", "http"))
    assert page.count('src="data:audio/wav') >= len(result.findings[0].gallery) + 2


def test_speakers_are_kept_apart_unless_a_class_has_only_one():
    def members(speaker_of):
        return [
            Member(f"{label}{n}", f"{label}{n}", label, speaker_of(label, n), {})
            for label in "ab"
            for n in range(20)
        ]

    halves = split_in_halves(members(lambda label, n: f"s{n % 4}"), np.random.default_rng(0))
    assert halves.speakers_apart and halves.testable == ["a", "b"]
    assert not {each.speaker for each in halves.suggesting} & {each.speaker for each in halves.confirming}
    halves = split_in_halves(members(lambda label, n: label), np.random.default_rng(0))
    assert not halves.speakers_apart and halves.testable == ["a", "b"]


def test_results_break_down_by_any_column_that_groups_them():
    answers = [
        Answer(
            f"{n}",
            "a",
            "b" if n < 5 else "a",
            1,
            {"id": f"x{n}", "device": "old" if n < 10 else "new", "seconds": f"{n / 2}"},
        )
        for n in range(20)
    ]
    assert columns_of(answers) == ["device", "seconds"]
    old, new = breakdown(answers, "device")
    assert (old.value, old.accuracy, new.accuracy) == ("old", 0.5, 1)
    assert (old.low, old.high) == pytest.approx((0.2366, 0.7634), abs=1e-4)  # Wilson's, for 5 of 10
    worst = breakdown(answers, "seconds")[0]
    assert (worst.value, worst.accuracy) == ("0 to 2", 0)
