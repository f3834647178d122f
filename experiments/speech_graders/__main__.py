"""Fit the graders that ship with `scoremodels score`, and measure them on the test speakers.

python -m experiments.speech_graders --data DATA_FOLDER --work CACHE_FOLDER [STEP ...]

The steps are `search`, `feedback`, `blends`, `test` and `changes`, and all run unless some are named.
`listeners` and `sentences` refit parts that are otherwise kept as they ship, and `encoders` tries a larger
Whisper. The cache is never refreshed: empty its `steps` folder after a change to the code or the graders.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from experiments import scripts
from experiments.flags import flags
from experiments.speech_graders import changes, encoders, evaluation, search
from experiments.speech_graders.assembly import fit_blends, fit_feedback
from experiments.speech_graders.fitting import RECIPES, fit
from experiments.speech_graders.listeners import fit_listener
from experiments.speech_graders.recordings import BACKENDS, Recordings, shipped_arrays
from experiments.speech_graders.sentence_features import altered_part, training_part
from scoremodels.speech.scoring_grader import GRADERS, shipped_grader

RESULTS = scripts.RESULTS / "speech_graders"
SHARES = 6  # of each training speaker's 20 recordings, for the search of the sentence networks
_FEEDBACK = ("phones.", "swaps.", "probes.", "share.")
_ON_REQUEST = {"listeners", "sentences", "encoders"}


def write(name: str, by_backend: dict[str, pd.DataFrame]) -> None:
    table = pd.concat(by_backend, names=["backend"]).reset_index(level=0)
    table.round(4).to_csv(RESULTS / f"{name}.csv", index=False)
    print(table.round(3).to_string(index=False), flush=True)


def write_each(name: str, recordings: Recordings, table: Callable[[Recordings, str], pd.DataFrame]) -> None:
    write(name, {backend: recordings.kept(table, backend) for backend in BACKENDS})


def run_searches(recordings: Recordings) -> None:
    write_each("miscue_search", recordings, search.miscue_costs)
    write("sentence_search", {"neural": recordings.kept(search.sentence_settings, SHARES)})


def refit_listeners(recordings: Recordings) -> None:
    for name in BACKENDS:
        listener = {f"listener.{key}": each for key, each in fit_listener(recordings, name).items()}
        _save(name, shipped_arrays(name) | listener)


def refit_sentences(recordings: Recordings) -> None:
    train, altered = training_part(recordings), altered_part(recordings)
    for name, recipe in RECIPES.items():
        _save(name, shipped_arrays(name) | fit(train, altered, recipe))


def refit_feedback(recordings: Recordings) -> None:
    fitted = {name: recordings.kept(fit_feedback, name) for name in BACKENDS}
    _ship(fitted, without=_FEEDBACK)


def refit_blends(recordings: Recordings) -> None:
    train = training_part(recordings)
    _ship(
        {name: fit_blends(recordings, name, shipped_arrays(name), train, RECIPES[name]) for name in BACKENDS}
    )


def _ship(fitted: dict[str, tuple[dict, dict[str, pd.DataFrame]]], without: tuple[str, ...] = ()) -> None:
    for name, (arrays, _) in fitted.items():
        _save(
            name,
            {key: each for key, each in shipped_arrays(name).items() if not key.startswith(without)} | arrays,
        )
    for table in fitted["neural"][1]:
        write(table, {name: tables[table] for name, (_, tables) in fitted.items()})


def _save(name: str, arrays: dict[str, np.ndarray]) -> None:
    """Weights are rounded to eight significant bits, which makes the file a sixth smaller."""
    halves = {key: each.view(np.uint16) for key, each in arrays.items() if each.dtype == np.float16}
    rounded = {key: ((bits + 4) & 0xFFF8).view(np.float16) for key, bits in halves.items()}
    np.savez_compressed(draft := GRADERS.parent / f"{name}.npz", **arrays | rounded)
    draft.rename(GRADERS / f"{name}.npz")
    shipped_grader.cache_clear()


def test_graders(recordings: Recordings) -> None:
    tests = {name: evaluation.scored(recordings, name) for name in BACKENDS}
    write(
        "accuracy", {name: evaluation.accuracy(tests[name], shipped_grader(BACKENDS[name])) for name in tests}
    )
    natives = {name: recordings.kept(evaluation.native_phones, name) for name in tests}
    swaps = {name: recordings.kept(evaluation.close_swaps, name) for name in tests}
    write("feedback", {name: evaluation.feedback(tests[name], natives[name], swaps[name]) for name in tests})


def test_changes(recordings: Recordings) -> None:
    for table in (changes.passages, changes.stability, changes.languages, changes.processors):
        write_each(table.__name__, recordings, table)


STEPS = {
    "listeners": refit_listeners,
    "search": run_searches,
    "sentences": refit_sentences,
    "feedback": refit_feedback,
    "blends": refit_blends,
    "test": test_graders,
    "changes": test_changes,
    "encoders": lambda recordings: write("encoders", {"neural": encoders.compared(recordings)}),
}


def main() -> None:
    parser = flags(__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP")
    arguments = parser.parse_args()
    if unknown := set(arguments.steps) - set(STEPS):
        parser.error(f"There is no step {unknown.pop()}.")
    recordings = Recordings(arguments.data, arguments.work)
    for name, step in STEPS.items():
        if name in (arguments.steps or set(STEPS) - _ON_REQUEST):
            step(recordings)


if __name__ == "__main__":
    main()
