"""No command, and no `save`, replaces a file that Earmark did not write or that was edited since."""

import pytest
import soundfile

from core.api import EarmarkError, explain, wer
from core.storage.workspace import ASSETS
from tests.explain.test_api import MODEL, RATE, beep_at

BY_HAND = "0.5\t0.6\tmarked by hand\n"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clips").mkdir()
    for name, start in (("a", 0.5), ("b", 1.5)):
        soundfile.write(f"clips/{name}.wav", beep_at(start), RATE)
    (tmp_path / "mine.py").write_text(MODEL)
    (tmp_path / "said.csv").write_text("reference,hypothesis\nthe cat,the hat\n")


def test_a_batch_keeps_labels_made_by_hand_and_replaces_its_own(earmark, tmp_path):
    command = ["explain", "clips", "--model", "mine.py:model", "--out", "clips/{name}.txt"]
    (labels := tmp_path / "clips" / "b.txt").write_text(BY_HAND)
    refused = earmark(*command)
    assert (refused.code, labels.read_text()) == (2, BY_HAND)
    assert "b.txt" in refused.err and not (tmp_path / "calls.log").exists()

    assert earmark(*command, "--overwrite").code == 0
    assert labels.read_text().startswith("1.5")
    assert earmark(*command, "--share", 0.5).code == earmark(*command).code == 0

    labels.write_text(edited := labels.read_text() + BY_HAND)
    assert (earmark(*command).code, labels.read_text()) == (2, edited)


@pytest.mark.parametrize(
    "command",
    [
        "explain clips/a.wav --model mine.py:model --out kept.txt",
        "explain clips --model mine.py:model --out kept.csv",
        "explain clips/a.wav --recognizer mine.py:model --word cat --out kept.txt",
        "audit clips --out kept.html",
        "stress clips --model mine.py:model --edit gain --out kept.csv",
        "rank said.csv --out kept.txt",
        "study said.csv --out kept.csv",
        "transcribe clips --model mine.py:model --out kept.csv",
        "finetune clips --model mine.py:model --out tuned --report kept.html",
    ],
)
def test_every_command_refuses_before_it_asks_the_model(earmark, tmp_path, command):
    (kept := tmp_path / command.split()[-1]).write_text(BY_HAND)
    run = earmark(*command.split())
    assert (run.code, kept.read_text()) == (2, BY_HAND)
    assert "--overwrite" in run.err and not (tmp_path / "calls.log").exists()


def test_training_keeps_a_model_that_it_did_not_write(earmark, tmp_path):
    (tmp_path / "probe").mkdir()
    (tmp_path / "probe" / "earmark.json").write_text("{}")
    assert "--overwrite" in earmark("train", "clips", "--out", "probe").err


def test_overwrite_never_replaces_an_input(earmark):
    run = earmark("rank", "said.csv", "--out", "said.csv", "--overwrite")
    assert run.code == 2 and "is also an input" in run.err


@pytest.mark.parametrize(
    "make",
    [
        lambda: explain("clips/a.wav", "mine.py:model"),
        lambda: explain("clips", "mine.py:model"),
        lambda: wer(["the cat"], ["the hat"]),
    ],
)
def test_save_follows_the_same_rule(tmp_path, make):
    (kept := tmp_path / "kept.csv").write_text(BY_HAND)
    with pytest.raises(EarmarkError, match="overwrite=True"):
        (result := make()).save(kept)
    assert kept.read_text() == BY_HAND
    result.save(kept, overwrite=True)
    result.save("kept.csv")
    assert kept.read_text() != BY_HAND

    (empty := tmp_path / "temporary.csv").touch()
    result.save(empty)
    assert empty.read_bytes() == kept.read_bytes()


def test_a_summary_lists_the_clip_that_was_skipped(earmark, tmp_path):
    (tmp_path / "list.csv").write_text(f"file\n{ASSETS / 'clips' / 'drums-1.flac'}\ngone.wav\n")
    out = tmp_path / "summary.csv"
    assert earmark("explain", tmp_path / "list.csv", "--model", "drums", "--out", out).code == 0
    assert "gone.wav" in out.read_text(encoding="utf-8-sig")
