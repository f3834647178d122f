"""Other people's scorers, rules and metrics: finding them, checking them, and telling when they change."""
