"""Fit and evaluate the graders that ship with `scoremodels score`."""
