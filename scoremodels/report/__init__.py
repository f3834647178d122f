"""Show a result: in the terminal, as a page, and as a folder of tables and figures. Nothing is computed here."""
