"""Packing trials onto the cluster: each one's memory, its share of a GPU, and room for one more."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from gemnet.inputs.batching import INFERENCE_WORDS, MAX_TRAINING_WORDS
from gemnet.inputs.prepared import Prepared
from gemnet.sweep.cluster import EXCLUSIVE, GPU_MEMORY, Capacity, Cluster, Resources
from gemnet.sweep.gpu import CONTEXT_BYTES

GB = 2**30
MOST_ON_A_GPU = 16
ASSUMED_GPU_GB = 15
"""Used until a node has reported its own. It is a T4, the smallest GPU that clouds commonly let."""
PER_WEIGHT = 20
"""Bytes for the weight, its gradient, Adam's two moments, and a copy or a cast."""
PER_STATE = 80
"""Bytes that a layer holds for each unit of its width and each word or piece, in fp32."""
SLACK = 1.25
"""The allowance for the gaps between the allocator's blocks."""
PROCESS_BYTES = 2 * GB
"""What Python, torch and CUDA's libraries take of the node's own memory."""


@dataclass(frozen=True)
class Footprint:
    """A trial's memory in whole GB, so that similar trials get one share and can reuse a worker."""

    gpu: int
    host: int


@dataclass(frozen=True)
class Share:
    """One of `parts` equal parts of a GPU, for a trial of this footprint."""

    parts: int
    need: Footprint
    reason: str = ""

    @property
    def gpus(self) -> float:
        """The share as Ray takes it, rounded down so that all the parts fit."""
        return math.floor(10_000 / self.parts) / 10_000

    def __str__(self) -> str:
        return f"1/{self.parts} of a GPU" if self.parts > 1 else "a whole GPU"


@dataclass(frozen=True)
class Request:
    """What one trial asks of Ray."""

    resources: Resources
    selector: dict[str, str]
    share: Share | None = None
    """None where the user gave the share, or there is no GPU."""

    @property
    def can_grow(self) -> bool:
        return self.share is not None and self.share.parts > 1


class Allotment:
    """Gives every trial the user's request, or else a share of a GPU that is chosen for it."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.packing = cluster, Packing(cluster.request["CPU"])
        self._announced: set[float] = set()
        self.recount()

    def recount(self) -> None:
        """Look again at which nodes are alive."""
        self.capacity, self._selector = self.cluster.capacity(), self.cluster.nodes.selector

    def has_room(self, taken: Iterable[Request]) -> bool:
        """Say whether the smallest trial would fit, since the next is unknown until it is drawn."""
        requests = [*taken, self._request(Footprint(gpu=1, host=1))]
        return sum(1 / self.capacity.slots(request.resources) for request in requests) < 1 + 1e-9

    def request(self, trial: Prepared, say: Callable[[str], None]) -> Request:
        """Choose a trial's resources. Each size of request is announced once."""
        request = self._request(footprint_of(trial))
        cpus, gpus = request.resources["CPU"], request.resources["GPU"]
        if gpus not in self._announced:
            self._announced.add(gpus)
            each = f"{cpus} CPU{'s' if cpus > 1 else ''}"
            if request.share:
                each += f" and {request.share} (a trial {request.share.reason})"
            elif gpus:
                each += f" and {gpus:g} GPU"
            slots = self.capacity.slots(request.resources)
            say(f"Running up to {slots} at once, each with {each}.")
        return request

    def enlarged(self, request: Request) -> Request:
        """Return a larger request for a trial that ran out of memory, and `can_grow`."""
        assert request.share
        return self._with(self.packing.enlarged(request.share))

    def _request(self, need: Footprint) -> Request:
        if not self.cluster.packs:
            return Request(self.cluster.request, self._selector)
        return self._with(self.packing.share(self.capacity, need))

    def _with(self, share: Share) -> Request:
        return Request({**self.cluster.request, "GPU": share.gpus}, self._selector, share)


class Packing:
    """Puts as many trials on a GPU as its memory and its node's cores and memory allow."""

    def __init__(self, cpus: float, trials: int = 1) -> None:
        self._whole, self._trials = {"CPU": cpus, "GPU": 1}, trials
        self._most_parts: dict[int, int] = {}
        """By the footprint of a trial that ran out of memory. No larger trial is given less."""

    def expect(self, trials: int, capacity: Capacity) -> None:
        """Plan for this many trials, so that they are spread over all the GPUs."""
        # One GPU leaves nothing to spread, and a larger share would need new workers.
        self._trials = trials if capacity.slots(self._whole) > 1 else max(trials, self._trials)

    def share(self, capacity: Capacity, need: Footprint) -> Share:
        """Choose a share that suits every node, since Ray chooses among them."""
        nodes = [node for node in capacity.known if node.get("GPU")]
        measured = [node[GPU_MEMORY] / GB for node in nodes if node.get(GPU_MEMORY)]
        memory = min(measured, default=ASSUMED_GPU_GB)
        size = f"a GPU's {memory:.0f} GB" if measured else f"an assumed {memory} GB"
        limits = [(memory / need.gpu, "the GPU's memory")]
        for node in nodes:
            limits += self._limits_of(node, need)
        # Ray fills one GPU before the next, which would leave others idle.
        limits.append((math.ceil(self._trials / capacity.slots(self._whole)), "the few trials"))
        limits.append((MOST_ON_A_GPU, f"the most for a GPU, {MOST_ON_A_GPU}"))
        for footprint, parts in self._most_parts.items():
            if footprint <= need.gpu:
                limits.append((parts, "a trial that ran out of memory"))
        most, limit = min(limits, key=lambda limit: int(limit[0]))
        reason = f"needs about {need.gpu} GB of {size}; limited by {limit}"
        return Share(max(1, int(most)), need, reason)

    def enlarged(self, share: Share) -> Share:
        """Return at least twice this share, and remember that it was too small."""
        parts, need = share.parts // 2, share.need.gpu
        # A new dict, since another thread may be choosing a share.
        self._most_parts = self._most_parts | {need: min(parts, self._most_parts.get(need, parts))}
        return replace(share, parts=parts)

    def _limits_of(self, node: Resources, need: Footprint) -> list[tuple[float, str]]:
        if node.get("CPU", 0) < self._whole["CPU"]:  # No trial runs there.
            return []
        limits = [(node["CPU"] / self._whole["CPU"] / node["GPU"], "the node's cores")]
        if "memory" in node:
            limits.append((node["memory"] / GB / need.host / node["GPU"], "the node's memory"))
        if node.get(EXCLUSIVE):
            limits.append((1, "the GPU's exclusive compute mode"))
        return limits


def footprint_of(trial: Prepared) -> Footprint:
    """Estimate a trial's memory. The node's own also holds a checkpoint while it is written."""
    gpu = CONTEXT_BYTES + SLACK * max(training_bytes(trial), _inference_bytes(trial))
    host = PROCESS_BYTES + 16 * _weights(trial)
    return Footprint(math.ceil(gpu / GB), math.ceil(host / GB))


def training_bytes(trial: Prepared) -> int:
    """Estimate the tensors of a training step on the largest batch."""
    train, width = trial.train, _encoder_sizes(trial)[1]
    longest = train.sizes if train.windows is None else train.windows[:, 1] - train.windows[:, 0]
    pieces = min(trial.batch_size * int(longest.max()), MAX_TRAINING_WORDS)
    # A transformer's layer has 12 * width**2 weights.
    layer_widths = trial.encoder_weights // (12 * width) + width if width else 0
    return PER_WEIGHT * _weights(trial) + PER_STATE * pieces * (layer_widths + _head_width(trial))


def _inference_bytes(trial: Prepared) -> int:
    """Estimate inference, whose batches are larger but which holds one layer at a time."""
    widths = [_encoder_sizes(trial)[1], _head_width(trial) // 2]
    states = PER_STATE * INFERENCE_WORDS["cuda"] * max(widths)
    embeddings = sum(max(4 * f.layer_weights, f.weight_bytes) for f in trial.sources.values())
    return PER_WEIGHT * _weights(trial) + states + embeddings


def _weights(trial: Prepared) -> int:
    config, lexicon = trial.config, trial.shape.lexicon
    table = math.prod(_encoder_sizes(trial))
    if lexicon and config.words:
        table += len(lexicon.words) * config.words.dim
    inputs = sum(embedding.width for embedding in trial.shape.embeddings)
    lstms = [section.hidden for section in (config.bilstm, config.cgr, config.subtagger) if section]
    head = sum(8 * hidden * (2 * hidden + inputs) for hidden in lstms)
    head += config.feedforward.layers * config.feedforward.dim**2
    return trial.encoder_weights + table + head


def _head_width(trial: Prepared) -> int:
    """Return the width of all that is no transformer, as if it were one layer."""
    config, shape = trial.config, trial.shape
    width = config.feedforward.layers * config.feedforward.dim // 4
    width += min(2 * len(shape.labels) + 1, 33) ** 2  # The CRF's scan, which takes few tags only.
    width += sum(section.hidden for section in (config.bilstm, config.cgr) if section)
    width += sum(embedding.width for embedding in shape.embeddings) // 4
    if config.words:
        width += 2 * config.words.char_filters
    if config.subtagger:
        width += shape.max_span * config.subtagger.hidden
    return width


def _encoder_sizes(trial: Prepared) -> tuple[int, int]:
    """Return a transformer's number of word pieces, and its width."""
    if not trial.config.transformer:
        return 0, 0
    config = json.loads(Path(trial.encoder.folder, "config.json").read_bytes())
    names = ("hidden_size", "d_model", "dim", "n_embd")
    return config.get("vocab_size", 0), next((config[n] for n in names if n in config), 768)
