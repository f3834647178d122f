"""How well each acoustic model's features predict the experts' scores of speechocean762's test speakers.

python -m experiments.speech_accuracy --data DATA_FOLDER --work CACHE_FOLDER
"""

import pandas as pd

from experiments import scripts
from experiments.features import extracted
from experiments.flags import folders
from scoremodels import bakeoff

RESULT = scripts.RESULTS / "speech_accuracy.csv"
TARGETS = [
    ("utterances", "accuracy"),
    ("utterances", "fluency"),
    ("utterances", "prosodic"),
    ("words", "accuracy"),
]


def compare(table: pd.DataFrame, score: str) -> dict[str, object]:
    """Choose the model by folds of the training speakers, then tune and test that one alone."""

    def pearson(rows: pd.DataFrame, **options: object) -> pd.Series:
        features = rows.filter(regex="^f_")
        result = bakeoff(
            features, rows[score], rows["speaker"], rules="round", scale="0:10", jobs=1, **options
        )
        return result.metrics.set_index("model")["pearson_raw"]

    in_folds = pearson(table[table["split"] == "train"], models=["ridge", "boosting"], folds=4, tune=False)
    tested = pearson(table, models=[in_folds.idxmax()], split=table["split"])
    return {f"{model}_in_folds": r for model, r in in_folds.items()} | {
        "model": tested.index[0],
        "n_test": (table["split"] == "test").sum(),
        "rows_without_scores": table["f_hmmLike_average"].isna().sum(),
        "pearson_raw": tested.iloc[0],
    }


def main() -> None:
    data, work = folders(__doc__)
    features = {backend: extracted(data, work, backend) for backend in ("sphinx", "biphone")}
    rows = [
        {"backend": backend, "table": name, "score": score}
        | compare(pd.read_csv(folder / f"{name}.csv", dtype={"speaker": str}), score)
        for backend, folder in features.items()
        for name, score in TARGETS
    ]
    pd.DataFrame(rows).round(3).to_csv(RESULT, index=False)
    print(RESULT.read_text("utf-8"))


if __name__ == "__main__":
    main()
