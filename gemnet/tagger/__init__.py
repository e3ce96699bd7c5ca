"""Saving a trained model to a folder, and tagging text with it. Neither needs Ray or MLflow."""
