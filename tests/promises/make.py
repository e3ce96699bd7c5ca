"""Writes `release-1.tar.xz`, with the code of commit 7197bf9 first on PYTHONPATH.

git worktree add ../release 7197bf9
PYTHONPATH=../release python tests/promises/make.py
"""

import json
import os
import shutil
import sqlite3
import string
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from commands import HALF_DONE, HOME, MODELS, SETTINGS, SPACE, SWEEPS
from surface import offered
from transformers import BertConfig, BertModel, BertTokenizer

from gemnet.data.conll import read_conll, write_conll
from gemnet.data.demo import write_demo

STOP_AFTER_EPOCH_3 = """
import os
from gemnet.cli import main
from gemnet.training.checkpoint import Checkpoint
Checkpoint._tell = lambda self: len(self.position.epochs) == 3 and os._exit(0)
main()
"""


def write_inputs():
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
    Path("small.yaml").write_text(SETTINGS)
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


def python(*words):
    return subprocess.run([sys.executable, *words], stdout=subprocess.PIPE, check=True).stdout


def write_results():
    for words in SWEEPS:
        python("-m", "gemnet", *words)
    python("-m", "gemnet", "tables")
    for name, words in MODELS.items():
        python("-m", "gemnet", *words, "--save", f"models/{name}")
        tagged = python("-m", "gemnet", "tag", f"models/{name}", "corpus/test.txt", "--document")
        Path(f"models/{name}.jsonl").write_bytes(tagged)
        shutil.rmtree(f"models/{name}/code")  # A copy of the release itself.
    python("-c", STOP_AFTER_EPOCH_3, *MODELS[HALF_DONE], "--save", "unfinished")
    Path("offered.json").write_text(json.dumps(offered(), indent=0))


def without_this_machine(home):
    with closing(sqlite3.connect("runs/mlflow.db")) as database:
        Path("runs/mlflow.sql").write_text("\n".join(database.iterdump()))
    for name in ("runs/cache", "runs/train/cache"):
        shutil.rmtree(name)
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


if __name__ == "__main__":
    archive = Path(__file__).resolve().with_name("release-1.tar.xz")
    os.environ["PYTHONPATH"] = str(Path(os.environ["PYTHONPATH"]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs()
        write_results()
        without_this_machine(Path.cwd())
        with tarfile.open(archive, "w:xz") as file:
            file.add(".", filter=anonymous)
