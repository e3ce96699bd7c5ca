"""Producing a saved model, by training one or by exporting a sweep's best run."""
