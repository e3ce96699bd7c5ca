"""Measure the processor time of the costliest requests that fit in the server's limit.

Each request is timed at a quarter of the limit and at the limit, so linear time shows as a ratio
near 4. The model may be a saved or a packaged one: the server calls the same `Tagger`.
"""

import argparse
import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from gemnet import InputError, Tagger
from gemnet.tagger.server import MAX_BYTES, answer

Request = tuple[list[Any], list[Any]]
"""The texts and the extra names."""


def distinct_marks(count: int) -> list[str]:
    return [chr(0x40000 + at) for at in range(count)]


def nested_names(size: int) -> list[str]:
    return ["a " * words for words in range(1, min(500, int((size / 4) ** 0.5)))]


REQUESTS: dict[str, Callable[[int], Request]] = {
    "ordinary words": lambda size: (["play the news now " * (size // 18)], []),
    "one-letter words": lambda size: (["a " * (size // 2)], []),
    "full stops": lambda size: (["." * size], []),
    "combining marks": lambda size: (["a" + "\u0301\u0316" * (size // 4)], []),
    "invisible characters": lambda size: (["a" + "\ufe0f\u200b" * (size // 6)], []),
    "a word of distinct marks": lambda size: ([["".join(distinct_marks(size // 4))]], []),
    "names of distinct marks": lambda size: (["a"], distinct_marks(size // 7)),
    "names that are prefixes": lambda size: (["a " * (size // 4)], nested_names(size)),
    "a name that almost matches": lambda size: (
        ["a " * 2_000] * (size // 4_010),
        ["a " * 499 + "b"],
    ),
    "long names": lambda size: (["a"], [f"{at:04}" + "." * 990 for at in range(size // 1_000)]),
    "one name with many ids": lambda size: (
        ["ann " * (size // 8)],
        [{"name": "ann", "id": at} for at in range(size // 54)],
    ),
}


def measure(tagger: Tagger, request: Request) -> tuple[float, str]:
    """Return the seconds, and whether the request was answered or refused."""
    texts, names = request
    fields = {"texts": texts, "extra_names": {tagger.gazetteer_types[0]: names} if names else None}
    body = json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode()
    assert len(body) <= MAX_BYTES
    started, outcome = time.process_time(), "refused"
    with suppress(InputError):
        json.dumps(answer(tagger, body))
        outcome = "answered"
    return time.process_time() - started, outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model that reads a gazetteer")
    parser.add_argument("--bytes", type=int, default=990_000, help="the larger of the two sizes")
    parser.add_argument("--only", choices=REQUESTS, action="append", help="may be repeated")
    options = parser.parse_args()
    tagger = Tagger.load(options.model)
    print(f"| Request | {options.bytes // 4:,} bytes, s | {options.bytes:,} bytes, s | Outcome |")
    for name in options.only or REQUESTS:
        small, _ = measure(tagger, REQUESTS[name](options.bytes // 4))
        large, outcome = measure(tagger, REQUESTS[name](options.bytes))
        print(f"| {name} | {small:.2f} | {large:.2f} | {outcome} |", flush=True)


if __name__ == "__main__":
    main()
