"""The entries of each type in a gazetteer (paper, table 13)."""

from collections.abc import Collection
from itertools import islice
from typing import TypedDict

import numpy as np

from gemnet.data.sentence import normalise

EXAMPLES = 3


class TypeStats(TypedDict):
    entries: int
    distinct_names: int
    """Whatever their letter case."""
    examples: list[str]


def type_stats(names: Collection[str]) -> TypeStats:
    # A set of the names themselves would take ten times the memory.
    hashes = np.fromiter((hash(normalise(name, True)) for name in names), np.int64, len(names))
    hashes.sort()
    spread = islice(names, 0, None, max(1, len(names) // EXAMPLES))
    return TypeStats(
        entries=len(names),
        distinct_names=len(names) - int((hashes[1:] == hashes[:-1]).sum()),
        examples=list(dict.fromkeys(islice(spread, EXAMPLES))),
    )
