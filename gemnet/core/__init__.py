"""Errors, keys, and files that are whole or absent, here or in remote storage."""
