"""Writing runs to MLflow and reading them back. Nothing here imports Ray."""
