import pytest
from numpy.testing import assert_allclose

from scoremodels import InputError, fit, load
from scoremodels.grader import WholeTestGrader


def test_each_row_is_scored_by_its_own_prompts_grader(whole, test_table, tmp_path):
    whole.save(tmp_path / "test.json")
    rows = test_table.sample(frac=1, random_state=0)
    table = load(tmp_path / "test.json").predict_table(rows, explain=True)
    assert table.index.equals(rows.index)
    for (trait, prompt), grader in whole.cells.items():
        own = rows["task"] == int(prompt)
        alone = grader.predict_table(rows[own], explain=True).drop(columns=["unusual", "review_priority"])
        assert_allclose(table.loc[own, [f"{name}_{trait}" for name in alone]], alone, atol=1e-9)
    assert_allclose(table.filter(regex="^p_.*_content$").sum(axis=1, skipna=False), 1)
    assert whole.predict(rows)["style"].equals(table["score_style"])
    assert_allclose(whole.predict_raw(rows)["content"], table["raw_content"])


def test_the_columns_do_not_depend_on_the_prompts_present(whole, test_table):
    tables = [whole.predict_table(test_table[:4].assign(task=task), explain=True) for task in (1, 2, 9)]
    assert list(tables[0]) == list(tables[1]) == list(tables[2])


def test_an_unknown_prompt_is_flagged_or_refused(whole, test_table):
    rows = test_table[:5].assign(task=["1", 2.0, " 2 ", "3", None])
    table = whole.predict_table(rows)
    assert table["unusual"].tolist() == ["", "", "", "unknown prompt", "unknown prompt"]
    assert table["score_style"].isna().tolist() == [False, False, False, True, True]
    assert table["review_priority"][3:].min() > table["review_priority"][:3].max()
    with pytest.raises(InputError, match="does not know the prompt 3"):
        whole.predict(rows)
    with pytest.raises(InputError, match="no column 'task'"):
        whole.predict(rows.drop(columns="task"))


def test_one_trait_keeps_the_plain_names_on_any_scales(whole, test_table):
    labels = test_table["content"].clip(1, 3).map({1: "A1", 2: "A2", 3: "B1"})
    labelled = fit(test_table.filter(like="f_"), labels, model="linear")
    grader = WholeTestGrader({("score", "1"): whole.cells["content", "1"], ("score", None): labelled}, "task")
    rows = test_table[:2].assign(task=[1, 7])
    expected = [whole.cells["content", "1"].predict(rows)[0], labelled.predict(rows)[1]]
    assert grader.predict_table(rows)["score"].tolist() == grader.predict(rows).tolist() == expected


def test_the_command_warns_once_of_what_is_wrong_in_every_cell(command, test_table):
    test_table.assign(f_flat=1.0).to_csv("test.csv", index=False)
    printed = command("fit test.csv --score content,style --model linear --out grader.json")
    assert sum(line.startswith("Warning") and "f_flat" in line for line in printed.splitlines()) == 1
