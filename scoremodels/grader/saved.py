"""A grader from its file."""

from pathlib import Path
from typing import Any

import numpy as np

from scoremodels.data.scale import Scale
from scoremodels.errors import cause_of
from scoremodels.grader.estimator import Grader, Origin
from scoremodels.grader.plain import PlainRule, PlainScorer
from scoremodels.grader.profile import Profile
from scoremodels.store.document import damaged, form_from_json, read_document


def load(path: str | Path) -> Grader:
    """Read a grader's file. It holds numbers and text alone, and no code runs.

    Parameters
    ----------
    path : str or Path
        A file that `Grader.save` or `scoremodels fit` wrote, in this release or an earlier one.

    Examples
    --------
    >>> table = scoremodels.simulate(300, 4)
    >>> scoremodels.fit(table.filter(like="f_"), table["score"]).save("kept.json")
    >>> levels = scoremodels.load("kept.json").predict(table)
    """
    document = read_document(Path(path))
    try:
        return grader_from_json(document)
    except (LookupError, TypeError, ValueError) as error:
        raise damaged(Path(path), cause_of(error)) from None


def grader_from_json(document: dict[str, Any]) -> Grader:
    """The inverse of `Grader.to_json`."""
    levels, cut_points = (
        None if document[name] is None else np.array(document[name], float)
        for name in ("levels", "cut_points")
    )
    scale = Scale(document["scale"])
    grader = Grader.of_parts(
        PlainScorer(tuple(map(form_from_json, document["forms"])), levels, scale),
        PlainRule(cut_points, scale),
        Profile.from_json(document),
        Origin(**{name: document[name] for name in Origin._fields}),
    )
    grader.predict_table(np.zeros((1, len(grader.features))))  # its parts fit together
    return grader
