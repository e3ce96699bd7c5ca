"""Turning a sweep's files into flat arrays: once, for all its trials, cached by content."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from gemnet.config.schema import RobustSettings
from gemnet.data.blocks import form_blocks
from gemnet.data.corpus import Corpus, Split
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence, normalise, tag_set
from gemnet.data.vectors import Vectors
from gemnet.errors import InputError
from gemnet.gazetteer.coverage import GRID, Labels, Oracle
from gemnet.gazetteer.matcher import Matcher
from gemnet.model.shape import Lexicon, Shape
from gemnet.storage import build_once, digest, save_arrays
from gemnet.training.context import Context, ContextColumn
from gemnet.training.encoders import Encoder
from gemnet.training.examples import Column, Examples, PackedBits, PerWord, Stored, TestSets, Text
from gemnet.training.hiding import write_matches
from gemnet.training.oracles import CoveredBits, Gazetteers
from gemnet.training.outcome import coverage_name
from gemnet.training.phrases import sample_phrases
from gemnet.training.pieces import PieceCoder, PieceColumn
from gemnet.training.prepared import Phrases, Prepared, awaited
from gemnet.training.pretrained import Sizes
from gemnet.training.readings import Readings
from gemnet.training.slotted import Slotter, rounds_of
from gemnet.training.source_files import prepare_sources
from gemnet.training.spec import RESULTS_VERSION, TrainingSpec, in_one_order
from gemnet.training.words import WordColumn, build_lexicon

log = logging.getLogger(__name__)


class Preparer(Readings):
    def __init__(self, folder: Path, corpora: Sequence[Corpus]) -> None:
        super().__init__(corpora)
        self.folder = folder
        self._prepared: dict[str, Prepared] = {}
        self.warn_once = cache(log.warning)

    def prepare(self, spec: TrainingSpec) -> Prepared:
        if spec.evaluation_key not in self._prepared:
            self._prepared[spec.evaluation_key] = _Preparation(self, spec).result()
        return self._prepared[spec.evaluation_key]


class _Preparation:
    """One trial's arrays. Each folder's key holds exactly what its content depends on."""

    def __init__(self, shared: Preparer, spec: TrainingSpec) -> None:
        self.shared, self.spec, self.config = shared, spec, spec.config
        self.lowercase = spec.config.data.lowercase
        self.labels = spec.corpus.train.types
        fraction, times = self.config.train.fraction, 1
        if self.config.augment:
            times = self.config.augment.times
        self.train = shared.training_split(spec.corpus.train, fraction, times, spec.seed)
        self.max_span = self.entities_left_out = 0
        self._oracle = cache(self._build_oracle)
        self._slotted: Stored | None = None
        if spec.config.robust and spec.config.robust.queries:
            self._add_slotted(spec.config.robust)
        if spec.config.subtagger:
            self._limit_spans(spec.config.subtagger.max_span)

    def result(self) -> Prepared:
        spec, corpus, covered = self.spec, self.spec.corpus, self.config.coverage
        scored = {"dev": corpus.dev} | ({"test": corpus.test} if corpus.test.sentences else {})
        sources = prepare_sources(spec, self._folder, self._checked)
        return Prepared(
            config=self.config,
            seed=spec.seed,
            evaluation_key=spec.evaluation_key,
            encoder=spec.encoder,
            encoder_weights=self._checked(spec.encoder).layer_weights
            if self.config.transformer
            else 0,
            shape=Shape(
                labels=self.labels,
                gazetteer_types=self._labels.types if covered else self._gazetteer_types,
                lexicon=self._lexicon if self.config.bilstm else None,
                phrase_lexicon=self._phrase_lexicon if self.config.subtagger else None,
                max_span=self.max_span,
                embeddings=[embedded for embedded, _ in sources],
                has_selection=bool(self.config.ace or spec.selection),
            ),
            train=self._examples(self.train).swap([], tags=self._tags()),
            dev=self._examples(corpus.dev),
            test=self._examples(corpus.test) if corpus.test.sentences else None,
            test_sets=self._test_sets(),
            grid={name: self._grid(split) for name, split in scored.items() if covered},
            phrases=self._phrases() if self.config.subtagger else None,
            entities_left_out=self.entities_left_out,
            alone={
                n: self._examples(s, alone=True) for n, s in scored.items() if self.config.context
            },
            sources={at: files for at, (_, files) in enumerate(sources)},
            selection=Stored(awaited(spec.selection.key)) if spec.selection else None,
        )

    def _checked(self, encoder: Encoder) -> Sizes:
        """An encoder that was checked once is not loaded again, unless its files have gone."""

        def key() -> list[object]:
            return [encoder.revision, sorted(path.name for path in Path(encoder.folder).iterdir())]

        if not self._place("sizes", key()).exists():
            self.shared.pretrained(encoder)  # It may fetch files, which changes the key.
        checked = self._json("sizes", key(), lambda: self.shared.pretrained(encoder).sizes)
        return Sizes(*checked.json())

    def _test_sets(self) -> TestSets:
        corpus = self.spec.corpus
        write = partial(TestSets.write, sets=corpus.test_sets)
        return TestSets(self._folder("test-sets", [corpus.test_digest], write))

    def _add_slotted(self, settings: RobustSettings) -> None:
        spec, rounds = self.spec, rounds_of(settings, self.config.train.epochs)
        files = in_one_order(spec.gazetteers)
        labels = Labels(self._gazetteer_types, self.labels, settings.labels)
        if labels.without_type and self._gazetteer_types:
            self.shared.warn_once(
                "%s: no type of the gazetteer stands for %s, so moe-robust slots only the training "
                "set's names there. Pair them as in coverage.labels=[PER=%s].",
                *(spec.corpus.name, ", ".join(labels.without_type), labels.without_type[0]),
            )

        def write(folder: Path) -> None:
            slotter = Slotter(self.train.sentences, self.shared.gazetteer(files), labels)
            if spec.unlabelled:  # A log is read in lower case, whatever the model reads.
                matcher = self.shared.whole_matcher(files, True)
                slotter.mine(self.shared.queries(spec.unlabelled), matcher)
            if spec.unlabelled and not slotter.mined:
                raise InputError(
                    f"{', '.join(str(file.path) for file in spec.unlabelled)}: no query has a "
                    f"listed name of {', '.join(self.labels)} among common words, so it gives no "
                    "frame. Give a larger log, set coverage.labels, or leave out --unlabelled."
                )
            slotter.write(folder, settings, rounds, spec.seed)

        inputs = [self.train.digest, spec.digests["gazetteer"], spec.digests.get("unlabelled")]
        used = settings.model_dump(include={"queries", "listed", "cropped", "random", "labels"})
        self._slotted = Stored(self._folder("slotted", [inputs, used, rounds, spec.seed], write))
        self.train = Split(Packed.load(self._slotted.folder))

    def _robust_columns(self, split: Split, settings: RobustSettings) -> dict[str, Column]:
        assert self.config.matcher
        overlaps, hidden = self.config.matcher.overlaps, np.zeros(len(split.sentences), bool)
        if self._slotted and split is self.train:
            hidden = self._slotted["draws"] < settings.hidden

        def write(folder: Path) -> None:
            whole = self._real
            partials = self.shared.partials(whole, self.lowercase) if settings.partial else None
            write_matches(folder, split.sentences, hidden, whole, partials, overlaps)

        inputs = [split.digest, self.spec.digests["gazetteer"], overlaps, settings.partial]
        folder = self._folder("partials", [inputs, np.flatnonzero(hidden).tolist()], write)
        columns: dict[str, Column] = {"matches": PackedBits(folder)}
        return columns | ({"partials": PerWord(folder)} if settings.partial else {})

    def _limit_spans(self, limit: int | None) -> None:
        """A gold entity longer than any segment has no likelihood, so its sentence is left out."""
        sentences = self.train.sentences
        lengths = [end - start for sentence in sentences for start, end, _ in sentence.spans]
        self.max_span = min(max(lengths), limit or max(lengths))
        self.entities_left_out = sum(length > self.max_span for length in lengths)
        if self.entities_left_out:
            self.train = Split(
                [s for s in sentences if all(end - at <= self.max_span for at, end, _ in s.spans)]
            )
            if not self.train.types:
                raise InputError(f"subtagger.max_span={limit} leaves no entity to learn. Raise it.")
            self.shared.warn_once(
                "%s: the subtagger arm cannot tag more than subtagger.max_span=%d words. %d of %d "
                "training entities are longer, and it leaves their sentences out.",
                *(self.spec.corpus.name, self.max_span, self.entities_left_out, len(lengths)),
            )

    def _examples(self, split: Split, *, alone: bool = False) -> Examples:
        columns: dict[str, Column] = {}
        blocks = None if alone else self._blocks(split)
        if self.config.bilstm:
            columns["words"] = self._words(split, self._lexicon)
        if self.config.transformer:
            columns["pieces"] = self._pieces(split, self.config.transformer.max_pieces, blocks)
        if coverage := self.config.coverage:
            has_all = coverage.dynamic and split is self.train  # The network hides the rest.
            columns["matches"] = self._covered(split, 100.0 if has_all else coverage.percent)
        elif self.config.robust:
            columns |= self._robust_columns(split, self.config.robust)
        elif self.config.matcher:
            columns["matches"] = self._matches(split)
        if self.config.subtagger:
            columns["phrase_words"] = self._words(split, self._phrase_lexicon)
        text = self._folder("text", [split.digest], split.sentences.save)
        return Examples(Text(text), columns, blocks, self._slotted if split is self.train else None)

    def _blocks(self, split: Split) -> Stored | None:
        if not (context := self.config.context):
            return None
        corpus, seed = self.spec.corpus, self.spec.seed if context.shuffled else None
        sets = corpus.test_sets.values() if split is corpus.test else ()

        def write(folder: Path) -> None:
            blocks = form_blocks(split.sentences.domains, sets, context.sentences, seed)
            if self._slotted and split is self.train:  # A query has no neighbours.
                own = blocks.max() + 1 + np.arange(len(blocks))
                blocks = np.where(self._slotted["rounds"] > 0, own, blocks)
            save_arrays(folder, values=np.unique(blocks, return_inverse=True)[1])

        key = [corpus.test_digest if sets else split.digest, context.sentences, seed]
        return Stored(self._folder("blocks", key, write))

    def _tags(self) -> PerWord:
        def write(folder: Path) -> None:
            id_of = {tag: id_ for id_, tag in enumerate(tag_set(self.labels))}
            ids = np.array([id_of[tag] for tag in tag_set(self.train.sentences.types)], np.int64)
            save_arrays(folder, values=ids[self.train.sentences.tags])

        return PerWord(self._folder("tags", [self.train.digest, self.labels], write))

    def _words(self, split: Split, lexicon: Lexicon) -> WordColumn:
        def write(folder: Path) -> None:
            WordColumn.write(folder, self._forms(split.sentences), lexicon, self._vectors())

        key = [split.digest, lexicon.model_dump(), self.spec.digests.get("vectors")]
        return WordColumn(self._folder("words", key, write))

    def _pieces(self, split: Split, max_pieces: int, blocks: Stored | None) -> PieceColumn:
        room = self.config.context.pieces if self.config.context else 0

        def write(folder: Path) -> None:
            pretrained = self.shared.pretrained(self.spec.encoder)
            window = min(max_pieces, pretrained.max_pieces)
            arrays = PieceCoder(pretrained.tokenizer, window).arrays(self._forms(split.sentences))
            if blocks:
                context = Context(blocks["values"], room)
                arrays = ContextColumn.arrays(arrays, split.sentences.starts, context)
            save_arrays(folder, **arrays)

        key = [split.digest, self.spec.encoder.revision, max_pieces]
        if blocks:
            return ContextColumn(self._folder("pieces", [*key, blocks.folder.name, room], write))
        return PieceColumn(self._folder("pieces", key, write))

    def _matches(self, split: Split) -> PackedBits:
        assert self.config.matcher
        overlaps = self.config.matcher.overlaps

        def write(folder: Path) -> None:
            matcher = self._real
            matrices = (matcher.matrices(some, overlaps) for some in split.sentences.word_blocks())
            PackedBits.write(folder, matrices, len(tag_set(matcher.types)))

        key = [split.digest, self.spec.digests["gazetteer"], overlaps]
        return PackedBits(self._folder("matches", key, write))

    def _grid(self, split: Split) -> Gazetteers:
        assert self.config.coverage and self.config.coverage.percent is not None
        percents = [*sorted({*map(float, GRID), self.config.coverage.percent}), None]
        return Gazetteers({coverage_name(p): self._covered(split, p) for p in percents})

    def _covered(self, split: Split, percent: float | None) -> CoveredBits:
        """Without a `percent`, the real gazetteer's matches."""
        assert self.config.matcher and self.config.coverage
        overlaps, labels = self.config.matcher.overlaps, self._labels

        def write(folder: Path) -> None:
            find = partial(self._real.find, overlaps="all")
            if percent is not None:
                find = partial(self._oracle(split).find, percent=percent)
            CoveredBits.write_matches(folder, split.sentences, find, labels, overlaps)

        key = [split.digest, self.spec.digests["gazetteer"], overlaps, percent, self.spec.seed]
        types = [labels.types, labels.type_of, self.config.coverage.labels]
        return CoveredBits(self._folder("covered", [key, types], write))

    def _build_oracle(self, split: Split) -> Oracle:
        return Oracle(self._real, split.sentences, self._labels, self.lowercase, self.spec.seed)

    @property
    def _real(self) -> Matcher:
        build = self.shared.whole_matcher if self.config.robust else self.shared.matcher
        return build(self.spec.gazetteers, self.lowercase)

    @cached_property
    def _labels(self) -> Labels:
        assert self.config.coverage
        labels = Labels(self._gazetteer_types, self.labels, self.config.coverage.labels)
        if labels.without_type:
            self.shared.warn_once(
                "%s: no type of the gazetteer stands for %s, so an oracle lists those names under "
                "new types that have no false matches. Pair them as in coverage.labels=[PER=%s].",
                *(self.spec.corpus.name, ", ".join(labels.without_type), labels.without_type[0]),
            )
        return labels

    @cached_property
    def _gazetteer_types(self) -> list[str]:
        if not (files := self.spec.gazetteers):
            return []
        key = [self.spec.digests["gazetteer"]]
        types = self._json("types", key, lambda: [*self.shared.gazetteer(files)]).json()
        if not types:
            names = ", ".join(str(file.path) for file in files)
            if self.config.subtagger:
                raise InputError(f"{names}: no names for the subtagger arm to learn. Add some.")
            self.shared.warn_once("%s: holds no names, so nothing will match.", names)
        return types

    @cached_property
    def _lexicon(self) -> Lexicon:
        def build() -> object:
            forms = self._forms(self.train.sentences)
            return build_lexicon(forms, self._vectors().dim).model_dump()

        key = [self.train.digest, self.spec.digests.get("vectors")]
        return self.shared.lexicon(self._json("lexicon", key, build).folder, "value")

    @cached_property
    def _phrase_lexicon(self) -> Lexicon:
        return self.shared.lexicon(self._phrase_folder, "lexicon")

    def _phrases(self) -> Phrases:
        folder = self._phrase_folder
        return Phrases(Examples(Text(folder), {"phrase_words": WordColumn(folder)}), Stored(folder))

    @cached_property
    def _phrase_folder(self) -> Path:
        assert self.config.subtagger
        names, files, digests = self.config.subtagger.names, self.spec.gazetteers, self.spec.digests

        def write(folder: Path) -> None:
            phrases, targets = sample_phrases(
                self.shared.gazetteer(files),
                self._real,
                list(self.train.sentences),
                names=names,
                max_span=self.max_span,
                lowercase=self.lowercase,
            )
            if not phrases:
                raise InputError(
                    f"{files[0].path}: no name is as short as the longest entity, of "
                    f"{self.max_span} words, so the subtagger arm has nothing to learn."
                )
            sentences = Packed.of(Sentence(phrase, ()) for phrase in phrases)
            forms = list(self._forms(sentences))
            vectors = self.shared.vectors(self.spec.vectors, self.lowercase, frozenset(forms))
            lexicon = build_lexicon(forms, vectors.dim)
            (folder / "lexicon.json").write_text(json.dumps(lexicon.model_dump()))
            sentences.save(folder)
            WordColumn.write(folder, forms, lexicon, vectors)
            save_arrays(folder, targets=targets)

        inputs = [self.train.digest, digests["gazetteer"], digests.get("vectors")]
        return self._folder("phrases", [*inputs, names, self.max_span], write)

    def _forms(self, sentences: Packed) -> Iterator[str]:
        return sentences.forms(partial(normalise, lowercase=self.lowercase))

    def _vectors(self) -> Vectors:
        also = frozenset(self.train.sentences.vocabulary if self._slotted else ())
        return self.shared.vectors(self.spec.vectors, self.lowercase, also)

    def _folder(self, kind: str, key: Sequence[object], write: Callable[[Path], None]) -> Path:
        return build_once(self._place(kind, key), write)

    def _place(self, kind: str, key: Sequence[object]) -> Path:
        return self.shared.folder / f"{kind}-{digest(RESULTS_VERSION, self.lowercase, key)}"

    def _json(self, kind: str, key: Sequence[object], build: Callable[[], object]) -> Stored:
        def write(folder: Path) -> None:
            (folder / "value.json").write_text(json.dumps(build()))

        return Stored(self._folder(kind, key, write))
