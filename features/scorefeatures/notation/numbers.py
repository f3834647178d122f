"""The ways in which English speakers say a written number. The commonest comes first."""

from collections.abc import Iterable
from itertools import islice, product

from num2words import num2words

MAX_WAYS = 24
_LONGEST = 15  # digits; a longer number is a code
_DIGITS = ("ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE")
_PARTS = {2: [("HALF", "HALVES")], 4: [("QUARTER", "QUARTERS"), ("FOURTH", "FOURTHS")]}

Ways = list[str]  # each is upper-case words with spaces between them


def joined(*slots: str | Iterable[str]) -> Ways:
    """One choice from each slot in turn. Where there are too many, those nearest the commonest are kept."""
    choices = [[slot] if isinstance(slot, str) else list(dict.fromkeys(slot)) for slot in slots]
    picks = sorted(product(*(range(len(choice)) for choice in choices)), key=sum)
    ways = (" ".join(choice[i] for choice, i in zip(choices, pick, strict=True)) for pick in picks)
    return list(islice(dict.fromkeys(" ".join(way.split()) for way in ways), MAX_WAYS))


def cardinal(number: int) -> Ways:
    ways = _spelt(number, "cardinal")
    if number >= 100 and ways[0].startswith("ONE "):
        ways += [f"A {way.removeprefix('ONE ')}" for way in ways]
    if 1100 <= number < 10_000 and number // 100 % 10:
        ways += joined(cardinal(number // 100), "HUNDRED", _rest(number % 100))
    return ways + (["OH", "NAUGHT"] if number == 0 else [])


def ordinal(number: int) -> Ways:
    return _spelt(number, "ordinal")


def digit_by_digit(digits: str) -> Ways:
    said = " ".join(_DIGITS[int(digit)] for digit in digits)
    return joined([said, said.replace("ZERO", "OH")]) if len(digits) <= _LONGEST else [said]


def in_pairs(number: int) -> Ways:
    """As a year, a time or a room is said: 1905 is NINETEEN OH FIVE."""
    first, second = divmod(number, 100)
    if not second:
        return joined(cardinal(first)[0], "HUNDRED") if first % 10 else cardinal(number)
    return joined(cardinal(first)[0], "OH" if second < 10 else "", cardinal(second))


def bare(written: str) -> Ways:
    """Digits with no unit may be a count, a year or a code."""
    digits = written.replace(",", "")
    if _is_code(digits):
        return digit_by_digit(digits)
    number = int(digits)
    if "," in written or number < 100:
        return cardinal(number)
    pairs = in_pairs(number) if number < 10_000 else []
    is_year = 1100 <= number < 2000 or 2010 <= number < 2100
    return joined([*(pairs if is_year else []), *cardinal(number), *pairs, *digit_by_digit(digits)])


def amount(written: str) -> Ways:
    """A whole number, a decimal, a fraction such as 3/4, or a mixed number such as 2 1/2."""
    written = written.replace(",", "")
    if "/" in written:
        whole, _, part = written.rpartition(" ")
        numerator, denominator = map(int, part.split("/"))
        named = in_parts(numerator, denominator)
        if whole and named:
            return joined(amount(whole), "AND", named)
        above, below = cardinal(numerator)[0], cardinal(denominator)[0]
        # 24/7 and 50/50 are no fractions.
        plain = joined(above, ["OVER", "OUT OF"] if named else ["", "OVER", "OUT OF"], below)
        return joined(amount(whole) if whole else "", [*named, *plain, *(["HALF"] if part == "1/2" else [])])
    whole, _, decimals = written.partition(".")
    ways = [""] if not whole else digit_by_digit(whole) if _is_code(whole) else cardinal(int(whole))
    if not decimals:
        return ways
    after = digit_by_digit(decimals)
    if len(decimals) == 2 and not _is_code(decimals):
        after += cardinal(int(decimals))
    return joined([*ways, ""] if whole == "0" else ways, "POINT", after)


def in_parts(numerator: int, denominator: int) -> Ways:
    """A proper fraction, as in THREE QUARTERS."""
    if not 0 < numerator < denominator:
        return []
    part = ordinal(denominator)[0].removeprefix("ONE ")
    names = _PARTS.get(denominator, [(part, part + "S")])
    if numerator > 1:
        return joined(cardinal(numerator)[0], [many for _, many in names])
    return joined(["AN" if part[0] == "E" else "A", "ONE"], [one for one, _ in names])


def plural(way: str) -> str:
    """1980s is NINETEEN EIGHTIES."""
    if way.endswith("Y"):
        return way[:-1] + "IES"
    return way + ("ES" if way.endswith("X") else "S")


def _is_code(digits: str) -> bool:
    return len(digits) > _LONGEST or (len(digits) > 1 and digits[0] == "0")


def _rest(number: int) -> Ways:
    return joined(["", "AND"], cardinal(number)) if number else [""]


def _spelt(number: int, kind: str) -> Ways:
    """Without AND, as Americans say it, and with it."""
    british = num2words(number, to=kind).upper().replace(",", "").replace("-", " ")
    return joined([british.replace(" AND ", " "), british])
