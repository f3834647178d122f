"""Write reference.md from the docstrings of the public names: python docs/reference.py"""

import inspect
import re
from pathlib import Path
from typing import Any

import scorefeatures
import scoremodels

PAGE = Path(__file__).with_suffix(".md")
PACKAGES = (scoremodels, scorefeatures)
_OPENING = """# Python reference

These are all the public names, and every later release keeps them. Other modules may change. The examples
follow `import scoremodels, scorefeatures`. `python docs/reference.py` makes this page from the docstrings.
"""
# The methods that a user calls, where they are not scikit-learn's usual ones.
_METHODS = {
    "Grader": "fit predict predict_raw predict_table score save",
    "WholeTestGrader": "predict predict_table save",
    "Result": "fit_best summary plot save",
    "WholeTestResult": "fit_best summary plot save",
    "Scale": "parse infer",
}


def page() -> str:
    parts = [_OPENING]
    for package in PACKAGES:
        names = sorted(package.__all__, key=lambda name: (name[0].isupper(), name))
        parts.append(f"## {package.__name__}\n")
        parts.append(" · ".join(f"[`{name}`](#{name.lower()})" for name in names) + "\n")
        parts += [_entry(name, getattr(package, name)) for name in names]
    return "\n".join(parts)


def _entry(name: str, value: Any) -> str:
    text = inspect.getdoc(value) or ""
    opening, *rest = re.split(r"^(\w+)\n-{4,}\n", text, flags=re.MULTILINE)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    parts = [f"### {name}\n"]
    if "Attributes" not in sections and not (isinstance(value, type) and issubclass(value, Exception)):
        parts.append(f"    {name}{_signature(value)}\n")
    parts.append(opening.strip() + "\n")
    for title, body in sections.items():
        parts.append(f"```pycon\n{body.strip()}\n```\n" if title == "Examples" else _items(body))
    methods = [(method, getattr(value, method)) for method in _METHODS.get(name, "").split()]
    if methods:
        lines = (
            f"- `{method}{_signature(each)}`: {_one_line(inspect.getdoc(each))}" for method, each in methods
        )
        parts.append("\n".join(["Methods:\n", *lines]) + "\n")
    return "\n".join(parts)


def _items(body: str) -> str:
    items = []
    for head, text in re.findall(r"^(\S.*)\n((?: .*\n?)*)", body.strip() + "\n", re.MULTILINE):
        name, _, kind = head.partition(" : ")
        items.append(f"- `{name}`{f' ({kind})' if kind else ''}: {_one_line(text)}")
    return "\n".join(items) + "\n"


def _one_line(text: str | None) -> str:
    return " ".join(re.split(r"^\w+\n-{4,}", text or "", flags=re.MULTILINE)[0].split())


def _signature(value: Any) -> str:
    signature = inspect.signature(value)
    parameters = [
        each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"
    ]
    return str(signature.replace(parameters=parameters, return_annotation=signature.empty))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
