"""Lists of names and their matches in text."""
