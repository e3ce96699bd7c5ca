"""A saved model and its names, tried on a user's texts: `gemnet diff` and `gemnet advise`."""
