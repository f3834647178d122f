"""Fit the grader of phones, and set its bars on the training speakers that each network left out."""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from experiments.speech_graders.fitting import RECIPES, out_of_fold
from experiments.speech_graders.labels import WRONG_BELOW
from experiments.speech_graders.phone_examples import Heard, heard_in_training
from experiments.speech_graders.phone_network import Examples, Settings, examples_of, fit_in_context, scaling
from experiments.speech_graders.probes import fit_probes
from experiments.speech_graders.recordings import FOLDS, Recordings, shipped_arrays
from experiments.speech_graders.sentence_features import training_part, unrated_part
from experiments.speech_graders.swap_network import SwapSettings, fit_swaps
from scoremodels.speech.arrays import standardised
from scoremodels.speech.phone_grader import GOOD_SCORE, Opinions, reconsidered, share_of_scale, word_evidence
from scoremodels.speech.scoring_grader import CLEAR, TOP_OF_PHONES, WRONG_STRESS, SpeechGrader
from scoremodels.speech.sentence_grader import sentence_scores

NATIVE_FLAGS = {"sphinx": 0.021, "neural": 0.015}  # the most phones of native speakers that may be flagged
MOST_LOST = {"sphinx": 0.015, "neural": 0.01}  # of r with the experts, who forgive some real substitutions
PRECISION = {"sphinx": 0.52, "neural": 0.62}  # the least share of flags that the experts must agree with
_OF_RECOGNISER = ("posterior", "gop", "gap", "rank", "entropy", "error", "weakest", "tokens")
WORD_FEATURES = {"sphinx": [], "neural": [f"f_nn_asr_{name}" for name in _OF_RECOGNISER]}
FALSE_STRESS = 0.002
RIVAL_PRECISION = {"sphinx": 0.845, "neural": 0.87}
_BARS, _CUTS = (np.inf, 3, 2, 1.5, 1, 0.5, 0, -0.5), (1.45, 1.5, 1.55, 1.6)
_KNOTS = np.linspace(0, 2, 11)
_NETWORKS = {"phones": (fit_in_context, Settings()), "swaps": (fit_swaps, SwapSettings())}


@lru_cache(maxsize=1)
def training_data(recordings: Recordings, backend: str) -> tuple[Heard, dict[str, np.ndarray], Examples]:
    heard, evidence = heard_in_training(recordings, backend)
    return heard, evidence, examples_of(recordings, heard.labels, evidence)


def phone_fold(
    recordings: Recordings, backend: str, network: str, fold: int
) -> tuple[dict[str, np.ndarray], pd.DataFrame]:
    """A network's weights, and its opinions of the fold that it left out."""
    heard, _, examples = training_data(recordings, backend)
    fit, settings = _NETWORKS[network]
    return fit(examples, heard.labels, fold, settings)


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
    for source in ("native", "learner", "synthetic", "misspoken"):
        found[f"{source}_swaps"] = flagged[(table["source"] == source) & table["swapped"]].mean()
    found["close_swaps"] = flagged[table["well_read"] & (table["contrast"] != "")].mean()
    return found | {"native_flags": flagged[(table["source"] == "native") & ~table["swapped"]].mean()}


def calibration(recordings: Recordings, table: pd.DataFrame) -> dict[str, np.ndarray]:
    """The curve from the network's rating to the experts', and the gain of its doubts of stress."""
    rated = table[table["source"] == "rated"]
    raw = TOP_OF_PHONES * share_of_scale(rated["on_rating"].to_numpy(float))
    curve = IsotonicRegression(out_of_bounds="clip").fit(raw, rated["rating"])
    heights = [*(curve.predict(np.linspace(-0.1, 0.1, 21) + knot).mean() for knot in _KNOTS[:-1]), 2.0]
    words = rated.drop_duplicates(["reading", "word"])
    stress = recordings.word_ratings["stress"][words["utterance"] + "." + words["word"].astype(str)]
    doubt = (1 - share_of_scale(words["on_word_stress"].to_numpy(float))) ** 2
    gain = doubt @ (stress.to_numpy(float) == WRONG_STRESS) / (doubt @ doubt)
    return {"calibration": np.array([_KNOTS, heights]), "stress.gain": np.array(gain)}


def with_bars(table: pd.DataFrame, arrays: dict[str, np.ndarray], bar: float, cut: float) -> dict[str, float]:
    """The figures for one bar on substitutions, and one cut of the flag."""
    grader = SpeechGrader(arrays | {"bar.swapped": np.array(bar), "bar.flag": np.array(cut)})
    return {"bar": bar, "cut": cut} | figures(table, *grader.phones(opinions_of(table))[:2])


def of_words(recordings: Recordings, backend: str) -> pd.DataFrame:
    """`word_evidence` by the word's id, from networks that never heard its speaker."""
    arrays = shipped_arrays(backend) | {"rating.features": np.array(WORD_FEATURES[backend], str)}
    train, unrated = training_part(recordings), unrated_part(recordings)
    owner = pd.factorize(unrated.words["utterance"])[0]
    scores = out_of_fold(arrays, train, RECIPES[backend])[1], sentence_scores(arrays, *unrated, owner)[1]
    return pd.concat(
        pd.DataFrame(word_evidence(arrays, part.words, own), part.words["id"])
        for part, own in zip((train, unrated), scores, strict=True)
    )


def fit_rating(table: pd.DataFrame, of_its_word: np.ndarray) -> dict[str, np.ndarray]:
    """A logistic regression of the share of the scale. Natives and synthetic voices count as right."""
    values, rated = np.column_stack([*opinions_of(table), of_its_word]), table["source"] == "rated"
    right = table["source"].isin(["native", "synthetic"]) & (table["round"] == 0) & ~table["in_swapped_word"]
    arrays = {"rating.centre": np.nanmean(values[rated], 0), "rating.unit": np.nanstd(values[rated], 0)}
    inputs, share = standardised(arrays, "rating", values[rated | right]), table["rating"][rated | right] / 2
    model = LogisticRegression(C=0.05, max_iter=300).fit(
        np.vstack([inputs, inputs]), np.repeat([1, 0], len(inputs)), np.concatenate([share, 1 - share])
    )
    return arrays | {"rating.weights": model.coef_[0], "rating.intercept": model.intercept_[0] - GOOD_SCORE}


def left_out(recordings: Recordings, backend: str) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The labels beside the opinions of the networks that left out each speaker, and `fit_rating`'s arrays.

    A word of a simulated prompt has the evidence of the word that was read, which hides its swap.
    """
    table = training_data(recordings, backend)[0].labels
    for network in _NETWORKS:
        table = table.join(
            pd.concat(recordings.kept(phone_fold, backend, network, n)[1] for n in range(FOLDS))
        )
    ids = table["utterance"] + "." + table["word"].astype(str)
    of_its_word = recordings.kept(of_words, backend).loc[ids].to_numpy()
    arrays = fit_rating(table, of_its_word) | {"rating.features": np.array(WORD_FEATURES[backend], str)}
    return table.assign(on_rating=reconsidered(arrays, opinions_of(table), of_its_word).rating), arrays


def fit_phones(recordings: Recordings, backend: str) -> tuple[dict[str, np.ndarray], dict[str, pd.DataFrame]]:
    """The arrays, and the search for the bars: the most swaps are flagged that the limits allow."""
    (table, arrays), evidence = left_out(recordings, backend), training_data(recordings, backend)[1]
    arrays |= scaling(evidence) | calibration(recordings, table)
    for network in _NETWORKS:
        weights = [recordings.kept(phone_fold, backend, network, fold)[0] for fold in range(FOLDS)]
        arrays |= {f"{network}.{name}": np.stack([each[name] for each in weights]) for name in weights[0]}
    probes = recordings.kept(fit_probes, backend)[-1]
    probes = probes._replace(weights=probes.weights.astype(np.float16))
    arrays |= {f"probes.{name}": each for name, each in probes._asdict().items()}

    search = pd.DataFrame(with_bars(table, arrays, bar, cut) for bar in _BARS for cut in _CUTS)
    allowed = (search["native_flags"] <= NATIVE_FLAGS[backend]) & (search["precision"] >= PRECISION[backend])
    allowed &= search["pearson"] >= search["pearson"].max() - MOST_LOST[backend]
    ranked = search[allowed].round({"f1": 3})
    chosen = ranked.sort_values(["bar", "f1", "pearson"], ascending=[True, False, False]).iloc[0]
    arrays |= {"bar.swapped": np.array(chosen["bar"]), "bar.flag": np.array(chosen["cut"])}

    words = table[(table["source"] == "rated")].drop_duplicates(["reading", "word"])
    arrays["bar.moved_stress"] = np.array(words["on_moved_stress"].quantile(1 - FALSE_STRESS))
    tables = {"substitution_search": search.assign(chosen=search.index == chosen.name)}
    return arrays | _fit_rivals(arrays, table, evidence, RIVAL_PRECISION[backend]), tables


def _fit_rivals(
    arrays: dict, table: pd.DataFrame, evidence: dict[str, np.ndarray], precision: float
) -> dict[str, np.ndarray]:
    """The weights of the acoustic models in naming what was said, and how sure they must be."""
    verdicts = SpeechGrader(arrays).phones(opinions_of(table))
    rows = (verdicts.mispronounced & (verdicts.substitution >= CLEAR) & (table["rating"] == 2)).to_numpy()
    near = rows | np.roll(rows, 1) | np.roll(rows, -1)
    phone, fits, said = evidence["phone"][near], evidence["fits"][near], table["said"].to_numpy()[rows]
    nameable = (said >= 0) & (said < fits.shape[2])

    def rivals(weights: np.ndarray) -> np.ndarray:
        return SpeechGrader({"rival.weights": weights}).rivals(phone, fits)[rows[near]]

    def surprise(weights: np.ndarray) -> float:
        return -np.log(rivals(weights)[nameable, said[nameable]] + 1e-6).mean()

    start = np.full(fits.shape[1], 0.2)
    weights = minimize(surprise, start, bounds=[(0, None)] * len(start), tol=1e-4).x
    # A name given to a rightly said phone, or to one that was left out, counts as wrong.
    sureness, right = rivals(weights).max(axis=1), rivals(weights).argmax(axis=1) == said
    bars = [bar for bar in np.arange(0.5, 0.99, 0.01) if right[sureness >= bar].mean() >= precision]
    return {"rival.weights": weights, "bar.rival": np.array(min(bars, default=0.99))}
