"""Set the machine beside human raters, like with like."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.analysis.consistency import intraclass, rater_pairs
from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.systems import CORRELATION, Study, System
from scoremodels.analysis.topic import Finding, Tables, Topic, row_of
from scoremodels.analysis.wording import number, with_interval
from scoremodels.errors import listing
from scoremodels.evaluation.agreement import Floats, Moments, error_terms, kappa, ratio
from scoremodels.evaluation.bootstrap import SAFE_GROUPS

HUMANS = "human raters"
# A rater with this many test responses is measured alone.
_REGULAR = 100
_PLAIN = ("kappa", "exact", "adjacent", "smd")


@dataclass(frozen=True, eq=False)
class Yardstick:
    """Ratings, each paired with a target that it took no part in. A system is held to the same targets."""

    rows: NDArray[np.intp]  # among the test responses, once per rating
    raters: NDArray[np.intp]
    rating: Floats
    target: Floats
    method: str  # in words

    def by_rater(self) -> list[NDArray[np.intp]]:
        """Each rater's ratings, with those of occasional raters together.

        Pooling all raters would count their differences in severity against r, and so flatter the machine.
        """
        regular = np.bincount(self.raters) >= _REGULAR
        if not regular.any():
            return [np.arange(len(self.raters))]
        part_of = np.where(regular[self.raters], self.raters, -1)
        if (part_of < 0).sum() < _REGULAR:
            part_of[part_of < 0] = np.bincount(self.raters).argmax()
        return [np.flatnonzero(part_of == part) for part in np.unique(part_of)]


def outside_ratings(study: Study) -> pd.DataFrame:
    """For every response, the ratings that took no part in its reference score."""
    dataset = study.dataset
    assert dataset.raters is not None
    inside = list(dataset.reference_raters)
    if dataset.reference_method != "first" or len(inside) < 2:
        return dataset.raters.drop(columns=inside)
    given = dataset.raters[inside].notna()
    return dataset.raters.mask(
        (given & (given.cumsum(axis=1) == 1)).reindex(columns=dataset.raters.columns, fill_value=False)
    )


def find_yardstick(study: Study) -> Yardstick | None:
    dataset = study.dataset
    if dataset.raters is None:
        return None
    outside = outside_ratings(study).iloc[study.rows].dropna(axis=1, how="all")
    if outside.shape[1]:
        rows, columns = np.nonzero(outside.notna().to_numpy())
        method = f"{listing(outside.columns)} and the machine are each compared with {dataset.score_name}."
        return Yardstick(rows, columns, outside.to_numpy(float)[rows, columns], study.human[rows], method)
    inside = dataset.raters[list(dataset.reference_raters)].iloc[study.rows].to_numpy(float)
    built = f"The score '{dataset.score_name}' is built from these raters, which would flatter them. "
    if dataset.reference_method == "adjudicated":
        # A third rating exists only where two differ, so it is no fair sample.
        inside = np.take_along_axis(inside, np.argsort(np.isnan(inside), axis=1, kind="stable"), axis=1)
        rows = np.flatnonzero(~np.isnan(inside[:, :2]).any(axis=1))
        method = built + "So the second rater and the machine are each compared with the first."
        return (
            Yardstick(rows, np.zeros_like(rows), inside[rows, 1], inside[rows, 0], method)
            if len(rows)
            else None
        )
    rated = ~np.isnan(inside)
    rows, columns = np.nonzero(rated & (rated.sum(axis=1, keepdims=True) > 1))
    if not len(rows):
        return None
    average = "mean" if dataset.reference_method == "mean" else "median"
    method = built + f"So each rater, and the machine likewise, is compared with the {average} of the others."
    return Yardstick(
        rows, columns, inside[rows, columns], _of_the_others(inside, rows, columns, average), method
    )


def yardstick_tables(study: Study, board: Leaderboard, yardstick: Yardstick) -> dict[str, pd.DataFrame]:
    """Agreement with the targets, and each system's degradation: its agreement minus the raters'."""
    rows, target, parts = yardstick.rows, yardstick.target, yardstick.by_rater()
    n_groups, level = study.groups_among(rows), study.scale.round(target)
    shares = np.array([len(part) for part in parts]) / len(rows)

    def drawn(scores: Floats) -> Floats:
        each = (study.bootstrap.moments(target[part], scores[part], rows[part]) for part in parts)
        return np.tensordot(shares, [[moments.qwk, moments.pearson] for moments in each], axes=1)

    def plain(scores: Floats, smd: str = "smd") -> Floats:
        exact, adjacent, _ = (term.mean() for term in error_terms(level, scores, study.scale))
        kappas = shares @ [kappa(level[part], scores[part], study.scale) for part in parts]
        return np.array([kappas, exact, adjacent, getattr(Moments.of(target, scores), smd)])

    def row(name: str, draws: Floats, values: Floats, bounds: tuple[float, float] | None) -> dict[str, Any]:
        return {
            "system": name,
            "n": len(np.unique(rows)),
            **study.columns("qwk", draws[0], bounds, n_groups),
            **study.columns("pearson", draws[1], bounds, n_groups),
            **dict(zip(_PLAIN, values, strict=True)),
            "groups": n_groups,
        }

    human_draws, human_values = drawn(yardstick.rating), plain(yardstick.rating, "pooled_smd")
    agreement, degradation = [row(HUMANS, human_draws, human_values, CORRELATION)], []
    for system in board.featured:
        draws = study.draws(system, lambda scores: drawn(scores[rows]))
        values = study.mean(system, lambda scores: plain(scores[rows]))
        agreement.append(row(system.key.name, draws, values, CORRELATION))
        degradation.append(row(system.key.name, draws - human_draws, values - human_values, None))
    return {"yardstick": pd.DataFrame(agreement), "degradation": pd.DataFrame(degradation)}


def true_score_table(study: Study, board: Leaderboard, yardstick: Yardstick | None) -> pd.DataFrame:
    ratings, true = board.ratings, board.true_score
    if ratings is None or true is None:
        return pd.DataFrame()
    disattenuate = _Disattenuation(study, board, yardstick)
    return pd.DataFrame(
        {
            "system": system.key.name,
            "n_single": int((ratings.count == 1).sum()),
            "n_multiple": int((ratings.count > 1).sum()),
            "error_variance": true.error_variance[0],
            "true_variance": true.true_variance[0],
            "mse_true": board.draws[system.key]["mse_true"][0],
            **study.columns("prmse", board.draws[system.key]["prmse"]),
            "disattenuated_r": disattenuate(system),
        }
        for system in board.featured
    )


class _Disattenuation:
    """r(H, M) / sqrt(r(H, H)), where every H is one person's rating, so that the reliability fits."""

    def __init__(self, study: Study, board: Leaderboard, yardstick: Yardstick | None) -> None:
        dataset, ratings, table = study.dataset, board.ratings, study.independent_ratings()
        assert table is not None and ratings is not None
        self.study = study
        if yardstick and (len(dataset.reference_raters) == 1 or dataset.reference_method == "first"):
            self.rows, self.human = np.arange(len(study.rows)), study.human
            self.reliability = Moments.of(yardstick.target, yardstick.rating).pearson
            return
        self.rows, columns = np.nonzero(~np.isnan(table))
        self.human = table[self.rows, columns]
        # The correlation over all ordered pairs of ratings of one response.
        pairs = ratings.count * (ratings.count - 1)
        between = pairs @ (ratings.mean - pairs @ ratings.mean / pairs.sum()) ** 2
        self.reliability = ratio(
            between - ratings.scatter.sum(), between + (ratings.count - 1) @ ratings.scatter
        )

    def __call__(self, system: System) -> float:
        (r,) = self.study.mean(
            system, lambda scores: [float(Moments.of(self.human, scores[self.rows]).pearson)]
        )
        return float(ratio(r, np.sqrt(np.maximum(self.reliability, 0))))


def _of_the_others(
    ratings: Floats, rows: NDArray[np.intp], columns: NDArray[np.intp], average: str
) -> Floats:
    """For each rating named, the mean or median of the other ratings of its response."""
    others = (~np.isnan(ratings)).sum(axis=1)[rows] - 1
    if average == "mean":
        return (np.nansum(ratings, axis=1)[rows] - ratings[rows, columns]) / others
    order = np.argsort(ratings, axis=1)
    ordered, place = np.take_along_axis(ratings, order, axis=1), np.argsort(order, axis=1)[rows, columns]
    lower, upper = ((middle + (middle >= place)) for middle in ((others - 1) // 2, others // 2))
    return (ordered[rows, lower] + ordered[rows, upper]) / 2


def raters_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    raters = study.dataset.raters
    if raters is None:
        return Topic()
    topic, yardstick = Topic(), find_yardstick(study)
    if yardstick:
        topic.add(Topic(yardstick_tables(study, board, yardstick), notes={"yardstick": yardstick.method}))
    tables = {
        "true_score": true_score_table(study, board, yardstick),
        "rater_pairs": rater_pairs(study, raters),
        "intraclass": intraclass(study, raters),
    }
    topic.add(Topic(tables))
    topic.findings.append(
        Finding("Human raters", _paragraph(study, board.recommended.key.name, topic.tables))
    )
    return topic


def _paragraph(study: Study, name: str, tables: Tables) -> str:
    if "yardstick" not in tables:
        return "No response has a second rating, so there is no human yardstick and no PRMSE."
    humans, machine = tables["yardstick"].iloc[0], row_of(tables["yardstick"], name)
    gap = row_of(tables["degradation"], name)
    standing = "cannot be told from a rater"
    if gap["groups"] < SAFE_GROUPS or np.isnan(gap["qwk_low"]):
        standing = "is measured too roughly to set against a rater"
    elif gap["qwk_high"] < 0 or gap["qwk_low"] > 0:
        standing = f"is {'behind' if gap['qwk'] < 0 else 'ahead of'} a rater"
    text = (
        f"Against the same ratings, a rater has QWK {number(humans['qwk'])} and {name} "
        f"{number(machine['qwk'])}: the machine {standing}."
    )
    if "true_score" in tables:
        true_score = row_of(tables["true_score"], name)
        text += (
            " Its PRMSE, the share of the true score's variance that it predicts, "
            f"is {with_interval(true_score, 'prmse')}."
        )
        if true_score["prmse"] < 0:
            text += " Below 0, its squared error exceeds that of giving everyone the mean."
    return text
