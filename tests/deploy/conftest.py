import numpy as np
import pytest

from scoremodels import fit, simulate
from scoremodels.grader import WholeTestGrader


@pytest.fixture(scope="session")
def test_table():
    """Two traits on two prompts, of which the second has a scale of its own."""
    table = simulate(800, 5, seed=2)
    task = np.arange(800) % 2 + 1
    content, style = (table[name] * np.where(task == 2, 10, 1) for name in ("score", "rater2"))
    return table.drop(columns="score").assign(task=task, content=content, style=style)


@pytest.fixture(scope="session")
def whole(test_table):
    cells = {
        (trait, task): fit(rows.filter(like="f_"), rows[trait], rows["speaker"], model=model, tune=False)
        for trait, model in [("content", "logit"), ("style", "linear")]
        for task, rows in test_table[:400].groupby("task")
    }
    return WholeTestGrader(cells, "task")
