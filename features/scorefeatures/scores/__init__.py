"""Features of an aligned recording."""
