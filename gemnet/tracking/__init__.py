"""Writing and reading runs in MLflow."""
