import numpy as np
import pytest
import soundfile

from core.api import load_audio, load_model
from core.corpora.layouts import keyword_files
from tests.asking import logits_of


def write_tones(folder, count, seed):
    rng = np.random.default_rng(seed)
    for label, hz in {"low": 300, "high": 3000}.items():
        (folder / label).mkdir(parents=True)
        for index in range(count):
            time = np.arange(rng.integers(6000, 9000)) / 16_000
            soundfile.write(
                folder / label / f"{index}.wav",
                0.3 * np.sin(2 * np.pi * hz * rng.uniform(0.95, 1.05) * time),
                16_000,
            )
    return folder


@pytest.mark.parametrize(
    ("backbone", "pooling"), [("whisper", "mean"), ("wav2vec2", "mean"), ("whisper", "lstm")]
)
def test_a_trained_probe_loads_and_tells_unseen_clips_apart(earmark, tmp_path, backbones, backbone, pooling):
    train, test = write_tones(tmp_path / "train", 15, 0), write_tones(tmp_path / "test", 4, 1)
    options = ["--backbone", backbones / backbone, "--pooling", pooling, "--epochs", 15, "--test", test]
    card = earmark("train", train, "--out", tmp_path / "model", "--json", *options).json()
    assert (card["test_accuracy"], card["clips"]) == (1, {"train": 24, "validation": 6, "test": 8})
    model = load_model(tmp_path / "model")
    for path in test.glob("*/*.wav"):
        assert model.labels[logits_of(model, load_audio(path)).argmax()] == path.parent.name


def test_a_table_gives_the_labels_and_the_test_split_and_odd_files_are_named(earmark, tmp_path, backbones):
    folder = write_tones(tmp_path / "clips", 7, 0)
    samples = soundfile.read(folder / "low" / "0.wav")[0]
    soundfile.write(folder / "low" / "0.wav", np.c_[samples, -samples], 16_000)
    rows = [
        f"{name}/{n}.wav,{name[0]},{'test' if n > 4 else 'train'}"
        for name in ("low", "high")
        for n in range(7)
    ]
    (folder / "list.csv").write_text("\n".join(["file_name,label,split", *rows]))
    options = ["--backbone", backbones / "wav2vec2", "--epochs", 1, "--json"]
    run = earmark("train", folder / "list.csv", "--out", tmp_path / "model", *options)
    assert (run.json()["labels"], run.json()["clips"]) == (
        ["h", "l"],
        {"train": 8, "validation": 2, "test": 4},
    )
    assert "channels of 0.wav cancel" in run.err


def test_a_test_clip_that_is_also_trained_on_does_not_count(earmark, tmp_path, backbones):
    train, test = write_tones(tmp_path / "train", 5, 0), write_tones(tmp_path / "test", 2, 1)
    (test / "low" / "copy.wav").write_bytes((train / "low" / "3.wav").read_bytes())
    options = ["--backbone", backbones / "wav2vec2", "--epochs", 1, "--test", test, "--json"]
    run = earmark("train", train, "--out", tmp_path / "model", *options)
    assert run.json()["clips"]["test"] == 4 and "among the training clips too: 1." in run.err


def test_too_few_clips_are_refused(earmark, tmp_path):
    run = earmark("train", write_tones(tmp_path / "train", 2, 0), "--out", tmp_path / "model")
    assert run.code == 2
    assert "needs at least 5" in run.err


def test_files_that_are_not_trained_on_are_named(earmark, tmp_path):
    folder = write_tones(tmp_path / "train", 1, 0)
    (folder / "loose.wav").touch()
    (folder / "low" / "take.mid").touch()
    warnings = earmark("train", folder, "--out", tmp_path / "model").err
    assert "skipped loose.wav. It has no label" in warnings and "low/take.mid" in warnings


def test_a_folder_of_other_files_is_not_written_into(earmark, tmp_path):
    train = write_tones(tmp_path / "train", 1, 0)
    assert "holds other files" in earmark("train", train, "--out", train).err


def test_a_keyword_is_a_whole_word(tmp_path):
    (tmp_path / "7-1.trans.txt").write_text(
        "7-1-0 A LITTLE DOG\n7-1-1 DO NOT BELITTLE IT\n\n7-1-2 LITTLE AUDIO HERE\n"
    )
    for name in ("7-1-0.flac", "7-1-1.OGG"):
        (tmp_path / name).touch()
    assert [(file.label, file.group) for file in keyword_files(tmp_path, "little")] == [
        ("little", "7"),
        ("other", "7"),
    ]
