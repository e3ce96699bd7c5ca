"""The last step of saving a model, and saving a copy of one. Neither needs torch."""

import json
import shutil
from collections.abc import Mapping
from itertools import filterfalse
from pathlib import Path

from gemnet.core.files import new_folder
from gemnet.core.keys import file_digest
from gemnet.gazetteer.index import NameIndex
from gemnet.tagger.card import write_card
from gemnet.tagger.saved import DOCUMENT, FORMAT, NAMES, PINS, SavedModel, holds_names


def save_copy(
    target: Path, source: Path, model: SavedModel, names: NameIndex, pins: Mapping
) -> None:
    """Copy a model to `target` in the current format, replacing its names and pins."""
    with new_folder(target) as folder:
        for name in filterfalse(holds_names, model.files):
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(source / name, folder / name)
        if pins:
            (folder / PINS).write_text(json.dumps(pins, ensure_ascii=False, indent=1), "utf-8")
        finish(folder, model, names)


def finish(folder: Path, model: SavedModel, names: NameIndex) -> SavedModel:
    """Complete a model's folder with its names, `gemnet.json`, card and MLflow files.

    Return the model's document, which now lists the digest of each file.
    """
    if model.config.gazetteer:
        names.save(folder / NAMES)
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): file_digest(path) for path in paths}
    model = model.model_copy(update={"format": FORMAT, "names": names.sizes, "files": files})
    describe(folder, model)
    if not model.packaging:
        from gemnet.tagger.mlflow_files import write_mlflow_files

        write_mlflow_files(folder, model)
    return model


def describe(folder: Path, model: SavedModel) -> None:
    """Write the model's `gemnet.json` and its card."""
    model.write(folder / DOCUMENT)
    write_card(folder, model)
