"""Fit the networks and the ridge regression of `sentence_grader` on the training speakers."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from experiments.speech_graders.network import Examples, Settings, train_network
from experiments.speech_graders.recordings import FOLDS
from experiments.speech_graders.sentence_features import Part
from scorefeatures.rows import OK
from scoremodels.speech.scoring_grader import ASPECTS
from scoremodels.speech.sentence_grader import sentence_scores, table_inputs

# Each family's columns, as a pattern. The signal's quality is left out: a microphone must not earn a score.
FAMILIES = {
    "HMM": "f_(?!nn_|audio_)",
    "phone head": "f_nn_(?!asr_|state)",
    "recogniser": "f_nn_asr_",
    "pooled states": "f_nn_state",
}
_REPLACED_WORD = 2.0  # in the corpus's rubric, "pronounced as another word"


class Recipe(NamedTuple):
    families: tuple[str, ...]
    settings: Settings
    ridge_share: float = 0.4
    ridge_penalty: float = 2.0
    rounds: int = 2  # networks for each fold


RECIPES = {"sphinx": Recipe(("HMM",), Settings()), "neural": Recipe(tuple(FAMILIES), Settings())}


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
    ridge = Ridge(recipe.ridge_penalty).fit(table_inputs(arrays, "ridge", train) * gains, targets)
    return arrays | {
        "ridge.weights": (ridge.coef_ * gains).T,
        "ridge.intercept": ridge.intercept_,
        "ridge.share": np.array(recipe.ridge_share),
    }


def fit(train: Part, altered: Part | None, recipe: Recipe) -> dict[str, np.ndarray]:
    """The networks of the folds are the ones that ship: each leaves out a fifth of the speakers."""
    utterances, words = train
    scalars = tuple(family for family in recipe.families if family != "pooled states")
    arrays = scaling("utterance", utterances, columns(utterances, scalars))
    arrays |= scaling("word", words, columns(words, recipe.families))
    examples, fold = _examples(arrays, train, altered)
    networks = [
        train_network(examples, np.flatnonzero(fold != number), recipe.settings, seed)
        for number in range(FOLDS)
        for seed in range(number, FOLDS * recipe.rounds, FOLDS)
    ]
    arrays |= {f"networks.{name}": np.stack([each[name] for each in networks]) for name in networks[0]}
    return arrays | fit_ridge(utterances, recipe)


def out_of_fold(arrays: dict[str, np.ndarray], train: Part, recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
    """Each sentence and word by the networks that left out its speaker, and by a ridge that does."""
    utterances, words = train
    fold, owner = speaker_folds(utterances), pd.Index(utterances["id"]).get_indexer(words["utterance"])
    scores, word_scores = np.empty((len(utterances), len(ASPECTS))), np.empty(len(words))
    for number in range(FOLDS):
        own = {
            name: np.split(each, FOLDS)[number]
            for name, each in arrays.items()
            if name.startswith("networks.")
        }
        rows, its_words = fold == number, fold[owner] == number
        scores[rows], word_scores[its_words] = sentence_scores(
            arrays | own | fit_ridge(utterances[~rows], recipe),
            utterances[rows],
            words[its_words],
            np.unique(owner[its_words], return_inverse=True)[1],
        )
    return scores, word_scores


def _examples(
    arrays: dict[str, np.ndarray], train: Part, altered: Part | None
) -> tuple[Examples, np.ndarray]:
    """The training recordings, then those with a simulated wrong word, and the fold of each one's speaker."""
    parts = [train, altered] if altered else [train]
    words = [part.words[part.words["status"] == OK] for part in parts]
    counts = [
        w["utterance"].value_counts()[part.utterances["id"]] for part, w in zip(parts, words, strict=True)
    ]
    targets = [np.column_stack([target(train.utterances, aspect) for aspect in ASPECTS])]
    word_targets = [target(words[0], "accuracy")]
    if altered:
        targets.append(np.full((len(altered.utterances), len(ASPECTS)), np.nan, np.float32))
        word_targets.append(
            np.where(words[1]["replaced"], np.float32(_REPLACED_WORD), target(words[1], "accuracy"))
        )
    examples = Examples(
        np.vstack([table_inputs(arrays, "utterance", part.utterances) for part in parts]),
        np.vstack([table_inputs(arrays, "word", table) for table in words]),
        np.concatenate(counts),
        np.char.startswith(arrays["word.features"], FAMILIES["pooled states"]),
        np.vstack(targets),
        np.concatenate(word_targets),
    )
    return examples, speaker_folds(pd.concat([part.utterances[["speaker"]] for part in parts]))
