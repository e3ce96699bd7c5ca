"""Each way of writing a file gives one message on a full disk, and leaves what was there."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import command, full_disk, here
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from gemnet.core.files import new_folder, new_mapped_array, save_arrays
from gemnet.report import tables


def fill_database(folder):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("PRAGMA max_page_count = 1")
        database.execute("CREATE TABLE names (name)")


WRITERS = {
    "a small array": lambda folder: save_arrays(folder, values=np.zeros(100)),
    "a large array": lambda folder: save_arrays(folder, values=np.zeros(100_000)),
    "copied code": lambda folder: shutil.copytree(Path(__file__).parent, folder / "code"),
    "a tokenizer": lambda folder: Tokenizer(WordLevel({"a" * 300: 0})).save(str(folder / "t")),
    "a database": fill_database,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_command_names_the_folder_and_leaves_nothing(writer, tmp_path, monkeypatch):
    def save(*arguments, **options):
        with new_folder(tmp_path / "model") as folder, full_disk(200):
            WRITERS[writer](folder)

    monkeypatch.setattr("gemnet.cli.app", save)
    (message,) = here("train", status=1).stderr.splitlines()
    assert message.startswith(f"Error: {tmp_path / 'model'}: the disk is full")
    assert not list(tmp_path.iterdir())


def test_no_table_is_replaced_unless_all_are(tmp_path):
    def write(**rows):
        frames = {name: pd.DataFrame({"text": texts}) for name, texts in rows.items()}
        tables._write(frames, [], tmp_path)

    write(first=["old"], second=["old"])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(OSError, match=tmp_path.name), full_disk(1_000):
        write(first=["new"], second=["new"] * 1_000)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.skipif(not hasattr(os, "posix_fallocate"), reason="the system cannot claim space")
def test_a_mapped_array_has_its_space_before_it_is_written(tmp_path):
    new_mapped_array(tmp_path / "values.npy", np.uint8, (2**20,))
    assert (tmp_path / "values.npy").stat().st_blocks * 512 >= 2**20


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_output_to_a_full_disk_gives_one_message():
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            command("--version"), stdout=full, stderr=subprocess.PIPE, text=True, env=buffered
        )
    (message,) = done.stderr.splitlines()
    assert message.startswith("Error: standard output: the disk is full")
    assert done.returncode == 1
