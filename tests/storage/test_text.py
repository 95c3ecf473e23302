import pytest

from core.errors import EarmarkError
from core.storage.text import decode_text


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        ("Лени Лебили", "utf-8"),
        ("龟沮辈撤", "utf-8"),
        ("café", "utf-8-sig"),
        ("café", "utf-16"),
        *((label, "cp1252") for label in ("café’s", "Zaunkönig", "cárabo común", "Mésange à tête noire")),
        ("Большая синица", "cp1251"),
        ("κουκουβάγια", "cp1253"),
        ("今日はいい天気ですね", "cp932"),
    ],
)
def test_a_short_file_is_not_garbled(label, encoding):
    text = f"0.500000\t1.250000\t{label}\n3.125000\t3.500000\tbig cat\n"
    assert decode_text(text.encode(encoding), name="a.txt") == text


def test_one_accent_in_a_long_english_file_is_windows_1252():
    text = "the quick brown fox jumps over the lazy dog\n" * 500 + "a jalapeño, and déjà vu\n"
    assert decode_text(text.encode("cp1252"), name="a.txt") == text


def test_binary_data_is_refused():
    with pytest.raises(EarmarkError, match="not a text file"):
        decode_text(b"RIFF\x24\0\0\0WAVE", name="a.txt")
