"""Every public name documents its parameters and has an example, and the reference is made from those."""

import doctest
import inspect
import re
import runpy
from pathlib import Path

import pytest

import scorefeatures
import scoremodels

DOCS = Path(__file__).parents[1] / "docs"
PUBLIC = [(package, name) for package in (scoremodels, scorefeatures) for name in package.__all__]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("package", "name"), PUBLIC, ids=[name for _, name in PUBLIC])
def test_a_docstring_names_the_parameters_and_its_example_runs(package, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if name in ("Backend", "load_backend"):
        pytest.importorskip("pocketsphinx")
    value = getattr(package, name)
    text = inspect.getdoc(value)
    if "Attributes\n" not in text and not (isinstance(value, type) and issubclass(value, Exception)):
        described = " ".join(re.findall(r"^\w[\w, ]*", text.partition("Parameters\n")[2], re.MULTILINE))
        assert set(inspect.signature(value).parameters) <= set(re.findall(r"\w+", described))
    known = {"scoremodels": scoremodels, "scorefeatures": scorefeatures}
    example = doctest.DocTestParser().get_doctest(text, known, name, None, None)
    assert example.examples
    assert doctest.DocTestRunner().run(example).failed == 0


def test_the_reference_is_that_of_the_present_docstrings():
    assert runpy.run_path(DOCS / "reference.py")["page"]() == (DOCS / "reference.md").read_text("utf-8")
