"""A store whose schema is not that of the installed MLflow."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import mlflow
import pytest
from alembic import command
from alembic.config import Config

from gemnet.core.errors import InputError
from gemnet.tracking.store import KIND, NoRunsError, Store


def execute(file, statement):
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(statement)


@pytest.fixture(scope="module")
def older_store(tmp_path_factory):
    """A store with one sweep, with MLflow's last migration undone."""
    store = Store(tmp_path_factory.mktemp("older"), None, create=True)
    store.client.create_run(store.experiment_id, tags={KIND: "sweep"})
    config = Config()
    config.set_main_option("script_location", f"{Path(mlflow.__file__).parent}/store/db_migrations")
    config.set_main_option("sqlalchemy.url", store.uri)
    command.downgrade(config, "-1")
    return store.file


@pytest.fixture
def older(older_store, tmp_path):
    (tmp_path / "artifacts").mkdir()
    return Path(shutil.copy(older_store, tmp_path))


def test_an_older_store_is_read_and_left_as_it_was(older):
    before = older.read_bytes()
    store = Store(older.parent, None, create=False)
    (run,) = store.runs("sweep")
    assert run.info.artifact_uri.startswith(older.with_name("artifacts").as_uri())
    assert older.read_bytes() == before


def test_an_older_store_is_not_written_to(older):
    before = older.read_bytes()
    with pytest.raises(InputError, match=f"older MLflow.*mlflow db upgrade sqlite:///{older}"):
        Store(older.parent, None, create=True)
    assert older.read_bytes() == before


@pytest.mark.parametrize("words", ["tables", "ui", "export --save m", "sweep ablation --dry-run"])
def test_a_newer_store_is_explained(older, run, words):
    execute(older, "UPDATE alembic_version SET version_num = 'ffffffffffff'")
    status, _, err = run(*words.split(), "--out", older.parent)
    assert status == 2
    assert f"newer MLflow than the installed {mlflow.__version__}" in err


def test_another_programs_database_gets_no_tables(tmp_path):
    execute(file := tmp_path / "notes.db", "CREATE TABLE notes (text)")
    before = file.read_bytes()
    with pytest.raises(InputError, match="not an MLflow store"):
        Store(tmp_path, f"sqlite:///{file}", create=True)
    assert file.read_bytes() == before


def test_reading_an_empty_file_gives_it_no_tables(write):
    file = write("mlflow.db", "")
    with pytest.raises(NoRunsError):
        Store(file.parent, None, create=False)
    assert file.read_bytes() == b""
