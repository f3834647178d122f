"""The share of a bake-off's time spent outside fitting and predicting, and the time of `--help`.

It is elapsed time, so run it on an idle machine. With several workers, the fits' time is divided among them.
"""

import shutil

import pandas as pd

from experiments.benchmarks.measure import run_python, save
from experiments.flags import folders

STUDIES = {
    "default (5 folds)": "",
    "learning curves": "--split split --scale 0:10 --sizes 100,316,1000,all --repeats 10",
}


def main() -> None:
    data, work = folders(__doc__)
    out, rows = work / "overhead", []
    table = [
        data / "tables" / "utterances.csv",
        *["--score", "accuracy", "--id", "id", "--group", "speaker"],
        "--out",
        out,
    ]
    for study, flags in STUDIES.items():
        for jobs in (1, 2):
            shutil.rmtree(out, ignore_errors=True)
            whole = run_python("-m", "scoremodels", "bakeoff", *table, *flags.split(), "--jobs", jobs)[
                "wall_seconds"
            ]
            fitting = pd.read_csv(out / "fits.csv")["seconds"].sum() / jobs
            rows.append(
                {"study": study, "jobs": jobs, "seconds": whole, "share_outside_fits": 1 - fitting / whole}
            )
    save("overhead", pd.DataFrame(rows).round(3))

    starts = {"scoremodels --help": ("-m", "scoremodels", "--help"), "import pandas": ("-c", "import pandas")}
    seconds = [min(run_python(*start)["wall_seconds"] for _ in range(3)) for start in starts.values()]
    save("start", pd.DataFrame({"command": list(starts), "seconds": seconds}).round(3))


if __name__ == "__main__":
    main()
