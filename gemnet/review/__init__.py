"""Trying a saved model and its names on a user's texts: `gemnet diff` and `gemnet advise`."""
