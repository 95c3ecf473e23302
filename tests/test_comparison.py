import numpy as np
import pytest

from core.comparison import Change, Comparison
from core.stats import paired_p


def test_the_paired_test_against_counted_coin_tosses():
    def chance(worse, better):
        return paired_p(np.c_[[1] * worse + [-1] * better + [0] * 3]).item()

    assert (chance(5, 0), chance(4, 1)) == pytest.approx((1 / 32, 6 / 32))
    assert chance(0, 0) == chance(0, 3) == 1


def test_a_loss_needs_more_among_several_unless_they_are_one_loss():
    five = np.ones((5, 1))
    assert paired_p(np.kron(np.eye(2), five))[0] == pytest.approx([1 - (31 / 32) ** 2] * 2)
    assert paired_p(np.c_[five, five])[0] == pytest.approx([1 / 32] * 2)


def test_what_fails_is_listed_first():
    comparison = Comparison([Change("hum", "new", None, 0.4, False), Change("dog", "changed", 1, 0.5, True)])
    assert comparison.as_lines()[1:] == ["  Changed, fails: dog, 100% → 50%.", "  New: hum, none → 40%."]
    assert comparison.as_json()["failed"] and comparison.as_json()["gone"] == []
