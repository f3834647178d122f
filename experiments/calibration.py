"""Do the tests and intervals keep their promise when errors are correlated within speakers? Simulated.

python -m experiments.calibration --data DATA_FOLDER --work CACHE_FOLDER

Two systems are equally good by construction, so every difference found is a false one. A speaker brings
half the variance of a response's quality, and 30% of that of each system's error.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from experiments import scripts
from experiments.flags import flags
from scoremodels.evaluation.agreement import Floats, Moments, moment_terms
from scoremodels.evaluation.bootstrap import Bootstrap
from scoremodels.evaluation.fairness import dsm
from scoremodels.evaluation.significance import wilcoxon
from scoremodels.evaluation.true_score import Ratings, TrueScore

RESULT = scripts.RESULTS / "calibration.csv"
RESPONSES = 20  # a speaker
TRIALS = 2000
POPULATION = 100_000  # speakers, whose figures count as the truth
BOUNDS = {"qwk": (-1, 1), "pearson": (-1, 1), "smd": None, "prmse": None, "dsm": None}


class Sample(NamedTuple):
    speaker: np.ndarray
    ratings: Floats  # responses by two raters, of whom the first gives the human score
    a: Floats
    b: Floats


def noise(speaker: np.ndarray, shared: float, random: np.random.Generator) -> Floats:
    """A standard normal per response, of whose variance the speaker brings the share `shared`."""
    lasting, own = random.standard_normal(speaker.max() + 1)[speaker], random.standard_normal(len(speaker))
    return np.sqrt(shared) * lasting + np.sqrt(1 - shared) * own


def level(impression: Floats) -> Floats:
    return np.clip(np.rint(7.5 + 1.4 * impression), 0, 10)


def sample(speakers: int, random: np.random.Generator) -> Sample:
    speaker = np.repeat(np.arange(speakers), RESPONSES)
    quality = noise(speaker, 0.5, random)
    ratings = np.column_stack([level(quality + 0.5 * noise(speaker, 0, random)) for _ in range(2)])
    a, b = (level(0.75 * quality + 0.65 * noise(speaker, 0.3, random)) for _ in range(2))
    return Sample(speaker, ratings, a, b)


def draws(bootstrap: Bootstrap, data: Sample, machine: Floats) -> dict[str, Floats]:
    terms, ratings = moment_terms(data.ratings[:, 0], machine), Ratings(data.ratings)
    sums, subgroup = bootstrap.sums(terms), np.flatnonzero(data.speaker % 2)
    moments, true_score = Moments.from_sums(sums), TrueScore.from_sums(bootstrap.sums(ratings.terms()))
    return {
        "qwk": moments.qwk,
        "pearson": moments.pearson,
        "smd": moments.smd,
        "prmse": true_score.prmse(bootstrap.sums([ratings.error_term(machine)])[0]),
        "dsm": dsm(bootstrap.sums([term[subgroup] for term in terms], subgroup), sums),
    }


def truths(speakers: int = POPULATION) -> dict[str, float]:
    data = sample(speakers, np.random.default_rng(0))
    found = draws(Bootstrap(len(data.a), data.speaker, resamples=2), data, data.a)
    return {name: values[0] for name, values in found.items()}


def trial(speakers: int, seed: int, truth: dict[str, float]) -> dict[str, bool]:
    data = sample(speakers, np.random.default_rng([speakers, seed]))
    bootstrap = Bootstrap(len(data.a), data.speaker, seed)
    a, b = draws(bootstrap, data, data.a), draws(bootstrap, data, data.b)
    outcome = {
        f"different by {name}": bootstrap.test(a[name] - b[name])[3] < 0.05 for name in ("qwk", "pearson")
    }
    gap = np.abs(data.a - data.ratings[:, 0]) - np.abs(data.b - data.ratings[:, 0])
    outcome["different by Wilcoxon per speaker"] = wilcoxon(gap.reshape(speakers, -1).mean(axis=1)) < 0.05
    outcome["different by Wilcoxon per response"] = wilcoxon(gap) < 0.05
    for name, bounds in BOUNDS.items():
        _, low, high = bootstrap.estimate(a[name], bounds, speakers // 2 if name == "dsm" else None)
        outcome[f"interval covers {name}"] = low <= truth[name] <= high
    return outcome


def rates(speakers: int, trials: int, truth: dict[str, float]) -> pd.Series:
    return pd.DataFrame([trial(speakers, seed, truth) for seed in range(trials)]).mean()


def main() -> None:
    flags(__doc__).parse_args()
    truth = truths()
    table = pd.DataFrame(
        {f"{speakers} speakers": rates(speakers, TRIALS, truth) for speakers in (125, 25, 5)}
    )
    table.rename_axis(f"share of {TRIALS} simulated trials").to_csv(RESULT)
    print(table.to_string())


if __name__ == "__main__":
    main()
