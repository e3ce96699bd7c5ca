"""Builds a matcher in a process of its own. Arguments: GAZETTEER DATA whole|sweep"""

import json
import resource
import sys
import time
from pathlib import Path

import psutil

from gemnet.data.reading import read_corpus
from gemnet.data.text import TextRule
from gemnet.gazetteer.entries import read_gazetteer
from gemnet.gazetteer.matcher import Matcher


def peak_bytes() -> int:
    """Linux's `ru_maxrss` starts at the parent's size, so its own high-water mark comes first."""
    if psutil.LINUX:
        status = Path("/proc/self/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main(path: str, data: str, use: str) -> None:
    vocabulary = None
    if use == "sweep":
        corpus = read_corpus(Path(data))
        splits = (corpus.train, corpus.dev, corpus.test)
        vocabulary = {word for split in splits for word in split.sentences.vocabulary}
    started = time.monotonic()
    gazetteer = read_gazetteer([Path(path)])
    matcher = Matcher(gazetteer, TextRule(), vocabulary)
    matcher.find(["ready"], "all")
    seconds, names = time.monotonic() - started, sum(map(len, gazetteer.values()))
    print(json.dumps({"names": names, "seconds": seconds, "peak_bytes": peak_bytes()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
