"""Reading a trial's stored predictions, and counting the right entities in each sentence."""

import re
from array import array
from collections import defaultdict
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np

from gemnet.core import migrations
from gemnet.data.conll import PREDICTION_COLUMNS
from gemnet.data.packed import Packed
from gemnet.evaluation.entities import Entities

BLOCK_CHARACTERS = 2**20

_HEADER = re.compile(r"# id \d+\tdomain=[^\t\n]*\n")


class Predictions:
    def __init__(self, path: Path) -> None:
        """Read a file that `write_conll` wrote.

        For speed, each distinct line is parsed only once.
        """
        line_id, word_id, type_id = (defaultdict[str, int](count().__next__) for _ in range(3))
        ids = array("i")
        with path.open(encoding="utf-8", newline="\n") as file:
            migrations.skip_header(file, PREDICTION_COLUMNS)
            while text := file.read(BLOCK_CHARACTERS) + file.readline():
                ids.extend(map(line_id.__getitem__, _HEADER.sub("", text).split("\n")[:-1]))
        lines = np.frombuffer(ids, np.int32)

        def tag_id(tag: str) -> int:
            return 0 if tag == "O" else 2 * type_id[tag[2:]] + 1 + (tag[0] == "I")

        def parse(line: str) -> tuple[int, int, int]:
            if not line:
                return -1, 0, 0
            word, gold, predicted = line.rsplit("\t", 2)
            return word_id[word], tag_id(gold), tag_id(predicted)

        words, gold, predicted = np.array(list(map(parse, line_id)), np.int32).T
        gold, predicted = gold.astype(np.int16), predicted.astype(np.int16)
        is_end = lines == line_id[""]
        ends, lines = np.flatnonzero(is_end), lines[~is_end]
        starts, domains = np.append(0, ends - np.arange(len(ends))), np.zeros(len(ends), np.int32)
        self.gold = Packed(starts, words[lines], gold[lines], domains, [*word_id], [*type_id], [""])
        self.predicted = self.gold.retagged(predicted[lines], self.gold.types)
        self.wanted, self.found = Entities.of(self.gold), Entities.of(self.predicted)

    @cached_property
    def is_right(self) -> np.ndarray:
        """For each predicted entity, whether its span and type are those of a gold one."""
        at = self.found.begins
        gold_end = np.append(self.wanted.ends, 0)[np.searchsorted(self.wanted.begins, at)]
        return (self.gold.tags[at] == self.predicted.tags[at]) & (gold_end == self.found.ends)

    def counts(self) -> np.ndarray:
        """Count the right, predicted and gold entities of each sentence, as [sentences, 3]."""
        columns = (self.found.sentences[self.is_right], self.found.sentences, self.wanted.sentences)
        return np.stack([np.bincount(c, minlength=len(self.gold)) for c in columns], axis=1)
