"""What a sweep needs of its Ray cluster: resources, and storage that all nodes share."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from gemnet.core.errors import InputError
from gemnet.core.storage import FolderStorage, Storage
from gemnet.sweep.capacity import Capacity, Resources, growth_of
from gemnet.sweep.nodes import PROBE_SECONDS, Nodes
from gemnet.sweep.placement import Placement
from gemnet.sweep.ray_start import BOOTSTRAP_CONFIG, is_connected, using_ray


@dataclass(frozen=True)
class Cluster:
    """A connected Ray, and what each trial asks of it."""

    request: Resources
    packs: bool
    """Whether the request's one GPU is only the most: each trial's share is to be chosen."""
    nodes: Nodes
    growth: list[tuple[Resources | None, int]]
    worker_home: str | None
    """The HOME for workers that this sweep started under another."""

    def capacity(self) -> Capacity:
        """By the nodes that are alive now."""
        return Capacity(self.nodes.resources(), self.growth)


@contextmanager
def connect(placement: Placement, storage: Storage) -> Iterator[Cluster]:
    """Join or start Ray. Refuses trials that fit no node, and nodes that share no storage."""
    is_joined, gpus = bool(placement.address) or is_connected(), placement.gpus_per_trial
    with using_ray(placement.address):
        growth, home = (read_growth(), None) if is_joined else ([], str(Path.home()))
        if Capacity(Nodes(wants_gpus=False).resources(), growth).has_several_nodes:
            _require_shared(placement, storage)
        nodes = Nodes(wants_gpus=gpus != 0)
        capacity = Capacity(nodes.resources(wait=PROBE_SECONDS), growth)
        request = capacity.request(placement.cpus_per_trial, gpus)
        if not request["GPU"]:
            nodes = Nodes(wants_gpus=False)  # None is avoided for its GPU.
        yield Cluster(request, gpus is None and bool(request["GPU"]), nodes, growth, home)


def read_growth() -> list[tuple[Resources | None, int]]:
    path = Path.home() / BOOTSTRAP_CONFIG
    return growth_of(yaml.safe_load(path.read_text()) or {}) if path.exists() else []


def _require_shared(placement: Placement, storage: Storage) -> None:
    """Nodes that start later are not asked here. A trial on one fails with the same advice."""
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
            for node in ray.nodes()
            if node["Alive"]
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
