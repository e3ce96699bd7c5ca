"""Reading the redirects and the linked sentences from a MediaWiki XML dump."""

import re
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote
from xml.etree import ElementTree

from mwparserfromhell.parser import ParserError

from gemnet.core.errors import InputError
from gemnet.extensions.builders.prose import linked_sentences
from gemnet.extensions.builders.shards import Found, opening, shown
from gemnet.extensions.builders.wikitext import Article

_FILES, _CATEGORIES = ("6", "-2"), ("14",)
_REDIRECT = re.compile(r"\s*#(\w+)\s*:?\s*\[\[([^\]|]*)")
_TITLE = re.compile(rb"<title>([^<]*)")


def page_title(target: str) -> str:
    """Normalise a link's target to a page title, as MediaWiki does."""
    title = " ".join(unquote(target).partition("#")[0].replace("_", " ").split())
    return normalize("NFC", title[:1].upper() + title[1:])


@dataclass(frozen=True)
class Pages:
    """Reads pairs (redirect, target) and rows (words, links). A target may be empty."""

    files: tuple[str, ...]
    categories: tuple[str, ...]
    marker = b"<page>"

    @classmethod
    def of(cls, dump: Path) -> "Pages":
        """Return a reader that knows this Wikipedia's names for files and categories."""
        start = opening(dump)
        parser: ElementTree.XMLPullParser = ElementTree.XMLPullParser(["start"])
        try:
            parser.feed(start.partition(cls.marker)[0].lstrip())
            root = next(parser.read_events())[-1]
            if not isinstance(root, ElementTree.Element) or not root.tag.endswith("mediawiki"):
                raise ValueError
        except (ElementTree.ParseError, StopIteration, ValueError, LookupError) as error:
            raise InputError(
                f"{dump}: starts with {shown(start)}, which is not a MediaWiki XML dump. "
                "Give one such as enwiki-latest-pages-articles.xml.bz2."
            ) from error
        names = {each.get("key"): each.text or "" for each in root.iterfind(".//{*}namespace")}
        files, categories = (
            [names[key].lower() for key in keys if key in names] for keys in (_FILES, _CATEGORIES)
        )
        return cls(("file", "image", "media", *files), ("category", *categories))

    def read(self, records: bytes, found: Found) -> None:
        for record in records.split(self.marker)[1:]:
            found.counts["records"] += 1
            try:
                page = b"".join([self.marker, *record.partition(b"</page>")[:2]])
                self._add(ElementTree.fromstring(page), found)
            except (ElementTree.ParseError, ParserError, ValueError, RecursionError) as error:
                title = _TITLE.search(record)
                found.damage(shown(title[1] if title else record), error)

    def is_end(self, last: bytes) -> bool:
        return last.rstrip().endswith(b"</mediawiki>")

    def _add(self, page: ElementTree.Element, found: Found) -> None:
        title, markup = page.findtext("title"), page.findtext("revision[last()]/text")
        if not title or markup is None:
            raise ValueError("it lacks a title or a text")
        redirect, in_text = page.find("redirect"), _REDIRECT.match(markup)
        if page.findtext("ns", "0").strip() != "0":
            found.counts["other pages"] += 1
        elif redirect is not None or (in_text and in_text[1].upper() == "REDIRECT"):
            found.counts["redirects"] += 1
            written = in_text[2].strip().removeprefix(":") if in_text else ""
            target = written if redirect is None else redirect.get("title", written)
            # A section may be about another thing than its page, such as one song of an album.
            found.pairs.append((page_title(title), "" if "#" in written else page_title(target)))
        else:
            found.counts["articles"] += 1
            article = Article(markup, self.files, self.categories)
            found.rows += linked_sentences(article, found.counts)
