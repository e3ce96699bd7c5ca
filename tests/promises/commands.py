"""The commands whose results `release-1.tar.xz` holds. They run in its folder."""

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
HALF_DONE = "two-stage"
HOME = "{home}"
"""Stands for the folder in stored paths."""
