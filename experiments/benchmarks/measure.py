"""What the benchmarks share: their clock and their tables."""

import os
import subprocess
import sys
from collections.abc import Callable
from time import perf_counter, process_time
from typing import Any

import pandas as pd

from experiments import scripts

RESULTS = scripts.RESULTS / "benchmarks"


def cpu_seconds(job: Callable[[], Any], rounds: int = 1) -> tuple[float, Any]:
    """The least CPU time of some rounds, and the job's result."""
    times = []
    for _ in range(rounds):
        start = process_time()
        result = job()
        times.append(process_time() - start)
    return min(times), result


def run_python(*arguments: object) -> dict[str, float]:
    """The cost of a new Python process, from start to exit, with one thread for arithmetic. Linux only."""
    variables = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    command, start = [sys.executable, *map(str, arguments)], perf_counter()
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return {
        "wall_seconds": perf_counter() - start,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_mb": usage.ru_maxrss / 1024,
    }


def save(name: str, table: pd.DataFrame) -> None:
    table.to_csv(RESULTS / f"{name}.csv", index=False, float_format="%.8g")
    print(table.to_string(index=False))
