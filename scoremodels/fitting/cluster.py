"""A Dask cluster as a joblib back end.

joblib's own hangs when a task keeps killing its worker, runs on the client if the cluster starts with one
thread, and cannot recover shared data once the workers that hold it are lost. Dask's futures do all three.
"""

import io
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import cloudpickle
from joblib.parallel import ParallelBackendBase, SequentialBackend
from threadpoolctl import threadpool_limits

from scoremodels.errors import InputError, cause_of, option
from scoremodels.fitting.isolation import ONE_THREAD

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 30
_DESERTED_SECONDS = 600  # long enough for a batch system to replace its workers
_LEAST_TASKS_AHEAD = 32  # so that workers which join later find work


class ClusterBackend(ParallelBackendBase):
    supports_retrieve_callback = True

    def __init__(self, client: Any, shared: Sequence[Any]) -> None:
        super().__init__(nesting_level=0)
        self._client = client
        self._positions = {id(item): position for position, item in enumerate(shared)}
        # As tasks, not scattered, so that the scheduler can make them again on other workers.
        self._shared = [client.submit(pickle.loads, cloudpickle.dumps(item), pure=False) for item in shared]
        self._threads = sum(client.nthreads().values())
        self._running: set[Any] = set()

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(self._threads, _LEAST_TASKS_AHEAD)

    def get_nested_backend(self) -> tuple[ParallelBackendBase, None]:
        return SequentialBackend(nesting_level=1), None

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Any:
        # Dask would try plain pickle first, which names a user's file that its workers lack.
        packed = io.BytesIO()
        _Packer(packed, self._positions).dump(func)
        future = self._client.submit(_run, packed.getvalue(), *self._shared, pure=False)
        self._running.add(future)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        from distributed import KilledWorker

        self._running.discard(future)
        if future.cancelled():
            raise ConnectionError(
                "The Dask cluster lost its scheduler or all its workers. Restart them, and run the command "
                "again; the finished work is kept in its output folder."
            )
        try:
            return future.result()
        except KilledWorker:
            raise ChildProcessError(
                "A task killed each Dask worker that tried it, most often for lack of memory. Give the "
                "workers more, and run the command again; the finished work is kept in its output folder."
            ) from None
        finally:
            future.release()

    def give_up_if_deserted(self, finished: threading.Event) -> None:
        """Dask itself waits for ever for a worker."""
        last_seen = time.monotonic()
        while not finished.wait(_DESERTED_SECONDS / 60):
            try:
                if self._client.nthreads():
                    last_seen = time.monotonic()
                elif time.monotonic() - last_seen > _DESERTED_SECONDS:
                    self._client.cancel(list(self._running))
            except (OSError, RuntimeError):  # the scheduler has gone, which cancels the futures
                return


class _Packer(cloudpickle.Pickler):
    """Writes a shared object as its position."""

    def __init__(self, file: io.BytesIO, positions: dict[int, int]) -> None:
        super().__init__(file)
        self._positions = positions

    def persistent_id(self, item: Any) -> int | None:
        return self._positions.get(id(item))


class _Unpacker(pickle.Unpickler):
    shared: Sequence[Any]

    def persistent_load(self, position: int) -> Any:
        return self.shared[position]


def _run(packed: bytes, *shared: Any) -> Any:
    _use_one_thread()
    unpacker = _Unpacker(io.BytesIO(packed))
    unpacker.shared = shared
    return unpacker.load()()


@cache
def _use_one_thread() -> None:
    os.environ.update(ONE_THREAD)  # for libraries not yet loaded
    threadpool_limits(1)


@contextmanager
def cluster_backend(scheduler: str, shared: Sequence[Any]) -> Iterator[ClusterBackend]:
    finished = threading.Event()
    with _connect(scheduler) as client:
        backend = ClusterBackend(client, shared)
        threading.Thread(target=backend.give_up_if_deserted, args=[finished], daemon=True).start()
        try:
            yield backend
        finally:
            finished.set()


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            f'{option("scheduler")} needs Dask. In the project\'s folder, run: pip install ".[dask]"'
        ) from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({cause_of(error)}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from None
    try:
        client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
    except TimeoutError:
        client.close()
        raise InputError(
            f"The Dask cluster at {scheduler} has no workers. Start some with `dask worker`."
        ) from None
    return client
