"""Stored formats: a grader as plain forms in JSON, and the record of a run."""
