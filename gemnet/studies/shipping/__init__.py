"""Leaving with a model: training one, or taking a sweep's best."""
