"""One model with a full report, beside RSMTool 12 on the same files. Each run is a new process.

python -m experiments.benchmarks.rsmtool --data DATA_FOLDER --work CACHE_FOLDER [--rsmtool ENVIRONMENT]

RSMTool is installed from PyPI into an environment of its own, under the cache folder, unless one is named.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
import venv
from pathlib import Path

import pandas as pd

from experiments.benchmarks.measure import RESULTS
from experiments.flags import flags

RESULT = RESULTS / "rsmtool.csv"
ROUNDS = 3


def commands(asap: Path, work: Path, environment: Path) -> dict[str, list[str | Path]]:
    """Both fit least squares to eight features, rescale, and report on two raters and one subgroup column."""
    configuration = {
        "experiment_id": "asap2",
        "model": "LinearRegression",
        "train_file": str(asap / "train.csv"),
        "test_file": str(asap / "test.csv"),
        "features": str(asap / "features.csv"),
        "id_column": "ID",
        "train_label_column": "score",
        "test_label_column": "score",
        "second_human_score_column": "score2",
        "subgroups": ["L1"],
        "trim_min": 1,
        "trim_max": 6,
        "use_scaled_predictions": True,
    }
    (work / "rsmtool.json").write_text(json.dumps(configuration))
    flags = "--score score --features FEATURE? --raters score,score2 --subgroups L1 --scale 1:6"
    ours = [
        asap / "train.csv",
        "--test",
        asap / "test.csv",
        *flags.split(),
        "--models",
        "linear",
        "--rules",
        "rescale",
    ]
    return {
        "RSMTool 12": [environment / "bin" / "rsmtool", work / "rsmtool.json"],
        "scoremodels": [sys.executable, "-m", "scoremodels", "bakeoff", *ours, "--out"],
    }


def timed(command: list[str | Path], out: Path) -> dict[str, float]:
    shutil.rmtree(out, ignore_errors=True)
    # RSMTool starts a notebook kernel, which must be its own environment's. Both sides may cache bytecode.
    variables = os.environ | {"PATH": f"{Path(command[0]).parent}{os.pathsep}{os.environ['PATH']}"}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    cpu, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    subprocess.run([*command, out], check=True, capture_output=True, env=variables)
    seconds = time.perf_counter() - start
    if not any(out.rglob("*report.html")):
        raise RuntimeError(f"{command[0]} wrote no report")
    return {
        "cpu_seconds": sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu,
        "wall_seconds": seconds,
    }


def main() -> None:
    parser = flags(__doc__)
    parser.add_argument("--rsmtool", type=Path, help="a virtual environment that has RSMTool 12")
    given = parser.parse_args()
    work = given.work.resolve() / "rsmtool-benchmark"
    work.mkdir(parents=True, exist_ok=True)
    environment = given.rsmtool or work / "environment"
    if not (given.rsmtool or (environment / "bin" / "rsmtool").exists()):
        venv.create(environment, with_pip=True)
        subprocess.run([environment / "bin" / "pip", "install", "-q", "rsmtool==12.*"], check=True)
    both = commands(given.data.resolve() / "reference" / "rsmtool" / "asap2", work, environment.resolve())
    # The tools take turns, and the median passes over a first run that finds cold caches.
    runs = pd.DataFrame(
        {"tool": tool, **timed(command, work / "out")}
        for _ in range(ROUNDS)
        for tool, command in both.items()
    )
    table = runs.groupby("tool").median()
    table = table.round(2).join(
        (table / table.loc["RSMTool 12"])
        .round(3)
        .rename(columns=lambda name: name.replace("seconds", "ratio"))
    )
    table.to_csv(RESULT)
    print(runs.round(2).to_string(), table.to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
