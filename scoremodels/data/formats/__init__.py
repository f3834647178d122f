"""One file per format. Each yields a file's rows as a series of `Table`s."""
