"""The text rule: how raw text is cut into words, and when a name and some words are the same.

It has versions, because a model must be given text as it was trained on it. What a released
version does never changes.
"""

import re
import string
import unicodedata
from itertools import chain
from typing import Literal, NamedTuple

import regex

from gemnet.data.sentence import normalise

MAX_TEXT_CHARACTERS = 1_000_000

Version = Literal[1, 2]

_INVISIBLE = r"\p{Default_Ignorable_Code_Point}"
_MARK = r"[\p{M}\u0e33\u0eb3\uff9e\uff9f]"  # Those four are letters that join a grapheme.
_UNSPACED = (
    r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Bopomofo}\p{Yi}\p{Line_Break=SA}]"
    r"&&[\p{L}\p{N}]]"
)
_LETTER = rf"[[\p{{L}}\p{{N}}_]--{_UNSPACED}--{_INVISIBLE}]"

# An accent stays with its letter, so composed and decomposed text are cut alike.
_WORD = {
    1: regex.compile(r"[\p{L}\p{N}_][\p{L}\p{N}\p{M}_]*|[^\s\x1c-\x1f]\p{M}*"),
    2: regex.compile(
        rf"{_LETTER}(?:{_INVISIBLE}*[{_LETTER}\p{{M}}])*"
        rf"|[^\s\x1c-\x1f{_INVISIBLE}](?:{_INVISIBLE}*{_MARK})*",
        regex.V1,
    ),
}
_ASCII_WORD = re.compile(r"\w+|\S")
"""A pattern that splits ASCII text as both versions do, several times faster."""
_IGNORED = regex.compile(_INVISIBLE)
# After a letter of Arabic or an Indic script, the two joiners are part of the spelling.
_UNREAD = regex.compile(rf"(?!(?<=[\u0620-\u0dff])[\u200c\u200d]){_INVISIBLE}")
_GRAPHEME_PART = regex.compile(f"{_MARK}|{_UNSPACED}", regex.V1)
_PUNCTUATION = {1: re.compile(r"[^\w\s]").findall, 2: regex.compile(r"[^\p{L}\p{N}_\s]").findall}
_PLAIN_BYTES = f"{string.ascii_letters}{string.digits} \n".encode()

_AND = re.compile(r"(?<!\S)(?:and|n|&)(?!\S)", re.IGNORECASE)
# All but letters, digits and vowel signs. The points of Hebrew and Arabic are optional, as accents.
_NO_LETTER = regex.compile(
    r"[[^\p{L}\p{N}\p{M}\n]\u02b0-\u036f[[\u0591-\u06ff]&&\p{M}]]+", regex.V1
)
_FUSED = dict(zip("øłđðħæœþ", ["o", "l", "d", "d", "h", "ae", "oe", "th"], strict=True))
_UNFUSED = str.maketrans(_FUSED | {key.upper(): plain.title() for key, plain in _FUSED.items()})


class Tokens(NamedTuple):
    """The words of a text, with their positions in it."""

    words: tuple[str, ...]
    starts: tuple[int, ...]
    """The character offset of each word."""

    def characters(self, start: int, end: int) -> tuple[int, int]:
        """Return the character offsets of the span from word `start` up to word `end`."""
        return self.starts[start], self.starts[end - 1] + len(self.words[end - 1])


class TextRule(NamedTuple):
    """The rule for splitting text into words, and for comparing names with words.

    Text is compared by its atoms: runs of letters and digits, and single other marks. A name
    matches any run of words that has the same atoms, however it was split into words.
    """

    lowercase: bool = True
    version: Version = 2
    loose: bool = False
    """Whether atoms are single letters and digits without accents, ignoring marks and spaces."""

    @property
    def strict(self) -> "TextRule":
        return self._replace(loose=False)

    @property
    def caseless(self) -> "TextRule":
        return self._replace(lowercase=True)

    @property
    def plain(self) -> "TextRule":
        """The same version with the default options, which do not affect `tokenise`."""
        return TextRule(version=self.version)

    @property
    def digests(self) -> dict[str, str]:
        """What the rule adds to a trial's key. The first version added nothing."""
        return {"text_rule": str(self.version)} if self.version > 1 else {}

    @property
    def spaces_pieces(self) -> bool:
        """Whether a transformer's tokenizer is given each word with the space before it."""
        return self.version > 1

    def tokenise(self, text: str) -> Tokens:
        """Split text into words. A word is a run of letters and digits, or one other mark.

        `AT&T` is thus three words. From version 2, each grapheme of a script with no spaces is a
        word, and an invisible character is neither a word nor a boundary.
        """
        found = list((_ASCII_WORD if text.isascii() else _WORD[self.version]).finditer(text))
        return Tokens(tuple([word[0] for word in found]), tuple([word.start() for word in found]))

    def phrase(self, name: str) -> tuple[str, ...]:
        """Normalise a name and split it at spaces, or by grapheme in a script that has none."""
        words = self.form(name).split()
        if name.isascii():
            return tuple(words)
        cuts = ((word, self.tokenise(word).words, _WORD[1].findall(word)) for word in words)
        return tuple(chain(*(cut if len(cut) > len(plain) else [w] for w, cut, plain in cuts)))

    def form(self, word: str) -> str:
        """Normalise a word into the form that a network reads."""
        if self.version > 1 and not word.isascii():
            word = _UNREAD.sub("", word) or word
        return normalise(word, self.lowercase)

    def atoms(self, text: str) -> list[str]:
        """Split text into its atoms, normalised for comparison."""
        if text.isascii() and text.isalnum() and not self.loose:
            return [text.lower() if self.lowercase else text]
        return self.spaced(text).split()

    def spaced(self, lines: str) -> str:
        """Normalise text, and put white space between all its atoms. Line breaks are kept.

        Passing thousands of names, one on each line, is much faster than calling `atoms` on each.
        """
        if self.loose:
            return " ".join(_letters(self.strict.spaced(lines), self.lowercase))
        lines, unusual = self._folded(lines)
        if self.version > 1 and _GRAPHEME_PART.search(unusual):
            return _spaced_by_grapheme(lines)
        return _spaced_at(_PUNCTUATION[self.version](unusual), lines)

    def _folded(self, text: str) -> tuple[str, str]:
        """Return the normalised text, and its distinct characters bar ASCII letters and digits."""
        if self.version > 1 and self.lowercase:
            # Turkish has a dotless i, and a dotted capital that folds to an i with a second dot.
            text = text.casefold().replace("\u0131", "i")
            text = text.replace("i\u0307", "i") if "\u0307" in text else text  # Slow to seek.
        text = normalise(text, self.lowercase and self.version == 1).replace("\u2019", "'")
        unusual = _unusual(text)
        if self.version == 1 or not (ignored := _IGNORED.findall(unusual)):
            return text, unusual
        for character in ignored:
            text = text.replace(character, "")
        return self._folded(text)  # A letter and its accent may have come together.


LATEST = TextRule()
"""The rule for text that belongs to no trained model."""
tokenise = LATEST.tokenise


def _letters(spaced: str, lowercase: bool) -> str:
    """Reduce text to letters and digits with no accents, for loose matching.

    `&` and `and` become `n`, and not the reverse, so that `n.w.a` is still `nwa`.
    """
    text = _NO_LETTER.sub("", _AND.sub("n", spaced))
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKD", text)  # Also full-width and other styled letters.
    return _NO_LETTER.sub("", text.lower() if lowercase else text).translate(_UNFUSED)


def _unusual(text: str) -> str:
    rest = text.encode(errors="surrogatepass").translate(None, _PLAIN_BYTES)
    return "".join(set(rest.decode(errors="surrogatepass")))


def _spaced_at(marks: list[str], text: str) -> str:
    for mark in marks:
        text = text.replace(mark, f" {mark} ")
    return text


def _spaced_by_grapheme(text: str) -> str:
    """Put spaces between atoms with version 2's pattern. It is slow, so ASCII lines skip it."""
    lines = text.split("\n")
    plain = "\n".join(filter(str.isascii, lines))
    plain = _spaced_at(_PUNCTUATION[2](_unusual(plain)), plain)
    done, cut = iter(plain.split("\n")), _WORD[2].findall
    return "\n".join([next(done) if line.isascii() else " ".join(cut(line)) for line in lines])
