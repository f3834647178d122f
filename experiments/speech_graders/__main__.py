"""Fit the graders that ship with `scoremodels score`, and measure them on the test speakers.

python -m experiments.speech_graders --data DATA_FOLDER --work CACHE_FOLDER
"""

import os

import numpy as np
import pandas as pd

from experiments import scripts
from experiments.flags import flags
from experiments.speech_graders import evaluation
from experiments.speech_graders.corpus import Part, features
from experiments.speech_graders.fitting import FAMILIES, Recipe, fit
from experiments.speech_graders.network import Settings
from scorefeatures import load_backend
from scoremodels.speech.scoring_grader import GRADERS, shipped_grader

RESULTS = scripts.RESULTS / "speech_graders"
RECIPE = Recipe(tuple(FAMILIES), Settings())


def write(name: str, table: pd.DataFrame) -> None:
    RESULTS.mkdir(parents=True, exist_ok=True)
    table.round(4).to_csv(RESULTS / f"{name}.csv", index=False)
    print(table.round(3).to_string(index=False), flush=True)


def fit_graders(train: Part, altered: Part) -> None:
    """Add one family of features at a time. The first grader and the last are shipped."""
    shipped = {
        1: ("sphinx", load_backend("sphinx").name),
        len(FAMILIES): ("neural", train.words["backend"][0]),
    }
    rows = []
    for count, family in enumerate(FAMILIES, 1):
        name, backend = shipped.get(count, ("", ""))
        fitted = fit(train, altered, RECIPE._replace(families=RECIPE.families[:count]), backend)
        if name:
            np.savez_compressed(GRADERS / f"{name}.npz", **fitted.grader.arrays)
        rows.append({"adding": family} | evaluation.correlations(train, fitted.scores, fitted.word_scores))
    shipped_grader.cache_clear()
    write("families", pd.DataFrame(rows))


def main() -> None:
    parser = flags(__doc__)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    data, work, jobs = arguments.data, arguments.work, arguments.jobs
    fit_graders(features(data, work, "train", jobs), features(data, work, "altered", jobs))
    test = features(data, work, "test", jobs)
    write("accuracy", evaluation.accuracy(test))
    write("stability", evaluation.stability(data))
    write("wrong_texts", evaluation.wrong_texts(data))


if __name__ == "__main__":
    main()
