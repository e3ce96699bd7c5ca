"""The arms `moe-robust` and `moe-adapt`, which adapt a model to a log of unlabelled queries."""
