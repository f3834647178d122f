"""Where parallel work runs: local processes, or a Dask cluster. Either way joblib hands it out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import joblib

from scoremodels.errors import InputError, cause_of

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_CONNECT_SECONDS = 10


def worker_count(jobs: int | None) -> int:
    """None and -1 both mean every core."""
    if jobs is None or jobs == -1:
        return joblib.cpu_count()
    if jobs < 1:
        raise InputError(f"--jobs is {jobs}. Give 1 or more, or leave it out to use every core.")
    return jobs


@contextmanager
def worker_pool(
    jobs: int | None = None, scheduler: str | None = None, shared: Sequence[Any] = ()
) -> Iterator[None]:
    """Inside the block `joblib.Parallel()` uses these workers. A cluster is sent `shared` once per worker."""
    if scheduler is None:
        with joblib.parallel_config("loky", n_jobs=worker_count(jobs), inner_max_num_threads=1):
            yield
        return
    with _connect(scheduler) as client:
        client.register_worker_callbacks(_use_one_thread)
        with joblib.parallel_config("dask", n_jobs=-1, client=client, scatter=list(shared) or None):
            yield


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. In the project\'s folder, run: pip install ".[dask]"'
        ) from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({cause_of(error)}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from None
    try:
        client.wait_for_workers(1, timeout=3 * _CONNECT_SECONDS)
    except TimeoutError:
        client.close()
        raise InputError(
            f"The Dask cluster at {scheduler} has no workers. Start some with `dask worker`."
        ) from None
    return client


def _use_one_thread() -> None:
    import os

    from threadpoolctl import threadpool_limits

    os.environ.update(ONE_THREAD)  # for libraries not yet loaded
    threadpool_limits(1)
