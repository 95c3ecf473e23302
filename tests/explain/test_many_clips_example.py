import shutil

import pandas as pd
import pytest

from core.api import Clip, load_audio, load_model
from core.models.target import values
from examples.many_clips import explain_folder
from tests.asking import logits_of
from tests.models.stand_ins import real_model


def test_twenty_real_clips_through_yamnet(corpora, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "clips").mkdir()
    for path in sorted((corpora / "esc50" / "audio").iterdir())[::20]:
        shutil.copy(path, folder)
    model = load_model(real_model("yamnet.tflite"))
    results = explain_folder(folder, model.spec.source)
    assert len(results) == len(pd.read_csv("summary.csv")) == 20
    assert "em-player" in (tmp_path / "surest.html").read_text()
    silenced = [each for each in results if each.events and each.masking.fill.name == "silence"]
    assert len(silenced) >= 10
    for result in silenced:
        clip, event = load_audio(result.clip_path).at_rate(16_000), result.events[0]
        samples = clip.samples.copy()
        samples[round(event.start * 16_000) : round(event.end * 16_000)] = 0
        by_hand = values(model.spec, logits_of(model, Clip(samples, 16_000)))[result.target_index]
        assert event.without == pytest.approx(by_hand, abs=1e-4)
