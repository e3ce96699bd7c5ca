"""Sentences held as flat arrays: a million take 100 MB, a tenth of what they take as objects."""

import hashlib
import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, islice, pairwise
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from gemnet.core.files import load_array, save_arrays
from gemnet.core.keys import digest
from gemnet.data.columns import ColumnUse
from gemnet.data.faults import Found
from gemnet.data.sentence import Sentence, Span

AT_ONCE = 8_192
"""The sentences that are unpacked together."""

Item = TypeVar("Item")

_ARRAYS = ("starts", "words", "tags", "domains")
_NAMES = ("vocabulary", "types", "domain_names")


@dataclass(frozen=True, eq=False)
class Packed(Sequence[Sentence]):
    """A sequence of sentences, stored as arrays of word and tag numbers."""

    starts: np.ndarray  # [sentences + 1], among the words
    words: np.ndarray  # [words], in `vocabulary`
    tags: np.ndarray  # [words], in `tag_set(types)`; always legal IOB2
    domains: np.ndarray  # [sentences], in `domain_names`
    vocabulary: list[str]
    types: list[str]
    domain_names: list[str]
    faults: Found = field(default_factory=dict)
    """What was repaired in the file that they were read from. It is not part of the digest."""
    untyped: np.ndarray | None = None  # [sentences]
    """True for those of a file whose spans have no type. None where there is no such file."""
    unmarked: Sequence[str] = ()
    """The types that such a file need not mark, as `type_key` spells them."""
    groups: dict[str, str] = field(default_factory=dict)
    """The `group` of the file's records, by normalised text. They are not part of the digest."""
    columns: Sequence[ColumnUse] = ()
    """What became of the file's columns. They are not saved, and are not part of the digest."""

    @classmethod
    def of(cls, sentences: Iterable[Sentence]) -> "Packed":
        """Pack sentences, whose entities must not overlap. Equal sentences give equal arrays."""
        starts, words, tags, domains = array("q", [0]), array("i"), array("i"), array("i")
        word_id, type_id, domain_id = (defaultdict[str, int](count().__next__) for _ in range(3))
        for sentence in sentences:
            tag_ids = [0] * len(sentence.words)
            for start, end, type_ in sentence.spans:
                begin = 2 * type_id[type_] + 1
                tag_ids[start:end] = [begin] + [begin + 1] * (end - start - 1)
            tags.fromlist(tag_ids)
            words.extend(map(word_id.__getitem__, sentence.words))
            starts.append(len(words))
            domains.append(domain_id[sentence.domain])
        return cls(
            starts=np.array(starts),
            words=np.array(words),
            tags=np.array(tags),
            domains=np.array(domains),
            vocabulary=list(word_id),
            types=list(type_id),
            domain_names=list(domain_id),
        )

    @classmethod
    def load(cls, folder: Path) -> "Packed":
        names = json.loads((folder / "names.json").read_bytes())
        arrays = (*_ARRAYS, "untyped") if "unmarked" in names else _ARRAYS
        return cls(**names | {name: load_array(folder, name) for name in arrays})

    def save(self, folder: Path) -> None:
        save_arrays(folder, **{name: getattr(self, name) for name in self._arrays})
        names = {name: getattr(self, name) for name in (*self._names, "faults", "groups")}
        (folder / "names.json").write_text(json.dumps(names))

    def digest(self) -> str:
        arrays = [hashlib.sha256(getattr(self, name)).hexdigest() for name in self._arrays]
        return digest(arrays, [getattr(self, name) for name in self._names])

    @property
    def _arrays(self) -> tuple[str, ...]:
        return _ARRAYS if self.untyped is None else (*_ARRAYS, "untyped")

    @property
    def _names(self) -> tuple[str, ...]:
        return _NAMES if self.untyped is None else (*_NAMES, "unmarked")

    def with_untyped(self, untyped: np.ndarray, unmarked: Sequence[str]) -> "Packed":
        return replace(self, untyped=untyped, unmarked=unmarked) if untyped.any() else self

    def subset(self, positions: np.ndarray) -> "Packed":
        part = Packed.of(self.pick(positions))
        if self.untyped is None:
            return part
        return part.with_untyped(self.untyped[positions], self.unmarked)

    def __len__(self) -> int:
        return len(self.domains)

    def __getitem__(self, at: Any) -> Any:
        positions = range(len(self))[at]
        return list(self.pick(positions)) if isinstance(at, slice) else next(self.pick([positions]))

    def __iter__(self) -> Iterator[Sentence]:
        return self.pick(range(len(self)))

    def pick(self, positions: Sequence[int] | np.ndarray) -> Iterator[Sentence]:
        for part in self._parts(positions):
            domains = map(self.domain_names.__getitem__, part.domains.tolist())
            yield from map(Sentence, part._words(), part._spans(), domains)

    def pick_spans(self, positions: Sequence[int] | np.ndarray) -> Iterator[tuple[Span, ...]]:
        return chain.from_iterable(part._spans() for part in self._parts(positions))

    def word_blocks(self) -> Iterator[list[tuple[str, ...]]]:
        """Yield the sentences' words, a few thousand sentences at a time."""
        return (part._words() for part in self._parts(range(len(self))))

    def forms(self, form: Callable[[str], str]) -> Iterator[str]:
        """Yield `form` of each word in turn. It is called once for each distinct word."""
        forms = list(map(form, self.vocabulary))
        return map(forms.__getitem__, self.words.data)

    def retagged(self, tags: np.ndarray, types: list[str]) -> "Packed":
        """Return the same text with other entities."""
        return replace(self, tags=tags, types=types)

    def entity_ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each entity's first word and the word after its last, counted over all words."""
        goes_on = np.append((self.tags[1:] > 0) & (self.tags[1:] % 2 == 0), False)
        return np.flatnonzero(self.tags % 2), np.flatnonzero((self.tags > 0) & ~goes_on) + 1

    def _parts(self, positions: Sequence[int] | np.ndarray) -> Iterator["Packed"]:
        for first in range(0, len(positions), AT_ONCE):
            chosen = np.asarray(positions[first : first + AT_ONCE])
            lengths = self.starts[chosen + 1] - self.starts[chosen]
            starts = np.concatenate([[0], np.cumsum(lengths)])
            at = np.arange(starts[-1]) + np.repeat(self.starts[chosen] - starts[:-1], lengths)
            words, tags, domains = self.words[at], self.tags[at], self.domains[chosen]
            yield replace(self, starts=starts, words=words, tags=tags, domains=domains)

    def _words(self) -> list[tuple[str, ...]]:
        words = tuple(map(self.vocabulary.__getitem__, self.words.tolist()))
        return [words[start:end] for start, end in pairwise(self.starts.tolist())]

    def _spans(self) -> list[tuple[Span, ...]]:
        begins, ends = self.entity_ends()
        counts = np.diff(np.searchsorted(begins, self.starts))
        offsets = np.repeat(self.starts[:-1], counts)
        types = map(self.types.__getitem__, (self.tags[begins] // 2).tolist())
        spans = map(Span, (begins - offsets).tolist(), (ends - offsets).tolist(), types)
        return [tuple(islice(spans, size)) for size in counts.tolist()]


def in_blocks(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Yield lists of a few thousand items each."""
    rest = iter(items)
    while some := list(islice(rest, AT_ONCE)):
        yield some
