"""The commands whose results each `release-N.tar.xz` holds. They run in its folder."""

from pathlib import Path
from typing import NamedTuple

HOME = "{home}"
"""Stands for the folder in stored paths."""
HALF_DONE = "two-stage"
"""The model whose training each release also holds as a checkpoint, stopped after epoch 3."""
PACKAGE = "shop_tagger"


class Release(NamedTuple):
    name: str
    settings: str
    """The content of `small.yaml`."""
    sweeps: list[list[str]]
    models: dict[str, list[str]]
    packaged: str = ""
    """The model that it also holds as a package."""

    @property
    def archive(self):
        return Path(__file__).resolve().with_name(f"{self.name}.tar.xz")


SETTINGS = """
words: {dim: 6, char_dim: 4, char_filters: 4}
bilstm: {hidden: 8}
cgr: {dim: 4, hidden: 4}
feedforward: {dim: 12}
subtagger: {hidden: 4, layers: 1, epochs: 2}
robust: {queries: 30, glance: 2}
stage1: {epochs: 2, lr: 0.05}
train: {epochs: 4, batch_size: 8, lr: 0.03, head_lr: 0.03, precision: fp32}
when:
  transformer: {train: {lr: 0.003}}
  fine-tune: {train: {epochs: 2}}
  episodes: {train: {epochs: 2}, ace: {episodes: 3}}
"""
SPACE = "train: {lr: {low: 0.01, high: 0.05}}\n"

ARMS = ["none", "subtagger", "binary", "concat", "concat-2stage", "moe", "moe-2stage", "moe-robust"]
EVERY_ARM = " ".join(f"--arm {arm}" for arm in ARMS)
INPUTS = "--data corpus --gazetteer names.tsv --config small.yaml --seeds 1"
ACE = "--set context.sentences=3 --set augment.times=2 --embedding vectors=vectors.txt"
SWEEPS = [
    f"sweep {study} {INPUTS} --gpus-per-trial 0".split()
    for study in (
        f"ablation --encoder bilstm --encoder bert --unlabelled log.txt {EVERY_ARM}",
        "coverage --encoder bilstm --train-coverage 50",
        "coverage --encoder bilstm --train-coverage 20 --dynamic",
        f"ace --encoder bert --variant ace --variant no-context --variant joined {ACE}",
        "low-resource --encoder bilstm --train-percent 50 --vectors vectors.txt --arm subtagger",
        "transfer --encoder bilstm --target other",
        "search --encoder bilstm --arm none --space space.yaml --trials 1",
    )
]
MODELS = {
    name: f"train {INPUTS} {options} --threads 1".split()
    for name, options in {
        "two-stage": "--arm moe-2stage",
        "robust": "--arm moe-robust --encoder bert --unlabelled log.txt --set context.sentences=3",
        "concatenated": f"--arm subtagger --vectors vectors.txt --embedding frozen=bert {ACE}",
    }.items()
}
RELEASE_1 = Release("release-1", SETTINGS, SWEEPS, MODELS)
"""Commit 7197bf9: every study and arm, with training settings of its own."""

TINY_NETWORK = """
words: {dim: 4, char_dim: 4, char_filters: 4}
bilstm: {hidden: 8}
cgr: {dim: 8, hidden: 8}
feedforward: {dim: 16}
"""
NAMES_AND_NETWORK = "--gazetteer names.tsv --config small.yaml"
RELEASE_2 = Release(
    "release-2",
    TINY_NETWORK,
    sweeps=[
        f"sweep ablation {options} {NAMES_AND_NETWORK} --encoder bilstm --gpus-per-trial 0".split()
        for options in (
            "--data corpus --arm none --arm binary --arm moe-2stage --seeds 2",
            "--data raced --arm none --arm binary --arm concat --seeds auto",
            "--data labelled.txt --arm none --arm concat --seeds 1",
        )
    ],
    models={
        HALF_DONE: f"train --data corpus {NAMES_AND_NETWORK} --arm moe-2stage --threads 1".split()
    },
    packaged=HALF_DONE,
)
"""Commit 4a96c93: ablations that train by the defaults of its `quick` preset."""

RELEASES = {release.name: release for release in (RELEASE_1, RELEASE_2)}
