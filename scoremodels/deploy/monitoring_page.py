"""The page of `monitor`, and the sentences that the terminal shares with it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from scoremodels.deploy.administration import Administration, score_option
from scoremodels.deploy.drift import CHECKS, SCORE
from scoremodels.deploy.paged import (
    described,
    estimate_of,
    flags_of,
    in_cell,
    per_cell,
    shown,
    signed,
    sources,
)
from scoremodels.errors import counted, listing
from scoremodels.evaluation.bootstrap import SAFE_GROUPS
from scoremodels.grader.whole_test import WholeTestGrader
from scoremodels.report.charts import Axis, Columns, Forest, Guide
from scoremodels.report.parts import Card, Facts, Page, Part, Picture, Section

Tables = dict[str, pd.DataFrame]
_DRIFT, _SCORES, _AGREEMENT, _BATCH = "Drift", "Scores", "Agreement with humans", "The batch"
_TOO_SMALL, _PERHAPS = "Too small a batch to tell", "Perhaps, but not enough for an alarm"
_MOST_DRAWN = 30
_MOST_NAMED = 5


def monitoring_page(tables: Tables, responses: Administration, grader: WholeTestGrader, name: str) -> Page:
    cards = [
        _drift_card(tables),
        _scores_card(tables["drift"], tables["batch"]),
        _agreement_card(tables.get("agreement"), tables["batch"]),
        _unusual_card(tables),
    ]
    sections = [
        Section(_DRIFT, list(_drift(tables["drift"]))),
        Section(_SCORES, per_cell(tables["levels"], _levels)),
    ]
    if "agreement" in tables:
        sections.append(Section(_AGREEMENT, [_agreement(tables["agreement"])]))
    sections.append(
        Section(_BATCH, [Facts("The grader", [("Grader", described(grader, name))]), *_batch(tables)])
    )
    return Page(
        "A batch against the training rows",
        f"{name or 'The grader'}, on {sources(responses)}",
        cards,
        sections,
        warnings=list(dict.fromkeys(responses.log.warnings)),
        flags=flags_of(responses, [grader]),
    )


def _drift_card(tables: Tables) -> Card:
    question, drift = "Is this batch like the training rows?", tables["drift"]
    drifted = _largest_first(drift[drift["drifted"]])
    # Traits share their features, and one sentence says it for all.
    drifted = drifted.assign(
        trait=drifted.get("trait", pd.Series(dtype=object)).where(drifted["subject"] == SCORE)
    )
    sentences = list(dict.fromkeys(_what_changed(row) for _, row in drifted.iterrows()))
    if len(sentences) > _MOST_NAMED:
        sentences[_MOST_NAMED:] = [f"{len(sentences) - _MOST_NAMED} more are in drift.csv."]
    if (unknown := tables.get("unknown_prompts")) is not None:
        sentences.append(
            f"The grader does not know the prompt of {counted(unknown['n'].sum(), 'response')} "
            f"({listing(map(repr, unknown['prompt']))})."
        )
    if sentences:
        answer = (
            f"No: drift in {listing(dict.fromkeys(drifted['subject']), 2)}"
            if len(drifted)
            else "No: new prompts"
        )
        return Card(question, answer, " ".join(sentences), "bad", _DRIFT)
    reach = ((drift["shift_high"] - drift["shift_low"]) / 2).dropna()
    if reach.empty:
        return Card(question, _TOO_SMALL, "No shift has an interval.", "unsure", _DRIFT)
    missed = (
        f"A shift of less than about {2 * reach.median():.2f} SD could be missed in a batch of this size."
    )
    small = tables["batch"]["groups"] < SAFE_GROUPS
    if small.all():
        return Card(question, _TOO_SMALL, missed, "unsure", _DRIFT)
    detail = f"No change in a feature or score is both large enough and sure enough for an alarm. {missed}"
    if small.any():
        detail += f" For {small.sum()} of the {len(small)} graders, there are too few responses to tell."
    return Card(question, "No drift was found", detail, "unsure" if small.any() else "good", _DRIFT)


def _what_changed(row: pd.Series) -> str:
    at_least = "at least " if row["far"] > 0.5 else ""  # far values are pulled in
    changes = {
        "shift": f"has shifted by {at_least}{signed(row, 'shift', '.2f', ' SD')}",
        "spread": f"is {abs(row['spread']):.0%} {'more' if row['spread'] > 0 else 'less'} spread out",
        "empty": f"is empty in {row['training_empty'] + row['empty']:z.1%} of the rows, against "
        f"{row['training_empty']:.1%} in training",
        "far": f"is far outside its training range in {row['far']:.1%} of the rows",
    }
    subject = "The score" if row["subject"] == SCORE else row["subject"]
    return f"{in_cell(row, subject)} {' and '.join(changes[cause] for cause in row['cause'].split(', '))}."


def _scores_card(drift: pd.DataFrame, batch: pd.DataFrame) -> Card:
    question, scores = "Have the scores moved?", _largest_first(drift[drift["subject"] == SCORE])
    row = scores.iloc[0]
    detail = (
        f"{in_cell(row, 'The mean score')} is {row['mean']:.2f}, against {row['training_mean']:.2f} in "
        f"training: {signed(row, 'shift', '.2f', ' SD')}."
    )
    if len(scores) > 1:
        detail += f" That is the most notable of {len(scores)}."
    if not row["drifted"]:
        if (batch["groups"] < SAFE_GROUPS).all():
            return Card(question, _TOO_SMALL, detail, "unsure", _SCORES)
        if row["shift_low"] > 0 or row["shift_high"] < 0:
            detail += (
                f" An alarm allows for all the other tests, and needs {CHECKS['shift'].smallest} SD or more."
            )
            return Card(question, _PERHAPS, detail, "unsure", _SCORES)
        return Card(question, "No change was found", detail, "neutral", _SCORES)
    detail += " The candidates may have changed, or the measurements: only human scores can tell which."
    way = (
        f"they are {'higher' if row['shift'] > 0 else 'lower'}"
        if "shift" in row["cause"]
        else "in their spread"
    )
    answer = f"Yes, {way}" if len(scores) == 1 else f"Yes, in {scores['drifted'].sum()} of {len(scores)}"
    return Card(question, answer, detail, "bad", _SCORES)


def _agreement_card(agreement: pd.DataFrame | None, batch: pd.DataFrame) -> Card:
    question = "Has agreement with humans fallen?"
    if agreement is None:
        detail = f"That takes human scores for a random sample of the batch ({score_option()})."
        return Card(question, "Not measured", detail)
    if agreement["reviewed"].all():
        detail = (
            "The human scores are for the responses that were reviewed. Those are chosen as the hardest to "
            "score, so they agree less even when nothing is wrong. Have a random sample rated; if these are "
            "one, drop the table's 'scored_by' or 'review' columns."
        )
        return Card(question, "Reviewed responses cannot tell", detail, "unsure", _AGREEMENT)
    untested, agreement = agreement["reviewed"].sum(), agreement[~agreement["reviewed"]]
    row = agreement.sort_values(["fallen", "change"], ascending=[False, True]).iloc[0]
    detail = (
        f"{in_cell(row, 'QWK')} is {row['qwk']:z.3f} on {counted(row['n'], 'rated response')}, against "
        f"{row['training_qwk']:z.3f} out of fold in training: {signed(row, 'change')}. "
        f"The ranges hold {row['coverage']:.0%} of those human scores."
    )
    if len(agreement) > 1:
        detail += f" That is the worst of {len(agreement)}."
    if untested:
        detail += f" Not tested: {counted(untested, 'grader')} with human scores only from review."
    elif agreement["n"].sum() < batch["n"].sum():
        detail += " The rated responses must be a random sample: those marked for review are not."
    if row["fallen"]:
        answer = "Yes" if len(agreement) == 1 else f"Yes, in {agreement['fallen'].sum()} of {len(agreement)}"
        return Card(question, answer, detail, "bad", _AGREEMENT)
    if agreement["p"].isna().all():
        return Card(question, "Too few human scores to tell", detail, "unsure", _AGREEMENT)
    if row["change_high"] < 0 and row["rmse"] <= row["training_rmse"]:
        return Card(question, "QWK is lower, but errors are no larger", detail, "unsure", _AGREEMENT)
    # The interval may lie below zero without an alarm, which allows for all the other tests.
    if row["change_high"] < 0:
        return Card(question, _PERHAPS, detail, "unsure", _AGREEMENT)
    return Card(question, "No fall was found", detail, "good", _AGREEMENT)


def _unusual_card(tables: Tables) -> Card:
    question, (n, unusual) = (
        "How many scores should a human give instead?",
        tables["batch"][["n", "unusual"]].sum(),
    )
    if not unusual:
        return Card(question, "None", "No response is mostly empty, or far outside the training range.")
    causes = tables["unusual"].groupby("cause")["n"].sum().sort_values(ascending=False)
    detail = f"By cause: {listing((f'{cause} ({count:,})' for cause, count in causes.items()), _MOST_NAMED)}."
    return Card(question, f"{unusual:,} of {n:,}", detail, "unsure", _BATCH)


def _largest_first(drift: pd.DataFrame) -> pd.DataFrame:
    order = np.lexsort((-drift["shift"].abs().fillna(0), ~drift["drifted"]))
    return drift.iloc[order]


def _drift(drift: pd.DataFrame) -> Iterator[Part]:
    ordered = _largest_first(drift)
    drawn = ordered.dropna(subset="shift").head(_MOST_DRAWN)
    if len(drawn):
        estimates = [
            estimate_of(in_cell(row, row["subject"]), row, "shift", "chosen" if row["drifted"] else "weak")
            for _, row in drawn.iterrows()
        ]
        yield Picture(
            "shifts",
            "The largest shifts" if len(drawn) < len(drift) else "Shifts",
            Forest(estimates, Axis("The batch's mean minus the training mean, in training SDs"), [Guide(0)]),
            "Filled points raised an alarm. Each 95% interval stands alone, so one in twenty misses zero by "
            "chance.",
        )
    table = shown(
        "",
        "Every feature, and the score",
        ordered,
        "Spread is the change in the mean distance from the training median. For that and the shift, far "
        "values are pulled in to three SDs outside the training range. The tests allow for groups on both "
        "sides and for their own number, so that at most one batch in twenty raises a false alarm.",
        {"subject": "Subject", "cause": "Alarm", "training_mean": "Training mean", "mean": "Batch mean"}
        | {
            "shift": "Shift, in SDs",
            "spread": "Spread",
            "empty": "Change in empty cells",
            "far": "Far outside",
        },
        percent="spread empty far",
    )
    yield table._replace(data=None, csv="drift.csv")


def _levels(levels: pd.DataFrame) -> list[Part]:
    shares = [
        ("This batch", levels["batch"].tolist()),
        ("Training, out of fold", levels["training"].tolist()),
    ]
    chart = Columns(levels["level"].tolist(), shares, "The machine's score", "Share of responses")
    return [Picture("levels", "Scores by level", chart)]


def _agreement(agreement: pd.DataFrame) -> Part:
    return shown(
        "agreement",
        "Agreement in this batch and in training",
        agreement,
        "QWK also falls when the candidates are more alike, with no loss of accuracy. So an alarm needs a "
        "larger RMSE too."
        + (" Responses chosen for review raise no alarm." if agreement["reviewed"].any() else ""),
        {"n": "N", "training_qwk": "Training QWK", "qwk": "QWK", "change": "Change", "fallen": "Fallen"}
        | {"training_rmse": "Training RMSE", "rmse": "RMSE", "smd": "SMD", "coverage": "Inside the range"},
        percent="coverage",
    )


def _batch(tables: Tables) -> Iterator[Part]:
    columns = {"n": "N", "groups": "Groups", "unusual": "For a human"}
    yield shown("batch", "Responses", tables["batch"], "", columns)
    if "unusual" in tables:
        caption = "A feature's name means that its value is far outside the training range."
        yield shown(
            "unusual",
            "Why a human should score them",
            tables["unusual"],
            caption,
            {"cause": "Cause", "n": "N"},
        )
    if "unknown_prompts" in tables:
        yield shown("unknown_prompts", "Prompts without a grader", tables["unknown_prompts"], "", {"n": "N"})
    if "subgroups" in tables:
        yield shown(
            "subgroups",
            "By subgroup",
            tables["subgroups"],
            "The grader keeps nothing by subgroup, so these figures describe the batch and raise no alarm.",
            {"subgroup": "Subgroup", "value": "Value", **columns, "machine_mean": "Machine mean"}
            | {"qwk": "QWK", "gap": "Machine minus human"},
            percent="unusual",
        )
