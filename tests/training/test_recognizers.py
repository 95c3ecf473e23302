import json

import pytest
import torch
from transformers import Wav2Vec2CTCTokenizer

from core.corpora.recordings import read_recordings
from core.errors import Cancelled
from core.models.hub_recognizers import load_ctc
from core.repair.tuning import readings_of
from core.training import recognizers
from core.training.schedule import Schedule
from core.training.spelling import spell


@pytest.fixture(scope="module")
def readings(whistled):
    return readings_of(read_recordings(whistled.corpus).rows.assign(hypothesis=""))


def test_texts_are_spelled_as_they_are_said(tmp_path):
    letters = ["<pad>", "|", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ'"]
    (tmp_path / "vocab.json").write_text(json.dumps({letter: n for n, letter in enumerate(letters)}))
    tokenizer = Wav2Vec2CTCTokenizer(str(tmp_path / "vocab.json"))
    ids = spell("“It’s a well-known café,” he said: $3,000!", tokenizer)
    assert "".join(letters[n] for n in ids) == "IT'S|A|WELL|KNOWN|CAFE|HE|SAID|THREE|THOUSAND|DOLLARS"
    assert spell("привет", tokenizer) is None


def test_a_padded_batch_of_frames_gives_what_transformers_gives_each_clip(whistled, readings, monkeypatch):
    monkeypatch.setattr(recognizers, "recognizer_dtype", lambda _: torch.float32)
    monkeypatch.setattr(recognizers, "has_bfloat16", lambda _: False)
    model, processor = load_ctc(str(whistled.model), torch.float32)
    batch = sorted(readings, key=lambda each: each.clip.seconds)[::59]
    inputs = [processor(audio=each.clip.samples, sampling_rate=16_000, return_tensors="pt") for each in batch]
    alone = [model(**each).logits[0] for each in inputs]
    encoded = list(recognizers._encode(model, processor, batch, lambda *_: None))
    with recognizers._from_frames(model):
        together = recognizers._Trainer(model, None, None, 2)._logits(encoded)
    assert len(alone[0]) < len(alone[1])
    for ours, theirs in zip(together, alone, strict=True):
        torch.testing.assert_close(ours[: len(theirs)], theirs, atol=1e-4, rtol=0)


def test_a_stopped_tuning_goes_on_to_the_same_weights(whistled, readings, tmp_path):
    def tune(checkpoint, stop_at=None):
        seen = []

        def progress(stage, done, total):
            seen.extend([done / total] * (stage == "Fine-tuning"))
            if stop_at and seen and seen[-1] > stop_at:
                raise Cancelled

        options = {"normalizer": "basic", "checkpoint": checkpoint, "progress": progress}
        schedule = Schedule(epochs=10, learning_rate=0.01)
        return recognizers.finetune(
            str(whistled.model), readings[:40], readings[50:], schedule, **options
        ), seen

    whole, _ = tune(None)
    with pytest.raises(Cancelled):
        tune(tmp_path / "state", stop_at=0.35)
    resumed, seen = tune(tmp_path / "state")
    assert 0.3 < seen[0] < 0.35
    assert whole.epoch > 3 and resumed.wers == whole.wers
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)
    original = load_ctc(str(whistled.model), torch.float32)[0].state_dict()
    frozen = [name for name in original if "feature_extractor" in name]
    assert frozen and all(whole.model.state_dict()[name].equal(original[name]) for name in frozen)

    (tmp_path / "state").write_bytes((tmp_path / "state").read_bytes()[:-400] + bytes(400))
    afresh, seen = tune(tmp_path / "state")
    assert seen[0] < 0.1 and afresh.wers == whole.wers
