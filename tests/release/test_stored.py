"""What the releases stored opens whole through `core.api` and the commands. The pages have their own file."""

import json

import numpy as np
import pytest
from scipy.special import logit

from core import api
from tests.release.conftest import columns, read

EVENT = "start end role without alone low_hz high_hz"
CHANGES = ("new", "gone", "changed", "failed")


@pytest.fixture
def stored(workspace_13348f6):
    """`stored(folder)` gives the results in one of the owner's folders."""
    return lambda folder: sorted(workspace_13348f6.glob(f"owners/local/{folder}/*.json"))


@pytest.fixture
def mine(workspace_13348f6):
    return workspace_13348f6 / "given"


def explained(result):
    facts = read(
        result, "target probability segment_seconds importance signed fidelity queries passes warnings"
    )
    trust = result.trust and {
        "stability": result.trust.stability,
        "tests": [
            each and read(each, "top random") for each in (result.trust.deletion, result.trust.insertion)
        ],
    }
    return facts | {
        "trust": trust,
        "events": [read(each, EVENT) for each in result.events],
        "detections": [read(each, "start end") | read(each.best, "start") for each in result.detections],
        "regions": [read(each, "start end") for each in result.regions(0.2)],
    }


def opened_twice(kind, path, describe, folder):
    """What a result holds, which must survive being saved in today's format."""
    found = describe(result := kind.load(path))
    result.save(folder / "again.json")
    result.save(folder / "report.html")
    np.testing.assert_equal(describe(kind.load(folder / "again.json")), found)
    return found


def test_explanations_of_1dceafe(as_released, released_workspace):
    """That release had no events. The moments that its `auto` stored in their place open as events."""
    paths = sorted(released_workspace.glob("owners/*/explanations/*/*"))
    results, moments = list(map(api.Explanation.load, paths)), 0
    for path, result in zip(paths, results, strict=True):
        stored = (json.loads(path.read_bytes()).get("trust") or {}).get("moments", [])
        assert [(e.start, e.end, e.role, logit(e.without)) for e in result.events] == [
            (e["start"], e["end"], e["role"], pytest.approx(e["without"], abs=1e-4)) for e in stored
        ]
        moments += len(stored)
    assert moments
    as_released([explained(each) | {"events": []} for each in results])


def test_audits_of_1dceafe(as_released, released_workspace):
    as_released(
        [audited(api.Audit.load(path)) for path in sorted(released_workspace.glob("*/*/audits/*.json"))]
    )


def test_explanations(as_released, stored, tmp_path):
    """Of `auto` and SHAP, a sound, a stretch, a long recording, and two detectors' default pooling."""
    found = {
        path.parent.name: opened_twice(api.Explanation, path, explained, tmp_path)
        for path in stored("explanations/*")
    }
    assert len(found) == 8
    as_released(found)


def test_a_stored_sound_is_still_lifted_out(as_released, stored):
    found = {}
    for path in stored("explanations/*"):
        result = api.Explanation.load(path)
        if result.events:
            clips = result.lifted(result.events[0])
            found[path.parent.name] = [
                [each.seconds, 20 * np.log10(each.samples.std()).item()] for each in clips
            ]
    as_released(found, 0.01)


def test_words(as_released, stored, tmp_path):
    def describe(word):
        return explained(word) | {"findings": len(word.findings), "fixes": [fix.text for fix in word.fixes]}

    as_released([opened_twice(api.WordExplanation, path, describe, tmp_path) for path in stored("words/*")])


def audited(audit):
    return {
        "findings": columns(audit.to_frame(), "label kind effect low high suspicious mark"),
        "accuracy": audit.accuracy,
    }


def test_an_audit_keeps_its_findings_and_marks(as_released, run, stored, mine, tmp_path):
    (path,) = stored("audits")
    as_released(found := opened_twice(api.Audit, path, audited, tmp_path))
    command = ["audit", mine / "clips", "--model", f"{mine}/user_models.py:detect"]
    retested = run(*command, "--retest", path)["findings"]
    assert [(each["kind"], each["mark"]) for each in retested if each["mark"]] == [("snippet", "expected")]
    assert len(retested) == len(found["findings"]["kind"])


def test_an_audit_is_a_baseline(earmark, stored, mine):
    """A later audit may find more, and so fail. It must know the marked beep again."""
    options = ["--model", f"{mine}/user_models.py:detect", "--baseline", *stored("audits"), "--json"]
    result = earmark("audit", mine / "clips", *options)
    found = result.json()
    assert result.code == int(found["failed"]) and set(CHANGES) <= set(found)
    assert [each["label"] for each in found["findings"] if each["mark"] == "expected"] == ["beep"]


def test_an_audit_of_the_data(as_released, earmark, stored, mine, tmp_path):
    (path,) = stored("data-audits")
    figures = "label kind auc shuffled p"
    as_released(opened_twice(api.DataAudit, path, lambda audit: columns(audit.to_frame(), figures), tmp_path))
    found = earmark("audit", mine / "clips", "--baseline", path, "--json").json()
    assert set(CHANGES) <= set(found) and len(found["new"]) < len(found["findings"])


def test_a_stress_test_is_a_baseline(as_released, run, stored, mine, tmp_path):
    def describe(test):
        return columns(test.to_frame(), "edit level flipped low high flips clips wrong broken rescued")

    (path,) = stored("stress")
    as_released(opened_twice(api.Stress, path, describe, tmp_path))
    command = ["stress", mine / "few", "--baseline", path, "--model"]
    same = run(*command, f"{mine}/user_models.py:detect")
    assert [same[key] for key in CHANGES] == [[], [], [], False] and len(same["conditions"]) == 4


def test_a_recognizers_stress_test_and_regression_set(as_released, run, stored, mine, tmp_path):
    def describe(test):
        return columns(test.to_frame(), "edit level wer low high clean_wer rise_low rise_high")

    (path,) = stored("speech-stress")
    as_released(opened_twice(api.SpeechStress, path, describe, tmp_path))
    options = ["--recognizer", f"{mine}/tone_models.py:spell", "--baseline"]
    for source, baseline, wer in (
        (mine / "spoken" / "corpus.csv", path, 0.5),
        (mine / "hard-cases",) * 2 + (1,),
    ):
        found = run("stress", source, *options, baseline)
        assert [found[key] for key in CHANGES] == [[], [], [], False] and found["conditions"][0]["wer"] == wer


def test_a_trained_probe_answers_as_it_did(as_released, run, mine):
    options = ["--model", mine / "probe", "--target", "beep", "--method", "lr", "--queries", 30]
    as_released(
        [run("explain", clip, *options)["probability"] for clip in sorted(mine.glob("few/*/f[04].wav"))], 0.01
    )
