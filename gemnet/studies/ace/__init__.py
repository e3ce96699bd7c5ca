"""The MultiCoNER system built on ACE, its ablations and controls, and GEMNET on its choice."""
