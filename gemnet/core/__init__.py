"""Utilities for the whole package: errors, digests, atomic writes, the cache and storage."""
