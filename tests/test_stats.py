import numpy as np
import pytest

from core.stats import mean_interval, rank_correlation, signed_rank_p


def test_a_small_sample_gets_students_interval():
    half = 4.3027 / np.sqrt(3)  # t with 2 degrees of freedom; the deviation is 1
    assert mean_interval([1, 2, 3]) == pytest.approx((2 - half, 2 + half), abs=1e-3)


def test_a_large_sample_gets_about_two_standard_errors():
    sample = np.random.default_rng(0).normal(5, 2, 200)
    half = 1.96 * sample.std() / np.sqrt(200)
    assert mean_interval(sample) == pytest.approx((sample.mean() - half, sample.mean() + half), abs=0.02)


def test_degenerate_samples():
    assert mean_interval([3]) is None
    assert mean_interval([3] * 8) == (3, 3)
    assert signed_rank_p([0, 0]) == signed_rank_p([]) == 1
    assert rank_correlation([1, 2, 3], [5, 5, 5]) is None


def test_signed_ranks_against_counting():
    assert signed_rank_p([1, 2, 3, 4, 5, 6, 0]) == pytest.approx(2 / 2**6)
    assert signed_rank_p([-1, 2, 3, 4, 5, 6]) == pytest.approx(4 / 2**6)


def test_rank_correlation_by_hand():
    assert rank_correlation([1, 2, 3, 4], [1, 30, 20, 400]) == pytest.approx(1 - 6 * 2 / (4 * 15))
