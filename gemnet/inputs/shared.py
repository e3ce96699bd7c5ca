"""The gazetteers, matchers and vectors that a sweep's trials share while they are prepared."""

import logging
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from typing import Any, TypeVar

from gemnet.data.corpus import Corpus
from gemnet.data.packed import Packed
from gemnet.data.text import TextRule
from gemnet.data.vectors import NO_VECTORS, Vectors
from gemnet.gazetteer.entries import Gazetteer
from gemnet.gazetteer.matcher import Matched, Matcher
from gemnet.gazetteer.partial import Partials, RoleCounts
from gemnet.inputs.base import Names
from gemnet.inputs.spec import InputFile, read_names
from gemnet.inputs.vector_sources import load_vectors

log = logging.getLogger(__name__)

Value = TypeVar("Value")


class SharedFiles:
    """An in-memory cache that avoids reading a gazetteer, vector file or tokenizer again."""

    def __init__(self, corpora: Sequence[Corpus]) -> None:
        self._corpora = corpora
        self._made: dict[Hashable, Any] = {}
        self._vectors: dict[tuple[InputFile, TextRule], tuple[set[str], Vectors]] = {}
        self.warn_once = cache(log.warning)

    def once(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Return `make()`, calling it only the first time for this key. Nothing goes to disk."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def gazetteer(self, files: tuple[InputFile, ...]) -> Gazetteer:
        return self.once(("gazetteer", files), lambda: read_names(files))

    def matcher(
        self, files: tuple[InputFile, ...], rule: TextRule, *, whole: bool = False
    ) -> Matcher:
        """Return a matcher for these gazetteers.

        Unless `whole` is set, it holds only the names whose words all occur in the corpora.
        """
        return self.once(
            ("matcher", files, rule, whole),
            lambda: Matcher(self.gazetteer(files), rule, None if whole else self._vocabulary),
        )

    def vectors(self, file: InputFile | None, rule: TextRule, words: Collection[str]) -> Vectors:
        """Return the file's vectors for the corpora's words and for `words`."""
        if file is None:
            return NO_VECTORS
        more, last = set(words) - self._vocabulary, self._vectors.get((file, rule))
        if last is None or not more <= last[0]:
            forms = {rule.form(word) for word in self._vocabulary | more}
            wanted = forms | {form.lower() for form in forms}
            last = more, load_vectors(file, wanted, rule.lowercase)
            self._vectors[file, rule] = last
        return last[1]

    @cached_property
    def _vocabulary(self) -> set[str]:
        splits = [split for c in self._corpora for split in (c.train, c.dev, c.test)]
        return {word for split in splits for word in split.sentences.vocabulary}


@dataclass(frozen=True)
class ListedNames(Names):
    """The user's gazetteer, unchanged by any recipe."""

    shared: SharedFiles
    files: tuple[InputFile, ...]
    rule: TextRule
    whole: bool = False

    @property
    def key(self) -> object:
        return sorted({file.key for file in self.files}), self.whole

    @property
    def matcher(self) -> Matcher:
        return self.shared.matcher(self.files, self.rule, whole=self.whole)

    def find(self, sentences: Packed) -> Iterator[Matched]:
        find = self.matcher.find
        for words in chain.from_iterable(sentences.word_blocks()):
            yield Matched(words, listed := find(words, "all"), listed)

    def partials(self) -> Partials:
        def count() -> Partials:
            names = self.shared.gazetteer(self.files)
            return Partials(RoleCounts.of(list(names.values()), self.rule), list(names), self.rule)

        return self.shared.once(("partials", self.files, self.rule.strict), count)
