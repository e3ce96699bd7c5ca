"""Selecting an article's complete sentences in which every name is a link (paper, appendix A)."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import regex

from gemnet.data.text import tokenise
from gemnet.extensions.builders.wikitext import HOLE, LINK, Article

MIN_WORDS, MAX_WORDS = 4, 100

_LINK = re.compile(f"({LINK})")
_STOP = regex.compile(rf"[.!?][\"”\u2019')]*(?= [\"“\u2018'(]*(?:[\p{{Lu}}\p{{N}}{HOLE}]|{LINK}))")
_ABBREVIATION = regex.compile(
    r"(?<![\w'\u2019])(?:\p{L}|(?i:mrs?|ms|dr|prof|st|mt|ft|jr|sr|gen|col|lt|capt|sgt|maj|rev|gov|sen"
    r"|rep|hon|pres|inc|ltd|co|corp|bros|vs|cf|ca|fl|al|approx|est|nos?|vols?|pp|ch|op|fig|viz|lit"
    r"|esp|incl|abbr|ed|eds|trans|jan|feb|apr|aug|sept?|oct|nov|dec))\Z"
)
_WHOLE = regex.compile(r"[\"“]?\p{Ll}?[\p{Lu}\p{Lo}\p{N}].*[.!?][\"”\u2019')]*")
_MARKUP = re.compile(rf"[{HOLE}\[\]{{}}<>|=*\x00-\x1f]|\( ?[,;)]|[,;] ?\)|\w [,;.](?: |$)")
_WORD = regex.compile(r"\p{L}+")
_INNER_CAPITAL = regex.compile(r"(?<=[^.!?:\"“”\u2019')] )\p{Lu}\p{L}*")
_NEVER_NAMES = re.compile(
    "I|January|February|March|April|May|June|July|August|September|October|November|December"
    "|Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday|AD|BC|BCE|CE"
)
# A short article may not hold these in lower case, which is how other first words are cleared.
_OPENERS = re.compile(
    "A|According|After|Also|Although|Among|An|Another|As|At|Because|Before|Both|But|By|Despite"
    "|During|Each|Following|For|From|He|Her|His|However|If|In|It|Its|Later|Many|Most|Of|On|Once"
    "|One|Other|Our|Several|She|Since|Some|Such|That|The|Their|Then|There|These|They|This|Those"
    "|Though|Today|Two|Under|Unlike|Until|We|What|When|Where|While|With"
)


class Linked(NamedTuple):
    words: tuple[str, ...]
    links: list[tuple[int, int, str]]
    """For each link: its first word, the word after its last, and its target."""


def linked_sentences(article: Article, counts: Counter[str]) -> Iterator[Linked]:
    """Yield the usable sentences. Count all sentences in `counts`, and why any were dropped."""
    text = _LINK.sub(lambda link: article.link(link[0]).text, "\n".join(article.paragraphs))
    seen, as_names = Counter(_WORD.findall(text)), Counter(_INNER_CAPITAL.findall(text))
    for paragraph in article.paragraphs:
        for sentence in split_sentences(paragraph):
            counts["sentences"] += 1
            outcome = _with_links(sentence, article) if _LINK.search(sentence) else "no link"
            if isinstance(outcome, str):
                counts[outcome] += 1
            elif _has_unlinked_name(outcome, seen, as_names):
                counts["an unlinked name"] += 1
            else:
                yield outcome


def split_sentences(paragraph: str) -> Iterator[str]:
    """Split a paragraph into sentences.

    A doubtful stop does not split. If it was a real one, the next capital looks like an unlinked
    name, so both sentences are dropped.
    """
    start = 0
    for stop in _STOP.finditer(paragraph):
        before = paragraph[max(start, stop.start() - 12) : stop.start()]
        if stop[0] != "." or not _ABBREVIATION.search(before):
            yield paragraph[start : stop.end()]
            start = stop.end() + 1
    yield paragraph[start:]


def _with_links(sentence: str, article: Article) -> Linked | str:
    """Split a sentence into words and links, or return the reason why it is dropped."""
    text, places = "", []
    for at, piece in enumerate(_LINK.split(sentence)):
        if at % 2:
            target, piece = article.link(piece)
            places.append((len(text), len(text) + len(piece), target))
        text += piece
    if _MARKUP.search(text):
        return "a template or other markup"
    words, starts = tokenise(text)
    is_closed = text.count("(") == text.count(")") and text.count("“") == text.count("”")
    if not (_WHOLE.fullmatch(text) and is_closed and text.count('"') % 2 == 0):
        return "not a whole sentence"
    if not MIN_WORDS <= len(words) <= MAX_WORDS:
        return "too short or too long"
    links = []
    for start, end, target in places:
        # A link ends with the word that it ends in, which takes in a trail: [[apple]]s.
        first, following = bisect_left(starts, start), bisect_left(starts, end)
        if starts[first : first + 1] != (start,):
            return "a link's text is not its name"
        links.append((first, following, target))
    return Linked(words, links)


def _has_unlinked_name(sentence: Linked, seen: Counter[str], as_names: Counter[str]) -> bool:
    """Return whether a capitalised word lies outside every link.

    The first word does not count if the article mostly writes it in lower case.
    """
    linked = {at for start, end, _ in sentence.links for at in range(start, end)}
    first = 0 if sentence.words[0].isalnum() else 1
    for at, word in enumerate(sentence.words):
        if word == word.lower() or at in linked or _NEVER_NAMES.fullmatch(word):
            continue
        is_common = word.istitle() and seen[word.lower()] > as_names[word]
        if at != first or not (is_common or _OPENERS.fullmatch(word)):
            return True
    return False
