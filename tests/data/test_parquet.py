import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gemnet.core.errors import InputError
from gemnet.data.parquet import parquet_columns, read_parquet

NAMES = {"names": ["O", "B-LOC", "I-LOC"], "_type": "ClassLabel"}


def save(path, table):
    if path.suffix == ".parquet":
        pq.write_table(table, path)
    else:
        with pa.ipc.new_stream(path, table.schema) as stream:
            stream.write_table(table)
    return path


def data_set(feature):
    about = {"huggingface": json.dumps({"info": {"features": {"ner_tags": feature}}})}
    return pa.table({"tokens": [["to", "new", "york"]], "ner_tags": [[0, 1, 2]]}, metadata=about)


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
@pytest.mark.parametrize("feature", [{"feature": NAMES, "_type": "List"}, [NAMES]])
def test_numbers_come_as_their_names(tmp_path, name, feature):
    path = save(tmp_path / name, data_set(feature))
    assert parquet_columns(path) == ["tokens", "ner_tags"]
    assert [row["ner_tags"] for row in read_parquet(path)] == [NAMES["names"]]


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_a_column_that_ray_would_unpickle_is_refused_unread(tmp_path, name):
    for column in ("a", "ab", "abcde", "abcdefghi"):  # The type's name moves within its base64.
        about = {"ARROW:extension:name": "ray.data.arrow_pickled_object"}
        schema = pa.schema([pa.field(column, pa.large_binary(), metadata=about)])
        with pytest.raises(InputError, match="may hold pickles"):
            parquet_columns(save(tmp_path / name, pa.table({column: [b""]}, schema)))


@pytest.mark.parametrize("content", [b"", b"PAR1", b"PAR1" + b"\xff" * 20, b"a,b\n"])
def test_a_file_that_is_not_whole(write, content):
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        list(read_parquet(write("a.parquet", content)))


def test_a_small_file_that_unpacks_to_a_vast_row_is_refused_unread(tmp_path):
    path = save(tmp_path / "a.parquet", pa.table({"text": ["a" * 21_000_000]}))
    with pytest.raises(InputError, match="pass the limit of 20,000,000 bytes"):
        list(read_parquet(path))
