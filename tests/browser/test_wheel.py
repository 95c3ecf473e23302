"""The built wheel, in an environment of its own. Only its dependencies are borrowed from this one."""

import ast
import json
import os
import re
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from examples import beeps
from tests.browser.conftest import ROOT, running_app


@pytest.mark.skipif(os.name != "posix", reason="the environment's layout")
def test_the_installed_wheel_runs_each_job_and_serves(tmp_path, page, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    pip, python = [sys.executable, "-m", "pip", "--quiet"], tmp_path / "env" / "bin" / "python"
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT], check=True)
    venv.create(tmp_path / "env", symlinks=True)
    subprocess.run([*pip, "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl")], check=True)
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    assert sorted(each.name.split("-")[0] for each in packages.iterdir()) == ["earmark", "earmark"]
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    earmark = [python.with_name("earmark")]

    def run(*arguments):
        return json.loads(subprocess.check_output([*earmark, *arguments, "--json"], cwd=tmp_path))

    assert (
        run("explain", ROOT / "assets" / "clips" / "drums-3.flac", "--model", "drums")["target"] == "3 kicks"
    )
    (tmp_path / "texts.txt").write_text("it is a good day\nkohlrabi and quinoa\n")
    assert [row["id"] for row in run("rank", "texts.txt")["ranking"]] == ["2", "1"]
    rng = np.random.default_rng(0)
    for label in ("beep", "noise"):
        (tmp_path / "clips" / label).mkdir(parents=True)
        for number in range(5):
            sound = beeps.clip(rng, beep_at=0.3 if label == "beep" else None, seconds=1)
            soundfile.write(tmp_path / "clips" / label / f"{number}.wav", sound, beeps.RATE)
    soundfile.write(tmp_path / "clips" / "beep" / "mute.wav", 0 * sound, beeps.RATE)
    assert run("audit", "clips")["silent"] == ["beep/mute.wav"]
    (tmp_path / "loud.py").write_text("def model(sounds):\n    return abs(sounds).max(1)[:, None] * 1e4 - 5")
    scanned = run("scan", "clips/beep", "--model", "loud.py:model", "--window-seconds", "1")
    assert sorted(row["file"][-5:] for row in scanned["detections"]) == [f"{n}.wav" for n in range(5)]
    with running_app(program=earmark, folder=tmp_path) as url:
        page.goto(url)
        expect(page.locator('.em-version[data-key="removed"] .em-score')).to_contain_text("%")


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    named = [
        *project["dependencies"],
        *(each for extra in project["optional-dependencies"].values() for each in extra),
    ]
    declared = {re.match(r"[\w-]+", each)[0] for each in named} | {"distributed", "piper"}
    imported = set()
    for path in [ROOT / "app.py", *ROOT.glob("core/**/*.py"), *ROOT.glob("pages/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {name.name.split(".")[0] for name in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.split(".")[0])
    homes = {
        module: {each.lower().replace("_", "-") for each in found}
        for module, found in packages_distributions().items()
    }
    libraries = imported - set(sys.stdlib_module_names) - {"core", "pages"}
    assert "torch" in libraries
    assert {each for each in libraries if not homes.get(each, {each}) & declared} == set()
