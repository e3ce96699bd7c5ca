"""Trying a GPU out, with no Ray, MLflow or download. `python -m benchmarks.gpu` runs it too."""
