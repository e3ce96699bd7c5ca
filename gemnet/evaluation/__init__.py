"""Scoring predictions, testing differences for significance, and checking a corpus."""
