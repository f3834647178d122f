"""Fit the grader of phones, and set its bars on the training speakers that each network left out."""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.isotonic import IsotonicRegression

from experiments.speech_graders.labels import WRONG_BELOW
from experiments.speech_graders.phone_examples import Heard, heard_in_training
from experiments.speech_graders.phone_network import Examples, Settings, examples_of, fit_without, scaling
from experiments.speech_graders.recordings import FOLDS, Recordings
from scoremodels.speech.phone_grader import Opinions
from scoremodels.speech.scoring_grader import CLEAR, SpeechGrader

# The most phones of native speakers that may be flagged.
NATIVE_FLAGS = {"sphinx": 0.02, "neural": 0.012}
MOST_LOST = 0.02  # of r with the experts, who forgive some real substitutions
FALSE_STRESS = 0.002
RIVAL_PRECISION = 0.85
_KNOTS = np.linspace(0, 2, 11)


@lru_cache(maxsize=1)
def training_data(recordings: Recordings, backend: str) -> tuple[Heard, dict[str, np.ndarray], Examples]:
    heard, evidence = heard_in_training(recordings, backend)
    return heard, evidence, examples_of(recordings, heard.labels, evidence)


def phone_fold(
    recordings: Recordings, backend: str, fold: int, change: str = ""
) -> tuple[dict[str, np.ndarray], pd.DataFrame]:
    """A network's weights, and its opinions of the fold that it left out. `change` is like `width=32`."""
    heard, _, examples = training_data(recordings, backend)
    name, _, value = change.partition("=")
    settings = Settings(**{name: type(getattr(Settings(), name))(value)} if change else {})
    return fit_without(examples, heard.labels, fold, settings)


def opinions_of(table: pd.DataFrame) -> Opinions:
    return Opinions(*(table[f"on_{name}"].to_numpy(float) for name in Opinions._fields))


def figures(table: pd.DataFrame, accuracy: np.ndarray, flagged: np.ndarray) -> dict[str, float]:
    """Agreement with the experts, and apart from it the simulated swaps."""
    rated, wrong = table["source"] == "rated", table["rating"] < WRONG_BELOW
    hits = (flagged & wrong)[rated].sum()
    found = {
        "pearson": np.corrcoef(accuracy[rated], table["rating"][rated])[0, 1],
        "f1": 2 * hits / (flagged[rated].sum() + wrong[rated].sum()),
        "precision": hits / flagged[rated].sum(),
    }
    for source in ("native", "learner", "synthetic"):
        found[f"{source}_swaps"] = flagged[(table["source"] == source) & table["swapped"]].mean()
    return found | {"native_flags": flagged[(table["source"] == "native") & ~table["swapped"]].mean()}


def with_bar(table: pd.DataFrame, bar: float) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """For one bar on substitutions: the calibration, the flag's cut with the best F1, and the figures."""
    arrays = {
        "bar.swapped": np.array(bar),
        "calibration": np.array([_KNOTS, _KNOTS]),
        "bar.flag": np.array(0.0),
    }
    raw, rated = SpeechGrader(arrays).phones(opinions_of(table)).accuracy, table["source"] == "rated"
    curve = IsotonicRegression(out_of_bounds="clip").fit(raw[rated], table["rating"][rated])
    heights = [curve.predict(np.linspace(-0.1, 0.1, 21) + knot).mean() for knot in _KNOTS[:-1]]
    arrays["calibration"] = np.array([_KNOTS, [*heights, 2.0]])
    accuracy = SpeechGrader(arrays).phones(opinions_of(table)).accuracy
    cut = max(np.arange(1.2, 1.75, 0.025), key=lambda cut: figures(table, accuracy, accuracy < cut)["f1"])
    return arrays | {"bar.flag": np.array(cut)}, {"bar": bar, "cut": cut} | figures(
        table, accuracy, accuracy < cut
    )


def fit_phones(
    recordings: Recordings, backend: str
) -> tuple[dict[str, np.ndarray], pd.DataFrame, pd.DataFrame]:
    """The arrays, the labels beside the left-out opinions, and the search for the bar on substitutions."""
    heard, evidence, _ = training_data(recordings, backend)
    networks, opinions = zip(
        *(recordings.kept(phone_fold, backend, fold) for fold in range(FOLDS)), strict=True
    )
    table = heard.labels.join(pd.concat(opinions))
    tried = [with_bar(table, bar) for bar in (np.inf, 3, 2, 1.5, 1, 0.5, 0, -0.5, -1, -1.5)]
    search = pd.DataFrame([found for _, found in tried])
    allowed = (search["native_flags"] <= NATIVE_FLAGS[backend]) & (
        search["pearson"] >= search["pearson"][0] - MOST_LOST
    )
    chosen = search["native_swaps"].where(allowed).idxmax()
    arrays = tried[chosen][0] | scaling(evidence)
    arrays |= {f"phones.{name}": np.stack([each[name] for each in networks]) for name in networks[0]}

    natives = table[(table["source"] == "native") & ~table["moved_stress"]].drop_duplicates(
        ["reading", "word"]
    )
    arrays["bar.moved_stress"] = np.array(natives["on_moved_stress"].quantile(1 - FALSE_STRESS))
    return arrays | _fit_rivals(arrays, table, evidence), table, search.assign(chosen=search.index == chosen)


def _fit_rivals(arrays: dict, table: pd.DataFrame, evidence: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The weights of the listener and the HMM in naming what was said, and how sure they must be."""
    verdicts = SpeechGrader(arrays).phones(opinions_of(table))
    rows = (verdicts.mispronounced & (verdicts.substitution >= CLEAR) & (table["rating"] == 2)).to_numpy()
    near = rows | np.roll(rows, 1) | np.roll(rows, -1)
    phone, fits, said = evidence["phone"][near], evidence["fits"][near], table["said"].to_numpy()[rows]
    nameable = (said >= 0) & (said < fits.shape[2])

    def rivals(weights: np.ndarray) -> np.ndarray:
        return SpeechGrader({"rival.weights": weights}).rivals(phone, fits)[rows[near]]

    weights = minimize(lambda w: -np.log(rivals(w)[nameable, said[nameable]] + 1e-6).mean(), [1.0, 0.2]).x
    # A name given to a rightly said phone, or to one that was left out, counts as wrong.
    sureness, right = rivals(weights).max(axis=1), rivals(weights).argmax(axis=1) == said
    bars = [bar for bar in np.arange(0.5, 0.99, 0.01) if right[sureness >= bar].mean() >= RIVAL_PRECISION]
    return {"rival.weights": weights, "bar.rival": np.array(min(bars, default=0.99))}
