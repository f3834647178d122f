import pytest
from hypothesis import given
from hypothesis import strategies as st

from scorefeatures import SpeechError, read_lexicon
from scorefeatures.lexicon import MAX_WORDS, english_lexicon
from scorefeatures.text import split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\u201cDon\u2019t,\u201d she said\u2014'well-known'!", "DON'T SHE SAID WELL KNOWN"),
        ("21 cats & 1,200 dogs", "TWENTY ONE CATS AND ONE THOUSAND TWO HUNDRED DOGS"),
        ("the 3rd, the 20th, 50%", "THE THIRD THE TWENTIETH FIFTY PERCENT"),
        ("in 1905 or the 1980s", "IN NINETEEN OH FIVE OR THE NINETEEN EIGHTIES"),
        ("$1 or $2.50 at 7:05", "ONE DOLLAR OR TWO DOLLARS FIFTY AT SEVEN OH FIVE"),
        ("3.14 and 007", "THREE POINT ONE FOUR AND ZERO ZERO SEVEN"),
        ("\uff21\u00a0\ufb01sh", "A FISH"),
    ],
)
def test_prompts_are_normalised(text, words):
    assert split_words(text) == words.split()


@given(st.integers(0, 10**15))
def test_every_number_is_said_in_dictionary_words(number):
    words = split_words(f"{number:,}")
    assert words
    assert all(word in english_lexicon() for word in words)


def test_an_accent_does_not_hide_an_english_word(sphinx):
    cafe, plain = sphinx.words("café cafe")
    assert cafe.pronunciations == plain.pronunciations != ()


def test_the_dictionary_has_stress_and_alternatives():
    assert english_lexicon()["BANANA"] == (("B", "AH0", "N", "AE1", "N", "AH0"),)
    assert {("R", "EH1", "D"), ("R", "IY1", "D")} == set(english_lexicon()["READ"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_lexicon_as_people_save_it(tmp_path, encoding):
    (tmp_path / "words").write_bytes(
        "zoë\tZ OW1 IY0 # name\r\n\r\n;;; x\r\nZoë(2),Z OW1\r\n".encode(encoding)
    )
    assert read_lexicon(tmp_path / "words") == {"ZOË": (("Z", "OW1", "IY0"), ("Z", "OW1"))}


def test_refusals_name_the_cause(sphinx, tmp_path):
    (tmp_path / "words").write_text("A AH0\nLONELY\n")
    with pytest.raises(SpeechError, match="line 2: 'LONELY' has no phones"):
        read_lexicon(tmp_path / "words")
    with pytest.raises(SpeechError, match="spells CAT with 'QQ'"):
        sphinx.words("cat", {"CAT": (("K", "QQ"),)})
    with pytest.raises(SpeechError, match="no words"):
        sphinx.words("?!")
    with pytest.raises(SpeechError, match="more than 20,000 words"):
        sphinx.words("a " * (MAX_WORDS + 1))
