from dataclasses import replace

import numpy as np
import pytest
import soundfile

from core.api import EarmarkError, load_audio, load_model
from core.corpora.clip_folder import FolderSource
from core.errors import Cancelled
from core.report.shortcuts import audit_text
from core.report.shortcuts.audit_report import audit_html
from core.shortcuts.audit.check import breakdown, columns_of, confusion
from core.shortcuts.audit.halves import Member, split_in_halves
from core.shortcuts.audit.result import Answer, keep_audit, load_audit
from core.shortcuts.audit.run import run_audit

KINDS = ["snippet", "hum", "noise floor", "bandwidth", "loudness", "leading silence"]


def audit(folder, model, **options):
    return run_audit(FolderSource(str(folder)), load_model(model), **options)


def found(result, label="marked"):
    return [each.suspect.kind for each in result.findings if each.suspect.label == label]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_cue_is_its_class_s_top_finding(planted, kind):
    result = audit(planted.folder(kind), planted.model(kind))
    assert result.accuracy == 1
    assert found(result)[0] == kind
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
    for source in top.suspect.sources:
        cut = load_audio(folder / source.name).between(source.where.start, source.where.end)
        assert planted.beep_level(cut[None, :2400])[0] > 0.008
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
    assert "no better than" in result.notes[0]


def test_too_few_clips_is_not_enough_evidence_and_copies_do_not_count(planted):
    folder = planted.folder("snippet", count=6)
    for path in list(folder.glob("*/*.wav")):
        path.with_stem(f"{path.stem} copy").write_bytes(path.read_bytes())
    result = audit(folder, planted.model("snippet"))
    assert (len(result.answers), result.tested, result.too_few) == (24, [], ["marked", "plain"])
    assert "not enough evidence" in audit_text.headline(result)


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
    result = run_audit(FolderSource(str(planted.folder("hum", count=6))), model)
    assert confusion(result.answers).to_numpy().tolist() == [[0, 6], [6, 0]]
    assert "wrong order" in result.notes[0] and "100% accurate" in result.notes[0]


def test_a_wrong_rate_is_named(planted):
    model = load_model(planted.model("hum"), sample_rate=16_000)
    result = run_audit(FolderSource(str(planted.folder("hum", count=6))), model)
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
    result = run_audit(FolderSource(str(folder)), load_model(lambda x: two(x)[:, 1], sample_rate=8000))
    assert result.accuracy == 1
    assert result.notes == ["The model's one output is taken to mean 'yes'."]


def test_a_stopped_audit_goes_on_and_other_weights_start_afresh(planted):
    source, function = FolderSource(str(planted.folder("snippet"))), planted.model("snippet")
    whole, calls = run_audit(source, load_model(function)), function.calls

    def with_fingerprint(function):
        model = load_model(function)
        return replace(model, spec=replace(model.spec, fingerprint="unchanged"))

    def stop(stage, done, total):
        if stage == "Testing the snippets":
            raise Cancelled("Cancelled.")

    with pytest.raises(Cancelled):
        run_audit(source, with_fingerprint(function), progress=stop)
    function.calls = 0
    assert run_audit(source, with_fingerprint(function)).tested == whole.tested
    assert function.calls < calls / 3
    assert run_audit(source, with_fingerprint(planted.model("hum"))).accuracy == 0.5


def test_a_saved_audit_is_retested_on_another_model(planted):
    folder = planted.folder("snippet")
    first = audit(folder, planted.model("snippet"))
    assert load_audit(keep_audit(first, "local")) == first
    again, mended = (audit(folder, planted.model(kind), earlier=first) for kind in ("snippet", "loudness"))
    assert [each.tests for each in again.findings] == [each.tests for each in first.findings]
    assert mended.findings == []
    assert sorted(each.earlier for each in mended.tested) == sorted(each.effect for each in first.findings)
    (folder / first.findings[0].suspect.sources[0].name).unlink()
    with pytest.raises(EarmarkError, match="is missing"):
        audit(folder, planted.model("snippet"), earlier=first)


def test_the_report_holds_its_sounds_and_keeps_text_as_text(planted):
    folder, model = planted.folder("snippet"), planted.model("snippet")
    model.labels = ["plain", "<b>marked"]
    rows = [
        f"{path.name},{path.parent.name.replace('m', '<b>m')},<i>{path.stem[-1]}"
        for path in folder.glob("*/*")
    ]
    (folder / "metadata.csv").write_text("\n".join(["file,label,<u>site", *rows]))
    result = audit(folder, model)
    page = audit_html(result, {result.findings[0].suspect.key: "Spurious"}).decode()
    assert "“&lt;b&gt;marked”" in page and "By &lt;u&gt;site" in page and "Marked spurious" in page
    assert not any(tag in page for tag in ("<b>marked", "<u>", "<i>0", "<script", "http"))
    assert page.count('src="data:audio/wav') >= len(result.findings[0].gallery) + 2


def test_speakers_are_kept_apart_unless_a_class_has_only_one():
    def members(speaker_of):
        return [
            Member(f"{label}{n}", f"{label}{n}", label, speaker_of(label, n), 0)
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
