"""The models, clips and recorded results that ship with Earmark."""

from itertools import product

import numpy as np
import pytest

from core.api import explain, load_audio, load_model
from core.audio.labels import read_labels
from core.explain.demos import DEMOS
from core.explain.explanation import RECORDED, explanations_in
from core.explain.settings import FILLS, PAPER_METHODS
from core.models.identity import fingerprint
from core.storage.workspace import ASSETS
from core.synthesis.drums import drum_sequence, synthesize_kit
from tests.asking import logits_of


def kicks_or_words(demo):
    return [
        region
        for region in read_labels(demo.labels).for_clip(demo.name).regions
        if region.label == demo.truth_label
    ]


def test_assets_stay_small():
    assert sum(path.stat().st_size for path in ASSETS.rglob("*") if path.is_file()) < 25_000_000


def test_drums_counts_kicks_that_it_never_heard():
    rng, model = np.random.default_rng(1234), load_model("drums")
    kit, counts = synthesize_kit(60, rng), np.arange(240) % 6
    assert (
        np.mean([logits_of(model, drum_sequence(kit, count, rng)[0]).argmax() == count for count in counts])
        >= 0.95
    )


@pytest.mark.parametrize("demo", DEMOS, ids=lambda demo: demo.name)
def test_recorded_results_are_of_todays_clip_and_model(demo):
    results = explanations_in(RECORDED, load_audio(demo.audio).digest)
    assert {(each.settings.method, each.settings.fill) for each in results} == {
        ("auto", "auto"),
        *product(PAPER_METHODS, FILLS),
    }
    assert {each.model.fingerprint for each in results} == {fingerprint(demo.model)}
    assert all(each.masking and not each.clip_path for each in results)


@pytest.mark.parametrize("method", ["auto", "lr"])
def test_a_recorded_result_is_what_a_new_run_gives(method):
    clip = load_audio(DEMOS[0].audio)
    fresh = explain(clip, "drums", method=method)
    (recorded,) = (each for each in explanations_in(RECORDED, clip.digest) if each.settings == fresh.settings)
    assert fresh.importance == pytest.approx(recorded.importance, abs=1e-2)


def test_keyword_finds_the_word():
    """Downloads whisper-tiny."""
    demo = next(demo for demo in DEMOS if demo.model == "keyword")
    result = explain(demo.audio, "keyword", queries=150)
    assert result.target == "little"
    assert result.auc(kicks_or_words(demo)) > 0.9
