"""Learn from a training sample's texts, in the same way for a bake-off and for a final fit."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from scoremodels.data.folds import Split, group_numbers, grouped_folds
from scoremodels.grader.sample import Sample
from scoremodels.text.checks import learn_checks
from scoremodels.text.model import TextModel
from scoremodels.text.words import Floats, WordScorer, learn_word_score

_FOLDS = 5


def word_scores(sample: Sample, seed: int) -> tuple[WordScorer, Floats]:
    """The word score, and each row's from a fit that saw nothing of its group."""
    counted = sample.that_count()
    assert sample.texts and counted.texts
    weights = np.ones(len(counted)) if counted.weights is None else counted.weights
    model, held_out = learn_word_score(
        counted.texts.read, counted.human, weights, *_people_and_folds(counted, seed)
    )
    if counted is sample:
        return model, held_out
    scores = model(sample.texts.read)
    scores[np.flatnonzero(np.asarray(sample.weights))] = held_out
    return model, scores


def learn_text_model(sample: Sample, seed: int, prompt_name: str | None = None) -> tuple[TextModel, Sample]:
    """With it comes the sample, whose features then include the word score."""
    (word_score, scores), counted = word_scores(sample, seed), sample.that_count()
    assert counted.texts
    checks = learn_checks(counted.texts.read, counted.texts.prompts, *_people_and_folds(counted, seed))
    model = TextModel(counted.texts.column, prompt_name if checks.prompts else None, word_score, checks)
    return model, replace(sample, features=sample.features.assign(**{model.names[-1]: scores}), texts=None)


def _people_and_folds(sample: Sample, seed: int) -> tuple[NDArray[np.intp], list[Split]]:
    people = group_numbers(sample.groups, len(sample))
    return people, list(grouped_folds(len(sample), people, _FOLDS, np.random.default_rng(seed)))
