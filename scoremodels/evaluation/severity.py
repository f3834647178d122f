"""How harsh each rater is. Arrays have an entry for each rating."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from scoremodels.evaluation.agreement import Floats, ratio
from scoremodels.evaluation.parts import Codes, Estimates, centred_within

# Raters with fewer ratings are measured too roughly to count towards the average rater.
_REGULAR = 30


class Severity(NamedTuple):
    """For each rater."""

    points: Estimates  # below the average rater of their set; NaN for one who is linked to nobody
    n_groups: Codes
    set_of: Codes  # raters can be compared only within a set that shared responses link


def linked_severity(rating: Floats, rater: Codes, response: Codes, group: Codes, n_raters: int) -> Severity:
    """Least squares on response effects plus rater effects. Each response needs two ratings or more."""
    response = np.unique(response, return_inverse=True)[1]
    count = np.bincount(response)
    rated = csr_array((np.ones(len(rating)), (response, rater)), (len(count), n_raters))
    shared = rated.T @ csr_array((1 / count[response], (response, rater)), rated.shape)
    n_ratings = np.bincount(rater, minlength=n_raters)
    set_of = connected_components(shared)[1]
    same_set = set_of[:, None] == set_of
    # The normal equations fix each set's effects up to a constant, and adding `same_set` picks one.
    inverse = np.linalg.inv(np.diag(n_ratings) - shared.toarray() + same_set)
    effect: Floats = inverse @ np.bincount(rater, centred_within(rating, response), n_raters)
    residual = centred_within(rating - effect[rater], response)
    return _from_the_average(effect, inverse, residual, rater, group, set_of)


def severity_given(rating: Floats, rater: Codes, machine: Floats, group: Codes, n_raters: int) -> Severity:
    """For single ratings: least squares on the machine's score plus rater effects."""
    within = centred_within(machine, rater)
    slope = np.nan_to_num(ratio(within @ rating, within @ within))
    adjusted = rating - slope * machine
    n_ratings = np.maximum(np.bincount(rater, minlength=n_raters), 1)
    effect = ratio(np.bincount(rater, adjusted, n_raters), n_ratings)
    set_of = np.zeros(n_raters, dtype=np.intp)
    return _from_the_average(effect, np.diag(1 / n_ratings), adjusted - effect[rater], rater, group, set_of)


def _from_the_average(
    effect: Floats, inverse: Floats, residual: Floats, rater: Codes, group: Codes, set_of: Codes
) -> Severity:
    """Centre the effects, and give each a sandwich standard error that is clustered by group."""
    n_raters, same_set = len(effect), set_of[:, None] == set_of
    n_ratings = np.bincount(rater, minlength=n_raters)
    regular = same_set & (n_ratings >= _REGULAR)
    averaged = np.where(regular.sum(axis=1, keepdims=True) > 1, regular, same_set)
    centring = averaged / averaged.sum(axis=1, keepdims=True) - np.eye(n_raters)  # harsh is positive
    shape = (int(group.max()) + 1, n_raters)
    scores = csr_array((residual, (group, rater)), shape)
    n_groups = np.bincount(
        csr_array((np.ones(len(rater)), (group, rater)), shape).indices, minlength=n_raters
    )
    bread = centring @ inverse
    variance = ((bread @ (scores.T @ scores).toarray()) * bread).sum(axis=1)
    error = np.sqrt(np.maximum(variance, 0) * ratio(n_groups, n_groups - 1))
    value = np.where(same_set.sum(axis=1) > 1, centring @ effect, np.nan)
    return Severity(Estimates(value, error, (n_groups - 1).astype(float)), n_groups, set_of)
