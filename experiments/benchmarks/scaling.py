"""Time and peak memory of a bake-off of the default nine, tuned, at 45,000 and 450,000 simulated rows."""

import shutil

import pandas as pd

from experiments.benchmarks.measure import run_python, save
from experiments.flags import folders

FLAGS = "--score score --id id --group speaker --test-share 0.1 --jobs 1"
# In a process of its own, since a child's peak memory starts from its parent's.
WRITE = "import sys, scoremodels; scoremodels.simulate(int(sys.argv[1])).to_parquet(sys.argv[2])"


def main() -> None:
    _, work = folders(__doc__)
    path, out, costs = work / "scaling.parquet", work / "scaling", {}
    for rows in (45_000, 450_000):
        run_python("-c", WRITE, rows, path)
        shutil.rmtree(out, ignore_errors=True)
        whole = run_python("-m", "scoremodels", "bakeoff", path, *FLAGS.split(), "--out", out)
        fits = pd.read_csv(out / "fits.csv").set_index("model")
        if (fits["status"] != "ok").any():
            raise RuntimeError(f"A fit failed; see {out}")
        costs[f"rows_{rows}"] = {**whole, **fits["seconds"].add_suffix(" wall_seconds")}
    table = pd.DataFrame(costs)
    table["growth"] = table.iloc[:, 1] / table.iloc[:, 0]
    save("scaling", table.round(2).reset_index(names="measure"))


if __name__ == "__main__":
    main()
