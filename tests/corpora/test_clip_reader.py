"""Every feature takes its clips in every way."""

import numpy as np
import pandas as pd
import pytest
import soundfile

from core.api import audit, explain, load_model, stress
from core.corpora.clip_reader import read_clips
from core.errors import EarmarkError
from core.storage.uploads import store_upload

RATE = 16_000


def loudness(waveforms):
    return np.c_[np.ones(len(waveforms)), 10 * np.abs(waveforms).max(axis=1)]


@pytest.fixture
def table(tmp_path):
    """Four clips in a folder, and a table of them that lies elsewhere."""
    rng, rows = np.random.default_rng(0), []
    for number, (label, level) in enumerate([("loud", 0.1), ("quiet", 0.001)] * 2):
        (path := tmp_path / "clips" / label / f"{number}.wav").parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, rng.normal(0, level, RATE // 2), RATE)
        rows.append({"file_name": str(path), "Category": label})
    (tmp_path / "lists").mkdir()
    pd.DataFrame(rows).to_csv(tmp_path / "lists" / "mine.csv", index=False)
    return pd.DataFrame(rows)


@pytest.mark.parametrize("way", ["folder", "table", "frame", "files", "arrays"])
def test_each_way_in_gives_the_same_clips_and_labels(table, tmp_path, way):
    model, labels = load_model(loudness, labels=["quiet", "loud"]), {"labels": list(table["Category"])}
    clips, options = {
        "folder": (tmp_path / "clips", {}),
        "table": (tmp_path / "lists" / "mine.csv", {}),
        "frame": (table, {}),
        "files": (list(table["file_name"]), labels),
        "arrays": ([soundfile.read(path)[0] for path in table["file_name"]], labels),
    }[way]
    expected = ["loud", "loud", "quiet", "quiet"]
    assert sorted(explain(clips, model, rate=RATE).to_frame()["target"]) == expected
    tried = stress(clips, model, edits=["gain=-1"], rate=RATE, **options)
    assert sorted(each.label for each in tried.clips) == expected
    assert audit(clips, rate=RATE, **options).clips == {"loud": 2, "quiet": 2}


def test_one_file_under_two_splits_is_a_leak(table, tmp_path):
    rows = pd.concat([table.assign(split="train"), table[:1].assign(split="test")])
    for split, part in rows.groupby("split"):
        part.drop(columns="split").to_csv(tmp_path / "clips" / f"{split}.csv", index=False)
    for clips in (rows, tmp_path / "clips"):
        (leak,) = audit(clips).leaking_copies
        assert (set(leak.names), leak.splits) == ({"loud/0.wav"}, ("test", "train"))


def test_a_leading_minus_marks_negatives_as_in_birdnet(table, tmp_path):
    def detector(waveforms):
        return np.c_[np.full(len(waveforms), -9), 100 * np.abs(waveforms).max(axis=1) - 9]

    clips, species = tmp_path / "clips", "Pica pica_Magpie"
    (clips / "loud").rename(clips / species)
    (clips / "quiet").rename(clips / f"-{species}")
    model = load_model(detector, labels=["Strix aluco_Owl", species], activation="sigmoid")
    answers = audit(clips, model).answers_frame()
    assert sorted(answers["label"]) == ["(none)"] * 2 + [species] * 2 and answers["is_right"].all()


def test_an_uploaded_table_cannot_name_the_servers_files(table):
    upload = store_upload("visitor", "clips", "mine.csv", table.to_csv(index=False).encode())
    with pytest.raises(EarmarkError, match="names none of the folder's clips"):
        read_clips(upload)
