"""`version-1/` has a sample of each format, some with made-up figures. Never rebuild it: add a new folder."""

import errno
import importlib
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from core.api import Explanation
from core.errors import EarmarkError
from core.jobs.inventory import KINDS, WORK, inventory, numbered
from core.jobs.job import list_jobs
from core.models.loading import load_model
from core.storage.documents import ResultKind
from core.storage.workspace import ASSETS, PROJECT
from tests.release.conftest import differences

SAMPLES = Path(__file__).with_name("version-1")
CLIP = ASSETS / "clips" / "drums-3.flac"
# Each opens a file and saves it again in its place.
RESAVE = {
    "explanation": lambda path: Explanation.load(path).save(path),
    **{
        kind.name: lambda path, kind=kind: kind.save(kind.load(path), path)
        for kind in KINDS
        if kind.name in ("benchmark", "story", "audit", "ranking", "study", "repair", "repair-study")
    },
}


@pytest.fixture
def stored(home):
    shutil.copytree(SAMPLES, home)
    return {
        json.loads(path.read_bytes())["format"].removeprefix("earmark."): path
        for path in home.rglob("*.json")
    }


@pytest.mark.parametrize("kind", RESAVE)
def test_a_result_opens_whole(stored, kind):
    before = json.loads(stored[kind].read_bytes())
    RESAVE[kind](stored[kind])
    before.pop("version")
    found = differences(json.loads(stored[kind].read_bytes()), before, 1e-9)
    assert [each for each in found if not each.endswith("/trust/moments is gone")] == []  # nothing shows them


def test_another_result_does_not_replace_a_stored_one(stored):
    other = replace(Explanation.load(stored["explanation"]), clip_name="other.wav")
    with pytest.raises(EarmarkError, match="--overwrite"):
        other.save(stored["explanation"])


def test_jobs_and_models_open(stored, home):
    (job,) = list_jobs("local", "study")
    assert (job.status().state, job.request["by"]) == ("done", None)
    shutil.copy(ASSETS / "models" / "drums" / "weights.safetensors", stored["model"].parent)
    assert load_model(stored["model"].parent).labels == tuple(
        json.loads(stored["model"].read_bytes())["labels"]
    )


def test_everything_is_listed_for_its_owner_alone_and_a_damaged_file_hides_nothing(stored, home):
    (home / (old_cache := "owners/local/benchmarks/clips/clip.json")).unlink()
    stored["audit"].write_bytes(stored["audit"].read_bytes()[:500])
    items = inventory("local")
    titles = {each.heading: each.title for each in items if each.heading != WORK}
    assert titles.pop("Audit").startswith("Unreadable")
    assert sorted(titles) == ["Benchmark", "Explanation", "Planted cue", "Ranking", "Repair", "Study"]
    assert not any("Unreadable" in each for each in titles.values())
    assert inventory("someone-else") == []
    for item in items:
        item.delete()
    left = [path for path in home.rglob("*") if path.is_file()]
    assert [path.name for path in left] == ["choices.json"] and inventory("local") == []
    listed = (path for path in SAMPLES.rglob("*") if path.is_file() and path != SAMPLES / old_cache)
    sizes = [path.stat().st_size for path in listed if path.name != "choices.json"]
    assert (
        sum(each.size for each in items)
        == sum(sizes) - (SAMPLES / stored["audit"].relative_to(home)).stat().st_size + 500
    )


def test_every_kind_of_result_is_in_the_table():
    files = (path for path in (PROJECT / "core").rglob("*.py") if "ResultKind" in path.read_text("utf-8"))
    modules = (
        importlib.import_module(".".join(path.relative_to(PROJECT).with_suffix("").parts)) for path in files
    )
    kinds = {
        each.name for module in modules for each in vars(module).values() if isinstance(each, ResultKind)
    }
    assert kinds == {kind.name for kind in KINDS}
    assert len({kind.folder for kind in KINDS}) == len(KINDS)


def test_of_like_titles_the_oldest_keeps_its_name():
    assert numbered(["a", "b", "a", "a"]) == ["a (3)", "b", "a (2)", "a"]


def test_a_full_disk_is_named_and_spoils_nothing(earmark, home, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def files():
        kept = (path for path in tmp_path.rglob("*") if path.suffix != ".sqlite")  # which never calls fsync
        return {path: path.read_bytes() for path in kept if path.is_file()}

    command = ["explain", CLIP, "--model", "drums", "--method", "rf", "--out", tmp_path / "result.json"]
    assert earmark(*command, "--queries", 30).code == 0
    before = files()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        run = earmark(*command, "--queries", 60)
    assert run.code == 2 and "The disk is full" in run.err
    assert files() == before
    assert earmark(*command, "--queries", 60).code == 0


def test_the_manual_gives_each_kind_its_version_and_folder():
    manual = (PROJECT / "docs" / "file-formats.md").read_text(encoding="utf-8")
    rows = (f"| `earmark.{kind.name}` | {kind.version} | `{kind.folder}/`" for kind in KINDS)
    assert [row for row in rows if row not in manual] == []
