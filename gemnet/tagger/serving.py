"""A saved model as an MLflow model: the files that say so, and the loader that they name."""

import json
import platform
import shutil
import uuid
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

import gemnet
from gemnet.data.records import TEXT_KEYS
from gemnet.errors import InputError, excerpt
from gemnet.tagger.output import Text, record
from gemnet.tagger.saved import Model
from gemnet.tagger.tagger import Tagger, is_table
from gemnet.training.embeddings import TRANSFORMER_KINDS

# What serving imports. gemnet itself travels in the folder, so no index has to have it.
_LIBRARIES = ["mlflow", "filelock", "numpy", "pyahocorasick", "pydantic", "pytorch-crf", "pyyaml"]
_LIBRARIES += ["regex", "safetensors", "smart-open", "torch"]

# With a schema of inputs, MLflow would silently drop all but the first column, or the first word.
_SIGNATURE = {
    "outputs": [
        {"type": "string", "name": "text", "required": True},
        {"type": "array", "items": {"type": "any"}, "name": "entities", "required": True},
    ],
    "params": [{"name": "extra_names", "type": "string", "default": [], "shape": [-1]}],
}


def write_mlflow_files(folder: Path, model: Model) -> None:
    """By hand, since `gemnet train` and `Tagger.save` load no MLflow."""
    shutil.copytree(
        Path(gemnet.__file__).parent,
        folder / "code" / "gemnet",
        ignore=shutil.ignore_patterns("__pycache__"),
        copy_function=shutil.copyfile,
    )
    kinds = {model.shape.embeddings[at].kind for at in model.embeddings}
    has_transformer = bool(model.config.transformer or kinds.intersection(TRANSFORMER_KINDS))
    libraries = [*_LIBRARIES, *["transformers"] * has_transformer]
    pins = [f"{name}=={version(name).partition('+')[0]}" for name in libraries]
    (folder / "requirements.txt").write_text("".join(f"{pin}\n" for pin in pins))
    python = platform.python_version()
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
                    "loader_module": __name__,
                    "code": "code",
                    "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
                    "python_version": python,
                }
            },
            "mlflow_version": version("mlflow"),
            "model_uuid": uuid.uuid4().hex,
            "signature": {name: json.dumps(schema) for name, schema in _SIGNATURE.items()},
            "utc_time_created": str(datetime.now(UTC).replace(tzinfo=None)),
        },
    }
    for name, document in documents.items():
        (folder / name).write_text(yaml.safe_dump(document))


class _Served:
    def __init__(self, folder: str) -> None:
        self.tagger = Tagger.load(folder)

    def predict(self, given: Any, params: dict[str, Any] | None = None) -> list[dict[str, Any]]:
        from mlflow.exceptions import MlflowException

        try:
            texts = _texts(given)
            extra = _by_type((params or {}).get("extra_names", ()))
            tagged = self.tagger.tag_many(texts, extra_names=extra)
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return list(map(record, texts, tagged))


def _texts(given: Any) -> list[Text]:
    """From a text, a list or an array of them, or a table."""
    if is_table(given):
        named = [key for key in given if str(key).lower() in TEXT_KEYS] or list(given)
        if len(named) != 1:
            raise InputError(
                f"which of the columns {excerpt(', '.join(map(str, named)))} holds the texts? "
                "Name that one 'text'."
            )
        given = given[named[0]]
    if hasattr(given, "fillna"):
        given = given.fillna("")
    given = given.tolist() if hasattr(given, "tolist") else given
    return given if isinstance(given, list) else [given]


def _by_type(pairs: list[str]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for pair in pairs:
        type_, equals, name = pair.partition("=")
        if not equals:
            raise InputError(f"extra_names: {excerpt(pair)}: write it as TYPE=name.")
        names.setdefault(type_, []).append(name)
    return names


def _load_pyfunc(folder: str) -> _Served:
    """MLflow calls this. Saved models name this module, so it cannot move."""
    return _Served(folder)
