"""Train a ranker on pairwise judgements, with a few rated responses to put it on the scale."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from scoremodels.data.folds import grouped_folds
from scoremodels.data.pairs import Judgements
from scoremodels.errors import InputError
from scoremodels.evaluation.agreement import pearson
from scoremodels.fitting.assembly import assemble
from scoremodels.fitting.rows import Rows
from scoremodels.fitting.training import Trained, chosen
from scoremodels.grader import FittedScorer
from scoremodels.registry import Model
from scoremodels.selection import NO_SELECTION

_FOLDS = 5


def train_on_pairs(
    model: Model, selection: str, rated: Rows, judgements: Judgements, seed: int, tune: bool
) -> Trained:
    if selection != NO_SELECTION:
        raise InputError(
            "Feature selection needs ratings, not pairs. Leave --select out, or name --features."
        )
    features = np.vstack([judgements.features, rated.features])
    human = np.r_[np.full(len(judgements.features), np.nan), rated.human]
    assembly = assemble(model, selection, replace(rated, features=features, human=np.nan_to_num(human)), seed)
    if not hasattr(assembly.scorer[-1], "fit_pairs"):
        raise InputError("This model cannot learn from pairs. Choose ranksvm or ranknet.")

    def fitted(candidate: dict[str, Any], pairs: NDArray[np.intp]) -> Any:
        return clone(assembly.scorer).set_params(**candidate)[-1].fit_pairs(assembly.prepared, pairs, human)

    def agreement(candidate: dict[str, Any]) -> float:
        """Whole responses are held out: one that is in a training pair would flatter a light penalty."""
        correlations = []
        for _, held in grouped_folds(len(judgements.features), None, _FOLDS, np.random.default_rng(seed)):
            unseen = np.isin(judgements.pairs[:, :2], held).any(axis=1)
            if unseen.any() and not unseen.all():
                ranker = fitted(candidate, judgements.pairs[~unseen])
                scores = getattr(ranker, "decision_scores", ranker.predict)(assembly.prepared)
                a, b, outcome = judgements.pairs[unseen].T
                correlations.append(
                    pearson(np.r_[outcome, -outcome], np.r_[scores[a] - scores[b], scores[b] - scores[a]])
                )
        return float(np.nansum(correlations))

    grid = {key: values for key, values in assembly.grid.items() if tune and key.startswith("model__")}
    best = max(ParameterGrid(grid), key=agreement) if grid else {}
    pipeline = Pipeline([*assembly.preparation, ("model", fitted(best, judgements.pairs))])
    scorer = FittedScorer(pipeline, rated.scale, np.unique(rated.human))
    scores = scorer.scores(rated.features)
    if np.ptp(scores.raw) == 0:
        raise InputError(
            "The pairs rank the rated responses against their scores. Check that winner names the better one."
        )
    return Trained(scorer, chosen(model, best), scores)
