"""The index of a tagger's names, which is memory-mapped exactly as it is stored.

Nothing is built when it is opened, and processes that open the same folder share its pages. It
finds what `Matcher` finds, which is quicker to build and so serves training.
"""

import json
import mmap
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import Self

import numpy as np
from marisa_trie import Trie

from gemnet.data.packed import in_blocks
from gemnet.data.sentence import Span
from gemnet.data.text import TextRule
from gemnet.gazetteer.keys import keys_of, word_borders
from gemnet.gazetteer.names import Gazetteer, Listing, NameList, listings
from gemnet.gazetteer.partial import RoleCounts

_LAYOUT, _ROWS = "layout.json", "rows.txt"


class NameIndex:
    """An immutable index from a name's key to its types and catalogue entries.

    A trie numbers the keys. Key n has the rows `starts[n]` up to `starts[n + 1]`. A row has its
    type's number in `types`, and in `offsets` its position in the text of all rows. That text holds
    the rows type by type, in the order in which they were given.
    """

    def __init__(
        self,
        layout: dict,
        tries: Mapping[str, Trie],
        arrays: Mapping[str, np.ndarray],
        text: bytes | mmap.mmap,
    ) -> None:
        self._layout, self._tries, self._arrays, self._text = layout, tries, arrays, text
        self.types: list[str] = layout["types"]
        self.sizes: dict[str, int] = dict(zip(self.types, layout["sizes"], strict=True))
        self._keys, self._longest = tries["keys"], layout["longest"]
        # One value is read several times faster from a view than from an array.
        self._starts, self._types, self._offsets = (
            arrays[name].data for name in ("starts", "types", "offsets")
        )

    @classmethod
    def build(
        cls, gazetteer: Gazetteer, types: Sequence[str], rule: TextRule, *, with_roles: bool
    ) -> Self:
        """Index a gazetteer. `with_roles` also counts the word roles that partial matches need."""
        listed = [gazetteer.get(type_, ()) for type_ in types]
        sizes = list(map(len, listed))
        keys = NameList(keys_of(chain.from_iterable(listed), rule))
        trie = Trie(keys.rows())
        key = np.fromiter(map(trie.key_id, keys.rows()), np.int64, len(keys))
        type_ = np.repeat(np.arange(len(types)), sizes)
        text = b"".join([b"\n", *chain.from_iterable(map(_lines, listed))])
        offsets = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
        order, firsts = np.argsort(key, kind="stable"), [0, *accumulate(sizes)]
        arrays = {
            "starts": _small(np.append(0, np.bincount(key, minlength=len(trie)).cumsum())),
            "types": _small(type_[order]),
            "offsets": _small(offsets[order]),
        }
        tries = {"keys": trie}
        if with_roles:
            tries["atoms"], cells, counts = RoleCounts.of(listed, rule)
            arrays |= {"cells": cells, "counts": _small(counts)}
        layout = {
            "types": list(types),
            "sizes": sizes,
            "borders": offsets[firsts].tolist(),
            "longest": max(map(len, keys.rows()), default=0),
            "tries": list(tries),
            "arrays": list(arrays),
        }
        return cls(layout, tries, arrays, text)

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Map a saved index. Its files may be deleted while it is in use, but not overwritten."""
        layout = json.loads((folder / _LAYOUT).read_bytes())
        tries = {name: Trie().mmap(str(folder / f"{name}.marisa")) for name in layout["tries"]}
        arrays = {n: np.asarray(np.load(folder / f"{n}.npy", "r")) for n in layout["arrays"]}
        with (folder / _ROWS).open("rb") as file:
            return cls(layout, tries, arrays, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    def save(self, folder: Path) -> None:
        """Write the index into a new folder."""
        folder.mkdir()
        (folder / _LAYOUT).write_text(json.dumps(self._layout))
        (folder / _ROWS).write_bytes(self._text)
        for name, trie in self._tries.items():
            (folder / f"{name}.marisa").write_bytes(trie.tobytes())
        for name, array in self._arrays.items():
            np.save(folder / f"{name}.npy", array)

    @property
    def roles(self) -> RoleCounts | None:
        """The counts for partial matches, or None if the index was built without them."""
        if (atoms := self._tries.get("atoms")) is None:
            return None
        return RoleCounts(atoms, self._arrays["cells"], self._arrays["counts"])

    def find(self, keys: Sequence[str]) -> list[Span]:
        """Find every match, including overlapping ones, in the words that have these keys."""
        text, longest, prefixes = "".join(keys), self._longest, self._keys.iter_prefixes_with_ids
        word_at, end_at = word_borders(keys)
        starts, own_types, types = self._starts, self._types, self.types
        return sorted(
            [
                Span(start, end, types[type_])
                for at, start in word_at.items()
                for key, number in prefixes(text[at : at + longest])
                if (end := end_at.get(at + len(key), 0)) > start
                for type_ in set(own_types[starts[number] : starts[number + 1]])
            ]
        )

    def listings(self, key: str, type_: str) -> list[Listing]:
        """Return the catalogue entries that have this key and type."""
        if (number := self._keys.get(key)) is None:
            return []
        text, rows = self._text, range(self._starts[number], self._starts[number + 1])
        offsets = [self._offsets[row] for row in rows if self.types[self._types[row]] == type_]
        return [Listing.of_row(text[at : text.find(b"\n", at)].decode()) for at in offsets]

    def rows(self, type_: str) -> Iterator[str]:
        """Yield the stored rows of one type, in their original order."""
        at = self.types.index(type_)
        start, end = self._layout["borders"][at : at + 2]
        while start < end:
            stop = self._text.find(b"\n", min(start + 2**20, end - 1))
            yield from self._text[start:stop].decode().split("\n")
            start = stop + 1


def _lines(names: Collection[str]) -> Iterator[bytes]:
    """Yield the text of one type's rows, in blocks."""
    is_plain = isinstance(names, NameList) and not names.has_entries
    for some in in_blocks(names if is_plain else map(Listing.row, listings(names))):
        yield "\n".join([*some, ""]).encode()


def _small(numbers: np.ndarray) -> np.ndarray:
    """Convert to the smallest integer type that holds the numbers."""
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))
