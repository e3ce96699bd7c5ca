"""The loader that MLflow calls for a saved model."""

import os
from pathlib import Path
from typing import Any

from gemnet.config.plugins import load_plugins
from gemnet.core.errors import InputError, excerpt
from gemnet.data.records import TEXT_KEYS
from gemnet.tagger.output import Text, record
from gemnet.tagger.tagger import Tagger, is_table


class _Served:
    def __init__(self, folder: str) -> None:
        load_plugins(map(Path, filter(None, os.environ.get("GEMNET_PLUGIN", "").split(os.pathsep))))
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
