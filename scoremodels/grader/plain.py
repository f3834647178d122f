"""A fitted scorer and rule as numbers alone, which is how a grader's file holds them wherever it can."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from scoremodels.data.scale import Scale
from scoremodels.fitted import FittedScorer, levels_by
from scoremodels.grader.profile import Profile
from scoremodels.grader.resolve import needs_distribution
from scoremodels.rules.base import Scores, apply_cuts
from scoremodels.rules.mode import Mode
from scoremodels.store.forms import Floats, Form

_TRIAL_ROWS = 600


@dataclass(frozen=True, eq=False)
class PlainScorer:
    forms: tuple[Form, ...]  # the last gives a raw score, or a probability for each of `levels`
    levels: Floats | None
    scale: Scale

    def scores(self, features: Floats) -> Scores:
        for form in self.forms:
            features = form(features)
        if self.levels is None:
            return Scores(features)
        return Scores.from_probabilities(features, self.levels, self.scale)

    @property
    def gives_distribution(self) -> bool:
        return self.levels is not None


@dataclass(frozen=True, eq=False)
class PlainRule:
    cut_points_: Floats | None  # None for the mode
    scale_: Scale

    def predict(self, scores: Scores) -> Floats:
        if self.cut_points_ is None:
            return self.scale_.values[np.asarray(scores.distribution).argmax(axis=1)]
        return apply_cuts(scores.raw, self.cut_points_, self.scale_.values)


def plain_scorer(scorer: FittedScorer, profile: Profile) -> PlainScorer | None:
    """Checked on rows inside and beyond the training data, where a model that only looks linear differs."""
    from scoremodels.grader.export import forms_of  # brings in most of scikit-learn

    levels = scorer.levels if scorer.gives_distribution else None
    with warnings.catch_warnings(action="ignore"), suppress(Exception):  # then it has no plain form
        plain = PlainScorer(tuple(forms_of(scorer.pipeline)), levels, scorer.scale)
        whole, gapped = _trial_rows(profile.usual_range)
        trials = [(whole, scorer.raw(whole))]
        with suppress(ValueError):  # it takes no empty cells, and its plain form will refuse them too
            trials.append((gapped, scorer.raw(gapped)))
        if all(np.allclose(plain.scores(rows).raw, raw, rtol=1e-8, atol=1e-8) for rows, raw in trials):
            return plain
    return None


def plain_rule(rule: Any, scale: Scale) -> PlainRule | None:
    """None for a rule that does not follow its `cut_points_`."""
    if isinstance(rule, PlainRule | Mode):
        return PlainRule(getattr(rule, "cut_points_", None), scale)
    if needs_distribution(rule) or np.shape(getattr(rule, "cut_points_", 0)) != (len(scale) - 1,):
        return None
    plain = PlainRule(np.asarray(rule.cut_points_, float), scale)
    low, high = scale.levels[0], scale.levels[-1]
    trial = Scores(np.random.default_rng(0).uniform(2 * low - high, 2 * high - low, 10 * _TRIAL_ROWS))
    return plain if np.array_equal(plain.predict(trial), levels_by(rule, trial, scale)) else None


def _trial_rows(usual_range: Floats) -> tuple[Floats, Floats]:
    """Random rows at all distances from the centre, and the same with empty cells."""
    random = np.random.default_rng(0)
    low, high = np.nan_to_num(usual_range, neginf=-1, posinf=1)
    offsets = random.uniform(-1, 1, (_TRIAL_ROWS, len(low))) * random.uniform(0, 1, (_TRIAL_ROWS, 1))
    rows = (low + high) / 2 + offsets * (high - low) / 2
    return rows, np.where(random.random(rows.shape) < 0.2, np.nan, rows)
