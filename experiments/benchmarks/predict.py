"""`predict` on a million simulated rows, beside the first release, which is taken from this repository."""

import shutil
import subprocess

import pandas as pd

from experiments.benchmarks.measure import RESULTS, run_python, save
from experiments.flags import folders

FIRST_RELEASE = "c017d46"
ROOT = RESULTS.parents[1]
# In a process of its own, since a child's peak memory starts from its parent's.
WRITE = """import sys, pyarrow as pa, pyarrow.csv, scoremodels
pa.csv.write_csv(pa.Table.from_pandas(scoremodels.simulate(int(sys.argv[1]))), sys.argv[2])"""
COMMAND = "import sys; sys.path.insert(0, sys.argv.pop(1)); from scoremodels.cli import main; main()"


def main() -> None:
    _, work = folders(__doc__)
    rated, new, out = work / "predict-rated.csv", work / "predict-new.csv", work / "predict"
    for rows, path in ((5000, rated), (1_000_000, new)):
        if not path.exists():
            run_python("-c", WRITE, rows, path)
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    subprocess.run(
        ["git", "archive", "-o", out / "release.tar", FIRST_RELEASE, "scoremodels"], cwd=ROOT, check=True
    )
    shutil.unpack_archive(out / "release.tar", out / "release")
    costs = {}
    for name, source in {"first release": out / "release", "current": ROOT}.items():
        grader, command = out / f"{name}.json", ("-c", COMMAND, source)
        run_python(
            *command, "fit", rated, "--score", "score", "--id", "id", "--group", "speaker", "--out", grader
        )
        run_python(
            *command, "predict", grader, rated, "--out", out / f"{name}-warm.csv"
        )  # compiles the bytecode
        costs[name] = run_python(*command, "predict", grader, new, "--out", out / f"{name}.csv")
    table = pd.DataFrame(costs).drop(index="wall_seconds")
    table["ratio"] = table["current"] / table["first release"]
    save("predict", table.round(2).reset_index(names="measure"))


if __name__ == "__main__":
    main()
