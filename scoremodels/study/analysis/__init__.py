"""From predictions to the tables of a report: one file per topic."""
