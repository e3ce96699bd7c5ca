"""A saved model's gazetteer: building and opening its index, and pairing its types with labels."""

from pathlib import Path

from gemnet.core import migrations
from gemnet.data.sentence import type_key
from gemnet.gazetteer.index import NameIndex
from gemnet.gazetteer.names import Gazetteer, NameList
from gemnet.tagger.saved import NAMES, SavedModel


def index_for(model: SavedModel, gazetteer: Gazetteer) -> NameIndex:
    """Build the index of a gazetteer for this model. Millions of names take seconds."""
    config, types = model.config, model.shape.gazetteer_types
    return NameIndex.build(gazetteer, types, config.rule, with_roles=config.has_partials)


def open_names(folder: Path, model: SavedModel) -> NameIndex:
    """Open the index of a saved model's names."""
    if (lists := migrations.names_of_format_1(folder, model.files)) is not None:
        return index_for(model, {type_: NameList.of(lists.pop(type_)) for type_ in list(lists)})
    return NameIndex.open(folder / NAMES) if model.config.gazetteer else index_for(model, {})


def types_by_label(model: SavedModel) -> dict[str, list[str]]:
    """Map each label to the gazetteer types that stand for it.

    A label with no type of its own gets all the types that stand for no label.
    """
    types = model.shape.gazetteer_types
    pairs = (pair.partition("=") for pair in model.config.label_pairs)
    stands_for = {type_: type_key(label) for type_, _, label in pairs}
    labels = {label: type_key(label) for label in model.shape.labels}
    unpaired = [type_ for type_ in types if stands_for.get(type_, type_) not in labels.values()]
    return {
        label: [type_ for type_ in types if stands_for.get(type_, type_) == key] or unpaired
        for label, key in labels.items()
    }
