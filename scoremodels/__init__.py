"""Compare, defend and deploy scoring models for language tests."""
