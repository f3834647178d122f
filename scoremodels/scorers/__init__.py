"""Scorers that no library offers, one file per method. Each is a scikit-learn estimator."""
