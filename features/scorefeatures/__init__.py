"""Pronunciation, fluency and prosody features from recordings."""
