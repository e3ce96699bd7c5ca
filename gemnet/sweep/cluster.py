"""A sweep's Ray cluster: its nodes, their usable GPUs, and how many trials fit on them."""

import logging
import math
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gemnet.core.errors import InputError
from gemnet.core.storage import FolderStorage, Storage
from gemnet.sweep.autoscaler import Growth, read_growth
from gemnet.sweep.gpu import Gpu, find_gpu
from gemnet.sweep.placement import Placement
from gemnet.sweep.ray_start import is_connected, using_ray

log = logging.getLogger(__name__)

Resources = Mapping[str, float]

PROBE_SECONDS = 120
GPU_MEMORY, EXCLUSIVE = "GPU memory", "exclusive GPU"
"""What torch found on a live node. They are listed beside Ray's own resources of it."""


def live_nodes() -> list[dict[str, Any]]:
    """Return Ray's records of the live nodes, with the head first."""
    import ray

    nodes = [node for node in ray.nodes() if node["Alive"]]
    return sorted(nodes, key=lambda node: "node:__internal_head__" not in node["Resources"])


def on_node(node_id: str) -> dict[str, str]:
    """Return the label selector that places Ray's work on this node."""
    return {"ray.io/node-id": node_id}


@dataclass(frozen=True)
class Capacity:
    """The resources of a cluster's live nodes, head first, and of those that it may start."""

    nodes: Sequence[Resources]
    growth: Growth = ()

    @property
    def has_several_nodes(self) -> bool:
        return len(self.nodes) > 1 or bool(self.growth)

    @property
    def known(self) -> list[Resources]:
        """The live nodes, and one of each kind that may start and whose size is known."""
        return [*self.nodes, *(node for node, _ in self.growth if node is not None)]

    def fits_now(self, request: Resources) -> bool:
        return any(_trials_on(node, request) for node in self.nodes)

    def request(self, cpus: int, gpus: float | None) -> dict[str, float]:
        """Return a trial's resources. Raise if no node fits them, since Ray would wait for ever."""
        known = self.known
        if gpus is None:
            gpus = 1 if any(node.get("GPU") for node in known) else 0
        request = {"CPU": cpus, "GPU": gpus}
        unknown = sum(count for node, count in self.growth if node is None)
        if len(self.nodes) > unknown and not any(_trials_on(node, request) for node in known):
            sizes = {
                f"{node.get('CPU', 0):g} CPUs and {node.get('GPU', 0):g} GPUs" for node in known
            }
            raise InputError(
                f"a trial asks for {cpus} CPUs and {gpus:g} GPUs, which no node has or can have "
                f"({'; '.join(sorted(sizes))}). Lower --cpus-per-trial or --gpus-per-trial."
            )
        return request

    def slots(self, request: Resources) -> int:
        """Count the trials to submit at once. The autoscaler starts nodes for those that wait."""
        now = sum(_trials_on(node, request) for node in self.nodes)
        grown = sum(n * (_trials_on(node, request) if node else 1) for node, n in self.growth)
        return max(1, now, grown + (_trials_on(self.nodes[0], request) if self.nodes else 0))


def _trials_on(node: Resources, request: Resources) -> int:
    by_cpus = int(node.get("CPU", 0) // request["CPU"])
    if not request["GPU"]:
        return by_cpus
    return min(by_cpus, int(node.get("GPU", 0)) * math.floor(1 / request["GPU"] + 1e-9))


class Nodes:
    """The live nodes, less the GPUs that torch cannot use there.

    Ray counts any maker's GPU, whatever its driver, so torch is asked once on each node.
    """

    def __init__(self, *, wants_gpus: bool) -> None:
        self._wants_gpus = wants_gpus
        self._probes: dict[str, Any] = {}
        self._gpus: dict[str, Gpu] = {}
        self._avoided: set[str] = set()

    def resources(self, wait: float = 0) -> list[Resources]:
        """Return each node's resources. Ray's count stands if torch has not answered in `wait`."""
        nodes = live_nodes()
        if self._wants_gpus:
            with_gpus = {node["NodeID"]: node for node in nodes if node["Resources"].get("GPU")}
            self._probe(list(with_gpus), wait)
            self._avoid_faulty(with_gpus)
        return [self._usable(node) for node in nodes]

    @property
    def selector(self) -> dict[str, str]:
        """The label selector that keeps work away from the GPUs that are left out."""
        return on_node(f"!in({','.join(sorted(self._avoided))})") if self._avoided else {}

    def _probe(self, ids: list[str], wait: float) -> None:
        import ray

        for id_ in ids:
            if id_ not in self._gpus and id_ not in self._probes:
                probe = ray.remote(num_cpus=0, max_calls=1, label_selector=on_node(id_))(find_gpu)
                self._probes[id_] = probe.remote()
        if asked := {self._probes[id_]: id_ for id_ in ids if id_ in self._probes}:
            for answer in ray.wait(list(asked), num_returns=len(asked), timeout=wait)[0]:
                del self._probes[asked[answer]]
                try:
                    self._gpus[asked[answer]] = ray.get(answer)
                except ray.exceptions.RayError:  # A trial there will meet it too, and name it.
                    self._gpus[asked[answer]] = Gpu()

    def _avoid_faulty(self, nodes: dict[str, Any]) -> None:
        """Leave out faulty GPUs. If no driver works, trials fail instead of wasting GPU nodes."""
        gpus = {id_: self._gpus[id_] for id_ in nodes if id_ in self._gpus}
        any_works = any(gpu.memory for gpu in gpus.values())
        for id_, gpu in gpus.items():
            if gpu.fault and (gpu.is_foreign or any_works) and id_ not in self._avoided:
                self._avoided.add(id_)
                address = nodes[id_]["NodeManagerAddress"]
                log.warning("the GPU of node %s is left out: %s", address, gpu.fault)

    def _usable(self, node: dict[str, Any]) -> Resources:
        if node["NodeID"] in self._avoided:
            return node["Resources"] | {"GPU": 0}
        gpu = self._gpus.get(node["NodeID"], Gpu())
        return node["Resources"] | {GPU_MEMORY: gpu.memory, EXCLUSIVE: gpu.is_exclusive}


@dataclass(frozen=True)
class Cluster:
    """A connected Ray cluster, and what each trial asks of it."""

    request: Resources
    packs: bool
    """Whether a share of the request's one GPU is to be chosen for each trial."""
    nodes: Nodes
    growth: Growth
    worker_home: str | None
    """The real HOME, where this sweep started its workers under a stand-in."""

    def capacity(self) -> Capacity:
        """Look at the nodes that are alive now."""
        return Capacity(self.nodes.resources(), self.growth)


@contextmanager
def connect(placement: Placement, storage: Storage) -> Iterator[Cluster]:
    """Join or start Ray. Refuse trials that fit no node, and nodes that share no storage."""
    is_joined, gpus = bool(placement.address) or is_connected(), placement.gpus_per_trial
    with using_ray(placement.address):
        growth, home = (read_growth(), None) if is_joined else ([], str(Path.home()))
        if growth or len(live_nodes()) > 1:
            _require_shared(placement, storage)
        nodes = Nodes(wants_gpus=gpus != 0)
        capacity = Capacity(nodes.resources(wait=PROBE_SECONDS), growth)
        request = capacity.request(placement.cpus_per_trial, gpus)
        if not request["GPU"]:
            nodes = Nodes(wants_gpus=False)  # No node is then avoided for its GPU.
        yield Cluster(request, gpus is None and bool(request["GPU"]), nodes, growth, home)


def _require_shared(placement: Placement, storage: Storage) -> None:
    """Raise unless every live node sees the storage. A later node's trial gives the same advice."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    if placement.storage is None:
        raise InputError(
            "the cluster has or can have several nodes, but no storage that they share. "
            "Give --storage s3://BUCKET/PREFIX, or a folder that every node mounts."
        )
    if not isinstance(storage, FolderStorage):
        return
    marker = storage.root / f"probe-{uuid.uuid4().hex}"
    marker.mkdir(parents=True)
    try:
        look = ray.remote(num_cpus=0, max_calls=1)(lambda path: Path(path).exists())
        probes = {
            look.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
            ).remote(str(marker)): node["NodeManagerAddress"]
            for node in live_nodes()
        }
        answered, _ = ray.wait(list(probes), num_returns=len(probes), timeout=PROBE_SECONDS)
        if blind := sorted(probes[probe] for probe in answered if not ray.get(probe)):
            raise InputError(
                f"--storage {placement.storage}: this is not the same folder on "
                f"{', '.join(blind)}. Give a folder that every node mounts at this path, "
                "or s3://BUCKET/PREFIX."
            )
    finally:
        marker.rmdir()
