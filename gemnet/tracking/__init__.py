"""Writing and reading runs: MLflow, no Ray."""
