"""Plan the samples, run the fits, and hold the results as tables."""
