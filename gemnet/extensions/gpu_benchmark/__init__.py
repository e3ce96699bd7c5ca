"""The GPU benchmark of `gemnet doctor` and `python -m benchmarks.gpu`.

It trains each arm briefly, checks the results against the CPU's, and measures the speed. It needs
no Ray, MLflow or download.
"""
