"""A gazetteer's names while they are read, and their limits."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from gemnet.core.errors import InputError, excerpt
from gemnet.data.sentence import type_key

MAX_TYPES = 1_000
MAX_NAME_CHARACTERS = 1_000
NAMES_AT_ONCE = 16_384


class NameList(Collection[str]):
    """One type's names, joined in blocks: as a list of strings they take four times the memory."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._count = 0

    def extend(self, names: list[str]) -> None:
        if names:
            self._blocks.append("\n".join(names).encode())
            self._count += len(names)

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(block.decode().split("\n") for block in self._blocks)

    def __len__(self) -> int:
        return self._count

    def __contains__(self, name: object) -> bool:
        return any(name == listed for listed in self)


class Collector(dict[str, NameList]):
    """The names of several files. Types with one `type_key` are one type."""

    def of(self, type_: str, place: str) -> NameList:
        if (key := type_key(one_line(type_))) not in self:
            if len(self) == MAX_TYPES:
                raise InputError(
                    f"{place}: {excerpt(type_)} passes the limit of {MAX_TYPES:,} types. "
                    "Check that the names and the types are not swapped."
                )
            self[key] = NameList()
        return self[key]

    def add(self, type_: str, names: Iterable[str], place: str) -> None:
        block: list[str] = []
        for name in filter(None, map(one_line, names)):
            if len(name) > MAX_NAME_CHARACTERS:
                raise InputError(
                    f"{place}: {excerpt(name)} passes the limit of {MAX_NAME_CHARACTERS:,} "
                    "characters in a name. Remove it."
                )
            block.append(name)
            if len(block) == NAMES_AT_ONCE:
                self.of(type_, place).extend(block)
                block = []
        if block:
            self.of(type_, place).extend(block)


def one_line(text: str) -> str:
    return " ".join(text.split()) if "\n" in text else text.strip()
