"""A rule turns a raw score into a level. It never sees features."""
