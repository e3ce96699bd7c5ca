"""Checking the schema of a SQLite store before MLflow opens it.

MLflow migrates an older schema on opening the file, and the older MLflow then cannot read it.
"""

import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from gemnet.core.errors import InputError, ServiceError


def stored_revision(file: Path) -> str | None:
    """Return the schema's revision, or None if the file is missing or MLflow is yet to fill it."""
    if not file.exists():
        return None
    with closing(sqlite3.connect(file)) as database:
        rows = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        tables = {name for (name,) in rows}
        if tables <= {"alembic_version"}:
            return None
        if "experiments" in tables:
            # MLflow adds its first experiment when all the tables are made.
            if not database.execute("SELECT 1 FROM experiments").fetchone():
                return None
            if {"runs", "alembic_version"} <= tables:
                revisions = database.execute("SELECT max(version_num) FROM alembic_version")
                return revisions.fetchone()[0]
    raise InputError(f"{file}: this database is not an MLflow store. Give another file or folder.")


def is_outdated(file: Path, revision: str) -> bool:
    """Return whether the installed MLflow has a later schema. Refuse one that it does not know."""
    import mlflow
    from alembic.script import ScriptDirectory

    migrations = ScriptDirectory(str(Path(mlflow.__file__).parent / "store/db_migrations"))
    if revision not in {step.revision for step in migrations.walk_revisions()}:
        raise InputError(
            f"{file}: was written by a newer MLflow than the installed {mlflow.__version__}, which "
            f"does not know its schema ({revision}). Run 'pip install --upgrade mlflow'."
        )
    return revision != migrations.get_current_head()


def outdated_error(file: Path) -> InputError:
    """Explain why an outdated store cannot be written to."""
    import mlflow

    return InputError(
        f"{file}: was written by an older MLflow than the installed {mlflow.__version__}, which "
        "would have to change its schema. Install the older one, or use another --out. Or keep a "
        "copy of the file and upgrade it, after which the older MLflow cannot open it: "
        f"{shlex.join(_upgrade_command(file))}"
    )


def write_upgraded_copy(file: Path, copy: Path) -> None:
    """Copy a store's database and migrate the copy, so that the store can be read as it is."""
    with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target)
    command = [sys.executable, "-m", *_upgrade_command(copy)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2]
        raise ServiceError(
            f"{file}: was written by an older MLflow, and a copy of it could not be upgraded "
            f"({reason}). Install the older MLflow."
        )


def _upgrade_command(file: Path) -> list[str]:
    return ["mlflow", "db", "upgrade", f"sqlite:///{file}"]
