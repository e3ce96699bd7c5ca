"""A saved network with the coders of its inputs: from words and matches to scored spans."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from threading import Lock

import numpy as np
from safetensors.torch import load_file

from gemnet.config.schema import Precision
from gemnet.data.sentence import Span, normalise, tag_set
from gemnet.data.vectors import Vectors
from gemnet.gazetteer.matcher import match_matrices, resolve
from gemnet.model.embeddings.table import VECTORS, read_saved_vectors
from gemnet.model.experts.transformer import blank_transformer, transformer_config
from gemnet.model.network import Network
from gemnet.tagger.saved import ENCODER, WEIGHTS, Model, embedding_folder
from gemnet.training.context import Context, piece_column
from gemnet.training.examples import Column, Examples, PackedBits, PerWord, Stored, Text
from gemnet.training.hardware import Hardware
from gemnet.training.inference import run_batches
from gemnet.training.pieces import PieceCoder
from gemnet.training.pretrained import load_tokenizer, most_pieces
from gemnet.training.sources import STORED_AS, Passages, load_source
from gemnet.training.vector_cache import Embeddings
from gemnet.training.words import WordCoder, WordColumn

WORDS_AT_ONCE = 2**20
VALUES_AT_ONCE = 2**26
"""Of embeddings, which for all the words would take gigabytes."""

Scored = tuple[Span, float]


class Reader:
    def __init__(self, folder: Path, model: Model, precision: Precision) -> None:
        self._model, self._hardware = model, Hardware.detect(precision)
        config, shape = model.config, model.shape
        self._columns: dict[str, Callable[[Iterable[str]], Column]] = {}
        self._lock = Lock()  # A tokenizer cannot be shared between threads.
        transformer, self._pieces = None, None
        if config.transformer:
            transformer = blank_transformer(transformer_config(str(folder / ENCODER)))
            tokenizer = load_tokenizer(str(folder / ENCODER))
            window = min(config.transformer.max_pieces, most_pieces(tokenizer, transformer))
            self._pieces = PieceCoder(tokenizer, window)
            # Compiling needs a compiler, which the machine that tags may lack.
            plain = config.transformer.model_copy(update={"compile": False})
            config = config.model_copy(update={"transformer": plain})
        vectors = read_saved_vectors(folder) if VECTORS in model.files else Vectors(0, {})
        for name, lexicon in (("words", shape.lexicon), ("phrase_words", shape.phrase_lexicon)):
            if lexicon:
                self._columns[name] = _word_column(WordCoder(lexicon, vectors))
        self._sources = {
            at: load_source(shape.embeddings[at].kind, folder / embedding_folder(at))
            for at in model.embeddings
        }
        values = sum(
            shape.embeddings[at].layers * shape.embeddings[at].width for at in self._sources
        )
        self.words_at_once = min(WORDS_AT_ONCE, VALUES_AT_ONCE // max(1, values))
        self._network = Network(config, shape, transformer)
        self._network.load_state_dict(load_file(folder / WEIGHTS))
        self._network.to(self._hardware.device).eval()

    def read(
        self,
        sentences: Sequence[Sequence[str]],
        matches: Sequence[list[Span]],
        partials: np.ndarray | None,
        blocks: Sequence[int] | None,
    ) -> list[list[Scored]]:
        """No sentence may be empty. `matches` may overlap. Those of a block are read together."""
        found: list[list[Scored]] = [[] for _ in sentences]
        if not sentences:
            return found
        starts = np.cumsum([0, *map(len, sentences)])
        output = np.zeros((starts[-1], 2))
        with self._lock:
            examples = self._examples(sentences, starts, matches, blocks)
            if partials is not None:
                examples = examples.swap([], partials=PerWord.in_memory(values=partials))
            decode = self._network.decode_with_confidence
            run_batches(decode, examples, self._hardware, output.__setitem__, None)

        tags = output[:, 0].astype(int)
        # Decoders give only legal IOB2, so each sentence starts a run of O or an entity.
        borders = np.flatnonzero((tags == 0) | (tags % 2 == 1))
        chances = np.multiply.reduceat(output[:, 1], borders).clip(0, 1)
        own = tags[borders] > 0
        begins, ends = borders[own], np.append(borders[1:], len(tags))[own]
        sentence = np.searchsorted(starts, begins, side="right") - 1
        columns = sentence, begins - starts[sentence], ends - starts[sentence], tags[begins] // 2
        rows = zip(*(column.tolist() for column in (*columns, chances[own])), strict=True)
        for at, start, end, label, chance in rows:
            found[at].append((Span(start, end, self._model.shape.labels[label]), chance))
        return found

    def _examples(
        self,
        sentences: Sequence[Sequence[str]],
        starts: np.ndarray,
        matches: Sequence[list[Span]],
        blocks: Sequence[int] | None,
    ) -> Examples:
        config, types = self._model.config, self._model.shape.gazetteer_types
        forms = [_form(word, config.data.lowercase) for words in sentences for word in words]
        columns = {name: code(forms) for name, code in self._columns.items()}
        context = (
            Context(np.array(blocks), config.context.pieces) if blocks and config.context else None
        )
        if self._pieces:
            columns["pieces"] = piece_column(self._pieces.arrays(forms), starts, context)
        if self._sources:
            columns["embeddings"] = self._embed(Passages(forms, starts, context))
        if config.matcher:
            kept = (resolve(own, config.matcher.overlaps) for own in matches)
            matrix = match_matrices(zip(map(len, sentences), kept, strict=True), types)
            columns["matches"] = PackedBits.in_memory(
                **PackedBits.arrays([matrix], len(tag_set(types)))
            )
        stored = Stored.in_memory(values=context.blocks) if context else None
        return Examples(Text.in_memory(starts=starts), columns, stored)

    def _embed(self, text: Passages) -> Embeddings:
        columns = {}
        for at, source in self._sources.items():
            own = self._model.shape.embeddings[at]
            table = np.zeros((len(text.words), own.layers, own.width), STORED_AS)
            source.fill(table, text, self._hardware)
            columns[at] = PerWord.in_memory(values=table)
        return Embeddings(columns)


def _word_column(coder: WordCoder) -> Callable[[Iterable[str]], Column]:
    return lambda words: WordColumn.in_memory(**coder.arrays(words))


def _form(word: str, lowercase: bool) -> str:
    """A tokenizer refuses half of a surrogate pair."""
    return normalise(word, lowercase).encode(errors="replace").decode()
