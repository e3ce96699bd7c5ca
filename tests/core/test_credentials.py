"""No password or token in a URI is shown, stored or put on a command line."""

import base64
import json
import subprocess
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest

from gemnet import InputError, Study
from gemnet.core.credentials import without_credentials
from gemnet.core.errors import ServiceError
from gemnet.tracking.ownership import closing_command
from gemnet.tracking.provenance import code_tags
from gemnet.tracking.store import Store

PASSWORDS = ["hunter@hunter", "hunter hunter", "hunter:[hunter]'", "hunter%2Fhunter"]


@pytest.fixture(scope="module")
def server():
    """It answers MLflow's first request with an experiment, and refuses all others."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.login = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
            body = json.dumps({"experiment": {"experiment_id": "1", "lifecycle_stage": "active"}})
            self.send_response(200 if "get-by-name" in self.path else 403)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        yield listening
        listening.shutdown()


def store_on(server, password, out):
    return Store(out, f"http://me:{password}@127.0.0.1:{server.server_port}", create=False)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("https://me:p@ss@host/a", "https://host/a"),
        ("https://me@corp:p s/s#@host", "https://host"),
        ("https://token@host:5000", "https://host:5000"),
        ("--storage=s3://key:se/cret@bucket/a", "--storage=s3://bucket/a"),
        ("--embedding=flair=s3:/key:secret@bucket", "--embedding=flair=s3:/bucket"),
        ("postgresql+psycopg://host/db?password=x", "postgresql+psycopg://host/db"),
        ("https://host:1/?user=a@b&token=x", "https://"),
        ("https://host/#token=x", "https://host/"),
    ],
)
def test_a_login_and_a_query_string_are_removed(given, shown):
    assert without_credentials(given) == shown


@pytest.mark.parametrize(
    "word", ["s3://bucket/a@2/why?.txt", "sqlite:////home/a:b@c/x.db", "me@home/x", "a.b=c:d@e"]
)
def test_other_words_are_left_alone(word):
    assert without_credentials(word) == word


@pytest.mark.parametrize("password", PASSWORDS)
def test_the_server_gets_the_password_and_nothing_else_does(server, password, tmp_path):
    store = store_on(server, password, tmp_path)
    assert server.login == f"me:{unquote(password)}"
    assert store.name == f"http://127.0.0.1:{server.server_port}"
    assert "hunter" not in str(closing_command(store, tmp_path)[0])


@pytest.mark.parametrize("password", PASSWORDS)
def test_a_failures_traceback_lacks_the_password(server, password, tmp_path):
    store = store_on(server, password, tmp_path)
    with pytest.raises(ServiceError) as failure, store.explaining():
        raise OSError(f"{'.' * 280} {store.uri} failed")
    assert "hunter" not in "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize("password", PASSWORDS)
def test_the_command_in_a_runs_tags_lacks_the_password(password, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["mine.py", f"--store=http://me:{password}@host"])
    assert code_tags.__wrapped__()["command"] == "mine.py --store=http://host"


@pytest.mark.parametrize(
    "words",
    [
        "tables --tracking-uri http://me:hunter/hunter@127.0.0.1:1",
        "tables --tracking-uri http://127.0.0.1:1?token=hunter",
        "tables --tracking-uri me:hunter@127.0.0.1:1",
        "tables --tracking-uri postgresql://me:hunter@hunter@127.0.0.1/db",
        "ui --tracking-uri sqlite:///x.db?password=hunter",
        "sweep ablation --dry-run --storage s3://key:hunter@bucket",
        "sweep ablation --dry-run --address me:hunter@127.0.0.1:1",
        "check https://127.0.0.1:1/a.csv?signature=hunter",
        "tag --gazetteer=ftp://me:hunter@127.0.0.1:1/a model",
    ],
)
def test_a_uri_whose_credentials_cannot_be_used_is_refused_without_them(run, words):
    status, out, err = run(*words.split())
    assert status == 2
    assert "hunter" not in out + err


def test_python_refuses_credentials_too():
    with pytest.raises(InputError, match=r"^s3:/bucket/a: this URI was given with a login"):
        Study("mine", data="s3://key:hunter@bucket/a")


def test_the_commands_own_process_does_not_show_the_password():
    program = (
        "import os, psutil; from gemnet.cli.arguments import protect_credentials as protect; "
        "protect(); print(psutil.Process().cmdline()[3:], os.environ['GEMNET_TRACKING_URI'])"
    )
    words = ["tables", "--tracking-uri", "http://me:hunter@host", "--out", "runs"]
    printed = subprocess.check_output([sys.executable, "-c", program, *words], text=True)
    assert printed == "['tables', '--out', 'runs'] http://me:hunter@host\n"
