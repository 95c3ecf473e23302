from itertools import product

import numpy as np
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

from core.audio.regions import Region
from core.edits.segments import Segments
from core.explain.surrogates import fit_forest, fit_kernel, fit_linear
from core.explain.truth import IGNORED, roc_auc, segment_labels, truth_warnings

SIZE = 8
EVERY_MASK = np.array(list(product([False, True], repeat=SIZE)))


def game(masks):
    masks = np.asarray(masks, bool)
    either, both = masks[:, 0] | masks[:, 1], masks[:, 2] & masks[:, 3] & masks[:, 4]
    return 2.0 * either + 3.0 * both - 1.5 * (masks[:, 5] & ~masks[:, 2]) + 0.5 * masks[:, 6]


def shapley_by_shap(function):
    explainer = shap.KernelExplainer(function, np.zeros((1, SIZE)))
    return explainer.shap_values(np.ones(SIZE), nsamples=2**SIZE, l1_reg=False, silent=True)


def kernel_weights(function):
    return fit_kernel(EVERY_MASK, function(EVERY_MASK), function(EVERY_MASK[-1:])[0], 0).importance


def test_the_kernel_fit_gives_shaps_values_up_to_the_freed_intercept():
    """Untying the intercept from the fully masked score moves every weight by the same amount."""
    ours, theirs = kernel_weights(game), shapley_by_shap(game)
    assert ours - ours.mean() == pytest.approx(theirs - theirs.mean(), abs=1e-9)
    assert np.ptp(theirs) > 1


def test_the_kernel_fit_gives_exactly_shaps_values_for_an_additive_game():
    def additive(masks):
        return np.asarray(masks, float) @ np.arange(SIZE) + 7

    assert kernel_weights(additive) == pytest.approx(shapley_by_shap(additive), abs=1e-9)


def test_the_kernel_fit_survives_thousands_of_segments():
    rng = np.random.default_rng(0)
    masks = np.stack([rng.permutation(1200) >= 240 for _ in range(1500)])
    assert fit_kernel(masks, masks[:, 17] * 2.0, 2.0, 0).importance[[17, 18]] == pytest.approx(
        [2, 0], abs=1e-6
    )


def test_the_linear_fit_is_scikit_learns():
    masks = EVERY_MASK[np.random.default_rng(0).permutation(256)[:60]]
    expected = LinearRegression().fit(masks.astype(float), game(masks)).coef_
    assert fit_linear(masks, game(masks), 0, 0).importance == pytest.approx(expected)


def test_the_forests_signed_values_are_shapley_values_against_random_masks():
    masks = np.tile(EVERY_MASK, (8, 1))
    expected = shap.explainers.Exact(game, shap.maskers.Independent(EVERY_MASK.astype(float), 256))(
        np.ones((1, SIZE))
    )
    assert fit_forest(masks, game(masks), 0, 0).signed() == pytest.approx(expected.values[0], abs=0.05)


@given(st.lists(st.tuples(st.sampled_from([0, 1, IGNORED]), st.integers(0, 5)), min_size=1, max_size=40))
def test_auc_is_scikit_learns_on_the_segments_that_count(rows):
    labels, importance = np.array(rows).T
    counted = labels != IGNORED
    if len(set(labels[counted])) < 2:
        assert roc_auc(labels, importance) is None
    else:
        assert roc_auc(labels, importance) == pytest.approx(
            roc_auc_score(labels[counted], importance[counted])
        )


def test_a_segment_is_inside_only_with_more_than_90_ms():
    truth = [Region(0.105, 0.29), Region(0.4, 0.45), Region(0.43, 0.5), Region(0.6, 0.65)]
    assert segment_labels(truth, Segments(10_400, 1600, 16_000)).tolist() == [0, 1, IGNORED, 0, 1, 0, IGNORED]


@pytest.mark.parametrize(
    ("region", "warning"),
    [
        (Region(200, 400), "beyond the 1.00 s"),
        (Region(0, 1), "no segment outside"),
        (Region(0.1, 0.15), "no whole segment"),
    ],
)
def test_truth_that_gives_no_auc_is_explained(region, warning):
    assert warning in truth_warnings([region], Segments(16_000, 1600, 16_000))[0]
