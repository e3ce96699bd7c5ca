"""Public and private buckets, on an S3 server (moto) on loopback."""

from pathlib import Path

import boto3
import pytest
from moto.server import ThreadedMotoServer

from gemnet.core.errors import InputError, ServiceError
from gemnet.core.storage import open_storage
from gemnet.data.published import locate_corpus, locate_gazetteer


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    address = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "HOME": str(tmp_path_factory.mktemp("home")),
            "AWS_ENDPOINT_URL_S3": address,
            "GEMNET_MIRROR": address,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "*",
        }.items():
            patch.setenv(name, value)
        client = boto3.Session().client("s3")
        client.create_bucket(Bucket="own")
        yield client
    server.stop()


@pytest.fixture(autouse=True)
def cache(s3, tmp_path, monkeypatch):
    monkeypatch.setenv("GEMNET_CACHE", str(tmp_path / "cache"))


def put(s3, objects):
    for key, body in objects.items():
        s3.put_object(Bucket="own", Key=key, Body=body)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_a_public_bucket_is_listed_page_by_page_with_no_credentials(s3, monkeypatch):
    s3.create_bucket(Bucket="multiconer", ACL="public-read")
    names = [f"{code}_{split}.conll" for code in ("de", "en") for split in ("train", "dev", "test")]
    for name in names:
        key = f"multiconer2022/{name[:2].upper()}-A b+c/{name}"
        s3.put_object(Bucket="multiconer", Key=key, Body=name, ACL="public-read")
    s3.put_object(Bucket="multiconer", Key="multiconer2023/en_train.conll", Body="other")
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "2")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert contents(locate_corpus("multiconer-en")) == {name: name for name in names[3:]}


def test_a_folder_is_fetched_again_only_when_its_objects_change(s3, caplog):
    caplog.set_level("INFO", "gemnet")
    wanted = {"train.txt": "a", "dev.txt": "b", "test/x/1.gold_conll": "c"}
    others = {"model.bin": "", "train/weights.bin": "", "old/train.txt": ""}
    put(s3, {f"my data/v1/{name}": body for name, body in (wanted | others).items()})
    put(s3, {"my data/v10/test.txt": ""})
    folder = locate_corpus("s3://own/my data/v1/")
    assert (folder.resolve().name, contents(folder)) == ("v1", wanted)
    assert locate_corpus(Path("s3://own/my data/v1")) == folder
    assert caplog.text.count("Downloading") == 3
    put(s3, {"my data/v1/train.txt": "z"})  # The same size, most likely in the same second.
    assert contents(locate_corpus("s3://own/my data/v1")) == wanted | {"train.txt": "z"}
    s3.delete_object(Bucket="own", Key="my data/v1/dev.txt")
    assert "dev.txt" not in contents(locate_corpus("s3://own/my data/v1"))


@pytest.mark.parametrize(
    "names",
    [
        "train.txt val.txt",
        "train.jsonl dataset_info.json",
        "train/data-0.arrow train/dataset_info.json test/0.parquet",
        "train/a.txt train/a.ann",
    ],
)
def test_every_file_that_a_local_corpus_would_read_is_copied(s3, tmp_path, names):
    others = ["train/cache-1.arrow", "train/notes.txt", "evaluation.bin"]
    put(s3, {f"{tmp_path.name}/{name}": "a" for name in [*names.split(), *others]})
    assert sorted(contents(locate_corpus(f"s3://own/{tmp_path.name}"))) == sorted(names.split())


def test_one_object_is_a_file_and_a_gazetteer_may_be_a_folder(s3):
    put(s3, {"lists/names.tsv": "name\ttype\n"})
    for locate in (locate_gazetteer, locate_corpus):
        path = locate("s3://own/lists/names.tsv")
        assert (path.name, path.read_text()) == ("names.tsv", "name\ttype\n")
    assert list(contents(locate_gazetteer("s3://own/lists"))) == ["names.tsv"]
    with pytest.raises(InputError, match="no file with train, dev or test in its name"):
        locate_corpus("s3://own/lists")


def test_a_key_cannot_leave_the_cache(s3, tmp_path):
    put(s3, {"odd/train.txt": "a", f"odd/test/{'../' * 6}out.gold_conll": "b"})
    assert contents(locate_corpus("s3://own/odd")) == {"train.txt": "a"}
    assert not list(tmp_path.rglob("out.gold_conll"))


@pytest.mark.parametrize("uri", ["s3://own/none", "s3://none/data", "s3://", "s3://own/a/.."])
def test_a_wrong_uri_is_explained(uri):
    with pytest.raises(InputError, match=r"no such bucket|give s3://BUCKET"):
        locate_corpus(uri)


def test_with_no_network_the_last_copy_is_used(s3, monkeypatch, caplog):
    put(s3, {"kept/train.txt": "a"})
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)  # It shares the other's buckets.
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
    folder = locate_corpus("s3://own/kept")
    server.stop()
    server._server.server_close()
    assert locate_corpus("s3://own/kept") == folder
    assert "may be out of date" in caplog.text
    with pytest.raises(ServiceError, match="cannot be reached"):
        locate_corpus("s3://own/never")


def test_a_public_object_is_read_with_no_credentials_and_stays_compressed(s3, monkeypatch):
    s3.create_bucket(Bucket="open", ACL="public-read")
    s3.put_object(Bucket="open", Key="names.tsv.gz", Body=b"as stored", ACL="public-read")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert locate_gazetteer("s3://open/names.tsv.gz").read_bytes() == b"as stored"


def test_the_storage_gives_back_files_and_folders_until_they_are_removed(write, tmp_path):
    storage, file = open_storage("s3://own/a b"), write("model/weights", "w")
    storage.check()
    for trial in ("t", "t2"):
        storage.put(file, f"trials/{trial}/file")
        storage.put(file.parent, f"trials/{trial}/folder")
    for name in ("file", "folder", "absent"):
        storage.get(f"trials/t/{name}", tmp_path / "back" / name)
    assert (tmp_path / "back/file").read_text() == "w"
    assert (tmp_path / "back/folder/weights").read_text() == "w"
    assert not (tmp_path / "back/absent").exists()
    storage.remove("trials/t")
    storage.remove("trials/never")
    assert not storage.has("trials/t/folder")
    assert storage.has("trials/t2/folder")


def test_a_storage_in_no_bucket_is_explained():
    with pytest.raises(ServiceError, match="Check the bucket's name"):
        open_storage("s3://no-such-bucket").check()
