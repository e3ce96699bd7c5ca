"""What the benchmark trains: the `paper` preset on synthetic sentences, from random weights."""

import random
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from gemnet.config.arms import ARMS
from gemnet.config.layers import load_settings
from gemnet.data.corpus import Corpus, Split
from gemnet.data.demo import GAZETTEER, make_demo
from gemnet.data.sentence import Sentence, Span
from gemnet.inputs.encoders import BILSTM, Encoder
from gemnet.inputs.prepared import Prepared
from gemnet.inputs.spec import InputFile, TrainingSpec
from gemnet.model.huggingface import transformers_library
from gemnet.training.loop import seed_all
from gemnet.training.prepare import Preparer

BERT, MINI_BERT = "bert", "mini-bert"
MINI = {"num_hidden_layers": 2, "hidden_size": 256, "intermediate_size": 1_024}
"""A BERT small enough for the CPU comparison. Its attention heads are as wide as BERT base's."""
COMMON_WORD = 8
"""A word that occurs fewer times than this is split into pieces of four letters."""


@dataclass(frozen=True)
class Size:
    name: str
    sentences: int
    seconds: float
    """How long each timing lasts."""
    bert: dict[str, int]
    """The values in which its config differs from BERT base."""
    settings: tuple[str, ...] = ()


FULL = Size("BERT base", 600, 2, {})
SMALL = Size(
    "a tiny BERT",
    sentences=100,
    seconds=0.2,
    bert={
        "vocab_size": 2_000,
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_attention_heads": 2,
        "num_hidden_layers": 2,
    },
    settings=(
        "bilstm.hidden=16",
        "words.char_filters=8",
        "cgr.hidden=8",
        "feedforward.dim=16",
        "subtagger.hidden=8",
        "train.lr=0.003",
    ),
)


class Workload:
    """Prepares the benchmark's trials, writing each file into `folder` on demand."""

    def __init__(self, size: Size, folder: Path) -> None:
        self.size, self._folder = size, folder
        splits, names = make_demo()
        (folder / GAZETTEER).write_text(names, encoding="utf-8")
        self.sentences = _lengthened(splits["train"], size.sentences)
        train, dev = Split(self.sentences), Split(_lengthened(splits["dev"], 50))
        self._corpus = Corpus(
            "synthetic", folder, train, dev, Split([]), {}, frozenset(), {}, {}, []
        )
        self._preparer = Preparer(folder / "cache", [self._corpus])
        self.encoder = cache(self._write_encoder)

    def trial(self, encoder: str, arm: str) -> Prepared:
        source = self.encoder(encoder)
        few = ["train.epochs=1"]
        if "robust" in ARMS[arm].sections:
            few.append(f"robust.queries={self.size.sentences}")
        config = load_settings("paper", None, [*few, *self.size.settings]).resolve(source.kind, arm)
        names = (InputFile.at(self._folder / GAZETTEER),) if config.gazetteer else ()
        return self._preparer.prepare(TrainingSpec(config, 1, self._corpus, source, names, None))

    def _write_encoder(self, name: str) -> Encoder:
        if name == BILSTM:
            return Encoder(BILSTM)
        library, pieces, folder = (
            transformers_library(),
            _pieces(self.sentences),
            self._folder / name,
        )
        shape: dict[str, Any] = dict(self.size.bert)
        if name == MINI_BERT:
            shape = MINI | {"num_attention_heads": 4, "vocab_size": len(pieces)} | shape
        seed_all(0)
        library.BertModel(library.BertConfig(**shape)).save_pretrained(folder)
        library.BertTokenizer(vocab={p: at for at, p in enumerate(pieces)}).save_pretrained(folder)
        return Encoder(name, revision=name, folder=str(folder))


def _lengthened(sentences: Sequence[Sentence], count: int) -> list[Sentence]:
    """Make sentences about as long as MultiCoNER's, by joining one to four demo sentences."""
    rng, made = random.Random(0), []
    for _ in range(count):
        words: list[str] = []
        spans: list[Span] = []
        for part in rng.sample(sentences, rng.choice([1, 2, 2, 2, 3, 4])):
            spans += [Span(len(words) + s.start, len(words) + s.end, s.type) for s in part.spans]
            words += part.words
        made.append(Sentence(tuple(words), tuple(spans)))
    return made


def _pieces(sentences: Sequence[Sentence]) -> list[str]:
    counts = Counter(word for sentence in sentences for word in sentence.words)
    pieces = {prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase}
    for word, count in counts.items():
        step = len(word) if count >= COMMON_WORD else 4
        pieces |= {("##" if at else "") + word[at : at + step] for at in range(0, len(word), step)}
    return ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(pieces)]
