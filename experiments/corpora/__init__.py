"""The data folder, built from the public downloads that docs/corpora.md lists."""
