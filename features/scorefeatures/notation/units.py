"""The names of signs, units and currencies."""

from typing import NamedTuple


class Currency(NamedTuple):
    one: str
    many: str
    one_small: str = "CENT"
    many_small: str = "CENTS"


CURRENCIES = {
    "$": Currency("DOLLAR", "DOLLARS"),
    "£": Currency("POUND", "POUNDS", "PENNY", "PENCE"),
    "€": Currency("EURO", "EUROS"),
    "¥": Currency("YEN", "YEN"),
    "₹": Currency("RUPEE", "RUPEES"),
}

# After a price.
SCALES = {
    "k": "THOUSAND", "m": "MILLION", "mn": "MILLION", "b": "BILLION", "bn": "BILLION",
    "thousand": "THOUSAND", "million": "MILLION", "billion": "BILLION", "trillion": "TRILLION",
}  # fmt: skip

SIGNS = {
    "&": ["AND"], "%": ["PERCENT"], "+": ["PLUS"], "=": ["EQUALS", "IS"], "@": ["AT"], "°": ["DEGREES"],
    "\u00d7": ["TIMES", "BY"], "÷": ["DIVIDED BY"], "±": ["PLUS OR MINUS"], "\u2212": ["MINUS"],
}  # fmt: skip

# After a number. A star stands where the plural takes an S.
_UNITS = {
    "%": "PERCENT", "¢": "CENT*", "°": "DEGREE*",
    "°c": "DEGREE* CELSIUS|DEGREE*|DEGREE* CENTIGRADE|DEGREE* C|CELSIUS",
    "°f": "DEGREE* FAHRENHEIT|DEGREE*|DEGREE* F|FAHRENHEIT",
    "mm": "MILLIMETER*", "cm": "CENTIMETER*", "m": "METER*|MILLION|M", "km": "KILOMETER*|K",
    "mi": "MILE*", "yd": "YARD*", "ft": "FEET|FOOT",
    "cm²": "SQUARE CENTIMETER*", "m²": "SQUARE METER*|METER* SQUARED", "km²": "SQUARE KILOMETER*",
    "cm³": "CUBIC CENTIMETER*", "m³": "CUBIC METER*", "²": "SQUARED", "³": "CUBED",
    "mg": "MILLIGRAM*", "g": "GRAM*|G", "kg": "KILOGRAM*|KILO*", "oz": "OUNCE*",
    "lb": "POUND*", "lbs": "POUND*",
    "ml": "MILLILITER*|M L", "l": "LITER*|L", "tsp": "TEASPOON*", "tbsp": "TABLESPOON*",
    "ms": "MILLISECOND*", "sec": "SECOND*", "min": "MINUTE*", "mins": "MINUTE*",
    "h": "HOUR*|H", "hr": "HOUR*", "hrs": "HOUR*",
    "mph": "MILE* PER HOUR|MILE* AN HOUR|M P H", "km/h": "KILOMETER* PER HOUR|KILOMETER* AN HOUR",
    "kph": "KILOMETER* PER HOUR|KILOMETER* AN HOUR|K P H", "m/s": "METER* PER SECOND",
    "kb": "KILOBYTE*|K B", "mb": "MEGABYTE*|M B", "gb": "GIGABYTE*|G B", "tb": "TERABYTE*",
    "hz": "HERTZ", "kw": "KILOWATT*", "kwh": "KILOWATT HOUR*", "k": "K|THOUSAND", "p": "P|PENCE",
}  # fmt: skip
UNITS = tuple(_UNITS)

MONTHS = (
    "JANUARY", "FEBRUARY", "MARCH", "APRIL", "MAY", "JUNE",
    "JULY", "AUGUST", "SEPTEMBER", "OCTOBER", "NOVEMBER", "DECEMBER",
)  # fmt: skip


def unit_names(symbol: str, many: bool) -> list[str]:
    return _UNITS[symbol.lower().replace(" ", "")].replace("*", "S" if many else "").split("|")
