"""The MultiCoNER system built on ACE: a search for the best concatenation of embeddings."""
