import numpy as np
import pandas as pd
import pytest
from scipy import stats

from core.corpora.sentences import Sentences, read_results
from core.errors import EarmarkError
from core.prioritize import example
from core.recognition.wer import ErrorAnalysis, analyse, compare, group_columns, wer_by


def analysed(*pairs, numbered=False, **columns):
    said, heard = zip(*pairs, strict=True)
    rows = {"id": [str(n) for n in range(len(pairs))], "text": said, "hypothesis": heard} | columns
    return ErrorAnalysis(Sentences("results", pd.DataFrame(rows), numbered=numbered))


def test_missed_words_and_confusions():
    found = analysed(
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
    found = analysed(("a b c", "a b c"), ("d", "x"), ("e f", "e x"), room=["Hall", "hall", "car"], day="1")
    assert group_columns(found.results) == ["room"]
    groups = wer_by(found, "ROOM")
    assert groups[["group", "sentences", "wer"]].to_numpy().tolist() == [["car", 1, 0.5], ["Hall", 2, 0.25]]
    assert groups["low"].isna().all()


def test_the_paired_interval_agrees_with_scipy():
    first, second = (ErrorAnalysis(read_results(path)) for path in (example.RESULTS, example.SECOND_RESULTS))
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
    first = analysed(("a b", "a x"), ("c d", "c d"), ("only here", ""), numbered=True)
    paired = compare(first, analysed(("C, d.", "c d"), ("A b", "x x"), numbered=True))
    assert (paired.sentences, paired.unmatched, paired.first_wer, paired.second_wer) == (2, 1, 0.25, 0.5)
    assert (paired.first_better, paired.second_better, paired.low) == (1, 0, None)


def test_tables_with_nothing_in_common_are_not_compared():
    with pytest.raises(EarmarkError, match="no sentence in common"):
        compare(analysed(("a", "a")), analysed(("b", "b")))


def test_each_speaker_has_a_rate_for_both_recognizers_on_what_both_heard():
    said, speakers = ["a b", "c d", "a b", "e f"], ["ann", "ann", "bob", "bob"]
    first = analysed(*zip(said, ["a x", "c d", "x x", "e x"], strict=True), speaker=speakers, id=list("1213"))
    second = analysed(
        ("a b", "a b"), ("c d", "x x"), ("a b", "a x"), speaker=["bob", "Ann", "Ann"], id=list("121")
    )
    groups = wer_by(first, "speaker", second)[["group", "wer", "shared", "first_wer", "second_wer"]]
    assert groups.to_numpy().tolist() == [["bob", 0.75, 1, 1, 0], ["ann", 0.25, 2, 0.25, 0.75]]


def test_an_unnamed_reading_is_paired_only_when_one_speaker_could_be_meant():
    first = analysed(("a", "a"), ("a", "x"), ("b", "b"), speaker=["ann", "bob", "ann"], id=list("112"))
    paired = compare(first, analysed(("a", "x"), ("b", "x"), id=list("12")))
    assert (paired.sentences, paired.unmatched, paired.first_wer, paired.second_wer) == (1, 3, 0, 1)


def test_tags_are_no_words():
    pairs = [
        ("the gate [noise] was open", "the gate was open"),
        ("<unk> leave it", "[BLANK_AUDIO] Leave it."),
    ]
    assert analysed(*pairs).wer == 0


@pytest.mark.parametrize(
    ("texts", "is_foreign"),
    [
        (["wir treffen uns um acht", "das ist schön", "má tôi bán cá"], True),
        (["la puerta está abierta", "no tengo tiempo"], True),
        (["Worcestershire quinoa perplexes ichthyologists.", "Amoxicillin dosage titrated."], False),
        (["We ate a crème brûlée at the café.", "Call José at noon."], False),
        (["kohlrabi", "sesame", "lights on"], False),
    ],
)
def test_another_language_gets_neutral_rules_and_says_so(texts, is_foreign):
    analysis = analyse(analysed(*zip(texts, texts, strict=True)).results, "english")
    assert ["does not look English" in note for note in analysis.cautions] == [True] * is_foreign
    assert ErrorAnalysis(analysis.results, "basic").cautions == []
