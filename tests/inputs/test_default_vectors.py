"""The word vectors of a command that names none, from a hub on loopback with a tiny model."""

import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import free_port, here, needs, runs_of, sweep_options

import gemnet
from gemnet.core.errors import InputError
from gemnet.data.vectors import DEFAULT_PIECES
from gemnet.inputs import vector_sources
from gemnet.inputs.vector_sources import WEIGHTS, load_vectors
from gemnet.studies.design import make_design
from gemnet.studies.options import Options


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append((self.command, name := self.path.rpartition("/")[2]))
        content = (self.server.model / name).read_bytes()
        self.send_response(200)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", self.server.hash(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def use_hub(monkeypatch, port):
    template = f"http://127.0.0.1:{port}" + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)


@pytest.fixture(autouse=True)
def hub(tiny_bert, tmp_path, monkeypatch):
    """A hub that serves the tiny BERT under any name, an empty cache, and no GEMNET_VECTORS."""
    monkeypatch.delenv("GEMNET_VECTORS")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.model, server.hash = [], tiny_bert, hashlib.sha256
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        use_hub(monkeypatch, server.server_port)
        yield server
        server.shutdown()


@pytest.fixture
def spec_of(brief_demo, tmp_path):
    def spec(encoder="bilstm", arm="none", vectors=None, **more):
        files = [brief_demo], [brief_demo / "demo-names.tsv"]
        options = Options(*files, [str(encoder)], vectors=vectors and Path(vectors), **more)
        return make_design(options, tmp_path, [arm]).cells[0].trial(1).spec

    return spec


@pytest.mark.parametrize("tag", [hashlib.sha256, hashlib.sha1])
def test_the_key_is_the_same_however_the_model_is_named_or_found(spec_of, hub, tiny_bert, tag):
    hub.hash, before = tag, spec_of()
    load_vectors(before.vectors, None, True)
    after = (spec_of(vectors=place) for place in (None, DEFAULT_PIECES, tiny_bert))
    assert {spec.key for spec in after} == {before.key}


@pytest.mark.parametrize("word", ["none", "None"])
def test_none_learns_the_vectors_and_asks_no_hub(spec_of, hub, word):
    assert "vectors" not in spec_of(vectors=word).digests
    assert hub.asked == []


def test_the_variable_replaces_the_default_but_not_the_option(spec_of, tiny_bert, monkeypatch):
    monkeypatch.setenv("GEMNET_VECTORS", str(tiny_bert))
    assert spec_of().vectors.place == tiny_bert
    assert spec_of(vectors="none").vectors is None


def test_a_transformer_asks_for_them_only_in_the_subtagger_arm(spec_of, hub, tiny_bert):
    spec_of(tiny_bert, "moe")
    assert hub.asked == []
    assert spec_of(tiny_bert, "subtagger").vectors.hub_name == DEFAULT_PIECES


@needs("ace", "embeddings")
def test_an_embedding_is_added_to_them_but_ace_learns_its_own(spec_of, demo, tiny_bert, tmp_path):
    from gemnet.extensions.ace.study import ace

    assert spec_of(embeddings=[f"frozen={tiny_bert}"]).vectors.hub_name == DEFAULT_PIECES
    design = ace(Options([demo], encoders=[str(tiny_bert)]), tmp_path)
    assert not any(trial.spec.vectors for trial in design.trials())


def test_the_demo_asks_no_hub(hub, run):
    assert run("sweep", "ablation", "--dry-run")[0] == 0
    assert hub.asked == []


def test_a_dry_run_downloads_no_weights(hub, brief_demo, tmp_path):
    here("sweep", "ablation", *sweep_options(brief_demo, tmp_path), "--dry-run")
    assert [method for method, name in hub.asked if name == WEIGHTS] == ["HEAD"]


def test_an_unreachable_hub_is_explained_with_no_retry(spec_of, monkeypatch):
    use_hub(monkeypatch, free_port())
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("it waited to try again"))
    with pytest.raises(InputError, match=r"not cached and cannot be fetched.*--vectors none"):
        spec_of()


def test_an_unreachable_hub_is_explained_with_no_retry_for_an_encoder(spec_of, monkeypatch):
    use_hub(monkeypatch, free_port())
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("it waited to try again"))
    with pytest.raises(InputError, match=r"--encoder some/model: .* Check the name and the net"):
        spec_of("some/model")


def test_a_sweep_downloads_them_once_and_its_run_is_rerun_and_exported(hub, brief_demo, tmp_path):
    out, model = tmp_path / "runs", tmp_path / "model"
    options = sweep_options(brief_demo, out, arms=["none"], settings=["train.epochs=1"])
    assert here("sweep", "ablation", *options).stderr.count(f"Downloading {DEFAULT_PIECES}") == 1
    hub.asked.clear()
    (run,) = runs_of(out)
    assert run.data.params["vectors"] == DEFAULT_PIECES
    assert here("rerun", run.info.run_id, "--out", out).stdout.endswith("are the same.\n")
    here("export", "--out", out, "--save", model)
    assert "Apache" in (model / "README.md").read_text()
    assert hub.asked == []


def test_a_run_that_learned_its_vectors_is_rerun_and_exported_so(hub, brief_demo, tmp_path):
    out, model = tmp_path / "runs", tmp_path / "model"
    options = sweep_options(brief_demo, out, arms=["none"], settings=["train.epochs=1"])
    here("sweep", "ablation", *options, "--vectors", "none")
    assert here("rerun", runs_of(out)[0].info.run_id, "--out", out).stdout.endswith("the same.\n")
    here("export", "--out", out, "--save", model)
    assert "| Word vectors | learned" in (model / "README.md").read_text()
    assert hub.asked == []


def test_a_trainables_worker_needs_neither_the_hub_nor_its_cache(
    hub, brief_demo, tmp_path, monkeypatch
):
    monkeypatch.setattr("gemnet.studies.trainable.make_trainable", lambda train: train.__self__)
    trainer = gemnet.trainable(data=brief_demo, out=tmp_path / "out")
    shutil.rmtree(tmp_path / "hub")
    vector_sources._load_pieces.cache_clear()
    hub.asked.clear()
    trial, preparer, _ = trainer.trial({"data.lowercase": False})
    assert preparer.prepare(trial.spec).shape.lexicon.vector_dim
    assert trial.entry.vectors == DEFAULT_PIECES
    assert hub.asked == []
