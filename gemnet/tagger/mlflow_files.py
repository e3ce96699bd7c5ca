"""The files that make a saved model an MLflow model."""

import json
import platform
import shutil
import uuid
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import yaml

import gemnet
from gemnet.inputs.shape import TRANSFORMER_KINDS
from gemnet.tagger.saved import SavedModel

LOADER = "gemnet.tagger.serving"

# What serving imports. gemnet itself travels in the folder, so no index has to have it.
_LIBRARIES = ["mlflow", "filelock", "numpy", "pyahocorasick", "pydantic", "pytorch-crf", "pyyaml"]
_LIBRARIES += ["marisa-trie", "regex", "safetensors", "torch"]

# As a `string`, a list of texts would become an array as wide as the longest: gigabytes.
_INPUTS = {"inputs": [{"type": "any", "name": "text", "required": True}]}
_SIGNATURE = {
    "outputs": [
        {"type": "string", "name": "text", "required": True},
        {"type": "array", "items": {"type": "any"}, "name": "entities", "required": True},
    ],
    "params": [
        {"name": "extra_names", "type": "string", "default": [], "shape": [-1]},
        {"name": "threshold", "type": "double", "default": 0.0, "shape": None},
    ],
}


def write_mlflow_files(folder: Path, model: SavedModel) -> None:
    """Write `MLmodel`, the environment files and a copy of gemnet's code into a model's folder.

    This does not call MLflow, because `gemnet train` and `Tagger.save` must work without loading
    it.
    """
    shutil.copytree(
        Path(gemnet.__file__).parent,
        folder / "code" / "gemnet",
        ignore=shutil.ignore_patterns("__pycache__"),
        copy_function=shutil.copyfile,
    )
    kinds = {model.shape.embeddings[at].kind for at in model.embeddings}
    has_transformer = bool(model.config.transformer or kinds.intersection(TRANSFORMER_KINDS))
    libraries = [*_LIBRARIES, "transformers"] if has_transformer else _LIBRARIES
    pins = [f"{name}=={version(name).partition('+')[0]}" for name in libraries]
    (folder / "requirements.txt").write_text("".join(f"{pin}\n" for pin in pins))
    python = platform.python_version()
    signature = _SIGNATURE | _INPUTS if model.input_schema else _SIGNATURE
    documents = {
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": ["-r requirements.txt"],
        },
        "conda.yaml": {
            "name": "gemnet",
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": pins}],
        },
        "MLmodel": {
            "flavors": {
                "python_function": {
                    "loader_module": LOADER,
                    "code": "code",
                    "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
                    "python_version": python,
                }
            },
            "mlflow_version": version("mlflow"),
            "model_uuid": uuid.uuid4().hex,
            "signature": {name: json.dumps(schema) for name, schema in signature.items()},
            "utc_time_created": str(datetime.now(UTC).replace(tzinfo=None)),
        },
    }
    for name, document in documents.items():
        (folder / name).write_text(yaml.safe_dump(document))
