"""The rows of a Parquet file, or of an Arrow file that Hugging Face's `save_to_disk` wrote."""

import base64
import io
import json
import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gemnet.core.errors import InputError, first_line
from gemnet.data.files import MAX_LINE_CHARACTERS, read_whole, require_file

ROWS_AT_ONCE = 1_024
_NO_TEXT = re.compile(r"binary|struct|list<\w+: (halffloat|float|double)")

# Once Ray Data is imported, Arrow hands a column of one of its types to Ray, which may unpickle it.
_RAYS_TYPES = b"ray.data.arrow_"
_AS_BASE64 = [base64.b64encode(b" " * shift + _RAYS_TYPES)[4:-4] for shift in range(3)]


def parquet_columns(path: Path) -> list[str]:
    with _opened(path) as (schema, _):
        return list(schema.names)


def read_parquet(path: Path) -> Iterator[dict[str, Any]]:
    """Yield each row as a dict. Numbered tags get their names from Hugging Face's metadata."""
    with _opened(path) as (schema, batches):
        features = _features(schema, path)
        for batch in batches(None):
            for row in batch.to_pylist():
                yield with_names(row, features)


def read_cells(
    path: Path, wanted: Collection[int] | None = None
) -> Iterator[tuple[int, list[list[str]]]]:
    """Yield batches of rows after the first one's number. Each cell is text, as in CSV.

    Cells are empty in the columns that are not `wanted`, and in those of bytes or vectors.
    """
    with _opened(path) as (schema, batches):
        features = _features(schema, path)
        places = {
            column.name: at
            for at, column in enumerate(schema)
            if (wanted is None or at in wanted) and not _NO_TEXT.search(str(column.type))
        }
        number = 1
        for batch in batches(list(places)):
            columns = [[""] * batch.num_rows] * len(schema)
            for name, values in batch.to_pydict().items():
                feature = features.get(name) if isinstance(features, dict) else None
                values = [with_names(value, feature) for value in values] if feature else values
                columns[places[name]] = list(map(_as_text, values))
            yield number, list(map(list, zip(*columns, strict=True)))
            number += batch.num_rows


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value.replace("\0", "\ufffd")
    if isinstance(value, float):  # pandas makes floats of ids that have a gap, and NaN of the gap.
        return "" if math.isnan(value) else repr(value).removesuffix(".0")
    if isinstance(value, list):
        return json.dumps([_as_text(item) for item in value], ensure_ascii=False)
    return "" if value is None else str(value)


def features_beside(path: Path) -> object:
    """Return the fields' descriptions in a `dataset_info.json` beside the file, if any."""
    if (info := path.parent / "dataset_info.json").is_file():
        with suppress(InputError, ValueError, LookupError, TypeError, RecursionError):
            return json.loads(read_whole(info))["features"]
    return None


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Callable[[Any], Iterator[Any]]]]:
    """Open a file, and yield its schema and a function that reads columns in batches."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:  # In a packaged model's environment.
        raise InputError(f"{path}: reading it needs pyarrow. Install that, or give CSV.") from None

    try:
        with require_file(path).open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
            if any(mark in _schema_bytes(file, is_parquet) for mark in (_RAYS_TYPES, *_AS_BASE64)):
                raise InputError(
                    f"{path}: a column has a type of Ray's, which may hold pickles. "
                    "Write it again with plain columns only."
                )
            file.seek(0)
            if is_parquet:
                table = pyarrow.parquet.ParquetFile(file)
                _check_size(table.metadata, path)
                yield table.schema_arrow, lambda some: table.iter_batches(ROWS_AT_ONCE, None, some)
            else:
                stream = pyarrow.ipc.open_stream(file)
                yield stream.schema, lambda some: _checked(stream, some)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError, MemoryError) as error:
        raise InputError(
            f"{path}: cannot be read as Parquet or Arrow ({first_line(error)}). "
            "Check that the file is whole, and not compressed a second time."
        ) from None


def _check_size(metadata: Any, path: Path) -> None:
    """Refuse rows that are too large before unpacking them: kilobytes can become gigabytes."""
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        if group.total_byte_size > MAX_LINE_CHARACTERS * max(1, group.num_rows):
            raise InputError(
                f"{path}: its rows pass the limit of {MAX_LINE_CHARACTERS:,} bytes. Split them."
            )


def _checked(stream: Any, columns: Sequence[str] | None) -> Iterator[Any]:
    for batch in stream:
        batch.validate(full=True)  # Arrow trusts a stream's offsets.
        yield batch if columns is None else batch.select(columns)


def _schema_bytes(file: io.BufferedReader, is_parquet: bool) -> bytes:
    """Read the bytes that hold the schema: Parquet's footer, or a stream's first message."""
    end = file.seek(-8, io.SEEK_END)
    if not is_parquet:
        file.seek(0)
        if file.read(4) != b"\xff" * 4:
            raise ValueError("its first bytes are those of neither format")
        return file.read(min(int.from_bytes(file.read(4), "little"), end + 8))
    file.seek(end)
    length = min(int.from_bytes(file.read(4), "little"), end)
    file.seek(end - length)
    return file.read(length)


def _features(schema: Any, path: Path) -> object:
    """Return Hugging Face's descriptions of the fields, from the file itself or from beside it."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return json.loads(schema.metadata[b"huggingface"])["info"]["features"]
    return features_beside(path)


def with_names(value: Any, feature: object) -> Any:
    """Replace the numbers in a value by the names that its Hugging Face feature lists."""
    if isinstance(feature, list) and feature:
        feature = {"feature": feature[0]}
    if not isinstance(feature, dict):
        return value
    if isinstance(names := feature.get("names"), list) and type(value) is int:
        return names[value] if 0 <= value < len(names) else value
    inner = feature.get("feature", feature)
    if isinstance(value, list):
        return [with_names(item, inner) for item in value]
    if isinstance(value, dict) and isinstance(inner, dict):
        return {key: with_names(item, inner.get(key)) for key, item in value.items()}
    return value
