"""The conditions under which every fit runs, so that it gives the same numbers anywhere."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from sklearn import config_context
from threadpoolctl import ThreadpoolController

from scoremodels.errors import cause_of


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def quiet_single_thread() -> Iterator[list[str]]:
    """Collect warnings instead of showing them, and use one thread, as sums round differently on several."""
    messages: list[str] = []
    with _thread_pools().limit(limits=1), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.filterwarnings("ignore", "Unknown solver options: disp")  # mord's, and harmless
        with config_context(transform_output="default"):
            yield messages
    messages += dict.fromkeys(cause_of(warning.message).partition(": ")[2] for warning in caught)  # type: ignore[arg-type]
