"""Tables built from stored runs."""
