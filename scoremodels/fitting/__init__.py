"""Running fits: fix the samples, fit every model to each, and keep the outcomes."""
