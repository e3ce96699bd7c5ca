"""`gemnet package`: its graph against torch, its wheel in a new environment, and its server.

The networks have random weights, so every tag is likely and a wrong operation shows.
"""

import ast
import gzip
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from email import message_from_bytes
from functools import cache
from importlib.metadata import packages_distributions
from threading import Thread

import pytest
import torch
from environments import borrowing
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import RICHEST_ARM, SMALL, here, needs, started, wait_for

from gemnet import Tagger
from gemnet.config.layers import load_settings
from gemnet.data.conll import read_conll
from gemnet.data.joining import Joining
from gemnet.data.vectors import Vectors
from gemnet.inputs.prepared import WEIGHTS
from gemnet.inputs.shape import Embedded, Lexicon, Shape
from gemnet.inputs.vector_sources import find_vectors, load_vectors
from gemnet.model.huggingface import blank_transformer
from gemnet.model.memory import cpu_copies, write_tensors, write_vectors
from gemnet.model.network import Network
from gemnet.packager.sources import sources_for
from gemnet.packager.wheel import LIBRARIES
from gemnet.tagger.finishing import finish
from gemnet.tagger.names import index_for
from gemnet.tagger.output import record
from gemnet.tagger.reloading import Reloader
from gemnet.tagger.saved import ENCODER, Calibration, Origin, SavedModel, open_model
from gemnet.tagger.server import Server

NAMES = {"CORP": ["acme", "the news", "ann lee"], "PER": ["ann lee", "lee", "beyoncé"]}
TEXTS = ["acme", "", "Is Ann Lee in the news?", "beyoncé [SEP] <s> \u200b \ud83d 東京", "lee of"]
TEXTS += ["the price of " + "x" * 40, " ".join(["ann lee is of the news ."] * 12)]
ENCODERS = {
    "bert": {"intermediate_size": 32},
    "roberta": {"intermediate_size": 32, "hidden_act": "gelu_new"},
    "distilbert": {"hidden_dim": 32, "activation": "relu"},
    "electra": {"intermediate_size": 32},
}


def tokenizer_for(encoder, tiny_bert):
    from transformers import AutoTokenizer, RobertaTokenizer

    if encoder != "roberta":
        return AutoTokenizer.from_pretrained(tiny_bert)
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "Ġa", *"Ġ<>abcdefghijklmnopqrstuvwxyz"]
    return RobertaTokenizer({piece: at for at, piece in enumerate(pieces)}, [("Ġ", "a")])


@pytest.fixture(scope="module")
def saved(tiny_bert, tmp_path_factory):
    @cache
    def save(encoder, arm, *settings):
        """`encoder` may be `vectors`, `pieces`, or `selected` for a search that kept characters."""
        folder, transformer, words = tmp_path_factory.mktemp("model"), None, ["the", "lee", "of"]
        kind = "transformer" if encoder in ENCODERS else "bilstm"
        config = load_settings("quick", None, [*SMALL, *settings]).resolve(kind, arm)
        learned, dim = {"vectors": ([], 4), "pieces": (words, 16)}.get(encoder, (words, 0))
        lexicon = Lexicon(chars=[*"acehlnt"], words=learned, vector_dim=dim)
        elmo = Embedded(name="small-elmo", kind="elmo", revision="", layers=3, width=4)
        shape = Shape(
            labels=list(NAMES),
            gazetteer_types=list(NAMES) if config.gazetteer else [],
            lexicon=lexicon if kind == "bilstm" else None,
            embeddings=[elmo] if encoder == "selected" else [],
            has_selection=encoder == "selected",
        )
        torch.manual_seed(0)
        if encoder in ENCODERS:
            from transformers import AutoConfig

            tokenizer = tokenizer_for(encoder, tiny_bert)
            sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
            sizes |= {"vocab_size": 1_200, "max_position_embeddings": 48} | ENCODERS[encoder]
            transformer = blank_transformer(AutoConfig.for_model(encoder, **sizes))
            for part in (transformer.config, tokenizer):
                part.save_pretrained(folder / ENCODER)
        if encoder == "vectors":
            vectors = Vectors({w: at for at, w in enumerate(words)}, torch.randn(3, 4).numpy())
            write_vectors(folder, vectors)
        if encoder == "pieces":
            write_vectors(folder, load_vectors(find_vectors(tiny_bert, "utf-8"), None, True))
        network = Network(config, shape, transformer)
        for name, weights in network.named_parameters():
            weights.data.normal_(mean=int(bool(re.search("(?i)norm.weight", name))), std=0.4)
        if encoder == "selected":
            network.word_expert.select([False, True, False])
        write_tensors(folder / WEIGHTS, cpu_copies(network.state_dict()))
        texts = dict.fromkeys(["data", "gazetteer", "vectors", "config", "trial_key"], "none")
        facts = {"hardware": {"precision": "fp32"}, "sentences": {}, "scores": {}}
        origin = Origin(encoder=encoder, arm=arm, seed=1, oracle=False, **texts, **facts)
        parts = {"joining": Joining(), "calibration": Calibration(slope=0.8, intercept=0.3)}
        model = SavedModel(origin=origin, config=config, shape=shape, **parts)
        finish(folder, model, index_for(model, NAMES))
        return folder

    return save


def wheel_of(model, folder, *options):
    here("package", model, "--name", "shop_tagger", "--save", folder / "wheel", *options)
    (wheel,) = folder.glob("wheel/*.whl")
    return wheel


def unpacked(model, folder, *options):
    with zipfile.ZipFile(wheel_of(model, folder, *options)) as wheel:
        wheel.extractall(folder)
    return folder / "shop_tagger/model"


def assert_same(given, expected):
    assert sum(len(text["entities"]) for text in expected) > 3
    for ours, theirs in zip(given, expected, strict=True):
        for entity, wanted in zip(ours["entities"], theirs["entities"], strict=True):
            assert entity == wanted | {"confidence": pytest.approx(wanted["confidence"], abs=3e-4)}


def records(tagger, texts=TEXTS, **options):
    return list(map(record, texts, tagger.tag_many(texts, **options)))


@pytest.mark.parametrize(
    "choice",
    [
        ("bilstm", "none", "feedforward.layers=0", "words.char_width=1"),
        ("vectors", "binary", "feedforward.layers=2", "words.char_width=4"),
        pytest.param(
            ("selected", "concat", "feedforward.activation=tanh", "cgr.activation=linear"),
            marks=needs("embeddings"),
        ),
        ("bilstm", "moe", "gate.per_dimension=true", "decoder.transitions=false"),
        pytest.param(
            ("vectors", "moe-robust", "cgr.hidden=16", "data.lowercase=false"),
            marks=needs("adaptation"),
        ),
        ("pieces", "moe"),
        ("bert", RICHEST_ARM),
        ("roberta", "moe", "context.sentences=3", "context.pieces=30"),
        ("distilbert", "none", "transformer.max_pieces=12"),
    ],
    ids=" ".join,
)
def test_a_package_gives_torchs_entities_alone_and_in_a_batch(saved, tmp_path, choice):
    tagger, packaged = Tagger.load(saved(*choice)), Tagger.load(unpacked(saved(*choice), tmp_path))
    assert_same(records(packaged, document=True), records(tagger, document=True))
    assert_same([record(text, packaged.tag(text)) for text in TEXTS], records(tagger))


def test_a_package_matches_loosely_and_gives_ids_if_its_model_does(saved, tmp_path):
    tagger = Tagger.load(saved("bilstm", "moe", "matcher.loose=true"))
    tagger.add_names({"PER": [{"name": "Sigur Rós & Co.", "id": "p3", "aliases": ["S/R"]}]})
    tagger.pin_names({"PER": ["Sigur Rós & Co.", "S/R"]})
    tagger.save(model := tmp_path / "loose")
    tagged = Tagger.load(unpacked(model, tmp_path)).tag_many(["sigur ros and co", "sr"])
    assert [(e.name, e.ids) for (e,) in tagged] == [("Sigur Rós & Co.", ("p3",))] * 2


def test_int8_is_close_to_fp32_and_its_card_has_the_score_that_it_gets(saved, demo, tmp_path):
    model, dev = saved("bert", RICHEST_ARM), demo / "dev.txt"
    folder = unpacked(model, tmp_path, "--int8", "--data", demo)
    f1 = {}
    for tagger in (folder, model):
        (tmp_path / "tagged").write_text(here("tag", tagger, dev, "--format", "conll").stdout)
        f1[tagger] = json.loads(here("score", dev, tmp_path / "tagged", "--json").stdout)["ner_f1"]
    card = (folder / "README.md").read_text()
    assert f"Dev F1 in int8: {f1[folder]:.2f}, and {f1[model]:.2f} in torch's fp32" in card
    check = open_model(folder).packaging.dev
    assert 0 < check.changed < check.sentences / 3 and check.sentences == len(read_conll(dev))
    assert f1[model] > 0


@pytest.mark.parametrize(
    ("encoder", "change", "options", "message"),
    [
        ("electra", {}, [], "does not support an encoder of the type electra"),
        pytest.param(
            "selected",
            {"embeddings": [0]},
            [],
            "does not support the embedding small-elmo (elmo)",
            marks=needs("embeddings"),
        ),
        ("bilstm", {"arm": "subtagger"}, [], "does not support the arm subtagger"),
        ("bilstm", {"fusion": "mine@1234"}, [], "does not support the plugin's arm mine"),
        ("bilstm", {}, ["--int8"], "--int8 is for transformers"),
        ("bert", {}, ["--int8"], "Give the corpus as --data"),
        ("bilstm", {}, ["--name", "shop-tagger"], "as in shop_tagger"),
        ("bilstm", {}, ["--name", "json"], "Python or a library has that name"),
        ("bilstm", {}, ["--name", "yaml"], "Python or a library has that name"),
        ("bilstm", {}, ["--version", "today"], "pip cannot read it"),
    ],
)
def test_what_cannot_be_packaged_is_refused_by_name(
    saved, run, tmp_path, encoder, change, options, message
):
    source = saved(encoder, RICHEST_ARM)
    model = open_model(source)
    config = load_settings("quick", None, []).resolve("bilstm", change.get("arm", "none"))
    config = config.model_copy(update={"fusion": change.get("fusion", "none")})
    if change:
        source = tmp_path / "model"
        source.mkdir()
        changes = {"config": config, "embeddings": change.get("embeddings", []), "files": {}}
        model.model_copy(update=changes).write(source / "gemnet.json")
    status, _, err = run("package", source, "--name", "shop", "--save", "new", *options)
    assert (status, err.count("\n")) == (2, 1) and message in err
    assert not (tmp_path / "new").exists()


def test_dev_is_read_by_its_columns_and_needs_the_models_labels(saved, run, write):
    for split in ("train", "dev"):
        write(f"data/{split}.txt", "lee B-PER B-SONG\n")
    words = "package", saved("bilstm", RICHEST_ARM), "--name", "shop", "--data", "data", "--save"
    status, _, err = run(*words, "wrong")
    assert status == 2 and "has the types SONG, but the model finds" in err
    assert "Dev F1 in fp32" in run(*words, "right", "--columns", "tag=2")[1]


def test_a_network_that_the_graph_does_not_follow_is_refused(saved, run, tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "sigmoid", torch.tanh)
    model = saved("bilstm", RICHEST_ARM)
    status, _, err = run("package", model, "--name", "shop", "--save", "new")
    assert status == 2 and "its scores differ from torch's" in err and not list(tmp_path.iterdir())


def test_the_copied_code_loads_only_what_the_wheel_declares():
    owners, needed = packages_distributions(), set()
    for source in sources_for("shop").values():
        for node in ast.parse(source).body:
            if isinstance(node, ast.Import):
                needed |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                needed.add(node.module.partition(".")[0])
        assert not re.search(r"^ *(from|import) gemnet\b", source, re.MULTILINE)
    libraries = needed - sys.stdlib_module_names - {"shop"}
    assert {canonicalize_name(owners[name][0]) for name in libraries} <= set(LIBRARIES)


IN_THE_NEW_ENVIRONMENT = """
import json, os, sys
from dataclasses import asdict
from importlib.util import find_spec
import shop_tagger

absent = ["torch", "transformers", "ray", "mlflow", "gemnet", "onnx", "pandas"]
assert not [name for name in absent if find_spec(name)]
tagger = shop_tagger.load("today.csv.gz")
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1" and shop_tagger.__version__ == "2.1"
tagger.add_names({"PER": [{"name": "acme", "id": "p7"}]})
tagger.remove_names(["lee"])
tagger.pin_names({"PER": ["acme"], "CORP": ["ann lee"]})
tagger.block_names(["of"])
assert [(e.type, e.name, e.ids) for e in tagger.tag("ann lee")] == [("CORP", "Ann Lee", ("c1",))]
assert [(e.type, e.ids) for e in tagger.tag("acme")] == [("PER", ("p7",))]
assert tagger.tag("of") == []
assert tagger.lookup("ann lea") == [shop_tagger.Candidate("Ann Lee", "CORP", ("c1",), 1)]
tagger.save("changed")
tagged = shop_tagger.Tagger.load("changed").tag_many(json.load(sys.stdin), {"CORP": ["price"]})
print(json.dumps([{"entities": list(map(asdict, found))} for found in tagged]))
for call in (tagger.set_gazetteer, shop_tagger.Tagger.load):
    try:
        call(sys.argv.pop(1))
    except shop_tagger.InputError as error:
        print(error)
"""


@pytest.mark.slow
def test_the_wheel_installs_in_a_new_environment_and_tags_and_serves(saved, tmp_path, write):
    tagger = Tagger.load(saved("bert", RICHEST_ARM))
    tagger.pin_names({"PER": ["the price"]})
    tagger.save(model := tmp_path / "pinned")
    wheel = wheel_of(model, tmp_path, "--version", "2.1")
    with zipfile.ZipFile(wheel) as archive:
        fields = message_from_bytes(archive.read("shop_tagger-2.1.dist-info/METADATA"))
    ranges = {r.name: r.specifier for r in map(Requirement, fields.get_all("Requires-Dist"))}
    assert "1.0.1" not in ranges["tokenizers"]  # It has another interface.
    assert "2.0" in ranges["numpy"]  # The installed one may not exist for an older Python.
    python = borrowing(tmp_path / "env", fields.get_all("Requires-Dist"))
    env = {name: os.environ[name] for name in ("PATH", "OMP_NUM_THREADS")}
    options = {"env": env, "cwd": tmp_path, "text": True, "stdout": subprocess.PIPE, "check": True}
    install = "install", "--no-index", "--no-compile", "--disable-pip-version-check"
    pins = wheel.with_name("requirements.txt")
    subprocess.run([python, "-m", "pip", *install, "-r", pins, wheel], **options)

    today = write("today.csv.gz", gzip.compress(b"id,name,type\nc1,Ann Lee,CORP\np1,lee,PER\n"))
    words = [python, "-c", IN_THE_NEW_ENVIRONMENT, write("today.parquet", b"PAR1"), model]
    done = subprocess.run(words, input=json.dumps(TEXTS), **options)
    tagged, parquet, unpackaged = done.stdout.splitlines()
    tagger = Tagger.load(model, today)
    tagger.add_names({"PER": [{"name": "acme", "id": "p7"}]})
    tagger.remove_names(["lee"])
    tagger.pin_names({"PER": ["acme"], "CORP": ["ann lee"]})
    tagger.block_names(["of"])
    assert_same(json.loads(tagged), records(tagger, extra_names={"CORP": ["price"]}))
    assert "needs pyarrow" in parquet and "runs packaged models alone" in unpackaged

    dockerfile = wheel.with_name("Dockerfile").read_text()
    copied_in = re.findall(r"^COPY (\S+)", dockerfile, re.MULTILINE)
    assert sorted(copied_in) == [pins.name, wheel.name]
    _, *serve, option, _ = json.loads(dockerfile.partition("\nCMD ")[2])
    assert option == "--host"  # Left out here, so that the default is tried.
    with started([python, *serve, "--port", "0"], log := tmp_path / "log", env) as server:
        port = int(wait_for(lambda: re.search(r":(\d+)/tag", log.read_text()), server)[1])
        assert [c.laddr for c in server.net_connections()] == [("127.0.0.1", port)]
        assert_same(ask(port, {"texts": TEXTS})[1]["results"], records(Tagger.load(model)))
        server.send_signal(signal.SIGHUP)
        wait_for(lambda: "Serve with --gazetteer FILE" in log.read_text(), server)
        server.terminate()
        assert server.wait(60) == 0


def ask(port, body, path="/tag"):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST", path, json.dumps(body) if isinstance(body, dict) else body)
        response = connection.getresponse()
        return response.status, json.load(response)


def test_the_server_refuses_a_bad_request_and_goes_on(saved):
    tagger = Tagger.load(saved("bilstm", RICHEST_ARM))
    with Server(tagger, "127.0.0.1", 0, max_bytes=10_000) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        port = server.server_address[1]
        for body, status, message in [
            ({"texts": ["a" * 5_000_000]}, 413, "pass the limit of 10,000"),
            (iter([b"{}"]), 411, "Content-Length"),
            (b"\xff{", 400, "not JSON"),
            (b"[" * 9_000, 400, "not JSON"),
            ({"texts": "acme"}, 400, "no list of texts"),
            ({"texts": ["a", 1]}, 400, "text 2: '1' is neither"),
            ({"texts": [], "extra_name": {}}, 400, "Did you mean 'extra_names'"),
            ({"texts": [], "extra_names": ["a"]}, 400, "by type"),
            ({"texts": [], "extra_names": {"TOY": ["a"]}}, 400, "unknown gazetteer type 'TOY'"),
            ({"texts": [], "threshold": 80}, 400, "not a number from 0 to 1"),
            ({"texts": [], "document": "no"}, 400, "true or false"),
        ]:
            answer = ask(port, body)
            assert answer[0] == status and message in answer[1]["error"]
        assert ask(port, {}, "/model/gemnet.json")[0] == 404

        texts, extra = [*TEXTS, "acme\0", ["ann", "lee"], ["of"]], {"PER": ["price"]}
        expected = {"results": records(tagger, texts, extra_names=extra)}
        with socket.create_connection(("127.0.0.1", port)) as silent:
            silent.sendall(b"POST /tag HTTP/1.1\r\nContent-Length: 5\r\n\r\n")
            assert ask(port, {"texts": texts, "extra_names": extra}) == (200, expected)
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            for _ in range(2):
                connection.request("GET", "/health")
                assert json.load(connection.getresponse())["labels"] == list(NAMES)
        server.shutdown()


@pytest.fixture
def server(saved):
    with Server(Tagger.load(saved("bilstm", RICHEST_ARM)), "127.0.0.1", 0) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


BEYONCE = {"name": "beyoncé", "type": "PER", "ids": [], "distance": 1}


def test_the_server_looks_up_names(server):
    answer = ask(server.server_address[1], {"texts": ["beyonse"], "type": "PER"}, "/lookup")
    assert answer == (200, {"results": [{"text": "beyonse", "candidates": [BEYONCE]}]})


def test_the_server_gives_an_entitys_candidates_when_asked(server):
    server.tagger.pin_names({"CORP": ["beyonse"]})
    _, content = ask(server.server_address[1], {"texts": ["beyonse"], "candidates": True})
    assert content["results"][0]["entities"][0]["candidates"] == [BEYONCE]


@pytest.mark.parametrize("body", [{"texts": [1]}, {"texts": ["a"], "type": ["PER"]}, {"text": "a"}])
def test_the_server_refuses_a_bad_look_up(server, body):
    assert ask(server.server_address[1], body, "/lookup")[0] == 400


@pytest.fixture
def catalogue(server, write):
    """The file that the server reads again at SIGHUP. Its one name has the id `old`."""
    path = write("names.csv", "id,name,type\nold,acme,CORP\n")
    server.tagger.set_gazetteer(path)
    server.reloader, before = Reloader([str(path)]), signal.getsignal(signal.SIGHUP)
    server.reloader.listen()
    server.reloader.start(server.tagger)
    yield path
    signal.signal(signal.SIGHUP, before)


def reloads_after_signal(server):
    before, deadline = server.reloader.state, time.monotonic() + 60
    signal.raise_signal(signal.SIGHUP)
    while server.reloader.state is before and time.monotonic() < deadline:
        time.sleep(0.002)
    with closing(http.client.HTTPConnection(*server.server_address)) as connection:
        connection.request("GET", "/health")
        return json.load(connection.getresponse())["reloads"]


def id_of_acme(server):
    _, content = ask(server.server_address[1], {"texts": ["acme"]}, "/lookup")
    return content["results"][0]["candidates"][0]["ids"][0]


def test_a_signal_swaps_the_catalogue_and_every_request_meanwhile_is_answered(server, catalogue):
    catalogue.write_text("id,name,type\nnew,acme,CORP\n")
    with ThreadPoolExecutor(2) as pool:
        meanwhile = pool.map(id_of_acme, [server] * 20)
        assert reloads_after_signal(server) == {"done": 1, "last_failed": False}
        assert set(meanwhile) <= {"old", "new"}
    assert id_of_acme(server) == "new"


@pytest.mark.parametrize("content", [None, b"", b"id,name,type\nnew,acme,TOY\n", b"\x1f\x8b\x08"])
def test_a_faulty_catalogue_leaves_the_old_one_until_it_is_mended(server, catalogue, content):
    catalogue.unlink()
    if content is not None:
        catalogue.write_bytes(content)
    assert reloads_after_signal(server) == {"done": 0, "last_failed": True}
    assert id_of_acme(server) == "old"
    catalogue.write_text("id,name,type\nnew,acme,CORP\n")
    assert reloads_after_signal(server) == {"done": 1, "last_failed": False}


def test_no_request_changes_the_catalogue(server, catalogue):
    catalogue.write_text("id,name,type\nnew,acme,CORP\n")
    port, extra = server.server_address[1], {"CORP": [{"name": "acme", "id": "own"}]}
    assert ask(port, {}, "/reload")[0] == 404
    assert ask(port, {"texts": [], "gazetteer": str(catalogue)})[0] == 400
    assert ask(port, {"texts": ["acme"], "extra_names": extra})[0] == 200
    assert id_of_acme(server) == "old"


def test_the_server_takes_a_threshold(server):
    _, content = ask(server.server_address[1], {"texts": TEXTS, "threshold": 0.9})
    assert content["results"] == records(server.tagger, threshold=0.9) != records(server.tagger)
