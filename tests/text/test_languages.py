import jiwer
import pandas as pd
import pytest
from whisper_normalizer.basic import BasicTextNormalizer

from core import api
from core.errors import EarmarkError
from core.prioritize.methods import fit_risk
from core.text.align import align
from core.text.duration import estimate_seconds
from core.text.normalize import language_of, normalizer_for, tokenize

GERMAN = [
    ("Das ist schön.", "das ist schon"),
    ("Wir treffen uns um acht Uhr!", "Wir treffen uns acht Uhr."),
    ("Die Maße stimmen, oder?", "die Masse stimmen oder"),
    ("„Geht’s dir gut?“", "Geht's dir gut"),
]
EASY, HARD = "Wir gehen heute nach Hause.", "Zwetschgenknödel verquirlt Kürschners Quittengelee."


def test_german_keeps_the_errors_that_english_rules_hide():
    said, heard = zip(*GERMAN, strict=True)
    independent = jiwer.wer(*([BasicTextNormalizer()(text) for text in side] for side in (said, heard)))
    result = api.wer(said, heard, language="de")
    assert (result.counts.errors, result.wer, result.warnings) == (3, independent, ())
    assert api.wer(said, heard).counts.errors == 3 > api.wer(said, heard, language="en").counts.errors


def test_the_command_warns_until_it_is_told_the_language(earmark, tmp_path):
    table = tmp_path / "results.tsv"
    table.write_text("reference\thypothesis\n" + "\n".join(map("\t".join, GERMAN)), encoding="utf-8")
    assert "--language" in earmark("wer", table).err
    told = earmark("wer", table, "--language", "de-AT", "--json")
    assert (told.err, told.json()["language"], told.json()["deletions"]) == ("", "de", 1)
    assert earmark("wer", table, "--language", "germ an").code == 2


def test_what_is_plainly_not_english_is_not_ranked_or_studied_as_english():
    table = pd.DataFrame(GERMAN * 10, columns=["reference", "hypothesis"])
    for refused in (
        lambda: api.rank([EASY, HARD]),
        lambda: api.rank(["Go home now."], table),
        lambda: api.study(table),
    ):
        with pytest.raises(EarmarkError, match=r"does not look English.*--language"):
            refused()
    assert len(api.rank([EASY, HARD], language="en").rows) == 2


def test_a_table_that_is_a_third_german_keeps_its_german_errors():
    said, heard = zip(*[("We can go home now.",) * 2] * 20, *[GERMAN[0]] * 10, strict=True)
    assert api.wer(said, heard).counts.errors == 10


@pytest.mark.parametrize(
    ("language", "said", "heard", "errors"),
    [
        ("de", "Ich habe zwanzig Äpfel und hundert Birnen", "Ich habe 20 Äpfel und 100 Birnen", 0),
        ("de", "eins, zwei Komma fünf und tausend", "1, 2,5 und 1.000", 0),
        ("de", "einundzwanzig am dritten Tag", "22 am dritte Tag", 2),
        ("de", "los", "los" + " null" * 200, 200),
        ("fr", "une maison, quatre-vingt-dix-neuf ans", "un maison, 99 ans", 1),
        ("es", "treinta y dos gatos", "32 gatos", 0),
        (None, "it 's late and we don 't have a map", "It's late and we don't have a map.", 0),
        (None, "we ca n't , they 're gone and it 's been so", "We can't, they're gone and it's been so", 0),
        (None, "she said 'all right'", "she said all right", 0),
        (None, "count to three", "count to three" + " one" * 200, 200),
        (None, "go", "go " + "-".join(["twenty", "million"] * 25), 50),
        (None, "count to three", "count to three" + " one" * 6, 6),
        (None, "go", "go" + " twenty two" * 5, 10),
        ("de", "los", "los" + " null" * 8, 8),
        (None, "dial 911111 or 77777", "dial nine" + " one" * 5 + " or" + " seven" * 5, 0),
        ("de", "00000", "null null null null null", 0),
        (None, "1000000 people", "two million people", 1),
        (None, "call five five five one two three four", "call 5551234", 0),
    ],
    ids=lambda value: str(value)[:20],
)
def test_spellings_of_the_same_speech_agree_and_real_errors_count(language, said, heard, errors):
    assert api.wer(said, heard, language=language).counts.errors == errors


@pytest.mark.parametrize(
    ("language", "rules", "name", "code"),
    [
        (None, "english", "english", "en"),
        ("en", "english", "en", "en"),
        ("en_GB", "basic", "basic", "en"),
        ("German", "english", "de", "de"),
        ("deu", "none", "none:de", "de"),
        ("cmn", "english", "zh", "zh"),
    ],
)
def test_a_normalizer_carries_its_language(language, rules, name, code):
    assert (normalizer_for(language, rules), language_of(name)) == (name, code)


@pytest.mark.parametrize("language", ["", "xx", "../de", "klingonese"])
def test_what_is_no_language_is_refused(language):
    with pytest.raises(EarmarkError, match="not a language code"):
        normalizer_for(language)


@pytest.mark.parametrize(
    ("normalizer", "text", "tokens"),
    [
        ("tr", "IŞIK İyi", ["ışık", "iyi"]),
        ("fr", "L’eau [musique] coûte", ["l", "eau", "coûte"]),
        ("hi", "मेरा दिन।", ["मेरा", "दिन"]),
        ("ar", "كَتَبَ", ["كتب"]),
        ("de", "scho\u0308n", ["schön"]),
        ("ja", "USBを買う。", ["usb", "を", "買", "う"]),
        ("none:de", "Schön, ja", ["Schön,", "ja"]),
    ],
)
def test_tokens(normalizer, text, tokens):
    assert tokenize(text, normalizer) == tokens


def test_chinese_counts_characters_whatever_the_spaces():
    row = align("今天天气很好。", "今天 天汽 很好", "zh")
    assert (row.errors, row.words, row.character_errors, row.characters) == (1, 6, 1, 6)
    assert row.missed == [False, False, False, True, False, False]


@pytest.mark.parametrize("method", ["auto", "rarest-words"])
def test_rare_german_words_are_ranked_first(method):
    ranking = api.rank([EASY, HARD], method=method, language="de")
    assert (ranking.rows["text"].tolist(), ranking.warnings) == ([HARD, EASY], ())
    assert ranking.rows["duration"].tolist() == [estimate_seconds(text, "de") for text in (HARD, EASY)]


def test_no_reason_rests_on_english_sounds_or_capitals():
    risks = fit_risk(normalizer="de").word_risks(f"{EASY} {HARD}")
    reasons = " ".join(each.reason for each in risks)
    assert "rare word" in reasons or "not in the dictionary" in reasons
    assert not any(words in reasons for words in ("sounds like", "name", "unexpected", "ending"))


def test_limits_of_a_language_are_stated():
    for method in ("triphone-rich", "prophet"):
        with pytest.raises(EarmarkError, match="knows only English, so it cannot rank German"):
            api.rank([EASY, HARD], method=method, language="de")
    said = [f"{EASY} {number}" for number in range(40)]
    study = api.study(pd.DataFrame({"reference": said, "hypothesis": EASY}), language="de", splits=1)
    assert set(study.results["method"]) == {"auto", "rarest-words", "shortest-first", "random", "oracle"}
    assert "Left out, for knowing only English: Phoneme-diverse, Triphone-rich." in study.notes
    assert "No word frequencies" in api.rank(["สวัสดีครับ", "ขอบคุณ"], language="th").warnings[0]
