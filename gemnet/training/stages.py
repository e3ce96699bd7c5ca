"""One training from start to end: the sub-tagger, the frozen stage, then everything together."""

from pathlib import Path

from safetensors import safe_open
from torch import nn

from gemnet.model.experts.bilstm import BiLstmExpert
from gemnet.model.experts.transformer import load_transformer
from gemnet.model.network import Network
from gemnet.storage import digest
from gemnet.training.checkpoint import Checkpoint
from gemnet.training.episodes import run_episodes
from gemnet.training.events import Listener, Progress
from gemnet.training.examples import Examples, Stored
from gemnet.training.hardware import Hardware
from gemnet.training.inference import OnShare, store_outputs
from gemnet.training.loop import Stage, Trainer, seed_all
from gemnet.training.outcome import WEIGHTS
from gemnet.training.prepared import Prepared
from gemnet.training.subtagger import train_subtagger
from gemnet.training.vector_cache import with_embeddings

EXPERT_INPUTS = ("words", "embeddings", "pieces")


def new_network(trial: Prepared, hardware: Hardware) -> Network:
    seed_all(trial.seed)
    transformer = load_transformer(trial.encoder.folder) if trial.config.transformer else None
    network = Network(trial.config, trial.shape, transformer)
    if trial.selection and isinstance(network.word_expert, BiLstmExpert):
        with safe_open(trial.selection.folder / WEIGHTS, "pt") as file:
            network.word_expert.select(file.get_tensor("word_expert.selected"))
    return network.to(hardware.device)


def train(
    network: Network,
    trial: Prepared,
    hardware: Hardware,
    checkpoint: Checkpoint,
    scratch: Path,
    listener: Listener,
) -> None:
    """Leaves `network` with its best weights. `scratch` takes arrays that no other trial reads."""
    config = trial.config
    splits = {"train": trial.train, "dev": trial.dev}

    def reporter(phase: str, split: str = "train") -> OnShare:
        return lambda share: listener(Progress(phase, share if split == "train" else 1))

    wanted = list(trial.sources) if config.ace else network.word_expert.in_use()
    splits = with_embeddings(trial, splits, wanted, hardware, reporter("embeddings"))

    if network.subtagger is not None and trial.phrases and config.subtagger:
        subtagger, on_share = network.subtagger, reporter("sub-tagger")
        train_subtagger(
            subtagger, trial.phrases, config.subtagger, hardware, trial.seed, checkpoint, on_share
        )
        for name, split in splits.items():
            inputs, folder = split.only("phrase_words"), scratch / f"spans-{name}"
            on_share = reporter("span features", name)
            stored = store_outputs(subtagger.span_features, inputs, hardware, folder, on_share)
            splits[name] = split.swap(["phrase_words"], span_features=stored)

    expert, transitions = network.word_expert, network.decoder.transitions
    head = _parameters_except(network, expert, transitions)
    metric = config.ace.metric if config.ace else "ner_f1"
    trainer = Trainer(network, config.train, hardware, trial.seed, checkpoint, listener, metric)

    if (first := config.stage1) and not checkpoint.is_past(1):
        frozen = {}
        for name, split in splits.items():
            inputs = split.only(*EXPERT_INPUTS)
            folder = _shared_folder(trial, inputs, hardware) or scratch / f"states-{name}"
            on_share = reporter("frozen vectors", name)
            stored = store_outputs(expert.eval(), inputs, hardware, folder, on_share)
            frozen[name] = split.swap(EXPERT_INPUTS, word_states=stored)
        rates = [(head, first.lr), ([*transitions.parameters()], first.crf_lr or first.lr)]
        trainer.run(Stage(1, "stage 1", first, rates, frozen["train"], frozen["dev"]))

    head_lr = config.train.head_lr or config.train.lr
    rates = [
        ([*expert.parameters()], config.train.lr),
        (head, head_lr),
        ([*transitions.parameters()], config.train.crf_lr or head_lr),
    ]
    stage = Stage(2, "training", config.train, rates, splits["train"], splits["dev"])
    if config.ace:
        run_episodes(trainer, stage, config.ace)
    else:
        trainer.run(stage)


def _shared_folder(trial: Prepared, inputs: Examples, hardware: Hardware) -> Path | None:
    """A pretrained expert's frozen vectors are the same for every arm and seed."""
    pieces = inputs.columns.get("pieces")
    if not (isinstance(pieces, Stored) and trial.config.transformer):
        return None
    key = digest(pieces.folder.name, hardware.describe(), trial.config.transformer.compile)
    return trial.cache / f"states-{key}"


def _parameters_except(network: Network, *parts: nn.Module) -> list[nn.Parameter]:
    excluded = {id(parameter) for part in parts for parameter in part.parameters()}
    return [parameter for parameter in network.parameters() if id(parameter) not in excluded]
