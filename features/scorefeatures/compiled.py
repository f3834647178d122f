"""Compile inner loops with numba."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit`, which keeps the machine code on disk if there is anywhere to write it."""
    if function is None:
        return partial(compiled, **options)
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # a read-only install with no home, as in a container
        return numba.njit(function, **options)
