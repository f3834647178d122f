"""Pure functions of scores: agreement, true score, fairness, detection and significance."""
