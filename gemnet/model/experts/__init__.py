"""Word experts: a contextual vector for each word."""
