"""The final fit: one model and one rule, as a grader that can be saved."""

import warnings
from collections.abc import Iterable
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing

from scoremodels.data.arrays import from_arrays
from scoremodels.data.dataset import Dataset
from scoremodels.data.pairs import Judgements, judgements_from_frame
from scoremodels.errors import InputError, cause_of
from scoremodels.fitting.lineup import Lineup
from scoremodels.fitting.pairs import train_on_pairs
from scoremodels.fitting.plan import FEWEST_TRAINING_ROWS, training_rows
from scoremodels.fitting.rows import Rows
from scoremodels.fitting.training import Trained, fit_rule, levels_by, quiet_single_thread, train
from scoremodels.options import Design
from scoremodels.routing import fit_gain
from scoremodels.rules.mode import Mode
from scoremodels.store.export import cannot_save, forms_of
from scoremodels.store.record import versions
from scoremodels.store.saved import SavedGrader

DEFAULT_MODEL, DEFAULT_RULE = "logit", "rescale"  # see docs/choosing.md
# A feature is far out when it passes the training range by this many SDs.
_FAR_SDS = 3
_ROWS_VERIFIED = 2000


def fit(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    model: Any = DEFAULT_MODEL,
    rule: Any = DEFAULT_RULE,
    select: str | None = None,
    scale: str | Iterable[Any] | None = None,
    raters: Any = None,
    pairs: Any = None,
    seed: int = 0,
    tune: bool = True,
) -> SavedGrader:
    """Fit one model and rule to all these rows, exactly as `bakeoff` does to a training sample.

    `pairs` is a table of `a, b, winner` for a pairwise ranker. It names rows by their labels in X's index (or
    by position), and `y` is then missing for all but a few rated rows.
    """
    models, rules = (given if isinstance(given, dict) else [given] for given in (model, rule))
    lineup = Lineup.of(models, rules, select, tune)
    rated = [X, y, groups, raters]
    if pairs is not None:
        if any(part is not None and len(part) != len(X) for part in rated):
            raise InputError(
                "y, groups and raters need an entry for each row of X; an unrated row's score is NaN."
            )
        rated = [part if part is None else _safe_indexing(part, np.asarray(pd.notna(y))) for part in rated]
    dataset = from_arrays(*rated[:3], scale=scale, raters=rated[3])
    judgements = None if pairs is None else judgements_from_frame(pairs, X)
    grader = fit_dataset(dataset, lineup, Design(seed=seed), judgements)
    for warning in grader.provenance["warnings"]:
        warnings.warn(warning, stacklevel=2)
    return grader


def fit_dataset(
    dataset: Dataset, lineup: Lineup, design: Design, judgements: Judgements | None = None
) -> SavedGrader:
    if (len(lineup.models), len(lineup.rules), len(lineup.selections)) != (1, 1, 1):
        raise InputError("A grader has one model, one rule and at most one selection. Name one of each.")
    ((model_name, model),), ((rule_name, rule),) = lineup.models.items(), lineup.rules.items()
    if judgements is not None and design.test_share is not None:
        raise InputError(
            "--test-share cannot tell which unrated rows are test rows. With --pairs, use --split."
        )
    rows = training_rows(dataset, design)
    if len(rows) < FEWEST_TRAINING_ROWS:
        raise InputError(
            f"Only {len(rows)} rated rows are there to train on. At least {FEWEST_TRAINING_ROWS} are needed."
        )
    sample = Rows.of(dataset).take(rows)
    seen = sample.features if judgements is None else np.vstack([sample.features, judgements.features])

    with quiet_single_thread() as messages:
        try:
            if judgements is None:
                trained = train(model, lineup.selections[0], sample, design.seed, lineup.tune)
            else:
                trained = train_on_pairs(
                    model, lineup.selections[0], sample, judgements, design.seed, lineup.tune
                )
            fitted_rule = fit_rule(rule, trained.scores, sample.human, sample.scale)
            levels = levels_by(fitted_rule, trained.scores, sample.scale)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"{model_name}+{rule_name} failed ({cause_of(error)}). Check its parameters."
            ) from error
        gain = fit_gain(
            sample.features, trained.scores.raw, levels, sample.human, _second_rating(dataset, rows)
        )
    if not (isinstance(fitted_rule, Mode) or hasattr(fitted_rule, "cut_points_")):
        raise cannot_save(f"The rule {rule_name}, having no cut_points_,")

    grader = SavedGrader(
        scale=sample.scale,
        features=sample.names,
        forms=tuple(forms_of(trained.scorer.pipeline)),
        levels=None if trained.scores.distribution is None else trained.scorer.levels,
        cut_points=None if isinstance(fitted_rule, Mode) else np.asarray(fitted_rule.cut_points_, float),
        usual_range=_usual_range(seen),
        gain=gain,
        id_name=dataset.id_name,
        score_name=dataset.score_name,
        backend=dataset.backend,
        provenance={
            "model": model_name,
            "rule": rule_name,
            "selection": lineup.selections[0],
            "parameters": trained.parameters,
            "seed": design.seed,
            "table": dataset.source,
            "simulated": dataset.simulated,
            "rows": len(sample),
            "pairs": 0 if judgements is None else len(judgements.pairs),
            "data_digest": sample.digest(),
            "fitted_on": date.today().isoformat(),
            "versions": versions(),
            "warnings": messages,
        },
    )
    if not _reproduces(grader, trained, fitted_rule, seen):
        raise cannot_save(f"{model_name}+{rule_name}, whose scores its plain form does not reproduce,")
    return grader


def _second_rating(dataset: Dataset, rows: NDArray[np.intp]) -> NDArray[np.float64] | None:
    """Each response's first rating that is no part of the reference score."""
    if dataset.raters is None:
        return None
    outside = dataset.raters.drop(columns=list(dataset.reference_raters)).iloc[rows]
    return outside.bfill(axis=1).iloc[:, 0].to_numpy(float) if outside.shape[1] else None


def _usual_range(features: NDArray[np.float64]) -> NDArray[np.float64]:
    """A feature that never varied plays no part in the score, so none of its values is far out."""
    ranges = []
    for column in features.T:
        cells = column[~np.isnan(column)]
        margin = _FAR_SDS * cells.std() if len(cells) and np.ptp(cells) else np.inf
        ranges.append(
            (cells.min(initial=np.inf) - margin, cells.max() + margin) if len(cells) else (-np.inf, np.inf)
        )
    return np.array(ranges).T


def _reproduces(grader: SavedGrader, trained: Trained, rule: Any, features: NDArray[np.float64]) -> bool:
    """On training rows and on others well beyond them, where a model that only looks linear would differ."""
    usual = features[:: 1 + len(features) // _ROWS_VERIFIED]
    trial = np.vstack([usual, usual + 3 * (usual - np.roll(usual, 1, axis=0))])
    with quiet_single_thread():
        scores = trained.scorer.scores(trial)
        try:
            raw, levels = grader.predict_raw(trial), grader.scale.encode(grader.predict(trial))
        except (ValueError, IndexError):
            return False
        same_levels = np.array_equal(levels, levels_by(rule, scores, grader.scale))
    return same_levels and np.allclose(raw, scores.raw, rtol=1e-8, atol=1e-8)
