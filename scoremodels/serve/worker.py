"""Speech is scored in a process of its own, so that the service answers meanwhile and outlives a crash."""

import asyncio
import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from scoremodels.speech.uploads import score_upload, warm_up


class SpeechWorker:
    """It loads the models once, and scores one recording at a time."""

    def __init__(self, backend: str | None) -> None:
        self._backend = backend
        self._start()

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _end_with_parent)
        self.loading: Future[str] = self._pool.submit(warm_up, self._backend)  # gives the back end's name

    @property
    def is_ready(self) -> bool:
        return self.loading.done() and not self.loading.exception()

    async def score(self, audio: bytes, text: str | None, max_seconds: float) -> dict[str, Any]:
        """Raises BrokenProcessPool if the process has died, and starts another."""
        pool = self._pool
        try:
            return await asyncio.wrap_future(
                pool.submit(score_upload, audio, text, self._backend, max_seconds)
            )
        except BrokenProcessPool:
            if pool is self._pool:
                self._start()
            raise

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the service's to handle
    threading.Thread(target=wait, daemon=True).start()
