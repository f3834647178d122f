"""Fit the graders that ship with `scoremodels score`, and measure them on the test speakers.

python -m experiments.speech_graders --data DATA_FOLDER --work CACHE_FOLDER [STEP ...]

The steps are `search`, `fit`, `test` and `changes`, and all run unless some are named. `sentences` refits
the networks of sentences and words, which `fit` otherwise keeps as they ship. The cache is never
refreshed: empty its `steps` folder after a change to the code or the graders.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from experiments import scripts
from experiments.flags import flags
from experiments.speech_graders import changes, evaluation, search
from experiments.speech_graders.assembly import assemble
from experiments.speech_graders.fitting import RECIPES, fit
from experiments.speech_graders.recordings import BACKENDS, Recordings
from experiments.speech_graders.sentence_features import altered_part, training_part
from scoremodels.speech.scoring_grader import GRADERS, shipped_grader

RESULTS = scripts.RESULTS / "speech_graders"
SHARES = 6  # of each training speaker's 20 recordings, for the search of the sentence networks
_OF_SENTENCES = ("utterance.", "word.", "networks.", "ridge.")


def write(name: str, by_backend: dict[str, pd.DataFrame]) -> None:
    table = pd.concat(by_backend, names=["backend"]).reset_index(level=0)
    table.round(4).to_csv(RESULTS / f"{name}.csv", index=False)
    print(table.round(3).to_string(index=False), flush=True)


def write_each(name: str, recordings: Recordings, table: Callable[[Recordings, str], pd.DataFrame]) -> None:
    write(name, {backend: recordings.kept(table, backend) for backend in BACKENDS})


def run_searches(recordings: Recordings) -> None:
    write_each("miscue_search", recordings, search.miscue_costs)
    write_each("phone_search", recordings, search.phone_settings)
    write("sentence_search", {"neural": recordings.kept(search.sentence_settings, SHARES)})


def fit_sentences(recordings: Recordings) -> None:
    train, altered = training_part(recordings), altered_part(recordings)
    for name, recipe in RECIPES.items():
        _save(name, dict(np.load(GRADERS / f"{name}.npz")) | fit(train, altered, recipe))


def fit_grader(recordings: Recordings, name: str) -> dict[str, pd.DataFrame]:
    with np.load(GRADERS / f"{name}.npz") as file:
        kept = {key: file[key] for key in file if key.startswith(_OF_SENTENCES)}
    arrays, tables = assemble(recordings, name, kept, training_part(recordings), RECIPES[name])
    _save(name, arrays)
    return tables


def _save(name: str, arrays: dict[str, np.ndarray]) -> None:
    np.savez_compressed(draft := GRADERS.parent / f"{name}.npz", **arrays)
    draft.rename(GRADERS / f"{name}.npz")
    shipped_grader.cache_clear()


def fit_graders(recordings: Recordings) -> None:
    tables = {name: recordings.kept(fit_grader, name) for name in BACKENDS}
    for table in tables["neural"]:
        write(table, {name: each[table] for name, each in tables.items()})


def test_graders(recordings: Recordings) -> None:
    tests = {name: evaluation.scored(recordings, name) for name in BACKENDS}
    write(
        "accuracy", {name: evaluation.accuracy(tests[name], shipped_grader(BACKENDS[name])) for name in tests}
    )
    natives = {name: recordings.kept(evaluation.native_phones, name) for name in tests}
    write("feedback", {name: evaluation.feedback(tests[name], natives[name]) for name in tests})


def test_changes(recordings: Recordings) -> None:
    for table in (changes.passages, changes.stability, changes.languages):
        write_each(table.__name__, recordings, table)


STEPS = {
    "search": run_searches,
    "sentences": fit_sentences,
    "fit": fit_graders,
    "test": test_graders,
    "changes": test_changes,
}


def main() -> None:
    parser = flags(__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP")
    arguments = parser.parse_args()
    if unknown := set(arguments.steps) - set(STEPS):
        parser.error(f"There is no step {unknown.pop()}.")
    recordings = Recordings(arguments.data, arguments.work)
    for name, step in STEPS.items():
        if name in (arguments.steps or set(STEPS) - {"sentences"}):
            step(recordings)


if __name__ == "__main__":
    main()
