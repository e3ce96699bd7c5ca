"""Reading entities' names and classes from a Wikidata JSON dump, which has one on each line."""

import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from gemnet.core.errors import InputError, excerpt
from gemnet.extensions.builders.shards import Found, opening, shown
from gemnet.gazetteer.names import MAX_NAME_CHARACTERS

ANY_LANGUAGE = "mul"

_START = re.compile(rb"\s*(?:\[[ \r]*\n\s*)?(?:\{[ \t]*\S|\])")
_LANGUAGE = re.compile(r"[a-z]{2,8}(?:-[a-z0-9]+)*")
_ID = re.compile(rb'"id": ?"(\w{1,20})"')
_SPACE = re.compile(r"[\s\x00-\x1f\x7f]+")


class _Term(Struct):
    value: str


class _Sitelink(Struct):
    title: str


class _Item(Struct):
    """A reference to an item. Old dumps give only its number."""

    number: int | None = msgspec.field(name="numeric-id", default=None)
    id: str = ""


class _Value(Struct):
    value: _Item


class _Snak(Struct):
    datavalue: _Value | None = None
    """None for "unknown value" and "no value"."""


class _Statement(Struct):
    mainsnak: _Snak
    rank: str = "normal"


_SITELINK = msgspec.json.Decoder(_Sitelink | None)


@cache
def _decoder(language: str) -> msgspec.json.Decoder:
    """Return a fast JSON decoder, which skips all fields but the few that are needed."""

    def section(name: str, kind: Any, **keys: str) -> tuple[str, Any, None]:
        fields = [(field, kind | None, None) for field in keys]
        # Old dumps write an empty mapping as [].
        return name, msgspec.defstruct(name, fields, rename=keys) | list | None, None

    fields: list[Any] = [
        ("id", str),
        section("labels", _Term, shared=ANY_LANGUAGE, own=language),
        section("aliases", list[_Term], shared=ANY_LANGUAGE, own=language),
        section("claims", list[_Statement], instance_of="P31", subclass_of="P279"),
        ("sitelinks", dict[str, msgspec.Raw] | list | None, None),
    ]
    return msgspec.json.Decoder(msgspec.defstruct("Entity", fields))


@dataclass(frozen=True)
class WikidataReader:
    """Reads pairs (parent, subclass) and rows (number, classes, parents, title, names, sites)."""

    language: str
    is_array: bool
    """Whether the lines form a JSON array.

    Tools that filter a dump drop the brackets and commas.
    """
    marker = b"\n{"

    @classmethod
    def of(cls, dump: Path, language: str) -> "WikidataReader":
        code = language.strip().lower().replace("_", "-")
        if not _LANGUAGE.fullmatch(code) or code == ANY_LANGUAGE:
            raise InputError(f"--language {excerpt(language)}: give a code such as en or pt-br.")
        start = opening(dump).removeprefix(BOM_UTF8)
        if not _START.match(start):
            raise InputError(
                f"{dump}: starts with {shown(start)}, which is not a Wikidata JSON dump. "
                "Give one with an entity on each line: latest-all.json.bz2."
            )
        return cls(code, start.lstrip().startswith(b"["))

    def read(self, records: bytes, found: Found) -> None:
        decode = _decoder(self.language).decode
        for line in records.removeprefix(BOM_UTF8).split(b"\n"):
            if (line := line.strip(b" \t\r,")) in (b"", b"[", b"]"):
                continue
            found.counts["records"] += 1
            try:
                self._add(decode(line), found)
            except (ValueError, msgspec.DecodeError, RecursionError) as error:
                id_ = _ID.search(line)
                found.damage(id_[1].decode() if id_ else shown(line), error)

    def is_end(self, last: bytes) -> bool:
        if self.is_array:
            return last.rstrip().endswith(b"\n]")
        self.read(last, found := Found())
        return not found.damaged

    def _add(self, entity: Any, found: Found) -> None:
        if not entity.id.startswith(("Q", "q")):
            found.counts["properties and other non-items"] += 1
            return
        number = item_number(entity.id)
        classes = _values(getattr(entity.claims, "instance_of", None))
        parents = _values(getattr(entity.claims, "subclass_of", None))
        found.pairs += [(parent, number) for parent in parents]
        label = getattr(entity.labels, "own", None) or getattr(entity.labels, "shared", None)
        terms = [label] if label else []
        for language in ("own", "shared"):
            terms += getattr(entity.aliases, language, None) or []
        names = dict.fromkeys(_on_one_line(term.value) for term in terms)
        if kept := [name for name in names if 0 < len(name) <= MAX_NAME_CHARACTERS]:
            sites = entity.sitelinks if isinstance(entity.sitelinks, dict) else {}
            link = sites.get(f"{self.language.replace('-', '_')}wiki")
            page = _SITELINK.decode(link) if link else None
            title = _on_one_line(page.title) if page else ""
            found.rows.append((number, classes, parents, title, kept, len(sites)))
        else:
            found.counts["no name in the language"] += 1


def item_number(id_: str) -> int:
    if id_[:1] not in ("Q", "q") or not id_[1:].isdecimal() or len(id_) > 18:
        raise ValueError(f"{excerpt(id_)} is not an item's id, such as Q5.")
    return int(id_[1:])


def _values(statements: list[_Statement] | None) -> list[int]:
    values = (each.mainsnak.datavalue for each in statements or () if each.rank != "deprecated")
    return [item_number(item.value.id or f"Q{item.value.number}") for item in values if item]


def _on_one_line(text: str) -> str:
    return _SPACE.sub(" ", text).strip()
