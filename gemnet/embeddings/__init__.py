"""Frozen word embeddings, read from the files that their authors published."""
