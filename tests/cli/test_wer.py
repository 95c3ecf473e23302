import csv

import jiwer
import pytest
from whisper_normalizer.english import EnglishTextNormalizer


@pytest.fixture
def table(tmp_path):
    def save(*rows, header=("reference", "hypothesis"), name="results.csv"):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "pair",
    [
        ("HELLO WORLD", "Hello, world."),
        ("the twentieth day", "the 20th day"),
        ("I don’t know", "I don't know"),
    ],
)
def test_spelling_conventions_are_no_errors_but_show_in_the_raw_rate(earmark, table, pair):
    report = earmark("wer", table(pair), "--json").json()
    assert (report["wer"], report["cer"], report["normalizer"]) == (0, 0, "english")
    assert report["raw_wer"] == jiwer.wer(*pair) > 0
    assert earmark("wer", table(pair), "--normalizer", "none", "--json").json()["wer"] == report["raw_wer"]


def test_rates_are_pooled_and_not_averaged(earmark, table):
    nine = "the quick brown fox jumps over the lazy dog"
    report = earmark("wer", table(("cat", "cap"), (nine, nine)), "--json").json()
    assert (report["wer"], report["words"]) == (0.1, 10)
    assert report["cer"] == 1 / (3 + len(nine))


def test_an_empty_reference_has_no_rate_and_its_insertions_count(earmark, table):
    path = table(
        ("a", "", "thank you"), ("b", "go home now please", "go home now please"), header=("id", "ref", "hyp")
    )
    run = earmark("wer", path, "--by", "ID", "--json")
    assert (run.json()["wer"], run.json()["insertions"]) == (0.5, 2)
    assert {row["group"]: row["wer"] for row in run.json()["groups"]} == {"a": None, "b": 0}
    assert "no reference" in run.err


def test_cells_named_like_missing_values_are_words(earmark, table):
    report = earmark("wer", table(("None", "None"), ("null", "NA")), "--json").json()
    assert (report["words"], report["substitutions"]) == (2, 1)


@pytest.mark.parametrize("normalizer", ["english", "basic"])
def test_hindi_vowel_signs_are_kept(earmark, table, normalizer):
    report = earmark("wer", table(("मेरा दिन", "मेरा दान")), "--normalizer", normalizer, "--json").json()
    assert (report["wer"], report["words"], report["cer"]) == (0.5, 2, 1 / 8)


def test_chinese_is_counted_by_its_characters(earmark, table):
    run = earmark("wer", table(("今天天气很好。", "今天天汽很好")), "--json")
    assert (run.json()["wer"], run.json()["cer"]) == (1 / 6, 1 / 6)
    assert "each character counts as a word" in run.err


def test_the_report_names_missed_words_groups_and_the_better_recognizer(earmark, table):
    header = ("reference", "hypothesis", "speaker")
    first = table(*[("red lorry", "red lolly", "a")] * 6, *[("go on", "go on", "b")] * 6, header=header)
    second = table(*[("go on", "go on")] * 6, *[("red lorry", "red lorry")] * 6, name="second.csv")
    out = earmark("wer", first, "--by", "speaker", "--against", second).out
    assert "WER 25.00%" in out
    assert "lorry (6 of 6)" in out
    assert "50.00%  a, 6 sentences" in out
    assert "On 12 shared sentences (0 rows unpaired): 25.00% here, 0.00% there" in out


@pytest.mark.parametrize(
    ("header", "rows", "options", "message"),
    [
        (("reference", "guess"), [("a", "b")], [], "no column for the recognizer's output"),
        (("id", "ref", "hyp"), [("1", "a", "b"), ("1", "c", "d")], [], "duplicate id '1'"),
        (("ref", "hyp"), [("...", "b")], [], "hold no words"),
        (("ref", "hyp"), [("a", "b")], ["--by", "accent"], "no column 'accent'"),
        (("ref", "hyp"), [("a", "b")], ["--normalizer", "french"], "Unknown normalizer"),
    ],
)
def test_mistakes_exit_2_with_one_message(earmark, table, header, rows, options, message):
    run = earmark("wer", table(*rows, header=header), "--json", *options)
    assert (run.code, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err


def test_real_output_scores_as_whispers_normalizer_and_jiwer_do_alone(earmark, corpora):
    path = corpora / "transcripts" / "l2arctic-ASI.whisper-base.csv"
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    normalize = EnglishTextNormalizer()
    said, heard = ([normalize(row[side]) for row in rows] for side in ("reference", "hypothesis"))
    report = earmark("wer", path, "--json").json()
    assert report["sentences"] == len(rows)
    assert report["wer"] == pytest.approx(jiwer.wer(said, heard), abs=0.001)
    assert report["cer"] == pytest.approx(jiwer.cer(said, heard), abs=0.001)
