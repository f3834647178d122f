"""Using a saved grader on new responses."""
