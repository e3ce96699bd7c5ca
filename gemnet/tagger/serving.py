"""The loader that MLflow calls for a saved model."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from gemnet.config.plugins import load_plugins
from gemnet.core.errors import InputError, excerpt
from gemnet.data.records import TEXT_KEYS
from gemnet.tagger.output import record
from gemnet.tagger.saved import open_model
from gemnet.tagger.tagger import Tagger, is_table

_SERVER = "mlflow.pyfunc.scoring_server"


class _Served:
    def __init__(self, folder: str) -> None:
        load_plugins(map(Path, filter(None, os.environ.get("GEMNET_PLUGIN", "").split(os.pathsep))))
        model = open_model(Path(folder))
        self.tagger = Tagger(Path(folder).resolve(), model, None, None)
        self._has_schema = model.input_schema

    def predict(self, given: Any, params: dict[str, Any] | None = None) -> list[dict[str, Any]]:
        from mlflow.exceptions import MlflowException

        try:
            texts = _strings(_texts(given)) if self._has_schema else _texts(given)
            extra = _by_type((params or {}).get("extra_names", ()))
            tagged = self.tagger.tag_many(texts, extra_names=extra)
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return list(map(record, texts, tagged))


def _texts(given: Any) -> list[Any]:
    """From a text, a list or an array of them, a table, or a list of its records."""
    if is_table(given):
        given = _column_of(given) if len(given) else []
    if hasattr(given, "fillna"):
        given = given.fillna("")
    given = _plain(given)
    texts = given if isinstance(given, list) else [given]
    return [_plain(_column_of(text) if is_table(text) else text) for text in texts]


def _column_of(table: Any) -> Any:
    named = [key for key in table if str(key).lower() in TEXT_KEYS] or list(table)
    if len(named) != 1:
        raise InputError(
            f"which of the columns {excerpt(', '.join(map(str, named)))} holds the texts? "
            "Name that one 'text'."
        )
    return table[named[0]]


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _strings(cells: list[Any]) -> list[str]:
    """With the schema, MLflow puts a list of texts into one cell, so no cell can mean words."""
    texts = cells[0] if len(cells) == 1 and isinstance(cells[0], list) else cells
    for number, text in enumerate(texts, start=1):
        if not isinstance(text, str):
            raise InputError(
                f"text {number}: {excerpt(repr(text))} is not a string, as this model's input "
                "schema asks. Give each text as one string."
            )
    return texts


def _by_type(pairs: list[str]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for pair in pairs:
        type_, equals, name = pair.partition("=")
        if not equals:
            raise InputError(f"extra_names: {excerpt(pair)}: write it as TYPE=name.")
        names.setdefault(type_, []).append(name)
    return names


def _stop_padding(server: Any) -> None:
    """Make MLflow's scoring server pass on lists of strings without turning them into arrays.

    Such an array is as wide as its longest string, so one long text among many takes gigabytes.
    No signature prevents that and still admits every form of request, so two of the server's
    functions are wrapped. Its process serves this model alone.
    """
    parse, split = server.parse_tf_serving_input, server._split_data_and_params

    def parse_unpadded(request: dict[str, Any], schema: Any = None) -> Any:
        given = request.get("inputs", request.get("instances"))
        if not given or not isinstance(given, list | dict):
            return parse(request, schema)
        is_column = isinstance(given, list) and not any(map(is_table, given))
        return {"text": given} if schema and is_column else given

    def split_unpadded(body: Any) -> tuple[Any, Any]:
        request, params = split(body)
        if isinstance(params, dict) and isinstance(names := params.get("extra_names"), list):
            params["extra_names"] = np.array(names, dtype=object)
        return request, params

    server.parse_tf_serving_input, server._split_data_and_params = parse_unpadded, split_unpadded


def _load_pyfunc(folder: str) -> _Served:
    """MLflow calls this. Saved models name this module, so it cannot move."""
    if f"{_SERVER}.app" in sys.modules:
        with suppress(AttributeError):  # Another version of MLflow still serves, with padding.
            _stop_padding(sys.modules[_SERVER])
    return _Served(folder)
