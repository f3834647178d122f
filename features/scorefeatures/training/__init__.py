"""Learn what a back end holds: an acoustic model, native statistics, rank-ratio curves."""
