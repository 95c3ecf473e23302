import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from core.api.audit import Audit, audit
from core.audit.model.result import AUDITS, RECORDED, mark_finding, open_audit
from core.storage.choices import change_choice
from tests.release.conftest import released_workspace, workspace_13348f6  # noqa: F401


def test_a_mark_belongs_to_its_audit_and_outlives_a_repeat(planted):
    folder, model = planted.folder("noise floor", count=5), planted.model("noise floor")
    first = audit(folder, model)
    path, key = AUDITS.path_of(first), first.findings[0].suspect.key
    other = AUDITS.store(replace(first, model=replace(first.model, source="another")))
    made_at = path.stat().st_mtime_ns
    mark_finding(path, "local", key, "spurious")
    assert json.loads(path.read_bytes())["tested"][0]["mark"] == "spurious"
    assert path.stat().st_mtime_ns == made_at
    assert open_audit(other, "local").marks == {}
    assert audit(folder, model).marks == {key: "spurious"}
    mark_finding(path, "local", key, None)
    assert open_audit(path, "local").marks == {}


def test_marks_made_at_once_are_all_kept():
    path = AUDITS.store(example := AUDITS.load(RECORDED))
    keys = [each.suspect.key for each in example.tested]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda key: mark_finding(path, "local", key, "expected"), keys))
    assert len(keys) > 3 and AUDITS.load(path).marks == dict.fromkeys(keys, "expected")


def test_each_owner_marks_the_example_without_changing_it():
    before, key = RECORDED.read_bytes(), AUDITS.load(RECORDED).findings[0].suspect.key
    mark_finding(RECORDED, "one", key, "spurious")
    assert (open_audit(RECORDED, "one").marks, open_audit(RECORDED, "two").marks) == ({key: "spurious"}, {})
    assert RECORDED.read_bytes() == before


def test_the_release_s_marks_are_carried_over_and_can_be_cleared(released_workspace):  # noqa: F811
    change_choice("local", "explain.method", lambda _: "rf")  # which writes their file in today's version
    (path,) = (each for each in AUDITS.paths() if AUDITS.load(each).marks)
    ((key, mark),) = open_audit(path, "local").marks.items()
    assert mark == "spurious"
    mark_finding(path, "local", key, None)
    assert open_audit(path, "local").marks == {}


def test_a_mark_on_the_release_s_example_goes_to_the_same_cough(workspace_13348f6):  # noqa: F811
    cough, other = (each.suspect for each in AUDITS.load(RECORDED).findings[:2])
    assert (cough.label, cough.kind) == ("happy", "snippet")
    mark_finding(RECORDED, "local", other.key, "expected")
    assert open_audit(RECORDED, "local").marks == {cough.key: "spurious", other.key: "expected"}


def test_stored_wording_becomes_the_timbre_that_gives_it(workspace_13348f6):  # noqa: F811
    (path,) = (each for each in AUDITS.paths() if json.loads(each.read_bytes())["version"] == 2)
    stored = [
        each for each in json.loads(path.read_bytes())["tested"] if each["suspect"]["kind"] == "snippet"
    ]
    snippets = [each for each in AUDITS.load(path).tested if each.suspect.kind == "snippet"]
    assert stored and [f.timbre.words for f in snippets] == [
        f["in_band"] or f["suspect"]["about"] for f in stored
    ]


def test_other_wording_changes_no_mark_and_no_comparison():
    old = Audit.load(RECORDED)
    old = old.with_marks({old.findings[0].suspect.key: "expected"})
    reworded = [replace(each, suspect=replace(each.suspect, about="ein Ton")) for each in old.tested]
    new = replace(old, tested=reworded)
    assert (new.marks, len(new.findings), new.compare(old).changes) == (old.marks, len(old.findings), [])
