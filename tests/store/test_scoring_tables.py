from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from scoremodels import fit, load, simulate
from scoremodels.deploy import batch


def read(path):
    return pd.read_csv(path, dtype={"id": str}, keep_default_na=False)


@pytest.fixture
def new(command, simulated):
    """Unscored responses in new.csv, beside a grader fitted to others."""
    simulated.assign(backend="sphinx 1").to_csv("table.csv", index=False)
    command("fit table.csv --score score --id id --split split --model logit --rule kappa --out grader.json")
    new = simulated[simulated["split"] == "test"].filter(regex="^id$|^f_").head(100).reset_index(drop=True)
    new.to_csv("new.csv", index=False)
    return new


def test_ids_stay_as_typed_and_odd_rows_are_flagged(command, new):
    new.loc[:3, "id"] = ["000010011", "0010011", "NA", "=1+1"]
    new.loc[1, "f_word_types"] = 5000
    new.iloc[2, 1:] = np.nan
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    printed = command("predict grader.json new.csv --out scores.csv")
    assert "1 response far from" in printed
    assert "nothing was measured in 1 response" in printed
    scores = read("scores.csv")
    assert scores["id"][:4].tolist() == ["000010011", "0010011", "NA", "'=1+1"]
    assert scores["unusual"][:4].tolist() == ["", "f_word_types", "no features", ""]
    assert scores[["p_1", "p_2", "p_3", "p_4"]].to_numpy() @ [1, 2, 3, 4] == pytest.approx(
        scores["raw"].to_numpy()
    )


def test_an_empty_feature_and_a_repeated_id_are_reported(command, new):
    new.filter(like="f_").fillna(2).assign(f_word_types=None, id=[0, *range(99)]).to_csv(
        "new.csv", index=False
    )
    printed = command("predict grader.json new.csv --out scores.csv")
    assert "100 empty cells" in printed
    assert "no row has a value for f_word_types" in printed
    assert "repeated in 1 row" in printed


def test_a_reviewer_can_mark_a_response_as_not_scorable(command, new):
    Path("reviews.csv").write_text(f"id,human\n{new['id'][0]},td\n{new['id'][1]},4\n")
    line = "merge grader.json new.csv reviews.csv --average --out merged.csv"
    assert "--exclude td" in command(line, status=2)
    command(f"{line} --exclude TD")
    merged = read("merged.csv")
    assert merged["score"][:3].tolist() == ["TD", "4", ""]
    assert merged["final_score"][0] == "TD"
    assert merged["scored_by"][:3].tolist() == ["human", "both", "machine"]


def test_chunks_change_nothing(command, new, monkeypatch):
    command("predict grader.json new.csv --review-budget 0.25 --out whole.csv")
    (table,) = batch.read_chunks("new.csv")
    pieces = [table.keep(np.arange(100) // 30 == piece) for piece in range(4)]
    monkeypatch.setattr(batch, "read_chunks", lambda *arguments: pieces)
    command("predict grader.json new.csv --review-budget 0.25 --out pieces.csv")
    assert_frame_equal(read("whole.csv"), read("pieces.csv"))
    priority = read("whole.csv").groupby("review")["review_priority"]
    assert priority.size()[True] == 25
    assert priority.min()[True] >= priority.max()[False]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="f_word_types"), "f_word_types"),
        (lambda table: table.drop(columns="id"), "--id"),
        (lambda table: table.assign(backend="sphinx 2"), "back end sphinx 1"),
        (lambda table: table.assign(f_word_types=[*range(99), "many"]), "line 101"),
    ],
)
def test_bad_input_leaves_earlier_scores_alone(command, new, change, message):
    Path("scores.csv").write_text("earlier")
    change(new).to_csv("new.csv", index=False)
    assert message in command("predict grader.json new.csv --out scores.csv", status=2)
    assert Path("scores.csv").read_text() == "earlier"
    assert "overwrite" in command("predict grader.json new.csv --out new.csv", status=2)


@pytest.mark.parametrize(("flag", "share"), [("", 1), ("--average", 0.5)])
def test_reviews_merge_back_and_feed_the_next_fit(command, new, flag, share):
    command("predict grader.json new.csv --review-budget 0.3 --out scores.csv")
    assert "has no scores" in command("merge grader.json new.csv scores.csv --out merged.csv", status=2)
    scores = read("scores.csv")
    scores["human"] = pd.Series(np.resize([1, 2, 3, 4], 100)).where(scores["review"])
    scores[::-1].to_csv("scores.csv", index=False)
    assert "would be lost" in command("predict grader.json new.csv --out scores.csv", status=2)
    command(f"merge grader.json new.csv scores.csv --out merged.csv {flag}")
    expected = (share * scores["human"] + (1 - share) * scores["score"]).fillna(scores["score"])
    assert read("merged.csv")["final_score"].tolist() == expected.tolist()
    assert "to 30 rated responses" in command("fit merged.csv --score score --id id --out next.json")

    Path("reviews.csv").write_text("id,human\nnobody,2\n")
    assert "nobody" in command("merge grader.json new.csv reviews.csv --out merged.csv", status=2)


@pytest.mark.parametrize("model", ["ranksvm", "ranknet"])
def test_rankers_learn_from_pairs_and_a_few_ratings(command, model):
    """The pairs are drawn from simulated ratings. Those of test rows are reversed, and must not count."""
    table = simulate(1200, 6, seed=2).assign(split=np.repeat(["train", "test"], 600))
    a, step = np.random.default_rng(0).integers([600, 599], size=(1500, 2)).T
    ids, scores, b = table["id"].to_numpy(), table["score"].to_numpy(), (a + 1 + step) % 600

    def judged(a, b, sign):
        outcome = sign * (scores[a] - scores[b])
        return pd.DataFrame(
            {"A": ids[a], "B": ids[b], "Winner": np.select([outcome > 0, outcome < 0], [ids[a], "b"], "Tie ")}
        )

    pairs = judged(a, b, 1)
    pd.concat([pairs, judged(a + 600, b + 600, -1)]).to_csv("pairs.csv", index=False)
    sparse = table.assign(score=table["score"].where(table.index % 20 == 0))
    sparse.to_csv("table.csv", index=False)
    line = f"fit table.csv --score score --id id --split split --pairs pairs.csv --model {model} --out g.json"
    assert "1,500 pairs and 30 rated" in command(line)

    train, test = sparse[:600].set_index("id"), table[600:]
    raw = load("g.json").predict_raw(test)
    full = fit(table[:600].filter(like="f_"), scores[:600], model=model).predict_raw(test)
    assert np.corrcoef(raw, full)[0, 1] > 0.95
    assert fit(train.filter(like="f_"), train["score"], pairs=pairs, model=model).predict_raw(
        test
    ) == pytest.approx(raw)

    assert "cannot learn from pairs" in command(line.replace(model, "logit"), status=2)
    for winner in ("first", ""):
        pairs.assign(Winner=winner).to_csv("pairs.csv", index=False)
        assert f"line 2, column 'winner': '{winner}' is not one of" in command(line, status=2)
