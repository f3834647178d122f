"""Imported by a bake-off's workers before they have a task."""

import gc
from importlib import import_module

# Imports make a million objects and no garbage. Once frozen, no collection visits them, even at exit.
gc.disable()
try:
    for name in ("fitting.task", "report.figures"):
        import_module(f"scoremodels.{name}")
    gc.freeze()
finally:
    gc.enable()
