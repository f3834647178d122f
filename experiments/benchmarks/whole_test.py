"""What traits and prompts add to the cost of a bake-off, and our imputer beside scikit-learn's."""

import shutil

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer

import scoremodels
from experiments.benchmarks.measure import cpu_seconds, run_python, save
from experiments.flags import folders
from scoremodels.scorers.preparation import Impute

TRAITS = "cohesion,syntax,vocabulary,phraseology,grammar,conventions"


def main() -> None:
    data, work = folders(__doc__)
    table = scoremodels.simulate(6000)
    table["prompt"] = np.random.default_rng(0).integers(100, size=len(table))
    table.to_csv(work / "prompts.csv", index=False)
    ellipse = f"{data / 'assessments' / 'ellipse.csv'} --id id --split split --subgroups gender,grade,ses"
    simulated = f"{work / 'prompts.csv'} --score score --id id --group speaker --test-share 0.3"
    studies = {
        "six traits of ELLIPSE, against one": (f"{ellipse} --score {TRAITS}", f"{ellipse} --score cohesion"),
        "100 simulated prompts, against none": (f"{simulated} --prompt prompt", simulated),
    }

    def cost(flags: str) -> float:
        shutil.rmtree(work / "whole", ignore_errors=True)
        command = ["bakeoff", *flags.split(), "--jobs", 1, "--out", work / "whole"]
        return run_python("-m", "scoremodels", *command)["cpu_seconds"]

    seconds = {name: [cost(flags) for flags in pair] for name, pair in studies.items()}
    features = (
        table.filter(like="f_").mask(np.random.default_rng(0).random((len(table), 20)) < 0.01).to_numpy()
    )
    seconds["SimpleImputer on 6,000 x 20, against ours"] = [
        cpu_seconds(lambda step=step: step.fit_transform(features), rounds=9)[0]
        for step in (SimpleImputer(strategy="median", keep_empty_features=True), Impute())
    ]
    rows = [(name, ours, other, ours / other) for name, (ours, other) in seconds.items()]
    save("whole_test", pd.DataFrame(rows, columns=["work", "cpu_seconds", "against", "ratio"]).round(4))


if __name__ == "__main__":
    main()
