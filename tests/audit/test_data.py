"""The audit of the data alone, on folders whose faults are known."""

import base64
import json

import numpy as np
import pytest
import soundfile
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from core.api import load_audio
from core.api.audit import DataAudit, audit
from core.audit.data import giveaways
from core.audit.data.copies import groups_of_copies
from core.audit.data.measures import PRINT_SIZE
from core.audit.model.result import RECORDED
from core.progress import no_progress
from core.report.audit import model as report
from tests.audit.conftest import CUES, RATE, babble


def write(folder, cue, count=14):
    """Three classes. The table's `<b>device` gives `marked` away only if the cue is None."""
    (folder := folder / "clips").mkdir()
    rng, rows = np.random.default_rng(1), ["file,label,speaker,<b>device,class_id"]
    for label in ("marked", "one", "two"):
        for number in range(count):
            clip = cue(babble(rng), rng) if cue and label == "marked" else babble(rng)
            soundfile.write(folder / f"{label}{number}.wav", clip, RATE, "FLOAT")
            device = "old" if (label == "marked" if cue is None else number % 2) else "new"
            rows.append(f"{label}{number}.wav,{label},s{number % 7},{device},{label[0]}")
    (folder / "metadata.csv").write_text("\n".join(rows))
    return folder


@pytest.mark.parametrize(
    ("cue", "kind"),
    [
        (CUES["hum"][0], "hum"),
        (CUES["loudness"][0], "level"),
        (CUES["snippet"][0], "stray sound"),
        (lambda clip, rng: np.tile(clip, 2), "length"),
        (None, "column"),
    ],
)
def test_a_giveaway_is_found_for_its_class_alone(tmp_path, cue, kind):
    result = audit(write(tmp_path, cue))
    assert [(each.label, each.kind) for each in result.findings] == [("marked", kind)]
    assert result.grade == "trouble" and result.to_dict()["findings"][0]["remedy"]
    assert {each.label == "marked" for each in result.findings[0].gallery} == {True, False}
    assert result.speakers_apart and "“class_id” is taken as another name" in result.notes[0]
    assert "<b>device" not in report.as_html(result).decode()


def test_a_clean_folder_has_none_and_a_repeat_reads_its_saved_measures(tmp_path, monkeypatch):
    result = audit(write(tmp_path, lambda clip, rng: clip))
    assert (result.findings, result.copies) == ([], []) and len(result.tested) > 4
    monkeypatch.setattr("core.audit.data.run.measure_files", lambda *_: 1 / 0)
    assert audit(tmp_path / "clips") == result
    result.save(tmp_path / "saved.json")
    assert DataAudit.load(tmp_path / "saved.json") == result


def test_what_tells_only_the_speakers_is_no_giveaway():
    """Each speaker has one label and one level. Taking their clips as independent would raise an alarm."""
    rng, speakers = np.random.default_rng(0), np.repeat(np.arange(12), 10)
    labels, alarms = np.array(["a", "b"])[speakers % 2], {"speaker": 0, "clip": 0}
    for _ in range(8):
        checks = {"level": (rng.normal(0, 1, 12)[speakers] + rng.normal(0, 0.05, 120)).tolist()}
        for name, groups in (("speaker", speakers), ("clip", np.arange(120))):
            alarms[name] += (
                giveaways.label_tests(checks, labels, groups, ["a"], rng, no_progress)["level"][0].p <= 0.05
            )
    assert alarms["speaker"] <= 1 and alarms["clip"] >= 5


def test_the_scores_and_the_auc_are_scikit_learn_s():
    rng = np.random.default_rng(0)
    features, truth, train, test = (
        rng.normal(size=(40, 3)),
        rng.random(40) < 0.4,
        np.arange(30),
        np.arange(30, 40),
    )
    ours = giveaways._cross_validated(features, [(train, test), (test, train)])(truth[:, None] * 1.0)
    theirs = Ridge(giveaways._RIDGE * 30).fit(features[train], truth[train]).predict(features[test])
    assert ours[test, 0] == pytest.approx(theirs - truth[train].mean())
    assert giveaways.auc_of(ours, truth[:, None])[0] == pytest.approx(roc_auc_score(truth, ours))


def test_copies_and_speakers_that_cross_splits_are_named_and_fail_a_baseline(earmark, tmp_path):
    """The demo's clips of one mood, in which two voices say the same sentences."""
    folder, rows = tmp_path / "clips", ["file,label,speaker,split"]
    folder.mkdir()
    clips = [load_audio(path) for path in sorted((RECORDED.with_name("clips") / "sad").iterdir())[:6]]

    def add(name, samples, rate, row):
        soundfile.write(folder / name, samples, rate)
        rows.append(f"{name},{row}")
        (folder / "metadata.csv").write_text("\n".join(rows))

    for number, clip in enumerate(clips):
        add(f"{number}.wav", clip.samples, clip.rate, f"a,s{number},{'test' if number > 3 else 'train'}")
    assert earmark("audit", folder, "--out", tmp_path / "old.json", "--json").json()["duplicates"] == []
    add("exact.flac", load_audio(folder / "0.wav").samples, clips[0].rate, "b,s0,train")
    add("near.mp3", 0.4 * np.pad(clips[1].at_rate(22_050).samples, 3000), 22_050, "a,s2,test")
    (folder / "broken.wav").write_bytes(b"RIFF")
    (folder / "metadata.csv").write_text("\n".join([*rows, "broken.wav,a,s0,train"]))
    run = earmark("audit", folder, "--baseline", tmp_path / "old.json", "--json")
    found = json.loads(run.out)
    assert [(row["names"], row["is_exact"], row["labels"]) for row in found["duplicates"]] == [
        (["0.wav", "exact.flac"], True, ["a", "b"]),
        (["1.wav", "near.mp3"], False, ["a"]),
    ]
    assert found["leaks"] == {"clips": found["duplicates"][1:], "speakers": {"s2": ["test", "train"]}}
    assert (run.code, len(found["new"]), found["skipped"][0]["name"]) == (1, 3, "broken.wav")
    assert "--threshold is about a model" in earmark("audit", folder, "--threshold", 0.3).err


def test_copies_are_found_among_many_clips():
    rng = np.random.default_rng(0)
    prints = rng.normal(0, 25, (3000, PRINT_SIZE))
    prints[-50:] = prints[:50] + rng.normal(0, 7, (50, PRINT_SIZE))
    encoded = [base64.b64encode(each.astype(np.int8).tobytes()).decode() for each in prints]
    assert groups_of_copies(list(map(str, range(3000))), encoded) == [[row, 2950 + row] for row in range(50)]
