"""A cluster's live nodes, less the GPUs that torch cannot use there."""

import logging
from typing import Any

from gemnet.sweep.capacity import CARD_MEMORY, EXCLUSIVE, Resources
from gemnet.sweep.devices import Card, find_card

log = logging.getLogger(__name__)

PROBE_SECONDS = 120


class Nodes:
    """Ray counts any maker's GPU, whatever its driver. So torch is asked, once on each node."""

    def __init__(self, *, wants_gpus: bool) -> None:
        self._wants_gpus = wants_gpus
        self._probes: dict[str, Any] = {}
        self._cards: dict[str, Card] = {}
        self._avoided: set[str] = set()

    def resources(self, wait: float = 0) -> list[Resources]:
        """The head first. A new node that has not answered within `wait` is taken at its word."""
        import ray

        nodes = [node for node in ray.nodes() if node["Alive"]]
        nodes.sort(key=lambda node: "node:__internal_head__" not in node["Resources"])
        if self._wants_gpus:
            with_gpus = {node["NodeID"]: node for node in nodes if node["Resources"].get("GPU")}
            self._probe(list(with_gpus), wait)
            self._avoid_faulty(with_gpus)
        return [self._usable(node) for node in nodes]

    @property
    def selector(self) -> dict[str, str]:
        """Ray's label selector for work that needs a GPU."""
        avoided = ",".join(sorted(self._avoided))
        return {"ray.io/node-id": f"!in({avoided})"} if avoided else {}

    def _probe(self, ids: list[str], wait: float) -> None:
        import ray

        for id_ in ids:
            if id_ not in self._cards and id_ not in self._probes:
                here = {"ray.io/node-id": id_}
                probe = ray.remote(num_cpus=0, max_calls=1, label_selector=here)(find_card)
                self._probes[id_] = probe.remote()
        if asked := {self._probes[id_]: id_ for id_ in ids if id_ in self._probes}:
            for answer in ray.wait(list(asked), num_returns=len(asked), timeout=wait)[0]:
                del self._probes[asked[answer]]
                try:
                    self._cards[asked[answer]] = ray.get(answer)
                except ray.exceptions.RayError:  # A trial there will meet it too, and name it.
                    self._cards[asked[answer]] = Card()

    def _avoid_faulty(self, nodes: dict[str, Any]) -> None:
        """Where no driver works, trials are left to fail: a GPU node is too dear for CPU work."""
        cards = {id_: self._cards[id_] for id_ in nodes if id_ in self._cards}
        any_works = any(card.memory for card in cards.values())
        for id_, card in cards.items():
            if card.fault and (card.is_foreign or any_works) and id_ not in self._avoided:
                self._avoided.add(id_)
                address = nodes[id_]["NodeManagerAddress"]
                log.warning("the GPU of node %s is left out: %s", address, card.fault)

    def _usable(self, node: dict[str, Any]) -> Resources:
        if node["NodeID"] in self._avoided:
            return node["Resources"] | {"GPU": 0}
        card = self._cards.get(node["NodeID"], Card())
        return node["Resources"] | {CARD_MEMORY: card.memory, EXCLUSIVE: card.is_exclusive}
