"""Black boxes whose right explanation is known. Each looks at which 100 ms segments are still there."""

import numpy as np
import pytest

from core.api import Clip, EarmarkError, Region, explain, load_model

SEGMENTS, LENGTH = 20, 1600
CLIP = Clip(np.tile([0.5, -0.5], SEGMENTS * LENGTH // 2), 16_000)
METHODS = ["rf", "lr", "shap"]


def black_box(score, **options):
    def model(waveforms):
        kept = (waveforms.reshape(len(waveforms), -1, LENGTH)[:, :, ::2] == 0.5).all(axis=2)
        return np.asarray(score(kept), float)

    return load_model(model, **options)


def top(result, count):
    return sorted(np.argsort(-result.importance)[:count])


@pytest.mark.parametrize("fill", ["zeros", "noise"])
@pytest.mark.parametrize("method", ["lr", "shap"])
def test_linear_fits_recover_additive_weights(method, fill):
    weights = np.linspace(-1, 2, SEGMENTS)
    result = explain(CLIP, black_box(lambda kept: kept @ weights + 3), method=method, fill=fill, queries=200)
    assert result.importance == pytest.approx(weights, abs=1e-4)
    assert result.fidelity == pytest.approx(1)


def test_the_forest_ranks_additive_effects_by_size_and_signs_them():
    result = explain(
        CLIP, black_box(lambda kept: 4 * kept[:, 3] - 2 * kept[:, 9] + kept[:, 15]), method="rf", queries=600
    )
    assert np.argsort(-result.importance)[:3].tolist() == [3, 9, 15]
    assert np.sign(result.signed[[3, 9, 15]]).tolist() == [1, -1, 1]
    assert np.abs(np.delete(result.signed, [3, 9, 15])).max() < 0.02


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rule", [np.logical_or, np.logical_and], ids=["either", "both"])
def test_two_cues_are_found_whether_either_or_both_are_needed(method, rule):
    result = explain(
        CLIP, black_box(lambda kept: 5 * rule(kept[:, 4], kept[:, 13])), method=method, queries=900
    )
    assert top(result, 2) == [4, 13]
    assert result.auc([Region(0.4, 0.5), Region(1.3, 1.4)]) == 1
    assert result.regions(0.1) == [Region(0.4, 0.5, "0"), Region(1.3, 1.4, "0")]


@pytest.mark.parametrize("method", ["lr", "shap"])
def test_many_small_equal_effects_are_all_kept(method):
    result = explain(CLIP, black_box(lambda kept: 0.01 * kept.sum(axis=1)), method=method, queries=200)
    assert result.importance == pytest.approx(np.full(SEGMENTS, 0.01), abs=1e-6)


def test_log_odds_do_not_saturate():
    def logits(kept):
        return np.c_[500 + 2 * kept[:, 7], np.zeros(len(kept))]

    assert explain(CLIP, black_box(logits), method="lr", queries=100).importance[7] == pytest.approx(
        2, abs=1e-3
    )


@pytest.mark.parametrize(("activation", "effect"), [("sigmoid", 0), ("softmax", -3)])
def test_only_softmax_lets_one_class_hold_down_another(activation, effect):
    model = black_box(
        lambda kept: np.c_[3 * kept[:, 2], kept[:, 9]], labels=["speech", "dog"], activation=activation
    )
    result = explain(CLIP, model, target="DOG", method="lr", queries=100)
    assert result.importance[[2, 9]] == pytest.approx([effect, 1], abs=1e-4)


def test_probabilities_of_exactly_0_and_1_stay_finite():
    model = black_box(lambda kept: np.c_[~kept[:, 5], kept[:, 5]], probabilities=True)
    result = explain(CLIP, model, method="lr", queries=100)
    assert np.isfinite(result.importance).all()
    assert top(result, 1) == [5]


def test_probabilities_are_not_read_as_logits():
    def model(waveforms):
        loud = 0.1 + 0.8 * (np.abs(waveforms[:, 8000:9600]).mean(axis=1) > 0.2)
        return np.c_[1 - loud, loud]

    assert explain(CLIP, model, method="lr", queries=100).probability == pytest.approx(0.9)


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_a_model_that_ignores_its_input_gets_no_curve(method):
    result = explain(CLIP, black_box(lambda kept: np.full(len(kept), 2.0)), method=method, queries=100)
    assert not result.importance.any()
    assert "No segment matters" in result.warnings[0]
    assert result.regions() == []


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_a_random_model_gets_no_curve(method):
    rng = np.random.default_rng(0)
    result = explain(CLIP, black_box(lambda kept: rng.normal(size=len(kept))), method=method, queries=300)
    assert not result.importance.any()
    assert "not repeatable" in result.warnings[0]


def test_silence_is_named_as_the_cause():
    result = explain(Clip(np.zeros(32_000), 16_000), black_box(lambda kept: kept.sum(axis=1) + 2), queries=50)
    assert "the clip is silent" in result.warnings[0]


def test_a_tail_that_the_model_never_hears_is_left_out_and_said_to_be():
    result = explain(CLIP, black_box(lambda kept: 3 * kept[:, 2], max_seconds=1.0), method="lr", queries=100)
    assert len(result.importance) == 10
    assert "only the first 1 s" in result.warnings[0]


@pytest.mark.parametrize(
    ("score", "options", "message"),
    [
        (lambda kept: np.where(kept[:, 0], 1, np.nan), {}, "returned NaN"),
        (lambda kept: np.zeros((2, 2, 2)), {}, r"returned shape \(2, 2, 2\)"),
        (lambda kept: kept[:, 99], {}, "failed on a batch .* IndexError"),
        (lambda kept: kept[:, :3], {"labels": ["a", "b"]}, "3 outputs but 2 labels"),
        (lambda kept: 5 * kept[:, :2], {"probabilities": True}, "gave values from"),
    ],
)
def test_a_faulty_model_is_named(score, options, message):
    with pytest.raises(EarmarkError, match=message):
        explain(CLIP, black_box(score, **options), queries=50)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "lr", "queries": 20}, "needs more queries than the clip's 20 segments"),
        ({"segment_seconds": 5}, "a single segment"),
        ({"target": "cat"}, "no label 'cat'"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(settings, message):
    with pytest.raises(EarmarkError, match=message):
        explain(CLIP, black_box(lambda kept: kept[:, 0]), **settings)
