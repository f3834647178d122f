"""From predictions to tables and verdicts. It knows nothing of how the predictions were made."""
