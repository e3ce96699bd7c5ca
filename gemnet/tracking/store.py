"""An MLflow store, and the tags by which gemnet finds its runs there."""

from __future__ import annotations

import os
import re
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote

from gemnet.core.credentials import login_of, without_credentials
from gemnet.core.documents import Versioned
from gemnet.core.errors import InputError, ServiceError, first_line
from gemnet.tracking.schema import is_outdated, outdated_error, stored_revision, write_upgraded_copy

if TYPE_CHECKING:
    from mlflow.entities import Run
    from mlflow.store.artifact.artifact_repo import ArtifactRepository

STORE_FORMAT = 1
EXPERIMENT = "gemnet"
PAGE_SIZE = 1_000

FORMAT, KIND, KEY, OWNER, STATE, ERROR, TRAINED, STARTED = (
    f"gemnet.{name}"
    for name in ("format", "kind", "key", "owner", "state", "error", "trained", "started")
)

_QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "60",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
}
_SQLITE = "sqlite:///"
_SERVER = re.compile(r"https?://[^?#]*")
Document = TypeVar("Document", bound=Versioned)


def evaluated_tag(evaluation_key: str) -> str:
    return f"gemnet.evaluated.{evaluation_key}"


def attachment_tag(name: str) -> str:
    return f"gemnet.file.{name}"


def quiet_mlflow() -> None:
    """Turn off MLflow's telemetry, output and long retries. Call this before importing it."""
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)


def store_file(out: Path, uri: str | None) -> Path | None:
    """Return the store's SQLite file, or None for a server. Refuse any other URI."""
    if uri is None:
        return (out / "mlflow.db").resolve()
    if uri.startswith(_SQLITE) and "?" not in uri:
        return Path(uri.removeprefix(_SQLITE)).resolve()
    if not _SERVER.fullmatch(uri.replace(login_of(uri), "", 1)):
        shown = "" if re.search(r"[@?#=]", uri) else f" {uri}"  # It could hold a secret anywhere.
        raise InputError(
            f"--tracking-uri{shown}: give an MLflow server as http://HOST:PORT or https://HOST, "
            "or a file as sqlite:///PATH, with no '?' or '#'. "
            "A token goes in MLFLOW_TRACKING_TOKEN."
        )
    if re.search(r"[/?#]", login_of(uri)):
        raise InputError(
            "--tracking-uri: a '/', '?' or '#' before the last '@' leaves the host unclear. "
            "In a password, write them as %2F, %3F and %23. In a path, write '@' as %40."
        )
    return None


def _with_quoted_login(uri: str) -> str:
    """Quote a login's `@`, spaces and the like, so that every library takes it as one piece."""
    login = login_of(uri)
    return uri.replace(login, f"{quote(login[:-1], safe=':%')}@", 1) if login else uri


def surely_lacks_any(out: Path, uri: str | None, evaluation_keys: Iterable[str]) -> bool:
    """Say if a local store lacks any of these scores, without waiting for MLflow to load."""
    if (file := store_file(out, uri)) is None:
        return False
    wanted = set(map(evaluated_tag, evaluation_keys))
    if not file.exists():
        return bool(wanted)
    with suppress(sqlite3.Error), closing(sqlite3.connect(file)) as database:
        rows = database.execute("SELECT key FROM tags WHERE key LIKE ?", [evaluated_tag("%")])
        return bool(wanted - {tag for (tag,) in rows})
    return False


class NoRunsError(InputError):
    """No sweep has made or used the store yet."""


class Store:
    """A client for gemnet's experiment in a SQLite file or on an MLflow server."""

    def __init__(self, out: Path, uri: str | None, *, create: bool) -> None:
        self.file = store_file(out, uri)
        self.uri = _sqlite_uri(self.file, create) if self.file else _with_quoted_login(str(uri))
        """The URI, which may hold a server's password. Show or store `name` instead."""
        self.name = str(self.file or without_credentials(self.uri))
        self.copy: Path | None = None
        """An upgraded copy to read, if the file's schema is older than the installed MLflow's."""
        quiet_mlflow()
        from mlflow import MlflowClient

        with self.explaining():
            if self.file:
                self._keep_schema(self.file, create)
            self.client = MlflowClient(f"{_SQLITE}{self.copy}" if self.copy else self.uri)
            self.experiment_id = self._open_experiment(create)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn a failure of MLflow, its database or the network into a `ServiceError`."""
        from mlflow.exceptions import MlflowException
        from requests import RequestException
        from sqlalchemy.exc import SQLAlchemyError

        try:
            yield
        except (
            MlflowException,
            RequestException,
            SQLAlchemyError,
            sqlite3.Error,
            OSError,
        ) as error:
            remedy = "the file and the free disk space" if self.file else "that the server is up"
            # MLflow's messages quote the URI, so one with a login is kept out of tracebacks too.
            login, cause = login_of(self.uri), _root(error)
            reason = first_line(Exception(str(cause).replace(login, "")) if login else cause)
            raise ServiceError(
                f"the MLflow store {self.name} cannot be used ({reason}). Check {remedy}."
            ) from (None if login else error)

    def runs(self, kind: str, condition: str = "") -> list[Run]:
        """List the runs of one kind that meet an MLflow filter, the oldest first."""
        query = " and ".join(filter(None, [f"tags.`{KIND}` = '{kind}'", condition]))
        search = partial(
            self.client.search_runs,
            [self.experiment_id],
            query,
            max_results=PAGE_SIZE,
            order_by=["attributes.start_time ASC"],
        )
        with self.explaining():
            found = list(page := search())
            while page.token:
                found += (page := search(page_token=page.token))
        return found

    def find(self, kind: str, key: str) -> Run | None:
        return next(reversed(self.runs(kind, f"tags.`{KEY}` = '{key}'")), None)

    def artifacts(self, run: Run) -> ArtifactRepository:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        return get_artifact_repository(run.info.artifact_uri, tracking_uri=self.uri)

    @contextmanager
    def fetched(self, run: Run, path: str) -> Iterator[Path]:
        """Give a local path to one of a run's artifacts, until the block ends."""
        with tempfile.TemporaryDirectory() as folder:
            with self.explaining():
                # A local store gives the stored file itself when no folder is named.
                file = self.artifacts(run).download_artifacts(path, None if self.file else folder)
            yield Path(file)

    def holds(self, run: Run, path: str) -> bool:
        """Return whether a run has this artifact. A user may have deleted it."""
        with self.explaining():
            files = self.artifacts(run).list_artifacts(path.rpartition("/")[0])
        return any(file.path == path for file in files)

    def read(self, run: Run, path: str, kind: type[Document]) -> Document:
        with self.fetched(run, path) as file, self.explaining():
            return kind.read(file)

    def write_text(self, run: Run, path: str, text: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, path).write_text(text, encoding="utf-8", errors="backslashreplace")
            self.artifacts(run).log_artifact(str(Path(folder, path)))

    def _keep_schema(self, file: Path, create: bool) -> None:
        """Make sure that MLflow will not migrate the file. An outdated one can only be read."""
        revision = stored_revision(file)
        if revision is None and not create:
            raise NoRunsError(f"{self.name}: holds no gemnet run. Run a sweep first.")
        if revision and is_outdated(file, revision):
            if create:
                raise outdated_error(file)
            self._scratch = tempfile.TemporaryDirectory()  # Removed with this object.
            self.copy = Path(self._scratch.name, "mlflow.db")
            write_upgraded_copy(file, self.copy)

    def _open_experiment(self, create: bool) -> str:
        artifacts = self.file.with_name("artifacts").as_uri() if self.file else None
        experiment = self.client.get_experiment_by_name(EXPERIMENT)
        if experiment is None:
            if not create:
                raise NoRunsError(f"{self.name}: holds no gemnet run. Run a sweep first.")
            tags = {FORMAT: STORE_FORMAT, "mlflow.experimentKind": "custom_model_development"}
            return self.client.create_experiment(
                EXPERIMENT, artifacts, {name: str(value) for name, value in tags.items()}
            )
        if experiment.lifecycle_stage != "active":
            raise InputError(
                f"{self.name}: the experiment {EXPERIMENT!r} was deleted. "
                "Restore it with 'mlflow experiments restore', or use another --out."
            )
        if int(version := experiment.tags.get(FORMAT, STORE_FORMAT)) > STORE_FORMAT:
            raise InputError(f"{self.name}: has the newer format {version}. Upgrade gemnet.")
        if self.file and artifacts and self.file.with_name("artifacts").is_dir():
            old = experiment.artifact_location
            _follow_move(self.copy or self.file, experiment.experiment_id, old, artifacts)
        return experiment.experiment_id


def _root(error: BaseException) -> BaseException:
    """Return the innermost cause. Each layer of the client wraps it in a longer message."""
    inner = error.__cause__ or error.__context__
    return _root(inner) if isinstance(inner, Exception) else error


def _sqlite_uri(file: Path, create: bool) -> str:
    if re.search(r"[?%]", str(file)):
        raise InputError(f"{file}: MLflow cannot open a path with '?' or '%'. Use another folder.")
    if not create and not file.exists():
        raise NoRunsError(f"{file}: no such store. Run a sweep first, or give its folder as --out.")
    return f"{_SQLITE}{file}"


def _follow_move(file: Path, experiment_id: str, old: str, new: str) -> None:
    """Update the artifact paths of a store that was moved. MLflow has no call for this."""
    if old == new:
        return
    with closing(sqlite3.connect(file)) as database, database:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            database.execute(
                f"UPDATE {table} SET {column} = ? || substr({column}, ?) WHERE experiment_id = ?",
                (new, len(old) + 1, int(experiment_id)),
            )
