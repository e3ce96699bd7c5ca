"""Building gazetteers and corpora from Wikimedia dumps and query logs (paper, section 3)."""
