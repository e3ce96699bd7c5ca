"""Which trials a study runs, and which tables it makes."""
