"""Choosing each trial's share of a GPU."""

import math
from dataclasses import dataclass

from gemnet.sweep.capacity import CARD_MEMORY, EXCLUSIVE, Capacity, Resources
from gemnet.sweep.footprint import GB, Footprint

MOST_ON_A_CARD = 16
ASSUMED_CARD_GB = 15
"""Until a node has told of its own. It is a T4, the smallest card that clouds commonly let."""


@dataclass(frozen=True)
class Share:
    """One of `parts` equal parts of a card."""

    parts: int
    reason: str = ""

    @property
    def gpus(self) -> float:
        """Rounded down to Ray's precision, so that all the parts fit."""
        return math.floor(10_000 / self.parts) / 10_000

    def __str__(self) -> str:
        return f"1/{self.parts} of a GPU" if self.parts > 1 else "a whole GPU"


class Packing:
    """As many trials on a card as its memory and its node's cores and memory allow."""

    def __init__(self, cpus: float, trials: int) -> None:
        self._whole, self._trials = {"CPU": cpus, "GPU": 1}, trials
        self._most_parts: dict[int, int] = {}
        """By the estimate of a trial that ran out of memory. No larger trial is given less."""

    def share(self, capacity: Capacity, need: Footprint) -> Share:
        """One that suits every node, since Ray chooses among them."""
        nodes = [node for node in capacity.known if node.get("GPU")]
        measured = [node[CARD_MEMORY] / GB for node in nodes if node.get(CARD_MEMORY)]
        card = min(measured, default=ASSUMED_CARD_GB)
        size = f"a card's {card:.0f} GB" if measured else f"an assumed {card} GB"
        limits = [(card / need.card, "the card's memory")]
        for node in nodes:
            limits += self._limits_of(node, need)
        # Ray fills one card before the next, which would leave others idle.
        limits.append((math.ceil(self._trials / capacity.slots(self._whole)), "the few trials"))
        limits.append((MOST_ON_A_CARD, f"the most for a card, {MOST_ON_A_CARD}"))
        for estimate, parts in self._most_parts.items():
            if estimate <= need.card:
                limits.append((parts, "a trial that ran out of memory"))
        most, limit = min(limits, key=lambda limit: int(limit[0]))
        return Share(max(1, int(most)), f"needs about {need.card} GB of {size}; limited by {limit}")

    def enlarged(self, share: Share, need: Footprint) -> Share:
        """For a trial that ran out of memory in `share`: at least twice as much."""
        parts = share.parts // 2
        self._most_parts[need.card] = min(parts, self._most_parts.get(need.card, parts))
        return Share(parts)

    def _limits_of(self, node: Resources, need: Footprint) -> list[tuple[float, str]]:
        if node.get("CPU", 0) < self._whole["CPU"]:  # No trial runs there.
            return []
        limits = [(node["CPU"] / self._whole["CPU"] / node["GPU"], "the node's cores")]
        if "memory" in node:
            limits.append((node["memory"] / GB / need.host / node["GPU"], "the node's memory"))
        if node.get(EXCLUSIVE):
            limits.append((1, "the card's exclusive compute mode"))
        return limits
