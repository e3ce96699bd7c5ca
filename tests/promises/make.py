"""Writes a release's archive, with the code of that release first on PYTHONPATH.

git worktree add ../release 4a96c93
PYTHONPATH=../release python tests/promises/make.py release-2

`commands.py` gives each release's commit.
"""

import lzma
import os
import shutil
import sqlite3
import string
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from commands import HALF_DONE, HOME, PACKAGE, RELEASES, SPACE
from transformers import BertConfig, BertModel, BertTokenizer

from gemnet.data.conll import read_conll, write_conll
from gemnet.data.demo import write_demo

STOP_AFTER_EPOCH_3 = """
import os
os.environ["GEMNET_CHECKPOINT_SECONDS"] = "0"
from gemnet.cli import main
from gemnet.training.checkpoint import Checkpoint
Checkpoint._tell = lambda self: len(self.position.epochs) == 3 and os._exit(0)
main()
"""


def write_inputs_1():
    for name in ("corpus", "other"):
        Path(name).mkdir()
    write_demo(corpus := Path("corpus"))
    log = [" ".join(s.words) for s in read_conll(corpus / "train.txt") if s.domain != "sentences"]
    Path("log.txt").write_text("\n".join(log))
    write_conll(Path("other/test.txt"), read_conll(corpus / "test.txt")[1::40])
    kept = []
    for name, step in (("train.txt", 3), ("dev.txt", 6), ("test.txt", 20)):
        write_conll(corpus / name, some := read_conll(corpus / name)[::step])
        kept += some
    (corpus / "demo-names.tsv").rename("names.tsv")
    Path("space.yaml").write_text(SPACE)
    rng, words = np.random.default_rng(0), sorted({word for s in kept for word in s.words})
    rows = (f"{word} {' '.join(f'{x:.2f}' for x in rng.normal(size=3))}\n" for word in words)
    Path("vectors.txt").write_text("".join(rows))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "is", "of", "news"]
    pieces += [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)}).save_pretrained("bert")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 48}
    layers = {"num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(pieces), **sizes, **layers)).save_pretrained("bert")


def write_inputs_2():
    """Few sentences, since every stored model has a vector for each word."""
    for name in ("corpus", "raced"):
        Path(name).mkdir()
    write_demo(corpus := Path("corpus"))
    (corpus / "demo-names.tsv").rename("names.tsv")
    write_conll(Path("labelled.txt"), read_conll(corpus / "train.txt")[2::12])
    for name, step in (("train.txt", 12), ("dev.txt", 6), ("test.txt", 20)):
        sentences = read_conll(corpus / name)
        write_conll(corpus / name, sentences[::step])
        write_conll(Path("raced", name), sentences[1::step])


INPUT_WRITERS = {"release-1": write_inputs_1, "release-2": write_inputs_2}


def python(*words):
    return subprocess.run([sys.executable, *words], stdout=subprocess.PIPE, check=True).stdout


def write_results(release):
    for words in release.sweeps:
        python("-m", "gemnet", *words)
    python("-m", "gemnet", "tables")
    for name, words in release.models.items():
        python("-m", "gemnet", *words, "--save", f"models/{name}")
        tagged = python("-m", "gemnet", "tag", f"models/{name}", "corpus/test.txt", "--document")
        Path(f"models/{name}.jsonl").write_bytes(tagged)
        if name == release.packaged:
            write_package(f"models/{name}")
        shutil.rmtree(f"models/{name}/code")  # A copy of the release itself.
    python("-c", STOP_AFTER_EPOCH_3, *release.models[HALF_DONE], "--save", "unfinished")


def write_package(model):
    """Keep the wheel's model and the tags that it gives. The rest is a copy of the release."""
    with tempfile.TemporaryDirectory() as folder:
        python("-m", "gemnet", "package", model, "--name", PACKAGE, "--save", f"{folder}/new")
        (wheel,) = Path(folder).glob("new/*.whl")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder)
        shutil.copytree(Path(folder, PACKAGE, "model"), "models/packaged")
    tagged = python("-m", "gemnet", "tag", "models/packaged", "corpus/test.txt", "--document")
    Path("models/packaged.jsonl").write_bytes(tagged)


def without_this_machine(home):
    with closing(sqlite3.connect("runs/mlflow.db")) as database:
        Path("runs/mlflow.sql").write_text("\n".join(database.iterdump()))
    for name in ("runs/cache", "runs/train/cache"):
        shutil.rmtree(name)
    shutil.rmtree("runs/tune", ignore_errors=True)  # Ray's logs, which name the host.
    for path in filter(Path.is_file, list(home.rglob("*"))):
        if path.suffix in (".db", ".lock", ".log") or (
            path.parent.name == "tables" and path.suffix != ".csv"
        ):
            path.unlink()
        elif path.suffix == ".png":
            path.write_bytes(b"")  # Only its name is compared.
        elif bytes(home) in (content := path.read_bytes()):
            path.write_bytes(content.replace(bytes(home), HOME.encode()))


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def pack(archive):
    """Archive the current folder. Files of one name compress best when they are together."""
    with tarfile.open(archive, "w:xz", preset=9 | lzma.PRESET_EXTREME) as file:
        for path in sorted(Path().rglob("*"), key=lambda path: (path.is_file(), path.name, path)):
            file.add(path, recursive=False, filter=anonymous)


if __name__ == "__main__":
    release = RELEASES[sys.argv[1]]
    archive = release.archive
    os.environ["PYTHONPATH"] = str(Path(os.environ["PYTHONPATH"]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        INPUT_WRITERS[release.name]()
        Path("small.yaml").write_text(release.settings)
        write_results(release)
        without_this_machine(Path.cwd())
        pack(archive)
