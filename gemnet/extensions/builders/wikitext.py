"""Converting an article's markup to plain paragraphs, in which each link is one character."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import mwparserfromhell
from mwparserfromhell import nodes

HOLE = "\ufffc"
"""A placeholder for text that cannot be rendered here, such as a template's."""
LINK = "[\U000f0000-\U0010fffd]"
"""Matches the private-use character that stands for a link."""
MAX_UNCLOSED = 500
"""The limit on unclosed tags. The parser scans to the page's end for each, in quadratic time."""

_FIRST_LINK, _MAX_LINKS = 0xF0000, 0x1FFFE
_BREAK = "\n\n"
# MediaWiki too cuts these out before it parses, so faulty markup in one does no harm outside it.
_FOOTNOTE = re.compile(
    r"<!--.*?(?:-->|\Z)|<ref\b[^<>]*/>|<ref\b[^<>]*>(?:[^<]++|<(?!/?ref\b))*+</ref\s*>",
    re.DOTALL | re.IGNORECASE,
)
_OPENING_TAG = re.compile(r"<(?!(?:w?br|hr|li|d[dt]|t[dhr])\b)[a-z](?![^<>]*/>)", re.IGNORECASE)
_NOTE_TEMPLATE = re.compile(
    r"sfn\w*|efn(?:-\w+)?|refn|rp|r|ref|cn|fact|clarify|dubious|vague|anchor|update inline"
    r"|who|whom|by whom|when|which|where|why|dead link|failed verification|.* needed"
)
_ENDS_SENTENCE = re.compile(r"[.!?][\"”')]*\Z")
_STYLE_TAGS = {"b", "i", "u", "em", "strong", "span", "small", "big", "abbr", "cite", "font"}
_BLOCK_TAGS = {"table", "gallery", "blockquote", "div", "center", "poem", "ul", "ol", "hr"}
_FRAMED = re.compile(r"(?:^|\|)\s*(?:thumb|thumbnail|frame|left|right|center|mini)\s*(?:\||$)")
_STYLE_QUOTES = re.compile(r"'{2,}(s\b)?")
_UNSEEN = re.compile(f"{LINK}|[\xad\u200b\u200e\u200f\u2060\ufeff]|__[A-Z]+__")
_NO_PROSE = re.compile(rf"[*#:;|! ]|\{{\||[\s{HOLE}]*$")


class Link(NamedTuple):
    target: str
    text: str


class Article:
    def __init__(self, markup: str, files: Collection[str], categories: Collection[str]) -> None:
        """Parse the markup. `files` and `categories` are those namespaces' names, in lower case."""
        self._files, self._categories = files, categories
        self._links: list[Link] = []
        markup = _FOOTNOTE.sub("", markup)
        if _unclosed(markup) > MAX_UNCLOSED:
            raise ValueError(f"over {MAX_UNCLOSED} of its tags, links or templates are not closed")
        code = mwparserfromhell.parse(markup, skip_style_tags=True)
        lines = ("" if _NO_PROSE.match(line) else line for line in self._text(code).split("\n"))
        blocks = (" ".join(block.split()) for block in "\n".join(lines).split(_BREAK))
        self.paragraphs = [block for block in blocks if block]

    def link(self, character: str) -> Link:
        return self._links[ord(character) - _FIRST_LINK]

    def _text(self, code: Any) -> str:
        parts = [""]
        for node in code.nodes:
            if part := self._shown(node, parts[-1]):
                # What vanished from a line's start must not leave the space that marks code.
                is_first = parts[-1][-1:] in ("", "\n") and node is not code.nodes[0]
                parts.append(part.lstrip(" ") or part if is_first else part)
        return "".join(parts)

    def _shown(self, node: Any, before: str) -> str:
        match node:
            case nodes.Text():
                return _STYLE_QUOTES.sub(_apostrophe, _UNSEEN.sub("", node.value))
            case nodes.Wikilink():
                return self._link(node)
            case nodes.Template():
                name = str(node.name).strip().lower().replace("_", " ")
                is_note = _NOTE_TEMPLATE.fullmatch(name) or _ENDS_SENTENCE.search(before[-9:])
                return "" if is_note else HOLE
            case nodes.HTMLEntity():
                return _UNSEEN.sub("", node.normalize()).encode(errors="ignore").decode()
            case nodes.Heading():
                return _BREAK
            case nodes.Tag():
                if (tag := str(node.tag).lower()) in _STYLE_TAGS:
                    return self._text(node.contents)
                if tag in ("li", "dt", "dd"):
                    return "\n*"
                return _BREAK if tag in _BLOCK_TAGS else HOLE
        return HOLE

    def _link(self, node: Any) -> str:
        target = self._text(node.title).strip()
        prefix, colon, _ = target.lower().partition(":")
        if colon and prefix.strip() in self._categories:
            return ""
        if colon and prefix.strip() in self._files:
            return "" if _FRAMED.search(str(node.text)) else HOLE
        target = target.removeprefix(":")
        text = " ".join((self._text(node.text) if node.text else target.replace("_", " ")).split())
        if not text or re.search(LINK, text + target) or len(self._links) == _MAX_LINKS:
            return HOLE
        self._links.append(Link(target, text))
        return chr(_FIRST_LINK + len(self._links) - 1)


def _unclosed(markup: str) -> int:
    opened = len(_OPENING_TAG.findall(markup)), markup.count("[["), markup.count("{{")
    closed = map(markup.count, ("</", "]]", "}}"))
    return sum(max(0, a - b) for a, b in zip(opened, closed, strict=True))


def _apostrophe(run: re.Match[str]) -> str:
    """Remove the quotes that mark italics or bold, but keep the apostrophe of a possessive."""
    ending = run[1] or ""
    quotes = len(run[0]) - len(ending)
    return f"'{ending}" if quotes == 4 or (quotes == 3 and ending) else ending
