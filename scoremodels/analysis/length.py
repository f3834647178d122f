"""Agreement and errors against the length of a response."""

from typing import Any

import numpy as np
import pandas as pd

from scoremodels.analysis.leaderboard import Leaderboard
from scoremodels.analysis.parts import Parts, detailed_systems
from scoremodels.analysis.systems import Study, System
from scoremodels.analysis.topic import Finding, Tables, Topic, row_of
from scoremodels.analysis.wording import number, with_interval
from scoremodels.analysis.yardstick import hardly_agree
from scoremodels.errors import counted
from scoremodels.evaluation.agreement import Floats, Moments, moment_terms, ratio
from scoremodels.evaluation.bootstrap import SAFE_GROUPS
from scoremodels.evaluation.metrics import CORRELATION
from scoremodels.evaluation.parts import Estimates, part_means, part_sums

BANDS = 5


def length_topic(study: Study, board: Leaderboard, earlier: Tables) -> Topic:
    if study.dataset.length is None:
        return Topic()
    length = study.dataset.length[study.rows]
    known = np.isfinite(length)
    if len(np.unique(length[known])) < 2:
        return Topic(warnings=["The test responses do not differ in length, so nothing is set against it."])
    lengths, systems = _Lengths(study, length), detailed_systems(study, board)
    bands, effects = zip(*map(lengths.tables, systems), strict=True)
    topic = Topic({"length": pd.concat(bands, ignore_index=True), "length_effects": pd.DataFrame(effects)})
    if missing := int((~known).sum()):
        topic.notes["length"] = f"This leaves out {counted(missing, 'test response')} with no length."
    if not hardly_agree(earlier):
        row = row_of(topic.tables["length_effects"], board.recommended.key.name)
        topic.findings.append(Finding("Length", _paragraph(row)))
    return topic


class _Lengths:
    """The test responses that have a length, in bands of about equal size."""

    def __init__(self, study: Study, length: Floats) -> None:
        self.study, self.rows = study, np.flatnonzero(np.isfinite(length))
        self.length, self.human = length[self.rows], study.human[self.rows]
        middle_rank = pd.Series(self.length).rank().to_numpy() - 0.5  # equal lengths share a band
        band = (middle_rank * BANDS / len(self.rows)).astype(int)
        self.bands = Parts.of(band, study.bootstrap.group_of[self.rows])
        self.ends = pd.Series(self.length).groupby(self.bands.part_of).agg(["min", "max"])
        self.with_human = study.bootstrap.moments(self.length, self.human, self.rows).pearson

    def tables(self, system: System) -> tuple[pd.DataFrame, dict[str, Any]]:
        study, bands = self.study, self.bands
        error, rmse, qwk = study.draws(system, self._by_band)
        human_mean = part_means(self.human, bands.part_of)
        by_band = {
            "system": system.key.name,
            "band": np.arange(len(bands)) + 1,
            "shortest": self.ends["min"],
            "longest": self.ends["max"],
            "n": bands.size,
            "human_mean": human_mean,
            "machine_mean": human_mean + error[:, 0],
            **Estimates.of(study.bootstrap, error, bands.n_groups).columns("error"),
            **Estimates.of(study.bootstrap, qwk, bands.n_groups).columns("qwk", correlation=True),
            "rmse": rmse[:, 0],
        }
        with_machine, beyond = study.draws(system, self._correlations)
        n_groups, at_the_ends = study.groups_among(self.rows), int(bands.n_groups[[0, -1]].min())
        effects = {
            "system": system.key.name,
            "groups": at_the_ends,
            **study.columns("human_r", self.with_human, CORRELATION, n_groups),
            **study.columns("machine_r", with_machine, CORRELATION, n_groups),
            **study.columns("partial_r", beyond, CORRELATION, n_groups),
            **study.columns("error_change", error[-1] - error[0], None, at_the_ends),
            **study.columns("rmse_change", rmse[-1] - rmse[0], None, at_the_ends),
        }
        return pd.DataFrame(by_band), effects

    def _by_band(self, scores: Floats) -> Floats:
        terms, bands = moment_terms(self.human, scores[self.rows]), self.bands
        moments = Moments.from_sums(
            part_sums(self.study.bootstrap, terms, bands.part_of, len(bands), self.rows)
        )
        return np.array([moments.gap, np.sqrt(moments.mse), moments.qwk])

    def _correlations(self, scores: Floats) -> Floats:
        """The machine's r with length, and with the human score at equal length."""
        with_length, agreement = (
            self.study.bootstrap.moments(other, scores[self.rows], self.rows).pearson
            for other in (self.length, self.human)
        )
        left = np.sqrt((1 - with_length**2) * (1 - self.with_human**2))
        return np.array([with_length, ratio(agreement - with_length * self.with_human, left)])


def _paragraph(row: pd.Series) -> str:
    text = (
        f"Length correlates at {number(row['human_r'])} with the human score and "
        f"{number(row['machine_r'])} with {row['system']}. "
        f"At equal length the two scores correlate at {with_interval(row, 'partial_r')}."
    )
    if row["groups"] < SAFE_GROUPS:
        return text
    if row["error_change_low"] > 0 or row["error_change_high"] < 0:
        favoured, others = ("longest", "shortest") if row["error_change"] > 0 else ("shortest", "longest")
        text += (
            f" Beside humans, it favours the {favoured} responses over the {others} by "
            f"{abs(row['error_change']):.2f} points."
        )
    else:
        text += " It is not shown to favour long or short responses."
    if row["rmse_change_low"] > 0 or row["rmse_change_high"] < 0:
        worse, better = ("longest", "shortest") if row["rmse_change"] > 0 else ("shortest", "longest")
        text += f" Its RMSE is {abs(row['rmse_change']):.2f} larger for the {worse} than for the {better}."
    return text
