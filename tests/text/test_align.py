from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from core.text.align import align, pool

SENTENCES = st.lists(st.sampled_from(["red", "green", "blue", "cat"]), max_size=7)


def test_substituted_and_deleted_words_are_missed_but_insertions_label_none():
    row = align("the cat sat on the mat today", "well the bat sat on mat today")
    assert row.missed == [False, True, False, False, True, False, False]
    rates = pool([row])
    assert (rates.substitutions, rates.deletions, rates.insertions) == (1, 1, 1)


def test_rates_are_pooled_not_averaged():
    nine = "a b c d e f g h i"
    assert pool([align("yes", "no"), align(nine, nine)]).wer == 0.1


def test_an_empty_reference_has_no_rate_but_its_insertions_count():
    silent = align("", "thank you")
    assert silent.wer is None
    assert pool([silent, align("a b c d", "a b c d")]).wer == 0.5


@given(SENTENCES, SENTENCES)
def test_errors_are_edit_distances(said, heard):
    row = align(" ".join(said), " ".join(heard))
    assert row.errors == Levenshtein.distance(said, heard)
    assert row.character_errors == Levenshtein.distance(" ".join(said), " ".join(heard))
    assert len(row.missed) == len(said)
