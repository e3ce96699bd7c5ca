"""Published data by name, from an HTTP server on loopback that stands in as the mirror."""

import gzip
import io
import logging
import subprocess
import sys
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from gemnet.core.errors import InputError, ServiceError
from gemnet.data.published import locate_corpus, locate_gazetteer
from gemnet.data.published.catalogue import CORPORA
from gemnet.data.reading import read_corpus
from gemnet.gazetteer.entries import read_gazetteer

GEMNET = "lowcontext-ner-gaz/"
WNUT = "noisy-text.github.io/2017/files/"
WNUT_FILES = ["wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"]
WIKIGAZ = b"Q1\tLOC\tx\tharbor\nQ2\tPER\tx\tada quill\n"


def conll(word):
    return f"{word} O O B-LOC\n\n".encode()


class Mirror(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        path = unquote(url.path).removeprefix("/mirror/")
        server.asked.append(path)
        if "list-type" in url.query:
            bucket = f"{path.rstrip('/')}/"
            rows = "".join(
                f"<Contents><Key>{key.removeprefix(bucket)}</Key><Size>{len(body)}</Size></Contents>"
                for key, body in server.files.items()
                if key.startswith(bucket)
            )
            body = f"<ListBucketResult>{rows}</ListBucketResult>".encode()
        elif (body := server.files.get(path)) is None:
            self.send_error(404)
            return
        fault = server.fault if "test" in path else None
        self.send_response(200)
        if fault != "no length":
            self.send_header("Content-Length", str(len(body) - 3 * (fault == "shorter")))
        if fault == "web page":
            self.send_header("Content-Type", "text/html")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:-3] if fault in ("cut", "shorter", "no length") else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch, caplog):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files, server.asked, server.fault = {}, [], None
        monkeypatch.setenv("GEMNET_MIRROR", f"http://127.0.0.1:{server.server_port}/mirror")
        monkeypatch.setenv("GEMNET_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.chdir(tmp_path)
        caplog.set_level(logging.INFO, "gemnet")
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()


def serve_wnut(mirror):
    mirror.files |= {WNUT + name: conll(name) for name in WNUT_FILES}


def first_words(folder):
    corpus = read_corpus(folder)
    words = {"train": corpus.train.sentences[0], "dev": corpus.dev.sentences[0]}
    words |= {name: corpus.test.sentences[int(at[0])] for name, at in corpus.test_sets.items()}
    return {name: sentence.words[0] for name, sentence in words.items()}


def cached(tmp_path):
    files = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    return sorted(path.name for path in files if path.suffix != ".lock")


def test_a_name_is_downloaded_once_even_by_several_at_a_time(mirror, caplog):
    serve_wnut(mirror)
    with ThreadPoolExecutor(4) as pool:
        (folder,) = set(pool.map(locate_corpus, ["wnut17", "WNUT17", Path("wnut17"), "wnut17"]))
    assert read_corpus(folder).name == "wnut17"
    assert list(first_words(folder).values()) == WNUT_FILES
    assert sorted(mirror.asked) == sorted(mirror.files)
    assert "CC BY 4.0" in caplog.text and "Downloading 2017/files/wnut17train.conll" in caplog.text


def test_each_language_of_multiconer_gets_its_own_files(mirror):
    names = [name for name in CORPORA if name.startswith("multiconer")]
    assert len(names) == 13
    for code in (name.partition("-")[2] for name in names):
        for ending in ("train.conll", "dev.conll", "test.conll", "test.conll.0AF3"):
            key = f"multiconer/multiconer2022/{code.upper()}-Any Name/{code}_{ending}"
            mirror.files[key] = conll(f"{code}_{ending}")
    for name in names:
        code = name.partition("-")[2]
        expected = {split: f"{code}_{split}.conll" for split in ("train", "dev", "test")}
        assert first_words(locate_corpus(name)) == expected


def packed(kind, files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") if kind == "zip" else tarfile.open(None, "w:gz", buffer) as a:
        for name, body in files.items():
            if kind == "zip":
                a.writestr(name, body)
            else:
                member = tarfile.TarInfo(name)
                member.size = len(body)
                a.addfile(member, io.BytesIO(body))
    return buffer.getvalue()


@pytest.mark.parametrize("archive", [None, "zip", "tar.gz"])
@pytest.mark.parametrize(
    "keys",
    [
        "LOWNER/train_lower.txt LOWNER/dev_lower.txt LOWNER/test_lower.txt MSQ-NER/test_lower.txt "
        "ORCAS-NER/test_lower.txt LOWNER/train.txt MSQ-NER/templates.txt ORCAS-NER/README",
        "train_dev/train.conll.gz train_dev/dev.conll test/wiki.conll test/msmarco.conll "
        "test/orcas.conll __MACOSX/train_dev/train.conll",
    ],
)
def test_lowner_is_found_in_several_layouts(mirror, keys, archive):
    keys = keys.split()
    files = {key: gzip.compress(conll(key)) if key.endswith("gz") else conll(key) for key in keys}
    files = {f"data.{archive}": packed(archive, files)} if archive else files
    files |= {"readme.html": b"<p>", "wikigaz.tsv": b"Q1"}
    mirror.files |= {GEMNET + key: body for key, body in files.items()}
    found = first_words(locate_corpus("lowner"))
    sets = ["train", "dev", "lowner-test", "msq-ner-test", "orcas-ner-test"]
    assert [found[name] for name in sets] == keys[:5]
    assert f"{GEMNET}wikigaz.tsv" not in mirror.asked


def test_a_member_of_an_archive_cannot_leave_the_cache(mirror, tmp_path):
    files = {"../../../train.txt": conll("a"), "/no/such/dev.txt": conll("b")}
    mirror.files[f"{GEMNET}all.tar.gz"] = packed("tar.gz", files)
    assert first_words(locate_corpus("lowner")) == {"train": "a", "dev": "b"}
    assert [path.name for path in tmp_path.iterdir()] == ["cache"]
    assert cached(tmp_path) == ["dev.txt", "train.txt"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("a/train b/train dev", "several files could be LOWNER's train split: a/train, b/train"),
        ("train part2", "no file looks like LOWNER's dev split, among: part2, train"),
        ("all.zip", "all.zip cannot be unpacked"),
    ],
)
def test_a_choice_that_cannot_be_made_is_explained(mirror, tmp_path, keys, message):
    mirror.files |= {GEMNET + key: conll(key) for key in keys.split()}
    with pytest.raises(ServiceError, match=message):
        locate_corpus("lowner")
    assert cached(tmp_path) == []


@pytest.mark.parametrize(
    ("name", "fault", "message"),
    [
        ("wnut17", "cut", "broke off"),
        ("wnut17", "no length", "states no length"),
        ("wnut17", "web page", "a web page"),
        ("lowner", "cut", "cannot be reached"),
        ("lowner", "shorter", "arrived with 13 bytes, not 16"),
        ("lowner", "no length", "arrived with 0 bytes, not 16"),
    ],
)
def test_a_failed_download_leaves_nothing(mirror, tmp_path, name, fault, message):
    serve_wnut(mirror)
    mirror.files |= {GEMNET + key: conll(key) for key in ("train", "dev", "test")}
    mirror.fault = fault
    with pytest.raises(ServiceError, match=message):
        locate_corpus(name)
    assert cached(tmp_path) == []
    mirror.fault = None
    assert "test" in first_words(locate_corpus(name))["test"]


def test_what_a_killed_download_left_is_cleared(mirror, write, tmp_path):
    serve_wnut(mirror)
    write("cache/.wnut17.partial/half-a-test-file", "a")
    locate_corpus("wnut17")
    assert cached(tmp_path) == sorted(WNUT_FILES)


@pytest.mark.parametrize("name", ["wnut17", "lowner", "multiconer-ko", "wikigaz"])
def test_with_no_network_doing_as_the_message_says_works(mirror, name, caplog):
    mirror.shutdown()
    mirror.server_close()
    locate = locate_gazetteer if name == "wikigaz" else locate_corpus
    with pytest.raises(ServiceError, match="cannot be reached") as failure:
        locate(name)
    first, *files = str(failure.value).splitlines()
    folder = Path(first.rpartition(" into ")[2].removesuffix(":"))
    for file in (line.split()[0] for line in files):
        (folder / file).write_bytes(WIKIGAZ if name == "wikigaz" else conll(file))
    if name == "wikigaz":
        assert list(read_gazetteer([locate(name)])["LOC"]) == ["harbor"]
    else:
        assert len(set(first_words(locate(name)).values())) == len(files)
    assert "WARNING" not in caplog.text


def test_files_put_there_by_hand_are_left_alone(mirror, write, caplog):
    serve_wnut(mirror)
    train = write("cache/wnut17/my_train.txt", conll("mine"))
    with pytest.raises(InputError, match="no dev file"):
        locate_corpus("wnut17")
    write("cache/wnut17/my_dev.txt", conll("mine"))
    assert locate_corpus("wnut17") == train.parent
    assert "has 0 of 1 test files" in caplog.text
    assert not mirror.asked


def test_wikigaz_is_picked_from_the_paper_s_bucket(mirror):
    mirror.files[f"{GEMNET}gazetteer/wikigaz.tsv"] = WIKIGAZ
    mirror.files[f"{GEMNET}train.txt"] = conll("a")
    path = locate_gazetteer("wikigaz")
    assert path.name == "wikigaz.tsv"
    assert list(read_gazetteer([path])["PER"]) == ["ada quill"]


def test_paths_come_before_names(mirror, tmp_path):
    (tmp_path / "lowner").mkdir()
    for given in ("lowner", "my-corpus", "./wnut17", "data/wnut17"):
        assert locate_corpus(given) == Path(given)
    assert locate_gazetteer("wikigaz.tsv") == Path("wikigaz.tsv")
    assert not mirror.asked


@pytest.mark.parametrize(
    ("locate", "given", "message"),
    [
        (locate_corpus, "wnut-17", "Did you mean 'wnut17'"),
        (locate_corpus, "multiconer-fr", "The names are: multiconer-bn"),
        (locate_corpus, "orcas-ner", "comes with --data lowner"),
        (locate_corpus, "wikigaz", "one for --gazetteer"),
        (locate_gazetteer, "wikigas", "Did you mean 'wikigaz'"),
    ],
)
def test_a_near_miss_is_named(locate, given, message):
    with pytest.raises(InputError, match=message):
        locate(given)


def test_a_cache_that_cannot_be_made_names_its_variable(write, monkeypatch):
    monkeypatch.setenv("GEMNET_CACHE", str(write("file", "") / "cache"))
    with pytest.raises(InputError, match="GEMNET_CACHE"):
        locate_corpus("wnut17")


def test_importing_loads_no_client():
    heavy = "{'requests', 'pyarrow', 'boto3', 'numpy'}"
    code = f"import sys, gemnet.data.published; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
