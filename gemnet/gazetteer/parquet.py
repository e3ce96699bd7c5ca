"""A gazetteer as a Parquet or Arrow table."""

from pathlib import Path

from gemnet.core.errors import InputError, excerpt
from gemnet.data.parquet import parquet_columns, read_parquet
from gemnet.gazetteer.catalogue import EntryColumns, entry_columns
from gemnet.gazetteer.headers import named_columns
from gemnet.gazetteer.names import Collector
from gemnet.gazetteer.objects import add_objects


def read_parquet_names(path: Path, encoding: str, names: Collector, type_: str) -> None:
    """Columns of no use are not read: a catalogue may hold pictures or vectors."""
    name_at, type_at = named_columns(header := parquet_columns(path))
    if name_at is None or (type_at is None and not type_):
        raise InputError(
            f"{path}: the columns {excerpt(', '.join(header))} do not show the names and their "
            "types. Call them 'name' and 'type', or name the file for its type and give its folder."
        )
    others = (entry_columns(header, name_at, type_at) or EntryColumns())[:4]
    used = [header[at] for at in (name_at, type_at, *others) if at is not None]
    add_objects(read_parquet(path, used), type_, str(path), names)
