"""Show a result in the terminal, as a page, and as a folder of files. Nothing is computed here."""
