"""Columns that the user has given no role, though the verdicts depend on them."""

import re

import numpy as np
from numpy.typing import NDArray

from scoremodels.data.prompts import scales_differ
from scoremodels.data.table import Table, fold
from scoremodels.errors import option
from scoremodels.options import Columns

_PERSON = r"(speaker|candidate|student|learner|pupil|examinee|participant)([ _]?id)?"
_PROMPT = r"(prompt|task|essay[ _]?set)([ _]?id)?"


def unused_warnings(table: Table, columns: Columns, human: NDArray[np.float64]) -> list[str]:
    """`human` starts with the scores of the table's rows."""
    ignored = table.match(name for name in columns.ignore if table.selects(name))
    warnings = []
    for name in (name for name in dict.fromkeys(table.names) if name not in ignored):
        if not columns.group and re.fullmatch(_PERSON, fold(name)):
            people = table.text(name)
            if people[people != ""].duplicated().any():
                warnings.append(
                    f"Responses share a '{name}' but count as independent, so intervals are too narrow and "
                    f"verdicts too sure. Name it in {option('group')}."
                )
        is_prompt = not columns.prompt and re.fullmatch(_PROMPT, fold(name))
        if is_prompt and scales_differ(human[: len(table)], table.text(name).to_numpy(object)):
            warnings.append(
                f"The scores seem to be on another scale for each '{name}', which flatters pooled figures. "
                f"Name it in {option('prompt')}, and add {option('per_prompt', True)}."
            )
    return warnings
