"""Fit a `SpeechGrader` on the training speakers."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict

from experiments.speech_graders.corpus import Part
from experiments.speech_graders.network import Examples, Settings, train_network
from scorefeatures.rows import OK
from scoremodels.speech.scoring_grader import ASPECTS, TOP, VERSION, SpeechGrader

FOLDS = 5
COVERAGE = 0.9
# Each family's columns, as a pattern. The signal's quality is left out: a microphone must not earn a score.
FAMILIES = {
    "HMM": "f_(?!nn_|audio_)",
    "phone head": "f_nn_(?!asr_|state)",
    "recogniser": "f_nn_asr_",
    "pooled states": "f_nn_state",
}
_OF_MATCH = (
    "f_(nn_)?((hmmLPst|hmmPost|rho|margin|gop)_(average|weighted|quartile)|recognition_|completeness_(words|squeezed))"
    "|f_nn_asr_(?!tokens).*_mean|f_nn_boundary"
)
_REPLACED_WORD = 2.0  # in the corpus's rubric, "pronounced as another word"
_KNOTS = np.array([0, 2, 4, 5, 6, 7, 8, 9, 9.5, 10])
_NEIGHBOURS = 200


class Recipe(NamedTuple):
    families: tuple[str, ...]
    settings: Settings
    ridge_share: float = 0.4
    ridge_penalty: float = 2.0
    rounds: int = 2  # networks for each fold


class Fitted(NamedTuple):
    grader: SpeechGrader
    scores: np.ndarray  # out of fold
    word_scores: np.ndarray


def speaker_folds(utterances: pd.DataFrame) -> np.ndarray:
    return pd.factorize(utterances["speaker"], sort=True)[0] % FOLDS


def target(table: pd.DataFrame, aspect: str) -> np.ndarray:
    """Halfway between the raters' median, which is the corpus's score, and their less noisy mean."""
    return (table[aspect] + table.filter(regex=rf"^{aspect}_r\d").mean(axis=1)).to_numpy(np.float32) / 2


def columns(table: pd.DataFrame, families: tuple[str, ...]) -> list[str]:
    return [name for family in families for name in table if re.match(FAMILIES[family], name)]


def scaling(part: str, table: pd.DataFrame, features: list[str]) -> dict[str, np.ndarray]:
    values = table[features].to_numpy(np.float32)
    unit = np.nanstd(values, axis=0)
    return {
        f"{part}.features": np.array(features),
        f"{part}.centre": np.nanmean(values, axis=0),
        # What never varied in training can teach nothing.
        f"{part}.unit": np.where(unit > 1e-6, unit, np.inf).astype(np.float32),
    }


def fit_ridge(train: pd.DataFrame, recipe: Recipe) -> dict[str, np.ndarray]:
    """Each family has the same say however many columns it has, but for the states, which have three."""
    arrays = scaling("ridge", train, columns(train, recipe.families))
    sizes = np.array([len(columns(train, (family,))) for family in recipe.families])
    say = np.array([1 if family == "pooled states" else 1 / 3 for family in recipe.families])
    gains = np.repeat(np.sqrt(say / sizes), sizes).astype(np.float32)
    targets = np.column_stack([target(train, aspect) for aspect in ASPECTS])
    ridge = Ridge(recipe.ridge_penalty).fit(SpeechGrader(arrays).inputs("ridge", train) * gains, targets)
    return arrays | {
        "ridge.weights": (ridge.coef_ * gains).T,
        "ridge.intercept": ridge.intercept_,
        "ridge.share": np.array(recipe.ridge_share),
    }


def fit_match(train: pd.DataFrame, altered: pd.DataFrame, recipe: Recipe) -> dict[str, np.ndarray]:
    wrong = altered[(altered["change"] == "text") & (altered["status"] == OK)]
    features = [name for name in columns(train, recipe.families) if re.match(_OF_MATCH, name)]
    both = pd.concat([train[features], wrong[features]])
    arrays = scaling("match", both, features)
    right = np.arange(len(both)) < len(train)
    model = LogisticRegression(C=0.3, class_weight={True: 1, False: 2}, max_iter=1000)
    inputs = SpeechGrader(arrays).inputs("match", both)
    model.fit(inputs, right)
    # Scores are held down until the match is surer than it is of nearly any unseen wrong text.
    unseen = cross_val_predict(model, inputs, right, method="predict_proba")[~right, 1]
    sure = np.quantile(unseen, 0.99).clip(0.6, 0.9)
    knots = np.array([0, 0.1, 0.5, sure, (1 + sure) / 2])
    return arrays | {
        "match.weights": model.coef_[0],
        "match.intercept": model.intercept_,
        "match.knots": knots,
    }


def fit_range(scores: np.ndarray, human: pd.Series) -> np.ndarray:
    """Knots, and at each the quantiles of the experts' score among responses scored nearest to it."""
    ends = []
    for knot in _KNOTS:
        distance = np.abs(scores - knot)
        near = distance <= max(np.sort(distance)[_NEIGHBOURS], 0.25)
        errors = human.to_numpy()[near] - scores[near]
        ends.append(knot + np.quantile(errors, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]))
    return np.vstack([_KNOTS, np.maximum.accumulate(ends).T.clip(0, TOP)])


def fit(train: Part, altered: Part, recipe: Recipe, backend: str) -> Fitted:
    """The networks of the folds are the ones that ship: each leaves out a fifth of the speakers."""
    utterances, words = train
    if (utterances["status"] != OK).any() or (words["status"] == "not in the dictionary").any():
        raise ValueError("Every training recording must be measured.")
    scalars = tuple(family for family in recipe.families if family != "pooled states")
    arrays = scaling("utterance", utterances, columns(utterances, scalars))
    arrays |= scaling("word", words, columns(words, recipe.families))
    examples, fold = _examples(SpeechGrader(arrays), train, altered)
    own_fold = fold[: len(utterances)]

    networks, by_utterance, by_word = [], [], []
    for number in range(FOLDS):
        rows, left_out = np.flatnonzero(fold != number), utterances[own_fold == number]
        seeds = range(number, FOLDS * recipe.rounds, FOLDS)
        members = [train_network(examples, rows, recipe.settings, seed) for seed in seeds]
        networks += members
        others = altered.utterances[~altered.utterances["speaker"].isin(left_out["speaker"])]
        rest = utterances[own_fold != number]
        grader = SpeechGrader(
            arrays
            | _stacked(members)
            | fit_ridge(rest, recipe)
            | fit_match(rest, others, recipe)
            | _NO_RANGES
        )
        scored = grader.predict(left_out, words[words["utterance"].isin(left_out["id"])])
        by_utterance.append(scored[0])
        by_word.append(scored[1])
    scores = pd.concat(by_utterance).sort_index()[[f"machine_{aspect}" for aspect in ASPECTS]].to_numpy(float)
    word_scores = pd.concat(by_word).sort_index()["machine_accuracy"].to_numpy()

    arrays |= (
        _stacked(networks) | fit_ridge(utterances, recipe) | fit_match(utterances, altered.utterances, recipe)
    )
    arrays |= {f"range.{name}": fit_range(scores[:, i], utterances[name]) for i, name in enumerate(ASPECTS)}
    arrays["range.word"] = fit_range(word_scores, words["accuracy"])
    arrays |= {"version": np.array(VERSION), "backend": np.array(backend)}
    return Fitted(SpeechGrader(arrays), scores, word_scores)


_NO_RANGES = {f"range.{name}": np.zeros((3, 1)) for name in (*ASPECTS, "word")}


def _stacked(networks: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {f"networks.{name}": np.stack([each[name] for each in networks]) for name in networks[0]}


def _examples(scaler: SpeechGrader, train: Part, altered: Part) -> tuple[Examples, np.ndarray]:
    """The training recordings, then those with a simulated wrong word, and the fold of each one's speaker."""
    swapped = altered.utterances[
        (altered.utterances["change"] == "word") & (altered.utterances["status"] == OK)
    ]
    utterances = [train.utterances, swapped]
    words = [
        table[table["utterance"].isin(owners["id"]) & (table["status"] == OK)]
        for table, owners in zip((train.words, altered.words), utterances, strict=True)
    ]
    counts = [w["utterance"].value_counts()[u["id"]] for u, w in zip(utterances, words, strict=True)]
    targets = np.column_stack([target(train.utterances, aspect) for aspect in ASPECTS])
    simulated = np.where(words[1]["replaced"] == 1, np.float32(_REPLACED_WORD), target(words[1], "accuracy"))
    examples = Examples(
        np.vstack([scaler.inputs("utterance", table) for table in utterances]),
        np.vstack([scaler.inputs("word", table) for table in words]),
        np.concatenate(counts),
        np.char.startswith(scaler.arrays["word.features"], FAMILIES["pooled states"]),
        np.vstack([targets, np.full((len(swapped), len(ASPECTS)), np.nan, np.float32)]),
        np.concatenate([target(words[0], "accuracy"), simulated]),
    )
    return examples, speaker_folds(pd.concat([table[["speaker"]] for table in utterances]))
