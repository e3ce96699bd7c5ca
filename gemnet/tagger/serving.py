"""The loader that MLflow calls for a saved model."""

import os
from pathlib import Path
from typing import Any

from gemnet.config.plugins import load_plugins
from gemnet.core.errors import InputError, excerpt
from gemnet.data.records import TEXT_KEYS
from gemnet.tagger.output import record
from gemnet.tagger.saved import DOCUMENT, SavedModel
from gemnet.tagger.tagger import Tagger, is_table


class _Served:
    """A tagger behind MLflow's pyfunc interface."""

    def __init__(self, folder: str) -> None:
        load_plugins(map(Path, filter(None, os.environ.get("GEMNET_PLUGIN", "").split(os.pathsep))))
        self.tagger = Tagger.load(folder)
        self._has_schema = SavedModel.read(Path(folder, DOCUMENT)).input_schema

    def predict(self, given: Any, params: dict[str, Any] | None = None) -> list[dict[str, Any]]:
        from mlflow.exceptions import MlflowException

        try:
            texts = _strings(_texts(given)) if self._has_schema else _texts(given)
            extra = _by_type((params or {}).get("extra_names", ()))
            threshold = (params or {}).get("threshold", 0)
            tagged = self.tagger.tag_many(texts, extra_names=extra, threshold=threshold)
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return list(map(record, texts, tagged))


def _texts(given: Any) -> list[Any]:
    """Extract the texts from a string, a list, an array, a table, or a list of records."""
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
    """Return the texts given to a model that has an input schema, and require them to be strings.

    MLflow then puts a list of texts into one cell, so a list in a cell cannot mean a text's words.
    """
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


def _load_pyfunc(folder: str) -> _Served:
    """Load a model for MLflow. Saved models name this module, so it cannot move."""
    return _Served(folder)
