"""What the benchmarks share: their clock and their tables."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from time import process_time
from typing import Any

import pandas as pd

from experiments import scripts

RESULTS = scripts.RESULTS / "benchmarks"
# Linux starts a process's peak memory at its parent's, so the measured one needs a small parent.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def processors(work: Path) -> dict[str, dict[str, str]]:
    """The variables of a new process: for this machine as it is and, if it has AVX-512, without that."""
    from numpy._core._multiarray_umath import __cpu_dispatch__, __cpu_features__

    if not __cpu_features__.get("AVX512F"):
        return {"without AVX-512": {}}
    wide = (name for name in __cpu_dispatch__ if name.startswith("AVX512") or name == "X86_V4")
    switched_off = {
        "OPENBLAS_CORETYPE": "Haswell",
        "NPY_DISABLE_CPU_FEATURES": " ".join(wide),
        "ATEN_CPU_CAPABILITY": "avx2",
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(work / "numba-haswell"),
    }
    return {"with AVX-512": {}, "without AVX-512": switched_off}


def cpu_seconds(job: Callable[[], Any], rounds: int = 1) -> tuple[float, Any]:
    """The least CPU time of some rounds, and the job's result."""
    times = []
    for _ in range(rounds):
        start = process_time()
        result = job()
        times.append(process_time() - start)
    return min(times), result


def run_python(*arguments: object, **settings: str) -> dict[str, float]:
    """The cost of a new Python process, from start to exit, with one thread for arithmetic. Linux only.

    `settings` are more variables of its environment.
    """
    variables = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1") | settings
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    launcher = subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True)
    wall, cpu, kilobytes = map(float, launcher.stdout.split())
    return {"wall_seconds": wall, "cpu_seconds": cpu, "peak_mb": kilobytes / 1024}


def save(name: str, table: pd.DataFrame) -> None:
    table.to_csv(RESULTS / f"{name}.csv", index=False, float_format="%.8g")
    print(table.to_string(index=False))
