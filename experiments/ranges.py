"""How often a score's range holds the human's score, on the test rows of every corpus.

python -m experiments.ranges --data DATA_FOLDER --work CACHE_FOLDER

The baseline gives every score the same reach on both sides: the 90th percentile of the training rows' errors.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import scoremodels
from experiments.flags import folders
from experiments.scripts import RESULTS

ELLIPSE = ("overall", "cohesion", "syntax", "vocabulary", "phraseology", "grammar", "conventions")
OTHER_MODELS = ("linear", "cart", "gce", "neural", "ranksvm", "boosting")


class Task(NamedTuple):
    corpus: str
    name: str
    table: pd.DataFrame
    score: str
    group: str | None = None
    subgroups: tuple[str, ...] = ()
    model: str = "logit"


def tasks(data: Path) -> Iterator[Task]:
    utterances, words = (pd.read_csv(data / "tables" / f"{name}.csv") for name in ("utterances", "words"))
    asap, ellipse, cefr, hanna = (
        pd.read_csv(data / "assessments" / f"{name}.csv")
        for name in ("asap", "ellipse", "cefr", "hanna-complexity")
    )
    for trait in ("fluency", "accuracy", "prosodic"):
        yield Task("utterances", trait, utterances, trait, "speaker", ("gender", "age_group"))
    for model in OTHER_MODELS:
        yield Task("utterances", "fluency", utterances, "fluency", "speaker", model=model)
    yield Task("words", "accuracy", words, "accuracy", "speaker")
    for prompt, essays in asap.groupby("prompt"):
        yield Task("asap", f"prompt {prompt}", essays, "score")
    for trait in ELLIPSE:
        yield Task("ellipse", trait, ellipse, trait, subgroups=("gender", "grade", "race_ethnicity", "ses"))
    yield Task("cefr", "rater1", cefr, "rater1")
    # HANNA has no features and no split: the language models' scores stand in, and every other prompt tests.
    hanna = hanna.rename(columns=lambda name: name.replace("llm_", "f_")).assign(
        score=hanna.filter(like="rater").median(axis=1),
        split=np.where(pd.factorize(hanna["prompt"])[0] % 2, "test", "train"),
    )
    yield Task("hanna", "complexity", hanna, "score", "prompt")


def measure(task: Task) -> Iterator[dict[str, Any]]:
    train, test = task.table.query("split != 'test'"), task.table.query("split == 'test'")
    X, human = train.filter(regex="^f_"), test[task.score]
    grader = scoremodels.fit(
        X, train[task.score], train[task.group] if task.group else None, model=task.model
    )
    scored, levels = grader.predict_table(test), grader.scale_.values
    reach = np.quantile(np.abs(grader.predict(X) - train[task.score]), 0.9, method="higher")
    rows = pd.DataFrame(
        {
            "covered": human.between(scored["low"], scored["high"]),
            "width": scored["high"] - scored["low"],
            "baseline_covered": (human - scored["score"]).abs() <= reach,
            "baseline_width": np.minimum(scored["score"] + reach, levels[-1])
            - np.maximum(scored["score"] - reach, levels[0]),
        }
    )
    breakdowns = {"all": np.full(len(test), "all")}
    if task.model == "logit":
        breakdowns |= {"machine level": scored["score"], "human level": human}
    for by, values in (breakdowns | {name: test[name] for name in task.subgroups}).items():
        for value, part in rows.groupby(values):
            place = {"corpus": task.corpus, "task": task.name, "model": task.model, "by": by, "value": value}
            yield {**place, "n": len(part), **part.mean().round(4)}


def main() -> None:
    data, _ = folders(__doc__)
    table = pd.DataFrame(row for task in tasks(data) for row in measure(task))
    table.to_csv(RESULTS / "ranges.csv", index=False)
    print(table.query("by == 'all'").to_string(index=False))


if __name__ == "__main__":
    main()
