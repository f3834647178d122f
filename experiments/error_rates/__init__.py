"""How often each kind of sentence in the summary is false, by simulation with a known truth."""
