"""`gemnet.Tagger`, which loads a saved model, tags texts, and changes the model's names."""

import json
import logging
import tempfile
import weakref
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from gemnet.core.errors import InputError, excerpt, first_line, unknown
from gemnet.data.files import UTF8
from gemnet.data.joining import Joiner
from gemnet.data.sentence import Span, type_key
from gemnet.gazetteer.entries import Gazetteer, read_gazetteer
from gemnet.gazetteer.keys import trimmed
from gemnet.gazetteer.live import (
    Candidate,
    Changes,
    LiveNames,
    NamesByType,
    checked_names,
    require_types,
)
from gemnet.tagger.names import index_for, open_names, types_by_label
from gemnet.tagger.output import Entity, Text
from gemnet.tagger.pins import AnyNames, Pins
from gemnet.tagger.predictor import FoundNames, open_predictor
from gemnet.tagger.saved import PINS, SavedModel, open_model, require_plugin
from gemnet.tagger.stray_punctuation import StrayPunctuation, tokens_of
from gemnet.tagger.tokenizing import Tokenized, tokenize_in_groups, windows_of

log = logging.getLogger(__name__)

Location = str | PathLike[str]
_NUMBERS = int, float, np.floating
GazetteerSource = Location | Sequence[Location] | NamesByType


class Tagger:
    """A saved model that is loaded for tagging. Threads may share one."""

    def __init__(
        self, folder: Path, model: SavedModel, gazetteer: Gazetteer | None, precision: str | None
    ) -> None:
        """Set up an opened model. This is internal: use `Tagger.load`."""
        require_plugin(folder, model)
        self._folder, self._model, self._is_swapped = folder, model, gazetteer is not None
        try:
            wanted: Literal["auto", "fp32"] = "auto" if precision == "auto" else "fp32"
            self._predictor = open_predictor(folder, model, wanted)
            index = open_names(folder, model) if gazetteer is None else index_for(model, gazetteer)
        except InputError:
            raise
        except Exception as error:  # Each library fails in its own way.
            raise InputError(
                f"{folder}: the model cannot be loaded ({first_line(error)}). "
                "Copy it again, or install the versions in its requirements.txt."
            ) from error
        self._names, self._types_of = LiveNames(index, model.config.rule), types_by_label(model)
        self._joiner = Joiner(model.joining, model.config.rule)
        self._punctuation = StrayPunctuation(model.joining.punctuation)
        self._pins = Pins(model.shape.labels, model.config.rule)
        if PINS in model.files:
            self._pins.restore(json.loads((folder / PINS).read_bytes()))

    @classmethod
    def load(
        cls,
        folder: Location,
        gazetteer: GazetteerSource | None = None,
        *,
        encoding: str = UTF8,
        gazetteer_columns: str | Sequence[str] = (),
        precision: Literal["auto", "fp32"] | None = None,
    ) -> Self:
        """Load a saved model. `gazetteer` takes the place of the saved one.

        It tags in fp32. `precision="auto"` uses bf16 where the hardware has it, which is faster
        but lets a close call depend on the other texts in the batch.
        """
        if precision not in (None, "auto", "fp32"):
            raise InputError(unknown("precision", str(precision), ["auto", "fp32"]))
        model, names = open_model(Path(folder)), None
        if gazetteer is not None:
            names = gazetteer_for(model, gazetteer, encoding, gazetteer_columns)
        return cls(Path(folder).resolve(), model, names, precision)

    @classmethod
    def from_checkpoint(cls, checkpoint: Any) -> Self:
        """Load the best epoch so far from a Tune checkpoint of `gemnet.trainable`, or its folder.

        The gazetteer, vectors and encoder must be where the trial read them. `save` gives a folder
        that needs none of them.
        """
        from gemnet.tagger.checkpoints import save_from_checkpoint

        home = tempfile.TemporaryDirectory(prefix="gemnet-model-")
        tagger = cls.load(save_from_checkpoint(checkpoint, Path(home.name)))
        weakref.finalize(tagger, home.cleanup)
        return tagger

    @property
    def labels(self) -> list[str]:
        """The types of entity that it finds."""
        return list(self._model.shape.labels)

    @property
    def gazetteer_types(self) -> list[str]:
        """The types that names may have."""
        return list(self._model.shape.gazetteer_types)

    def tag(
        self, text: Text, extra_names: NamesByType | None = None, *, threshold: float = 0
    ) -> list[Entity]:
        """Find the entities of a string or a list of words.

        `extra_names` count as gazetteer names during this call alone.
        Entities with a confidence under `threshold` are left out.
        """
        return self.tag_many([text], extra_names, threshold=threshold)[0]

    def tag_many(
        self,
        texts: Iterable[Text],
        extra_names: NamesByType | None = None,
        *,
        document: bool = False,
        threshold: float = 0,
    ) -> list[list[Entity]]:
        """Find the entities of each text. This is many times faster than calling `tag` on each.

        Pass `document=True` if the texts are consecutive sentences of one document. A model that
        was trained with context then reads each one together with its neighbours.
        """
        if is_table(texts) or isinstance(texts, str) or not isinstance(texts, Iterable):
            raise InputError("tag_many takes a list or one column of texts. For one, use tag.")
        require_threshold(threshold)
        names, context = self._names, self._model.config.context
        extra = names.extra(_checked(self._model, extra_names)) if extra_names else None
        block = context.sentences if document and context else 1
        groups = tokenize_in_groups(texts, self._joiner, self._predictor.words_at_once, block)
        tagged = [found for group in groups for found in self._tag(group, names, extra, block)]
        if threshold:
            return [[e for e in found if e.confidence >= threshold] for found in tagged]
        return tagged

    def lookup(self, text: str, type: str | None = None) -> list[Candidate]:
        """Return up to five entries of the catalogue that a name may mean, the best first.

        The name may be mistyped or cut short. `type` is a label or a gazetteer type, and leaves
        out the entries of other types. The first look-up indexes the names.
        """
        if not isinstance(text, str):
            raise InputError(f"{excerpt(repr(text))} is not text. Look up one name, as a string.")
        if not self._model.config.gazetteer:
            raise InputError(self._model.why_names_are_fixed)
        types = self.gazetteer_types
        if type is not None:
            named = {type_key(label): own for label, own in self._types_of.items()}
            named |= {own: [own, *named.get(own, ())] for own in types}
            if type_key(str(type)) not in named:
                raise InputError(unknown("type", str(type)[:80], named))
            types = named[type_key(str(type))]
        return self._names.lookup(text, types)

    def add_names(self, names: NamesByType) -> None:
        """Add names by type, with no retraining. The model's folder is unchanged: see `save`.

        A name is a string, or an entry with a `name` and any of `id`, `aliases` and `popularity`.
        """
        self._names.change(_checked(self._model, names), present=True)

    def remove_names(self, names: NamesByType | Iterable[str]) -> None:
        """Remove names by type, or a plain list from every type. Absent names are ignored."""
        if isinstance(names, Iterable) and not isinstance(names, Mapping):
            listed = [names] if isinstance(names, str) else list(names)
            names = dict.fromkeys(self.gazetteer_types, listed)
        self._names.change(_checked(self._model, names), present=False)

    def set_gazetteer(
        self,
        gazetteer: GazetteerSource,
        *,
        encoding: str = UTF8,
        gazetteer_columns: str | Sequence[str] = (),
    ) -> None:
        """Replace all names, including added ones, with those in files or in a mapping by type."""
        given = gazetteer_for(self._model, gazetteer, encoding, gazetteer_columns)
        names = LiveNames(index_for(self._model, given), self._model.config.rule)
        if self._names.near:  # So that look-ups in other threads need not wait for the new names.
            names.prepare_lookups()
        self._names, self._is_swapped = names, True

    def pin_names(self, names: NamesByType) -> None:
        """Force each name to be an entity of its label, except inside a longer gazetteer name."""
        require_pin_support(self._model)
        self._pins.pin(names)

    def block_names(self, names: AnyNames) -> None:
        """Forbid names as entities. Give them by label, or as a plain list for every label."""
        require_pin_support(self._model)
        self._pins.block(names)

    def unpin_names(self, names: AnyNames) -> None:
        """Remove pins and blocks, by label or from a plain list. Absent names are ignored."""
        self._pins.lift(names)

    def save(self, folder: Location, *, input_schema: bool | None = None) -> None:
        """Save the model in a new folder, with the names and pins that it has now.

        `input_schema` says whether its MLflow signature has an input schema. By default, that stays
        as it is.
        """
        from gemnet.tagger.finishing import save_copy

        if open_model(self._folder).files != self._model.files:
            raise InputError(f"{self._folder}: now holds another model. Load that one.")
        model, names = self._model, self._names
        if input_schema is not None:
            model = model.model_copy(update={"input_schema": bool(input_schema)})
        if self._is_swapped or names.changes:
            model = model.model_copy(update={"names_changed": True})
        index = index_for(model, names.gazetteer()) if names.changes else names.index
        save_copy(Path(folder), self._folder, model, index, self._pins.document())

    def _tag(
        self, texts: list[Tokenized], names: LiveNames, extra: Changes | None, block: int
    ) -> list[list[Entity]]:
        """Tag a group of texts. Each run of `block` texts is read as one document."""

        def find(words: Sequence[str]) -> list[Span]:
            return [*names.match(words, extra).shown, *self._pins.find(words)]

        def lookup(text: str, label: str) -> list[Candidate]:
            return names.lookup(text, names.index.types, types_of[label], extra)

        types_of = self._types_of  # So that entities do not keep the network in memory.
        calibration = self._model.calibration
        texts = [self._punctuation.hide(text, find) for text in texts]
        parts = [(at, w) for at, text in enumerate(texts) for w in windows_of(len(text.words))]
        sentences = [texts[at].words[window.start : window.end] for at, window in parts]
        matched = [names.match(words, extra) for words in sentences]
        blocks = [at // block for at, _ in parts] if block > 1 else None
        constraints = self._pins.constraints(matched)
        scored = self._predictor.read(FoundNames(matched, names.partials), blocks, constraints)
        found: list[list[Entity]] = [[] for _ in texts]
        for part, (at, window) in enumerate(parts):
            text, entities, (words, _, shown) = texts[at], found[at], matched[part]
            known = {match[:2] for match in shown}
            rules = constraints.get(part)
            for span, probability in self._punctuation.trim(
                text, scored[part], words, known, rules
            ):
                if rules and span in rules.pinned:
                    probability = 1.0
                elif calibration:
                    probability = calibration.confidence(probability)
                first, last = tokens_of(text, window.start + span.start, window.start + span.end)
                is_free = not entities or entities[-1].end_word <= first
                if is_free and window.start + span.start in window.own:
                    start, end = text.tokens.characters(first, last)
                    place = start, end, first, last
                    is_known = span[:2] in known or trimmed(span, words, names.key_of)[:2] in known
                    name, types = words[span.start : span.end], types_of[span.type]
                    entry = names.identify(name, types, extra) if is_known else ((), None)
                    written = text.string[start:end]
                    entity = Entity(written, span.type, *place, probability, is_known, *entry)
                    entities.append(entity._looking_up_with(lookup))
        return found


def is_table(given: object) -> bool:
    """Return whether this is a mapping or a data frame, which iterates over its headings."""
    return isinstance(given, Mapping) or hasattr(given, "columns")


def require_threshold(threshold: Any) -> None:
    """Raise unless a threshold of confidence is a number from 0 to 1."""
    is_number = isinstance(threshold, _NUMBERS) and not isinstance(threshold, bool)
    if not (is_number and 0 <= threshold <= 1):
        raise InputError(
            f"the threshold {excerpt(repr(threshold))} is not a number from 0 to 1. "
            "Give one such as 0.8."
        )


def gazetteer_for(
    model: SavedModel, source: GazetteerSource, encoding: str, columns: str | Sequence[str] = ()
) -> Gazetteer:
    """Read a replacement gazetteer for a model. Raise if the model cannot use it."""
    if isinstance(source, Mapping):
        return _warning_of_empty_types(model, _checked(model, source), "names")
    try:
        paths = list(map(Path, [source] if isinstance(source, str | PathLike) else source))
    except TypeError:
        raise InputError("a gazetteer is a path, a list of paths, or names by type.") from None
    place = ", ".join(map(str, paths))
    if model.why_names_are_fixed:
        raise InputError(f"{place}: {model.why_names_are_fixed}")
    columns = [columns] if isinstance(columns, str) else columns
    gazetteer = read_gazetteer(paths, encoding, columns, model.shape.gazetteer_types)
    if not any(gazetteer.values()):  # A failed export leaves such a file.
        raise InputError(
            f"{place}: holds no names. Check the file, or in Python give {{}} for none."
        )
    require_types(gazetteer, model.shape.gazetteer_types, place)
    return _warning_of_empty_types(model, gazetteer, place)


def _warning_of_empty_types(model: SavedModel, gazetteer: Gazetteer, place: str) -> Gazetteer:
    lost = [(type_, n) for type_, n in model.names.items() if n and not gazetteer.get(type_)]
    if lost:
        log.warning(
            "%s: there is no name of %s, so the model will find fewer such entities. These names "
            "replace all of its own: give every type, or use add_names.",
            *(place, ", ".join(f"the type {type_} (it had {n:,})" for type_, n in lost)),
        )
    return gazetteer


def require_pin_support(model: SavedModel) -> None:
    """Raise if the model's arm does not support pinned and blocked names."""
    if model.config.subtagger:
        raise InputError(
            "the subtagger arm scores whole segments, which pins cannot mask. "
            "Train another arm, such as moe-2stage."
        )


def pins_for(
    model: SavedModel, paths: Sequence[Path], encoding: str, columns: Sequence[str] = ()
) -> Gazetteer:
    """Read pins from files in a gazetteer's format, and check them before the model is loaded."""
    require_pin_support(model)
    pins = read_gazetteer(paths, encoding, columns, [*model.shape.labels, "O"])
    try:
        Pins(model.shape.labels, model.config.rule).pin(pins)
    except InputError as error:
        raise InputError(f"{', '.join(map(str, paths))}: {error}") from None
    return pins


def _checked(model: SavedModel, names: NamesByType) -> Gazetteer:
    if model.why_names_are_fixed:
        raise InputError(model.why_names_are_fixed)
    return checked_names(names, model.shape.gazetteer_types)
