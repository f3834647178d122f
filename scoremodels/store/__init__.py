"""Fitted graders as a few plain forms, saved as JSON and evaluated with numpy."""

from scoremodels.store.saved import SavedGrader, load

__all__ = ["SavedGrader", "load"]
