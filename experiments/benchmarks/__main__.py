"""Run every benchmark, one at a time, into results/benchmarks. Takes about an hour."""

import subprocess
import sys
from pathlib import Path

from experiments.flags import folders

data, work = folders(__doc__)
for script in sorted(Path(__file__).parent.glob("[a-z]*.py")):
    if script.stem != "measure":
        print(f"\n{script.stem}", flush=True)
        module = f"experiments.benchmarks.{script.stem}"
        subprocess.run([sys.executable, "-m", module, "--data", data, "--work", work], check=True)
