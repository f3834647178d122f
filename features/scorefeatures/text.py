"""Turn a prompt into the words that a reader says."""

import re
import unicodedata

_SMALL = (
    "ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE", "TEN", "ELEVEN", "TWELVE",
    "THIRTEEN", "FOURTEEN", "FIFTEEN", "SIXTEEN", "SEVENTEEN", "EIGHTEEN", "NINETEEN",
)  # fmt: skip
_TENS = ("TWENTY", "THIRTY", "FORTY", "FIFTY", "SIXTY", "SEVENTY", "EIGHTY", "NINETY")
_POWERS = {10**9: "BILLION", 10**6: "MILLION", 1000: "THOUSAND", 100: "HUNDRED"}
_ORDINALS = {
    "ONE": "FIRST", "TWO": "SECOND", "THREE": "THIRD", "FIVE": "FIFTH",
    "EIGHT": "EIGHTH", "NINE": "NINTH", "TWELVE": "TWELFTH",
}  # fmt: skip
_CURRENCIES = {"$": "DOLLAR", "£": "POUND", "€": "EURO"}
_APOSTROPHES = str.maketrans(dict.fromkeys("\u2018\u2019\u02bc\u00b4`", "'") | {"\u00ad": None})
_TIME = re.compile(r"\b([0-9]{1,2}):([0-5][0-9])\b")
_NUMBER = re.compile(
    r"(?P<currency>[$£€])?(?P<whole>[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)"
    r"(?:\.(?P<decimals>[0-9]+)|(?P<suffix>ST|ND|RD|TH|'?S)\b)?"
)


def fold(text: str) -> str:
    """Text in the form in which prompts and lexicons are compared."""
    return unicodedata.normalize("NFKC", text.translate(_APOSTROPHES)).upper()


def split_words(text: str, english: bool = True) -> list[str]:
    """Upper-case words without punctuation. In English, numbers and a few signs are spelt out."""
    text = fold(text)
    if english:
        text = _NUMBER.sub(_say_number, _TIME.sub(_say_time, text))
        text = text.replace("&", " AND ").replace("%", " PERCENT ")
    # Marks count as letters: many scripts write their vowels with them.
    letters = "".join(c if c == "'" or unicodedata.category(c)[0] in "LMN" else " " for c in text)
    return [word for token in letters.split() if (word := token.strip("'"))]


def _say_time(match: re.Match[str]) -> str:
    hour, minute = int(match[1]), int(match[2])
    return " ".join(["", *_cardinal(hour), *(_second_pair(minute) if minute else ["O'CLOCK"]), ""])


def _say_number(match: re.Match[str]) -> str:
    digits = match["whole"].replace(",", "")
    if len(digits) > 12 or (len(digits) > 1 and digits[0] == "0"):
        words = _digit_by_digit(digits)
    elif re.fullmatch(r"(1[1-9][0-9]|20[1-9])[0-9]('?S)?", match[0]):
        century, year = divmod(int(digits), 100)
        words = _cardinal(century) + (_second_pair(year) if year else ["HUNDRED"])
    else:
        words = _cardinal(int(digits))
    if match["suffix"]:
        stem = re.sub("Y$", "IE", words[-1])
        plural = stem + ("ES" if stem == "SIX" else "S")
        words[-1] = plural if match["suffix"] in ("S", "'S") else _ORDINALS.get(stem, stem + "TH")
    decimals = match["decimals"] or ""
    unit = [_CURRENCIES[match["currency"]] + ("" if digits == "1" else "S")] if match["currency"] else []
    if unit and len(decimals) == 2:
        words += unit + (_cardinal(int(decimals)) if int(decimals) else [])
    else:
        words += (["POINT", *_digit_by_digit(decimals)] if decimals else []) + unit
    return f" {' '.join(words)} "


def _digit_by_digit(digits: str) -> list[str]:
    return [_SMALL[int(digit)] for digit in digits]


def _second_pair(number: int) -> list[str]:
    return ["OH", _SMALL[number]] if number < 10 else _cardinal(number)


def _cardinal(number: int) -> list[str]:
    if number < 20:
        return [_SMALL[number]]
    for power, name in _POWERS.items():
        if number >= power:
            count, rest = divmod(number, power)
            return [*_cardinal(count), name, *(_cardinal(rest) if rest else [])]
    tens, rest = divmod(number, 10)
    return [_TENS[tens - 2], *(_cardinal(rest) if rest else [])]
