"""Score a request's rows as `predict` scores a file's."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from scoremodels.data.formats.typed import frame_cells
from scoremodels.data.roles import BACKEND
from scoremodels.data.table import Table, fold
from scoremodels.deploy.batch import ids_of, inputs_of
from scoremodels.errors import InputError
from scoremodels.grader import WholeTestGrader


def predict_rows(grader: WholeTestGrader, rows: Sequence[Mapping[str, Any]]) -> list[dict[Any, Any]]:
    """A name that some rows lack is an empty cell of theirs, and one that is not needed is passed over."""
    read = {
        fold(name) for name in (*grader.features, grader.prompt_name, grader.id_name, "id", BACKEND) if name
    }
    names = {name: None for row in rows for name in row if fold(name) in read}
    if not names or len(names) > 2 * len(read):
        raise InputError(f"Each row needs the grader's features, such as '{grader.features[0]}', each once.")
    cells = frame_cells(pd.DataFrame(rows, columns=list(names), dtype=object))
    table = Table("The request", cells, np.arange(1, len(rows) + 1), "row")

    inputs = inputs_of(table, grader)
    scores = grader.predict_table(inputs).drop(columns="review_priority")
    scores.insert(
        0, "id", ids_of(table, grader.id_name if grader.id_name and grader.id_name in table else None)
    )
    if grader.prompt_name:
        scores.insert(1, "prompt", inputs[grader.prompt_name])
    scores["review"] = scores["unusual"] != ""
    return scores.astype(object).where(scores.notna(), None).to_dict("records")
