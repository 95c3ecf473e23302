"""The manual's commands and Python examples run, and its links lead somewhere.

A block under `<!-- slow -->` needs hours, a corpus or other machines, so it is only parsed.
"""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import typer.main

from core.cli.main import cli
from core.prioritize import example
from examples import beeps

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "assets" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODEL = """
import numpy as np
def model(waveforms):
    frames = waveforms[:, : waveforms.shape[1] // 1600 * 1600].reshape(len(waveforms), -1, 1600)
    heard = np.abs(np.fft.rfft(frames))[..., 85:115].max(axis=2).sum(axis=1)
    return np.c_[np.full(len(waveforms), 2.0), heard / 40]
model.labels = ["noise", "beep"]
"""


def blocks(page):
    return re.findall(r"(<!-- slow -->\n)?```(sh|python)\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def commands(block):
    lines = (shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines())
    return [words[words.index("earmark") + 1 :] for words in lines if "earmark" in words]


@pytest.fixture
def users_files(tmp_path, monkeypatch, whistled):
    """Everything that the examples name."""
    shutil.copytree(whistled.corpus.parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("assets").symlink_to(ROOT / "assets")
    Path("model").rename("my-recognizer")
    for name in ("mine.py", "retrained.py"):
        Path(name).write_text(MODEL)
    rng = np.random.default_rng(0)
    for folder, count in (("clips", 12), ("more-clips", 3)):
        for label in beeps.LABELS:
            Path(folder, label).mkdir(parents=True)
            for number in range(count):
                clip = beeps.clip(rng, beep_at=0.3 if label == "beep" else None, seconds=1)
                soundfile.write(f"{folder}/{label}/{label}{number}.wav", clip, beeps.RATE)
    Path("labels.tsv").write_text("file\tstart\tend\tlabel\nbeep0.wav\t0.3\t0.6\tbeep\n")
    prompts = pd.read_csv(example.TEXTS, dtype=str)[:6]
    prompts.to_csv("prompts.csv", index=False)
    Path("sentences.txt").write_text("\n".join(prompts["text"]))
    for folder, ids in (("takes", prompts["id"][:3]), ("takes-2", prompts["id"][3:])):
        Path(folder).mkdir()
        for key in ids:
            shutil.copy(example.AUDIO / f"{key}.ogg", folder)
    pd.read_csv("corpus.csv")[["id", "text"]][:8].to_csv("selection.csv", index=False)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, earmark, users_files, hub_model):
    for is_slow, language, block in blocks(page):
        for name in re.findall(r"(?:openai|facebook)/[\w-]+", "" if is_slow else block):
            hub_model(name)
        if language == "python":
            code = compile(block, page.name, "exec")
            if not is_slow:
                exec(code, {})
            continue
        for name, *arguments in commands(block):
            known = {
                option for each in typer.main.get_command(cli).commands[name].params for option in each.opts
            }
            assert {each for each in arguments if each.startswith("--")} <= known
            if not is_slow and name != "app":  # the browser tests run that one
                run = earmark(name, *arguments)
                assert run.code == 0 and run.out, (name, run.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
