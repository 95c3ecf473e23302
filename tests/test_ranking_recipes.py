import pytest

from recipes.ranking_tables import read_table, without_spoken_punctuation


@pytest.mark.parametrize(
    ("reference", "heard", "kept"),
    [
        ("Yes, she added.", "YES COMMA SHE ADDED FULL STOP", "YES SHE ADDED"),
        ("A coma followed.", "a coma followed fustop", "a coma followed"),
        ("Glaucoma, treated", "glaucoma coma treated", "glaucoma treated"),
        ("The colon is full.", "the colon is full", "the colon is full"),
    ],
)
def test_spoken_punctuation_goes_unless_it_was_written(reference, heard, kept):
    assert without_spoken_punctuation(reference, heard).split() == kept.split()


def test_recognizers_of_one_corpus_share_a_sample_that_development_never_sees(corpora):
    first, second = sorted((corpora / "transcripts").glob("artie.*"))
    reported = read_table(first).references
    assert reported == read_table(second).references and len(reported) == 1130
    assert set(reported).isdisjoint(read_table(second, reported=False).references)
