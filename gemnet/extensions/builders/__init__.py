"""Gazetteers and corpora from dumps and query logs (paper, section 3)."""
