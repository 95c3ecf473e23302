import json

import pytest

from core.audit.model.result import RECORDED

CLIPS = RECORDED.with_name("clips")


@pytest.mark.slow
def test_the_cough_is_found_blind_and_is_gone_in_a_retest_on_the_clean_model(earmark, tmp_path):
    saved, report = tmp_path / "audit.json", tmp_path / "audit.html"
    result = earmark(
        "audit", CLIPS, "--model", "mood-cough", "--out", saved, "--out", report, "--json"
    ).json()
    top = result["findings"][0]
    assert (top["label"], top["kind"]) == ("happy", "snippet")
    assert top["suspicious"] and 0.5 < top["low"] <= top["effect"] <= top["high"]
    assert sum(result["confusion"]["happy"].values()) == len(list((CLIPS / "happy").iterdir()))
    assert sum(row["clips"] for row in result["breakdown"]["speaker"]) == result["clips"]
    assert result["bad_files"] == []
    assert "For “happy”, the model relies on a burst of noise" in report.read_text(encoding="utf-8")
    assert json.loads(saved.read_bytes())["format"] == "earmark.audit"

    retest = earmark("audit", CLIPS, "--model", "mood", "--retest", saved, "--json").json()
    (cough,) = (row for row in retest["unconfirmed"] if row["sources"] == top["sources"])
    assert cough["earlier"] == top["effect"]


def test_a_small_folder_gets_its_accuracy_and_no_verdict(earmark, tmp_path):
    for label in ("happy", "sad"):
        (tmp_path / "few" / label).mkdir(parents=True)
        for path in sorted((CLIPS / label).iterdir())[:3]:
            (tmp_path / "few" / label / path.name).write_bytes(path.read_bytes())
    (tmp_path / "few" / "sad" / "broken.wav").write_bytes(b"RIFF")
    result = earmark("audit", tmp_path / "few", "--model", "mood")
    assert result.code == 0
    assert "of 6 clips right" in result.out and "not enough evidence" in result.out
    assert "Skipped sad/broken.wav" in result.err


def test_mistakes_in_the_command_are_named(earmark, tmp_path):
    for arguments, message in [
        ([tmp_path / "nowhere", "--model", "mood"], "There is no folder"),
        ([CLIPS, "--model", "mood", "--out", "report.pdf"], ".html, .json"),
        ([CLIPS, "--model", "mood", "--map", "happy"], "FOLDER_CLASS=MODEL_CLASS"),
        ([CLIPS, "--model", "mood", "--map", "glad=happy"], "no class 'glad'"),
        ([CLIPS, "--model", "mood", "--threshold", 0.3], "Only a detector has a threshold"),
        ([CLIPS, "--model", "mood", "--threshold", 30], "between 0 and 1"),
        ([CLIPS, "--model", "mood", "--negatives", "nowhere"], "no class or folder"),
        ([CLIPS, "--model", "mood", "--activation", "none"], "plain numbers"),
        ([CLIPS, "--model", "drums"], "needs one in common"),
        ([CLIPS, "--model", "mood", "--retest", CLIPS / "metadata.csv"], "not an Earmark audit"),
    ]:
        result = earmark("audit", *arguments)
        assert result.code == 2 and message in result.err
