import numpy as np
import pandas as pd
import pytest
from scipy import stats

from core.corpora.sentences import Sentences, read_results
from core.errors import EarmarkError
from core.prioritize import example
from core.prioritize.findings import compare, examine, group_columns, wer_by


def findings(*pairs, numbered=False, **columns):
    said, heard = zip(*pairs, strict=True)
    rows = {"id": [str(n) for n in range(len(pairs))], "text": said, "hypothesis": heard} | columns
    return examine(Sentences("results", pd.DataFrame(rows), numbered=numbered))


def test_missed_words_and_confusions():
    found = findings(
        ("the bluetooth speaker", "the blue tooth speaker"),
        ("Bluetooth is on", "blue tooth is on now"),
        ("the speaker", "speaker"),
    )
    assert found.missed_words.to_numpy().tolist() == [["bluetooth", 2, 2], ["the", 1, 2]]
    assert found.confusions.to_numpy().tolist() == [
        ["bluetooth", "blue tooth", 2],
        ["", "now", 1],
        ["the", "", 1],
    ]


def test_groups_are_pooled_worst_first_whatever_their_letter_case():
    found = findings(("a b c", "a b c"), ("d", "x"), ("e f", "e x"), room=["Hall", "hall", "car"], day="1")
    assert group_columns(found.results) == ["room"]
    groups = wer_by(found, "ROOM")
    assert groups[["group", "sentences", "wer"]].to_numpy().tolist() == [["car", 1, 0.5], ["Hall", 2, 0.25]]
    assert groups["low"].isna().all()


def test_the_paired_interval_agrees_with_scipy():
    first, second = (examine(read_results(path)) for path in (example.RESULTS, example.SECOND_RESULTS))
    (ours, words), theirs = first.counts.T, second.counts[:, 0]
    expected = stats.bootstrap(
        (theirs - ours, words),
        lambda extra, said, axis: extra.sum(axis) / said.sum(axis),
        paired=True,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    paired = compare(first, second)
    assert paired.difference == pytest.approx(second.rates.wer - first.rates.wer)
    assert (paired.low, paired.high) == pytest.approx(expected, abs=0.003)


def test_rows_are_paired_by_what_was_said_and_not_by_their_order():
    first = findings(("a b", "a x"), ("c d", "c d"), ("only here", ""), numbered=True)
    paired = compare(first, findings(("C, d.", "c d"), ("A b", "x x"), numbered=True))
    assert (paired.sentences, paired.unmatched, paired.first_wer, paired.second_wer) == (2, 1, 0.25, 0.5)
    assert (paired.first_better, paired.second_better, paired.low) == (1, 0, None)


def test_tables_with_nothing_in_common_are_not_compared():
    with pytest.raises(EarmarkError, match="no sentence in common"):
        compare(findings(("a", "a")), findings(("b", "b")))
