"""Until their importers have moved to `scoremodels.grader`."""

from scoremodels.grader import Grader as SavedGrader
from scoremodels.grader.profile import NO_FEATURES

__all__ = ["NO_FEATURES", "SavedGrader"]
