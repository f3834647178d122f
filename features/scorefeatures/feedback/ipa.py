"""ARPAbet in the International Phonetic Alphabet, as learners' dictionaries write American English."""

_PAIRS = (
    "AA ɑ AE æ AH ʌ AO ɔ AW aʊ AY aɪ B b CH tʃ D d DH ð EH ɛ ER ɝ EY eɪ F f G ɡ HH h IH ɪ IY i JH dʒ K k "  # noqa: RUF001
    "L l M m N n NG ŋ OW oʊ OY ɔɪ P p R ɹ S s SH ʃ T t TH θ UH ʊ UW u V v W w Y j Z z ZH ʒ"
)
_IPA = dict(zip(_PAIRS.split()[::2], _PAIRS.split()[1::2], strict=True))
_UNSTRESSED = {"AH0": "ə", "ER0": "ɚ"}


def ipa(phone: str) -> str:
    """A phone, with or without its stress mark. A symbol that is not ARPAbet stays as it is."""
    return _UNSTRESSED.get(phone) or _IPA.get(phone.rstrip("012"), phone)
