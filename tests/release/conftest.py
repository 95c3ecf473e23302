"""What the manual of the release at 13348f6 promised, held through the commands, `core.api` and the pages.

That release made the values in `expected/`. To hold something more, copy this folder into a checkout of
that commit, run its tests there with `EARMARK_RECORD=1`, and bring back `expected/`.

Nothing here holds `auto`'s curves or costs, frequency maps, a new audit's findings, or any wording.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.release.inputs import HERE, write_inputs

RELEASE = "13348f6"


def differences(new, old, tolerance, where=""):
    """A later release may add keys, and change nothing."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            place = f"{where}/{key}"
            yield from differences(new[key], value, tolerance, place) if key in new else [f"{place} is gone"]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, pair in enumerate(zip(new, old, strict=True)):
            yield from differences(*pair, tolerance, f"{where}/{at}")
    elif new != (pytest.approx(old, abs=tolerance, rel=tolerance) if isinstance(old, float) else old):
        yield f"{where} was {old!r:.200} and is {new!r:.200}"


@pytest.fixture
def as_released(request):
    """`as_released(value)` asserts that plain data is what this test got from the release."""
    path = HERE / "expected" / f"{request.path.stem.removeprefix('test_')}.json"

    def check(value, tolerance=1e-4, part=""):
        name = f"{request.node.name} {part}".strip()
        text = json.dumps(value, default=lambda array: array.tolist())
        value = json.loads(text, parse_float=lambda number: round(float(number), 6))
        if os.environ.get("EARMARK_RECORD"):
            _record(path, name, value)
        assert list(differences(value, json.loads(path.read_bytes())[name], tolerance)) == []

    return check


def _record(path, name, value):
    checkout = Path(sys.modules["core"].__file__).parent
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=checkout, text=True)
    assert commit.startswith(RELEASE), "only the release may say what is expected"
    known = (json.loads(path.read_bytes()) if path.exists() else {}) | {name: value}
    lines = (f"{json.dumps(key)}: {json.dumps(known[key])}" for key in sorted(known))
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def read(value, names):
    return {name: getattr(value, name) for name in names.split()}


def columns(frame, names):
    """Some columns of a DataFrame as plain lists."""
    return {name: json.loads(frame[name].to_json(orient="values")) for name in names.split()}


@pytest.fixture
def run(earmark):
    """`run(*arguments)` gives a command's JSON, and asserts its exit code."""

    def json_of(*arguments, code=0):
        result = earmark(*arguments, "--json")
        assert result.code == code, result.err
        return result.json()

    return json_of


@pytest.fixture(scope="session")
def given(tmp_path_factory):
    """A user's files: clips, folders of two classes, spoken sentences, and models in Python files."""
    write_inputs(folder := tmp_path_factory.mktemp("given"))
    return SimpleNamespace(
        folder=folder,
        clip=folder / "beep.wav",
        few=folder / "few",
        spoken=folder / "spoken" / "corpus.csv",
        model=f"{folder / 'user_models.py'}:detect",
        detector=f"{folder / 'tone_models.py'}:spot",
        recognizer=f"{folder / 'tone_models.py'}:spell",
        sentences=folder / "sentences.csv",
        results=folder / "results.csv",
    )


@pytest.fixture
def released_workspace(home):
    """A workspace as the pages and commands of 1dceafe left it, moved to this test's `home`.

    It holds uploads, an explanation with typed truth, an audit with a finding marked spurious, a project with
    a pin (t20), an exclusion (t21), purposes and five results, transcripts, a script, a study and jobs.
    Beside them are the samples of every other format.
    """
    shutil.copytree(HERE.parent / "storage" / "version-1", home)
    return _unpacked("1dceafe", home)


@pytest.fixture
def workspace_13348f6(home):
    """A workspace that 13348f6 made from `write_inputs`, which are in its folder `given`. Never rebuild it.

    It holds every kind of result, marks, projects and choices, and no cache. `given` also has a trained probe
    and a regression set. The tuned recognizer and its recordings are gone, as if the user had moved them.
    """
    return _unpacked(RELEASE, home)


def _unpacked(commit, home):
    with tarfile.open(HERE / f"workspace-{commit}.tar.xz") as archive:
        archive.extractall(home, filter="data")
    for path in [*home.rglob("*.json"), *home.rglob("*.csv")]:
        saved = path.stat()
        path.write_bytes(path.read_bytes().replace(b"/tmp/earmark-home", home.as_posix().encode()))
        os.utime(path, ns=(saved.st_atime_ns, saved.st_mtime_ns))
    write_inputs(home / "given")
    return home
