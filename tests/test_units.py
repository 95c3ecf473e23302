import pytest

from core.errors import Cancelled, EarmarkError
from core.units import Failed, Unit, attempt, run_units, unless_hopeless


class LastFirst:
    is_local, width = True, 3

    def start(self, work):
        return work

    def finish_one(self, started, progress):
        return max(started), attempt(started[max(started)], progress)


def test_results_are_saved_as_they_arrive_and_given_in_order():
    saved = []
    units = [
        Unit(lambda _, n=n: n * n, lambda n=n: "kept" if n == 2 else None, saved.append) for n in range(5)
    ]
    assert list(run_units(units, LastFirst())) == [0, 1, "kept", 9, 16]
    assert saved == [9, 16, 1, 0]


def test_a_failure_is_reported_and_not_saved_but_a_cancel_stops_all():
    def cancel(_):
        raise Cancelled

    saved = []
    first, second = run_units(
        [Unit(lambda _: 1 / 0, save=saved.append), Unit(lambda _: 2, save=saved.append)]
    )
    assert "ZeroDivisionError" in str(first.error)
    assert (second, saved) == (2, [2])
    with pytest.raises(Cancelled):
        list(run_units([Unit(cancel)]))


def test_work_that_only_fails_stops_early_with_the_cause():
    failures = (Failed(EarmarkError(f"cause {n}")) for n in range(1000))
    with pytest.raises(EarmarkError, match="cause 0"):
        list(unless_hopeless(failures))
    assert len(list(failures)) == 990
    late = [1, *[Failed(EarmarkError())] * 20]
    assert list(unless_hopeless(late)) == late
