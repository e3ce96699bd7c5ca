"""Sentences, spans and the files that hold them."""
