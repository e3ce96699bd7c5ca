"""What a cluster has and can grow to, against what a trial asks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gemnet.core.errors import InputError

Resources = Mapping[str, float]

CARD_MEMORY, EXCLUSIVE = "card memory", "exclusive card"
"""Beside Ray's own resources of a live node, what torch found there."""


@dataclass(frozen=True)
class Capacity:
    """The resources of a cluster's live nodes, head first, and of those that it may start."""

    nodes: Sequence[Resources]
    growth: Sequence[tuple[Resources | None, int]] = ()
    """Each kind of worker that the autoscaler may start, and how many. None is an unknown size."""

    @property
    def has_several_nodes(self) -> bool:
        return len(self.nodes) > 1 or bool(self.growth)

    @property
    def known(self) -> list[Resources]:
        """The live nodes, and one of each kind that may start and whose size is known."""
        return [*self.nodes, *(node for node, _ in self.growth if node is not None)]

    def fits_now(self, request: Resources) -> bool:
        return any(_fit(node, request) for node in self.nodes)

    def request(self, cpus: int, gpus: float | None) -> dict[str, float]:
        """A trial's resources. Ray would keep a trial that fits no node pending for ever."""
        known = self.known
        if gpus is None:
            gpus = 1 if any(node.get("GPU") for node in known) else 0
        request = {"CPU": cpus, "GPU": gpus}
        unknown = sum(count for node, count in self.growth if node is None)
        if len(self.nodes) > unknown and not any(_fit(node, request) for node in known):
            sizes = {
                f"{node.get('CPU', 0):g} CPUs and {node.get('GPU', 0):g} GPUs" for node in known
            }
            raise InputError(
                f"a trial asks for {cpus} CPUs and {gpus:g} GPUs, which no node has or can have "
                f"({'; '.join(sorted(sizes))}). Lower --cpus-per-trial or --gpus-per-trial."
            )
        return request

    def slots(self, request: Resources) -> int:
        """How many trials to submit at once. The autoscaler starts nodes for those that wait."""
        now = sum(_fit(node, request) for node in self.nodes)
        grown = sum(count * (_fit(node, request) if node else 1) for node, count in self.growth)
        return max(1, now, grown + (_fit(self.nodes[0], request) if self.nodes else 0))


def growth_of(config: Mapping[str, Any]) -> list[tuple[Resources | None, int]]:
    """From the config that `ray up` leaves on the head."""
    limit = config.get("max_workers", 2)
    growth = []
    for name, kind in config.get("available_node_types", {}).items():
        count = min(
            limit, kind.get("max_workers", 0 if name == config["head_node_type"] else limit)
        )
        resources = kind.get("resources", {})
        if count:
            growth.append((resources if "CPU" in resources else None, count))
    return growth


def _fit(node: Resources, request: Resources) -> int:
    by_cpus = int(node.get("CPU", 0) // request["CPU"])
    if not request["GPU"]:
        return by_cpus
    return min(by_cpus, int(node.get("GPU", 0)) * math.floor(1 / request["GPU"] + 1e-9))
